// Package wasi runs commands of WASI preview 1 on wazero. A command sees its request's arguments,
// variables and files, a virtual clock and seeded random bytes, and nothing of the host.
package wasi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"
	"golang.org/x/sys/cpu"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/linear"
	"github.com/fanseal/fanseal/record"
)

// The exit codes of a module that did not exit, as a shell would report the like.
const (
	unloadableCode = 126
	trapCode       = 134
)

const (
	pageBytes = 64 << 10
	// maxBytes is all that a module can address.
	maxBytes = 4 << 30
	// keptBytes is the most memory that is kept from one run for the next.
	keptBytes = 32 << 20
	// features are those that today's compilers use unasked, and tail calls.
	features = api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst | experimental.CoreFeaturesTailCall
)

// A Kind is one of wazero's two engines.
type Kind int

// The kinds.
const (
	Compiler Kind = iota
	Interpreter
)

// CompilerSupported reports whether wazero can make code for this processor.
func CompilerSupported() bool {
	return runtime.GOARCH == "arm64" || runtime.GOARCH == "amd64" && cpu.X86.HasSSE41
}

// ModuleOf returns the file that a request asks to run.
func ModuleOf(request *record.Request) (record.File, error) {
	if request.Kind != record.KindProject || len(request.Argv) == 0 || len(request.Steps) != 1 || len(request.Artifacts) > 0 {
		return record.File{}, errors.New("a WASI request is a project with arguments, one step and no artifacts")
	}
	at := slices.IndexFunc(request.Files, func(f record.File) bool { return f.Path == path.Clean(request.Argv[0]) })
	if at < 0 {
		return record.File{}, fmt.Errorf("the module %.80q is not among the request's files", request.Argv[0])
	}
	return request.Files[at], nil
}

// A Program is what an engine's runs have in common.
type Program struct {
	// Path is the module's place in the work folder. Without it the engine can only name itself.
	Path string
	// Module is empty if it is one of the large files.
	Module []byte
	// LargeFiles is the folder, if any, of the files that requests leave apart.
	LargeFiles string
}

type machine struct {
	kind    Kind
	program Program
	large   map[string]*os.File

	cache    wazero.CompilationCache
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	// unloadable says why the module did not compile, which is then each run's result.
	unloadable error

	memory linear.Memory
	// The rest is of the current run.
	budget budget
	clock  clock
}

// New compiles a module and opens the large files. It keeps the machine code in the
// folder cacheDir, unless that is empty or unusable, and opens no file once it has returned.
func New(kind Kind, program Program, cacheDir string) (engine.Engine, error) {
	m := &machine{kind: kind, program: program, large: map[string]*os.File{}, cache: wazero.NewCompilationCache()}
	m.memory.MayGrow = func(size uint64) bool { return m.budget.take(int64(size) - int64(len(m.memory.Bytes()))) }
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil {
			m.cache = cache
		}
	}
	config := wazero.NewRuntimeConfigInterpreter()
	if kind == Compiler {
		config = wazero.NewRuntimeConfigCompiler()
	}
	// WithCloseOnContextDone would slow hot loops severalfold, so a room stops a run by killing its process.
	ctx := context.Background()
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config.WithCoreFeatures(features).WithDebugInfoEnabled(false).WithCompilationCache(m.cache))
	if err := m.load(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	debug.FreeOSMemory()
	return m, nil
}

func (m *machine) load(ctx context.Context) (err error) {
	imports := m.runtime.NewHostModuleBuilder(preview1)
	wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(imports)
	m.clock.export(imports)
	if _, err := imports.Instantiate(ctx); err != nil || m.program.Path == "" {
		return err
	}
	module := m.program.Module
	if m.program.LargeFiles != "" {
		if err := m.openLarge(); err != nil {
			return err
		}
	}
	if file := m.large[m.program.Path]; file != nil {
		if module, err = os.ReadFile(file.Name()); err != nil {
			return err
		}
	}
	if m.unloadable = Check(module); m.unloadable == nil {
		m.compiled, m.unloadable = m.compile(ctx, module)
	}
	// A cache that cannot be written, or a system that refuses machine code, is no fault of the module's.
	if _, ofSystem := errors.AsType[syscall.Errno](m.unloadable); ofSystem {
		return m.unloadable
	}
	return nil
}

