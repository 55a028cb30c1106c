package goja

import (
	"errors"
	"runtime"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// equipBare adds what [engine.BareMark] lists. goja has no modules, and no value can pass between its realms.
func (m *machine) equipBare(host *goja.Object) error {
	return errors.Join(host.Set("global", m.vm.GlobalObject()), host.Set("script", m.script), host.Set("later", m.later),
		host.Set("detach", m.detach), host.Set("collect", runtime.GC))
}

func (m *machine) script(call goja.FunctionCall) goja.Value {
	name, text := call.Argument(0).String(), call.Argument(1).String()
	var program *goja.Program
	tree, err := goja.Parse(name, text, parser.WithDisableSourceMaps)
	if err == nil {
		program, err = goja.CompileAST(tree, false)
	}
	if err != nil {
		// This fails in the same way, but with the engine's own exception.
		return orThrow(m.Eval(text, name))
	}
	if _, isFunction := goja.AssertFunction(call.Argument(2)); isFunction {
		orThrow(m.Call(call.Argument(2), goja.Undefined()))
	}
	return orThrow(m.valueOrThrown(m.vm.RunProgram(program)))
}

func orThrow(value goja.Value, ok bool) goja.Value {
	if !ok {
		panic(value)
	}
	return value
}

func (m *machine) later(call goja.FunctionCall) goja.Value {
	m.host.Later(integer(call.Argument(0)), call.Argument(1))
	return goja.Undefined()
}

func (m *machine) detach(call goja.FunctionCall) goja.Value {
	buffer, ok := call.Argument(0).Export().(goja.ArrayBuffer)
	if !ok {
		panic(m.vm.NewTypeError("not an ArrayBuffer"))
	}
	buffer.Detach()
	return goja.Undefined()
}
