package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/fanseal/fanseal/internal/engine"
)

var (
	null      = value{Ftag: lib.EJS_TAG_NULL}
	exception = value{Ftag: lib.EJS_TAG_EXCEPTION}
)

// bare holds what a bare script has given its host. Values are seldom released here, since the heap goes with the run.
type bare struct {
	sources map[string]string
	// imported is set once a module has asked for another, which shows that it has parsed.
	imported bool
	// running is the promise of the module whose end is awaited, if ended is a function.
	running, ended value
}

// bareCallbacks are the addresses of the functions below. They are made once, and given only to a bare script.
type bareCallbacks struct {
	host                         map[string]uintptr
	script, load, export, isNull uintptr
}

// A function is padded with undefined to three arguments.
func (m *machine) function(f func(context uintptr, arguments *[3]value) value) uintptr {
	return callback(m, func(_ *libc.TLS, context uintptr, _ value, _ int32, argv uintptr) value {
		return f(context, at[[3]value](argv))
	})
}

func (m *machine) makeBareCallbacks() bareCallbacks {
	return bareCallbacks{
		host: map[string]uintptr{
			"source": m.function(m.source), "module": m.function(m.module), "later": m.function(m.later), "realm": m.function(m.realm),
			"detach": m.function(m.detach), "collect": m.function(m.collect), "undetectable": m.function(m.undetectable),
		},
		script: m.function(m.script), isNull: m.function(func(uintptr, *[3]value) value { return null }),
		load: callback(m, m.load), export: callback(m, m.exportJSON),
	}
}

// equipBare adds what [engine.BareMark] lists.
func (m *machine) equipBare() {
	m.bare = bare{sources: map[string]string{}, ended: undefined}
	host := lib.XJS_GetPropertyStr(m.tls, m.context, lib.XJS_GetGlobalObject(m.tls, m.context), m.cString(engine.HostName))
	for name, address := range m.bareCallbacks.host {
		m.define(host, name, 3, lib.EJS_CFUNC_generic, address)
	}
	m.equipRealm(m.context, host)
	lib.XJS_SetCanBlock(m.tls, m.runtime, 1)
	lib.XJS_SetModuleLoaderFunc2(m.tls, m.runtime, 0, m.bareCallbacks.load, 0, 0)
}

// equipRealm gives an object the realm's global and script. QuickJS calls a function with the context that made it.
func (m *machine) equipRealm(context uintptr, host value) value {
	name := m.cString("script")
	lib.XJS_SetPropertyStr(m.tls, context, host, name, lib.XJS_NewCFunction2(m.tls, context, m.bareCallbacks.script, name, 3, lib.EJS_CFUNC_generic, 0))
	lib.XJS_SetPropertyStr(m.tls, context, host, m.cString("global"), lib.XJS_GetGlobalObject(m.tls, context))
	return host
}

func (m *machine) realm(uintptr, *[3]value) value {
	context := lib.XJS_NewContext(m.tls, m.runtime)
	return m.equipRealm(context, lib.XJS_NewObject(m.tls, context))
}

// text copies a string. It must not be given another value, whose conversion could throw.
func (m *machine) text(text value) string {
	utf8 := lib.XJS_ToCStringLen2(m.tls, m.context, m.scratch, text, 0)
	defer lib.XJS_FreeCString(m.tls, m.context, utf8)
	return string(span(utf8, uintptr(*at[lib.Tsize_t](m.scratch))))
}

func (m *machine) compile(context uintptr, name, text string, kind int32) value {
	code := m.cString(text)
	defer lib.Xjs_free(m.tls, context, code)
	return lib.XJS_Eval(m.tls, context, code, lib.Tsize_t(len(text)), m.cString(name), kind|lib.MJS_EVAL_FLAG_COMPILE_ONLY)
}

func (m *machine) script(context uintptr, arguments *[3]value) value {
	compiled := m.compile(context, m.text(arguments[0]), m.text(arguments[1]), lib.MJS_EVAL_TYPE_GLOBAL)
	if compiled.Ftag == lib.EJS_TAG_EXCEPTION {
		return exception
	}
	if parsed := arguments[2]; lib.XJS_IsFunction(m.tls, context, parsed) != 0 && m.call(parsed).Ftag == lib.EJS_TAG_EXCEPTION {
		return exception
	}
	return lib.XJS_EvalFunction(m.tls, context, compiled)
}

