package wasm

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/fanseal/fanseal/internal/engine/portable"
)

// The module's host_call boxes every value, which costs more than the maths. So a second
// module, the bridge, adds the portable functions to the table of C function pointers,
// and QuickJS calls them as it calls its own sin.

// linkMath supplies the bridge's imports, and compiles it.
func (m *machine) linkMath(ctx context.Context) error {
	module := m.runtime.NewHostModuleBuilder("math")
	number := []api.ValueType{api.ValueTypeF64}
	for _, f := range portable.Functions {
		call := func(_ context.Context, stack []uint64) { stack[0] = api.EncodeF64(f.Unary(api.DecodeF64(stack[0]))) }
		if f.Unary == nil {
			call = func(_ context.Context, stack []uint64) {
				stack[0] = api.EncodeF64(f.Binary(api.DecodeF64(stack[0]), api.DecodeF64(stack[1])))
			}
		}
		module.NewFunctionBuilder().WithGoFunction(api.GoFunc(call), slices.Repeat(number, f.Arity()), number).Export(f.Name)
	}
	_, err := module.Instantiate(ctx)
	if err == nil {
		m.compiledBridge, err = m.runtime.CompileModule(ctx, bridgeModule())
	}
	return err
}

// addMath adds the functions to a new module's table.
func (m *machine) addMath(ctx context.Context) {
	if m.bridge != nil {
		m.check(m.bridge.Close(ctx))
	}
	ctx = experimental.WithImportResolver(ctx, func(name string) api.Module {
		if name == "quickjs" {
			return m.module
		}
		return nil
	})
	var err error
	m.bridge, err = m.runtime.InstantiateModule(ctx, m.compiledBridge, wazero.NewModuleConfig().WithName(""))
	m.check(err)
	first, err := m.bridge.ExportedFunction("add").Call(ctx)
	m.check(err)
	m.firstMath = uint64(uint32(first[0]))
}

// defineMath gives the host object its math.
func (m *machine) defineMath(host uint64) {
	// These are QuickJS's JS_CFUNC_f_f and JS_CFUNC_f_f_f.
	signatures := map[int]uint64{1: 6, 2: 7}
	ctx, math := m.call("qjs_get_context_ptr"), m.call("qjs_new_object")
	object := binary.LittleEndian.Uint64(m.read(math, 8))
	for i, f := range portable.Functions {
		cName := m.cString(f.Name)
		function := m.call64("JS_NewCFunction2", ctx, m.firstMath+uint64(i), cName, uint64(f.Arity()), signatures[f.Arity()], 0)
		m.call("JS_SetPropertyStr", ctx, object, cName, function)
	}
	m.call("qjs_set_prop_string", host, m.cString("math"), math)
}

// bridgeModule returns the binary form of this, with an import and a table.grow for each function:
//
//	(import "quickjs" "__indirect_function_table" (table 0 funcref))
//	(import "math" "sin" (func $sin (param f64) (result f64)))
//	(elem declare func $sin)
//	(func (export "add") (result i32)
//	  (table.size)
//	  (drop (table.grow (ref.func $sin) (i32.const 1))))
func bridgeModule() []byte {
	const (
		typeSection, importSection, functionSection, exportSection, elementSection, codeSection = 1, 2, 3, 7, 9, 10
		// A function's type has the number of its arity.
		types                   = "\x03" + "\x60\x00\x01\x7f" + "\x60\x01\x7c\x01\x7c" + "\x60\x02\x7c\x7c\x01\x7c"
		function, table         = "\x00", "\x01\x70\x00\x00"
		declare, noLocals       = "\x03\x00", "\x00"
		tableSize, tableGrow    = "\xfc\x10\x00", "\xfc\x0f\x00"
		refFunc, one, drop, end = "\xd2", "\x41\x01", "\x1a", "\x0b"
	)
	number := func(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }
	sized := func(s string) string { return number(len(s)) + s }
	section := func(id int, content string) string { return number(id) + sized(content) }

	count := len(portable.Functions)
	imports := number(1+count) + sized("quickjs") + sized("__indirect_function_table") + table
	declared, body := declare+number(count), noLocals+tableSize
	for i, f := range portable.Functions {
		imports += sized("math") + sized(f.Name) + function + number(f.Arity())
		declared += number(i)
		body += refFunc + number(i) + one + tableGrow + drop
	}
	return []byte("\x00asm\x01\x00\x00\x00" +
		section(typeSection, types) +
		section(importSection, imports) +
		section(functionSection, number(1)+number(0)) +
		section(exportSection, number(1)+sized("add")+function+number(count)) +
		section(elementSection, number(1)+declared) +
		section(codeSection, number(1)+sized(body+end)))
}
