package wasm

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/tetratelabs/wazero/api"
)

// A handle is the address of a JavaScript value in the module's memory.
type handle uint64

// call calls an export that returns at most one 32-bit value. A wazero function
// is not re-entrant, so callbacks use only exports that run no JavaScript.
func (m *machine) call(name string, arguments ...uint64) uint64 {
	return uint64(uint32(m.call64(name, arguments...)))
}

func (m *machine) call64(name string, arguments ...uint64) uint64 {
	function := m.functions[name]
	if function == nil {
		if function = m.module.ExportedFunction(name); function == nil {
			m.host.Fail(fmt.Errorf("the module does not export %s", name))
		}
		m.functions[name] = function
	}
	var stack [6]uint64
	copy(stack[:], arguments)
	m.check(function.CallWithStack(context.Background(), stack[:]))
	return stack[0]
}

func (m *machine) read(address, size uint64) []byte {
	if address+size > uint64(len(m.memory.Bytes())) {
		m.host.Fail(fmt.Errorf("the module passed the address %#x, outside its memory", address))
	}
	return m.memory.Bytes()[address : address+size]
}

func (m *machine) word(address uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(m.read(address, 4)))
}

func (m *machine) malloc(size uint64) uint64 {
	address := m.call("malloc", size)
	if address == 0 {
		m.host.OutOfMemory()
	}
	return address
}

// cString copies s into the module's memory, where it stays until the run ends.
func (m *machine) cString(s string) uint64 {
	size := uint64(len(s) + 1)
	address := m.malloc(size)
	buffer := m.read(address, size)
	buffer[copy(buffer, s)] = 0
	return address
}

func (m *machine) Eval(code, name string) (handle, bool) {
	return m.valueOrThrown(m.call("qjs_eval", m.cString(code), uint64(len(code)), m.cString(name), 0))
}

func (m *machine) Turn(task func() (handle, bool)) (handle, bool) {
	value, ok := task()
	if !ok {
		return value, false
	}
	m.release(value)
	for m.call("qjs_is_job_pending") != 0 {
		if int32(m.call("qjs_execute_pending_job")) < 0 {
			return handle(m.call("qjs_get_exception")), false
		}
	}
	return 0, true
}

func (m *machine) Call(function, argument handle) (handle, bool) {
	arguments := m.malloc(4)
	binary.LittleEndian.PutUint32(m.read(arguments, 4), uint32(argument))
	result := m.call("qjs_call", uint64(function), uint64(function), 1, arguments)
	m.call("free", arguments)
	return m.valueOrThrown(result)
}

func (m *machine) valueOrThrown(result uint64) (handle, bool) {
	if m.call("qjs_is_exception", result) != 0 {
		return handle(m.call("qjs_get_exception")), false
	}
	return handle(result), true
}

func (m *machine) Write(fd int, text handle) {
	if text == 0 || m.call("qjs_is_string", uint64(text)) == 0 {
		return
	}
	if utf8 := m.call("qjs_get_string_len", uint64(text), m.scratch); utf8 != 0 {
		m.host.Write(fd, m.read(utf8, m.word(m.scratch)))
		m.call("qjs_free_cstring", utf8)
	}
}

func (m *machine) integer(number handle) int {
	if number == 0 || m.call("qjs_is_number", uint64(number)) == 0 {
		return 0
	}
	return int(api.DecodeF64(m.call64("qjs_get_float64", uint64(number))))
}