func (m *machine) source(_ uintptr, arguments *[3]value) value {
	m.bare.sources[m.text(arguments[0])] = m.text(arguments[1])
	return undefined
}

func (m *machine) module(context uintptr, arguments *[3]value) value {
	name, ended, step := m.text(arguments[0]), arguments[1], "link"
	m.bare.imported = false
	result := m.compile(context, name, m.bare.sources[name], lib.MJS_EVAL_TYPE_MODULE)
	if result.Ftag != lib.EJS_TAG_EXCEPTION {
		result = lib.XJS_EvalFunction(m.tls, context, result)
	} else if !m.bare.imported {
		step = "parse"
	}
	if result.Ftag == lib.EJS_TAG_EXCEPTION {
		return m.call(ended, m.newString(step), lib.XJS_GetException(m.tls, context))
	}
	m.bare.running, m.bare.ended = result, lib.XDupValue(m.tls, context, ended)
	return undefined
}

// tellModuleEnd calls back for a module that has run to its end.
func (m *machine) tellModuleEnd() value {
	running, ended := m.bare.running, m.bare.ended
	if ended.Ftag != lib.EJS_TAG_OBJECT || lib.XJS_PromiseState(m.tls, m.context, running) == lib.EJS_PROMISE_PENDING {
		return undefined
	}
	m.bare.ended = undefined
	if lib.XJS_PromiseState(m.tls, m.context, running) == lib.EJS_PROMISE_FULFILLED {
		return m.call(ended)
	}
	return m.call(ended, m.newString("run"), lib.XJS_PromiseResult(m.tls, m.context, running))
}

// load returns a module's definition, or else throws and returns 0. It never opens a file.
func (m *machine) load(tls *libc.TLS, context, cName, _ uintptr, attributes value) uintptr {
	m.bare.imported = true
	name := libc.GoString(cName)
	text, found := m.bare.sources[name]
	if !found {
		lib.XJS_ThrowTypeError(tls, context, m.cString("there is no module %s"), libc.VaList(m.scratch, cName))
		return 0
	}
	if lib.Xjs_module_test_json(tls, context, attributes) == 0 {
		compiled := m.compile(context, name, text, lib.MJS_EVAL_TYPE_MODULE)
		if compiled.Ftag == lib.EJS_TAG_EXCEPTION {
			return 0
		}
		return *(*uintptr)(unsafe.Pointer(&compiled.Fu))
	}
	parsed := lib.XJS_ParseJSON(tls, context, m.cString(text), lib.Tsize_t(len(text)), cName)
	if parsed.Ftag == lib.EJS_TAG_EXCEPTION {
		return 0
	}
	module := lib.XJS_NewCModule(tls, context, cName, m.bareCallbacks.export)
	lib.XJS_AddModuleExport(tls, context, module, m.cString("default"))
	lib.XJS_SetModulePrivateValue(tls, context, module, parsed)
	return module
}

func (m *machine) exportJSON(tls *libc.TLS, context, module uintptr) int32 {
	return lib.XJS_SetModuleExport(tls, context, module, m.cString("default"), lib.XJS_GetModulePrivateValue(tls, context, module))
}

func (m *machine) later(context uintptr, arguments *[3]value) value {
	m.host.Later(m.integer(arguments[0]), lib.XDupValue(m.tls, context, arguments[1]))
	return undefined
}

func (m *machine) detach(context uintptr, arguments *[3]value) value {
	lib.XJS_DetachArrayBuffer(m.tls, context, arguments[0])
	return undefined
}

func (m *machine) collect(uintptr, *[3]value) value {
	lib.XJS_RunGC(m.tls, m.runtime)
	return undefined
}

func (m *machine) undetectable(context uintptr, _ *[3]value) value {
	object := lib.XJS_NewCFunction2(m.tls, context, m.bareCallbacks.isNull, m.cString(""), 3, lib.EJS_CFUNC_generic, 0)
	lib.XJS_SetIsHTMLDDA(m.tls, context, object)
	return object
}

func (m *machine) newString(text string) value {
	return lib.XJS_NewStringLen(m.tls, m.context, m.cString(text), lib.Tsize_t(len(text)))
}
