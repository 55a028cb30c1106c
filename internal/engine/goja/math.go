package goja

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/fanseal/fanseal/internal/engine/portable"
)

// portableMath is the host's math. It makes a function when asked for it, since most runs need few.
type portableMath struct{ vm *goja.Runtime }

func (p portableMath) Get(name string) goja.Value {
	i := slices.IndexFunc(portable.Functions, func(f portable.Function) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	vm, unary, binary := p.vm, portable.Functions[i].Unary, portable.Functions[i].Binary
	if unary != nil {
		return vm.ToValue(func(call goja.FunctionCall) goja.Value { return vm.ToValue(unary(call.Argument(0).ToFloat())) })
	}
	return vm.ToValue(func(call goja.FunctionCall) goja.Value {
		return vm.ToValue(binary(call.Argument(0).ToFloat(), call.Argument(1).ToFloat()))
	})
}

func (p portableMath) Has(name string) bool      { return p.Get(name) != nil }
func (portableMath) Set(string, goja.Value) bool { return false }
func (portableMath) Delete(string) bool          { return false }
func (portableMath) Keys() []string              { return nil }
