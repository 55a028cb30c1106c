package wasm

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/fanseal/fanseal/internal/engine"
)

// link supplies every import of the module. These are all that a guest can
// reach: two streams, a clock and random bytes. There are no files.
func (m *machine) link(ctx context.Context) error {
	const notSupported = 52 // WASI's ENOSYS
	i32, i64 := api.ValueTypeI32, api.ValueTypeI64
	words := func(n int) []api.ValueType { return slices.Repeat([]api.ValueType{i32}, n) }

	env := m.runtime.NewHostModuleBuilder("env")
	export(env, "host_call", words(5), words(1), m.hostCall)
	export(env, "host_promise_rejection", words(3), nil, m.track)
	// The poll never interrupts. It lets Go's scheduler run during a long loop.
	export(env, "host_interrupt", nil, words(1), returns(0))
	export(env, "host_get_timezone_offset", words(2), words(1), returns(0))
	export(env, "host_module_normalize", words(2), words(1), returns(0))
	export(env, "host_module_load", words(2), words(1), returns(0))
	if _, err := env.Instantiate(ctx); err != nil {
		return err
	}

	wasi := m.runtime.NewHostModuleBuilder("wasi_snapshot_preview1")
	export(wasi, "clock_time_get", []api.ValueType{i32, i64, i32}, words(1), m.clock)
	export(wasi, "random_get", words(2), words(1), m.random)
	export(wasi, "fd_close", words(1), words(1), returns(notSupported))
	export(wasi, "fd_fdstat_get", words(2), words(1), returns(notSupported))
	export(wasi, "fd_seek", []api.ValueType{i32, i64, i32, i32}, words(1), returns(notSupported))
	export(wasi, "fd_write", words(4), words(1), returns(notSupported))
	_, err := wasi.Instantiate(ctx)
	return err
}

// An importFunc takes arguments of which only the low 32 bits count.
type importFunc func(arguments []uint64) uint64

func export(module wazero.HostModuleBuilder, name string, params, results []api.ValueType, f importFunc) {
	module.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(_ context.Context, stack []uint64) {
		for i := range params {
			stack[i] = uint64(uint32(stack[i]))
		}
		stack[0] = f(stack)
	}), params, results).Export(name)
}

func returns(result uint64) importFunc { return func([]uint64) uint64 { return result } }

func (m *machine) hostCall(a []uint64) uint64 {
	name, count, list := m.read(a[0], a[1]), a[3], a[4]
	var arguments [2]handle
	for i := range min(count, 2) {
		arguments[i] = handle(m.word(list + 4*i))
	}
	switch string(name) {
	case "exit":
		m.host.Exit(m.integer(arguments[0]))
	case "run":
		m.Write(engine.NextScript, arguments[0])
	case "wait":
		m.host.Wait(m.integer(arguments[0]))
	default:
		m.Write(m.integer(arguments[0]), arguments[1])
	}
	return m.call("qjs_get_undefined")
}

// track owns the two handles that it is given.
func (m *machine) track(a []uint64) uint64 {
	promise, reason, handled := handle(a[0]), handle(a[1]), a[2] != 0
	address := uintptr(m.call("qjs_get_value_ptr", uint64(promise)))
	if !handled {
		m.host.Rejected(address, promise, reason)
		return 0
	}
	if rejection, found := m.host.Handled(address); found {
		m.release(rejection.Promise, rejection.Reason)
	}
	m.release(promise, reason)
	return 0
}

func (m *machine) release(handles ...handle) {
	for _, h := range handles {
		m.call("qjs_free_value", uint64(h))
	}
}

func (m *machine) clock(a []uint64) uint64 {
	binary.LittleEndian.PutUint64(m.read(a[2], 8), uint64(time.Now().UnixNano()))
	return 0
}

func (m *machine) random(a []uint64) uint64 {
	rand.Read(m.read(a[0], a[1]))
	return 0
}
