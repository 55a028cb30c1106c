package wasi

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// In nanoseconds, the step of the clock, and 2000-01-01 UTC, when each run begins.
const tick, epoch = 1_000, 946_684_800_000_000_000

// WASI's numbers for its errors and its clocks.
const (
	errFault, errInvalid = 21, 28
	realtime, clocks     = 0, 4
)

// A clock moves by a tick when it is read, and at once by as long as the module sleeps.
// The runner in providers/wasi keeps the same time.
type clock struct{ now uint64 }

func (c *clock) export(imports wazero.HostModuleBuilder) {
	const i32, i64 = api.ValueTypeI32, api.ValueTypeI64
	add := func(name string, call func(api.Memory, []uint64) uint64, params ...api.ValueType) {
		function := func(_ context.Context, module api.Module, stack []uint64) { stack[0] = call(module.Memory(), stack) }
		imports.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(function), params, []api.ValueType{i32}).Export(name)
	}
	add("clock_res_get", func(memory api.Memory, args []uint64) uint64 {
		return answer(memory, uint32(args[0]), uint32(args[1]), tick)
	}, i32, i32)
	add("clock_time_get", func(memory api.Memory, args []uint64) uint64 {
		c.now += tick
		return answer(memory, uint32(args[0]), uint32(args[2]), c.read(uint32(args[0])))
	}, i32, i64, i32)
	add("poll_oneoff", func(memory api.Memory, args []uint64) uint64 {
		return c.poll(memory, uint32(args[0]), uint32(args[1]), uint32(args[2]), uint32(args[3]))
	}, i32, i32, i32, i32)
}

func (c *clock) read(id uint32) uint64 {
	if id == realtime {
		return epoch + c.now
	}
	return c.now
}

func answer(memory api.Memory, id, at uint32, value uint64) uint64 {
	switch {
	case id >= clocks:
		return errInvalid
	case !memory.WriteUint64Le(at, value):
		return errFault
	}
	return 0
}

// poll reports the subscriptions that are due first. A file is always ready.
func (c *clock) poll(memory api.Memory, in, out, count, countAt uint32) uint64 {
	const subscriptionBytes, eventBytes, maxCount = 48, 32, 1 << 16
	if count == 0 || count > maxCount {
		return errInvalid
	}
	subscriptions, inside := memory.Read(in, count*subscriptionBytes)
	if !inside {
		return errFault
	}
	least, events := uint64(math.MaxUint64), []byte(nil)
	for subscription := range slices.Chunk(subscriptions, subscriptionBytes) {
		wait := c.wait(subscription)
		if wait < least {
			least, events = wait, events[:0]
		}
		if wait == least {
			var event [eventBytes]byte
			copy(event[:8], subscription)
			event[10] = subscription[8]
			events = append(events, event[:]...)
		}
	}
	c.now += least
	if !memory.Write(out, events) || !memory.WriteUint32Le(countAt, uint32(len(events)/eventBytes)) {
		return errFault
	}
	return 0
}

func (c *clock) wait(subscription []byte) uint64 {
	isClock, absolute := subscription[8] == 0, subscription[40]&1 != 0
	now, timeout := c.read(binary.LittleEndian.Uint32(subscription[16:])), binary.LittleEndian.Uint64(subscription[24:])
	switch {
	case !isClock:
		return 0
	case absolute:
		return max(timeout, now) - now
	}
	return timeout
}
