// Package quickjs embeds QuickJS as translated to Go by the modernc project.
//
// It calls the translated C API, since the usual Go wrapper offers neither
// rejection tracking nor a heap of one's own. A fresh instance is a copy of the
// heap as it was before any script ran.
package quickjs

import (
	"errors"
	"math/rand/v2"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/portable"
)

type value = lib.TJSValue

var undefined = value{Ftag: lib.EJS_TAG_UNDEFINED}

type machine struct {
	host             engine.Host[value]
	heap             heap
	tls              *libc.TLS
	runtime, context uintptr
	// scratch holds the arguments that C takes by address.
	scratch uintptr
	// callbacks keeps alive the functions whose addresses C holds.
	callbacks     []any
	bareCallbacks bareCallbacks
	bare          bare
}

// New returns the engine.
func New() (engine.Engine, error) {
	m := &machine{tls: libc.NewTLS()}
	m.heap.exceeded = m.host.OutOfMemory
	err := m.heap.open()
	if err == nil {
		m.scratch, err = m.heap.owner.UintptrCalloc(int(unsafe.Sizeof(lib.TJSMallocFunctions{})))
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.boot()
	m.heap.save()
	m.bareCallbacks = m.makeBareCallbacks()
	return m, nil
}

// boot cannot fail: the heap ends the run rather than refuse a block.
func (m *machine) boot() {
	*at[lib.TJSMallocFunctions](m.scratch) = lib.TJSMallocFunctions{
		Fjs_malloc:             callback(m, m.heap.malloc),
		Fjs_free:               callback(m, m.heap.free),
		Fjs_realloc:            callback(m, m.heap.realloc),
		Fjs_malloc_usable_size: callback(m, m.heap.usableSize),
	}
	m.runtime = lib.XJS_NewRuntime2(m.tls, m.scratch, 0)
	lib.XJS_SetMaxStackSize(m.tls, m.runtime, engine.MaxCallDepth)
	lib.XJS_SetHostPromiseRejectionTracker(m.tls, m.runtime, callback(m, m.track), 0)
	m.context = lib.XJS_NewContext(m.tls, m.runtime)

	object := lib.XJS_NewObject(m.tls, m.context)
	m.define(object, "write", 2, lib.EJS_CFUNC_generic, callback(m, m.write))
	m.define(object, "exit", 1, lib.EJS_CFUNC_generic, callback(m, m.exit))
	m.define(object, "run", 1, lib.EJS_CFUNC_generic, callback(m, m.run))
	m.define(object, "wait", 1, lib.EJS_CFUNC_generic, callback(m, m.wait))
	lib.XJS_SetPropertyStr(m.tls, m.context, object, m.cString("math"), m.portableMath())
	lib.XJS_SetPropertyStr(m.tls, m.context, lib.XJS_GetGlobalObject(m.tls, m.context), m.cString(engine.HostName), object)
}

func (m *machine) portableMath() value {
	object := lib.XJS_NewObject(m.tls, m.context)
	for _, f := range portable.Functions {
		if f.Unary != nil {
			m.define(object, f.Name, 1, lib.EJS_CFUNC_f_f, callback(m, func(_ *libc.TLS, x float64) float64 { return f.Unary(x) }))
		} else {
			m.define(object, f.Name, 2, lib.EJS_CFUNC_f_f_f, callback(m, func(_ *libc.TLS, x, y float64) float64 { return f.Binary(x, y) }))
		}
	}
	return object
}

func (m *machine) define(object value, name string, arity int32, signature lib.TJSCFunctionEnum, address uintptr) {
	cName := m.cString(name)
	function := lib.XJS_NewCFunction2(m.tls, m.context, address, cName, arity, signature, 0)
	lib.XJS_SetPropertyStr(m.tls, m.context, object, cName, function)
}

// callback returns f as the translated C sees a function pointer.
func callback[F any](m *machine, f F) uintptr {
	m.callbacks = append(m.callbacks, f)
	return *(*uintptr)(unsafe.Pointer(&f))
}

// cString copies s into the instance's heap, where it stays until the run ends.
func (m *machine) cString(s string) uintptr {
	address := lib.Xjs_malloc(m.tls, m.context, lib.Tsize_t(len(s)+1))
	buffer := span(address, uintptr(len(s)+1))
	buffer[copy(buffer, s)] = 0
	return address
}

func (*machine) Identity() string { return engine.ModuleIdentity("modernc.org/libquickjs") }

func (*machine) BoundsMemory() bool { return true }

func (m *machine) Close() error {
	m.tls.Close()
	return m.heap.close()
}

func (m *machine) Run(job engine.Job) (engine.Outcome, error) {
	outcome, err := m.host.Run(job, func() engine.Instance[value] {
		m.heap.limit = lib.Tsize_t(max(job.MemoryBytes, 0))
		at[lib.TJSContext](m.context).Frandom_state = rand.Uint64() | 1
		if m.host.Bare() {
			m.equipBare()
		}
		return m
	})
	m.bare = bare{}
	return outcome, errors.Join(err, m.heap.restore())
}

func (m *machine) Eval(code, name string) (value, bool) {
	return m.valueOrThrown(lib.XJS_Eval(m.tls, m.context, m.cString(code), lib.Tsize_t(len(code)), m.cString(name), lib.MJS_EVAL_TYPE_GLOBAL))
}

func (m *machine) Turn(task func() (value, bool)) (value, bool) {
	if thrown, ok := task(); !ok {
		return thrown, false
	}
	for {
		switch status := lib.XJS_ExecutePendingJob(m.tls, m.runtime, m.scratch); {
		case status == 0:
			return m.valueOrThrown(m.tellModuleEnd())
		case status < 0:
			return lib.XJS_GetException(m.tls, m.context), false
		}
	}
}

func (m *machine) Call(function, argument value) (value, bool) {
	return m.valueOrThrown(m.call(function, argument))
}

// call takes at most two arguments.
func (m *machine) call(function value, arguments ...value) value {
	argv := lib.Xjs_malloc(m.tls, m.context, lib.Tsize_t(unsafe.Sizeof([2]value{})))
	copy(at[[2]value](argv)[:], arguments)
	result := lib.XJS_Call(m.tls, m.context, function, undefined, int32(len(arguments)), argv)
	lib.Xjs_free(m.tls, m.context, argv)
	return result
}

func (m *machine) valueOrThrown(result value) (value, bool) {
	if result.Ftag == lib.EJS_TAG_EXCEPTION {
		return lib.XJS_GetException(m.tls, m.context), false
	}
	return result, true
}

func (m *machine) Write(fd int, text value) {
	if text.Ftag != lib.EJS_TAG_STRING && text.Ftag != lib.EJS_TAG_STRING_ROPE {
		return
	}
	if utf8 := lib.XJS_ToCStringLen2(m.tls, m.context, m.scratch, text, 0); utf8 != 0 {
		m.host.Write(fd, span(utf8, uintptr(*at[lib.Tsize_t](m.scratch))))
		lib.XJS_FreeCString(m.tls, m.context, utf8)
	}
}

// QuickJS pads the arguments of these four to their arity.

func (m *machine) write(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr) value {
	arguments := at[[2]value](argv)
	m.Write(m.integer(arguments[0]), arguments[1])
	return undefined
}

func (m *machine) exit(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr) value {
	m.host.Exit(m.integer(*at[value](argv)))
	return undefined
}

func (m *machine) run(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr) value {
	m.Write(engine.NextScript, *at[value](argv))
	return undefined
}

func (m *machine) wait(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr) value {
	m.host.Wait(m.integer(*at[value](argv)))
	return undefined
}

func (m *machine) integer(number value) int {
	if number.Ftag != lib.EJS_TAG_INT && number.Ftag != lib.EJS_TAG_FLOAT64 {
		return 0
	}
	lib.XJS_ToInt32(m.tls, m.context, m.scratch, number)
	return int(*at[int32](m.scratch))
}

func (m *machine) track(tls *libc.TLS, context uintptr, promise, reason value, handled lib.TBOOL, _ uintptr) {
	address := *(*uintptr)(unsafe.Pointer(&promise.Fu))
	if handled == 0 {
		m.host.Rejected(address, lib.XDupValue(tls, context, promise), lib.XDupValue(tls, context, reason))
	} else if rejection, found := m.host.Handled(address); found {
		lib.XFreeValue(tls, context, rejection.Promise)
		lib.XFreeValue(tls, context, rejection.Reason)
	}
}
