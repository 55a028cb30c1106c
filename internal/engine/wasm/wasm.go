// Package wasm embeds the WebAssembly build of QuickJS from the npm package
// quickjs-wasi, on wazero. All of the engine's state is in the module's memory
// and stack pointer, so a fresh instance is a copy of both as they were before
// any script ran.
package wasm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/linear"
	"github.com/fanseal/fanseal/record"
)

const (
	pageBytes = 64 << 10
	// bootBytes is ample for the engine before any script.
	bootBytes = 16 << 20
	// spareBytes of free heap are in the image, so that small programs do not grow the memory.
	spareBytes = 256 << 10
	// maxBytes is as much as the module's allocator can use.
	maxBytes = 2<<30 - pageBytes
	// stackBytes leaves part of the module's 1 MiB stack for code that does not check its depth.
	stackBytes = 896 << 10
)

type machine struct {
	host     engine.Host[handle]
	identity string

	cache    wazero.CompilationCache
	runtime  wazero.Runtime
	compiled wazero.CompiledModule

	memory    linear.Memory
	limit     uint64
	module    api.Module
	functions map[string]api.Function

	compiledBridge wazero.CompiledModule
	bridge         api.Module
	// firstMath is the place in the module's table of the first portable function.
	firstMath uint64

	image        []byte
	stackPointer uint64
	// randomState is the address of Math.random's state, and scratch that of a spare word.
	randomState, scratch uint64
}

// New compiles quickjs.wasm. It keeps the machine code in the folder cacheDir,
// unless that is empty or unusable, and touches no file once it has returned.
func New(module []byte, cacheDir string) (engine.Engine, error) {
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil {
			if m, err := open(module, cache); err == nil {
				return m, nil
			}
		}
	}
	return open(module, wazero.NewCompilationCache())
}

func open(module []byte, cache wazero.CompilationCache) (engine.Engine, error) {
	ctx := context.Background()
	m := &machine{cache: cache, identity: "quickjs.wasm sha256:" + record.Sum(module).String()}
	m.memory.MayGrow = m.mayGrow
	m.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache))
	err := errors.Join(m.link(ctx), m.linkMath(ctx))
	if err == nil {
		m.compiled, err = m.runtime.CompileModule(ctx, module)
	}
	if err == nil {
		// Booting inside an empty run tests the image, and turns a failure into an error.
		_, err = m.host.Run(engine.Job{Stdout: io.Discard, Stderr: io.Discard}, m.boot)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("loading quickjs.wasm: %w", err), m.Close())
	}
	return m, nil
}

func (m *machine) Identity() string { return m.identity }

func (*machine) BoundsMemory() bool { return true }

func (m *machine) Close() error {
	ctx := context.Background()
	return errors.Join(m.runtime.Close(ctx), m.cache.Close(ctx), m.memory.Release())
}

func (m *machine) Run(job engine.Job) (engine.Outcome, error) {
	return m.host.Run(job, func() engine.Instance[handle] {
		m.restore(min(uint64(len(m.image))+uint64(max(job.MemoryBytes, 0)), maxBytes))
		binary.LittleEndian.PutUint64(m.read(m.randomState, 8), rand.Uint64()|1)
		return m
	})
}

// boot starts the engine and saves its image.
func (m *machine) boot() engine.Instance[handle] {
	m.instantiate(bootBytes)
	m.call("_initialize")
	if m.call("qjs_init") != 0 {
		m.host.Fail(errors.New("qjs_init failed"))
	}
	m.call("qjs_set_max_stack_size", stackBytes)
	m.call("qjs_set_promise_rejection_handler", 1)
	m.call("qjs_set_interrupt_handler", 1)
	m.scratch = m.malloc(8)
	object := m.call("qjs_new_object")
	for _, name := range []string{"write", "exit", "run", "wait"} {
		cName := m.cString(name)
		m.call("qjs_set_prop_string", object, cName, m.call("qjs_new_host_function", cName, uint64(len(name)), 0))
	}
	m.defineMath(object)
	m.call("qjs_set_prop_string", m.call("qjs_get_global"), m.cString(engine.HostName), object)
	m.findRandomState()
	m.call("free", m.malloc(spareBytes))
	m.image = bytes.Clone(m.memory.Bytes())
	m.stackPointer = m.module.ExportedGlobal("__stack_pointer").Get()
	return m
}

// findRandomState looks for the word of the context that Math.random advances
// by one step of xorshift. The module has no call that reseeds it.
func (m *machine) findRandomState() {
	const contextBytes = 1024
	base := m.call("qjs_get_context_ptr")
	before := bytes.Clone(m.read(base, contextBytes))
	m.Eval("Math.random()", "")
	after := m.read(base, contextBytes)
	for offset := uint64(0); offset < contextBytes; offset += 8 {
		x := binary.LittleEndian.Uint64(before[offset:])
		x ^= x >> 12
		x ^= x << 25
		x ^= x >> 27
		if x != 0 && x == binary.LittleEndian.Uint64(after[offset:]) {
			m.randomState = base + offset
			return
		}
	}
	m.host.Fail(errors.New("the state of Math.random was not found"))
}

// restore makes the module what it was at the end of boot.
func (m *machine) restore(limit uint64) {
	size := uint64(len(m.image))
	// A memory cannot shrink or move, so either takes a new module.
	if uint64(len(m.memory.Bytes())) != size || m.memory.Reserved() < limit {
		m.instantiate(limit)
		m.module.Memory().Grow(uint32((size - uint64(len(m.memory.Bytes()))) / pageBytes))
	}
	m.limit = limit
	copy(m.memory.Bytes(), m.image)
	if global, ok := m.module.ExportedGlobal("__stack_pointer").(api.MutableGlobal); ok {
		global.Set(m.stackPointer)
	}
}

func (m *machine) instantiate(limit uint64) {
	ctx := experimental.WithMemoryAllocator(context.Background(), &m.memory)
	if m.module != nil {
		m.check(m.module.Close(ctx))
	}
	m.check(m.memory.Reserve(limit))
	m.limit = limit
	module, err := m.runtime.InstantiateModule(ctx, m.compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	m.check(err)
	m.module, m.functions = module, map[string]api.Function{}
	m.addMath(ctx)
}

// mayGrow ends the run in place of refusing.
func (m *machine) mayGrow(size uint64) bool {
	if size > m.limit {
		m.host.OutOfMemory()
	}
	return true
}

func (m *machine) check(err error) {
	if err != nil {
		m.host.Fail(err)
	}
}
