// Package engine is what the embedded engines share. Each subpackage
// has a function New that returns one. An engine runs in the caller's process,
// with no time limit and no confinement: rooms add those, and benchmarks
// measure an engine without them.
//
// Package wasi runs a module, and the others a script. A script is global sloppy-mode code.
// It finds one configurable global,
//
//	__fanseal = {write(fd, string), exit(code), run(script), wait(milliseconds), math}
//
// where math has the functions of package portable, which take numbers only.
// The script is followed by the last script that it gave to run, and then by the promise
// jobs. If it has called wait, the engine then sleeps for the last time given,
// calls the global function __fanseal_wake, and goes on with the jobs of that.
//
// An uncaught exception, or a rejection that is still unhandled after the last
// job, gives exit code 1. It is passed to the script's global function
// __fanseal_uncaught, or else printed.
//
// A script that starts with [BareMark] has other rules.
package engine

import (
	"io"
	"runtime/debug"
	"time"

	"github.com/fanseal/fanseal/record"
)

// An Engine runs one script at a time, each in a fresh instance.
type Engine interface {
	// Run returns an error only when the engine itself breaks.
	Run(job Job) (Outcome, error)
	// Identity names the engine's build by digest.
	Identity() string
	// BoundsMemory reports whether Run applies the job's memory limit.
	BoundsMemory() bool
	Close() error
}

// A Native engine may run machine code that Go's scheduler cannot interrupt. Until
// that code returns it keeps its processor, and a collection stops every goroutine.
type Native interface{ Native() bool }

// A Job is a script, or a request to a module, and what it may use.
type Job struct {
	Code        string
	MemoryBytes int64
	// A write that fails ends the run with that error.
	Stdout, Stderr io.Writer
	// Sleep, if set, takes the place of [time.Sleep] while the script waits.
	Sleep func(time.Duration)

	// Request takes the place of Code for a module. The module's own file has no content in it.
	Request *record.Request
	// Output is called for each of the request's outputs, in order of path, and takes that file's content.
	Output func(path string) io.Writer
}

// An Outcome is how a script ended.
type Outcome struct {
	ExitCode uint8
	// OutOfMemory is set when the script was stopped at its memory limit.
	OutOfMemory bool
}

const (
	// HostName is the global through which a script reaches its host.
	HostName = "__fanseal"
	// NextScript is the fd under which an engine gives [Host.Write] the argument of run.
	NextScript = 3
	// MaxCallDepth is close to the depth that node allows.
	MaxCallDepth = 11000
)

// ModuleIdentity names a Go module in this executable by version and go.sum
// hash. A test binary records neither.
func ModuleIdentity(path string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	for _, module := range info.Deps {
		if module.Path != path {
			continue
		}
		if module.Replace != nil {
			module = module.Replace
		}
		if module.Sum != "" {
			return module.Path + "@" + module.Version + " " + module.Sum
		}
		return module.Path + "@" + module.Version + " (no hash recorded)"
	}
	return path + " (no version recorded)"
}