func (m *machine) compile(ctx context.Context, module []byte) (_ wazero.CompiledModule, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("the engine failed on it, and it may run in a room with another engine: %v", reason)
		}
	}()
	return m.runtime.CompileModule(ctx, module)
}

func (m *machine) openLarge() error {
	return fs.WalkDir(os.DirFS(m.program.LargeFiles), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.large[name], err = os.Open(filepath.Join(m.program.LargeFiles, name))
		}
		return err
	})
}

func (*machine) Identity() string { return engine.ModuleIdentity("github.com/tetratelabs/wazero") }

func (*machine) BoundsMemory() bool { return true }

// Native implements [engine.Native].
func (m *machine) Native() bool { return m.kind == Compiler }

func (m *machine) Close() error {
	ctx := context.Background()
	err := errors.Join(m.runtime.Close(ctx), m.cache.Close(ctx), m.memory.Release())
	for _, file := range m.large {
		err = errors.Join(err, file.Close())
	}
	return err
}

// A budget is the memory that a run's module and files have left between them.
type budget struct {
	free    int64
	refused bool
}

// take gives back a negative size.
func (b *budget) take(size int64) bool {
	if size > b.free {
		b.refused = true
		return false
	}
	b.free -= size
	return true
}

func (m *machine) Run(job engine.Job) (engine.Outcome, error) {
	m.budget, m.clock = budget{free: job.MemoryBytes}, clock{}
	err := m.unloadable
	var work *folder
	if err == nil {
		work, err = m.workFolder(job.Request)
	}
	if err != nil {
		_, err = fmt.Fprintf(job.Stderr, "%s cannot run: %.500s\n", m.program.Path, err)
		return engine.Outcome{ExitCode: unloadableCode}, err
	}
	if m.budget.refused || int64(m.compiled.ExportedMemories()["memory"].Min())*pageBytes > m.budget.free {
		return engine.Outcome{OutOfMemory: true}, nil
	}
	if err := m.memory.Reserve(uint64(min(job.MemoryBytes, maxBytes))); err != nil {
		return engine.Outcome{}, err
	}
	code := m.start(job, work)
	if len(m.memory.Bytes()) > keptBytes {
		err = m.memory.Release()
	}
	if code == 0 && err == nil {
		err = work.keep(job)
	}
	return engine.Outcome{ExitCode: code, OutOfMemory: code != 0 && m.budget.refused}, err
}

// start runs a fresh instance, and returns its exit code.
func (m *machine) start(job engine.Job, work *folder) uint8 {
	// C, Go and Rust all begin in the root, so relative paths work.
	mounts := wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(work, "/")
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithArgs(job.Request.Argv...).WithFSConfig(mounts).
		WithStdout(job.Stdout).WithStderr(job.Stderr).WithRandSource(noise(job.Request))
	for _, pair := range job.Request.Env {
		name, value, _ := strings.Cut(pair, "=")
		config = config.WithEnv(name, value)
	}
	ctx := experimental.WithMemoryAllocator(context.Background(), &m.memory)
	instance, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err != nil {
		fmt.Fprintf(job.Stderr, "%s cannot run: %.500s\n", m.program.Path, err)
		return unloadableCode
	}
	_, err = instance.ExportedFunction("_start").Call(ctx)
	_ = instance.Close(ctx) // its files are all in memory
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		return uint8(exit.ExitCode())
	} else if err == nil {
		return 0
	}
	fmt.Fprintf(job.Stderr, "%.2000s\n", err)
	if m.kind == Interpreter && strings.Contains(err.Error(), "stack overflow") {
		fmt.Fprintln(job.Stderr, "The interpreter allows 2,000 nested calls. For more, use the rooms wazero and node-wasi.")
	}
	return trapCode
}
