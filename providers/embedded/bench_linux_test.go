package embedded_test

import (
	_ "embed"
	"io"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/engine"
	gojaengine "github.com/fanseal/fanseal/internal/engine/goja"
	quickjsengine "github.com/fanseal/fanseal/internal/engine/quickjs"
	wasmengine "github.com/fanseal/fanseal/internal/engine/wasm"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

//go:embed testdata/cartpole.js
var cartpole string

// BenchmarkRun reports the CPU time of one run, in parent and child together,
// beside that of the bare engine in this process.
func BenchmarkRun(b *testing.B) {
	for _, name := range names {
		bareEngine := newEngine(b, name)
		for _, program := range []struct{ name, source string }{{"no_runtime", ""}, {"empty", ""}, {"cartpole", cartpole}} {
			job := bare("")
			if program.name != "no_runtime" {
				var err error
				if job.Request, err = guest.Request(record.JavaScript, program.source, time.Minute); err != nil {
					b.Fatal(err)
				}
			}
			b.Run(name+"/"+program.name, func(b *testing.B) { compare(b, open(b, name), bareEngine, job) })
		}
	}
}

// compare takes turns, so that a change in the machine's load falls on both sides.
func compare(b *testing.B, room providers.Room, bareEngine engine.Engine, job providers.Job) {
	const turn = 50
	self, pid := syscall.Getpid(), childOf(b, room)
	bareJob := engine.Job{Code: string(job.Request.Code), MemoryBytes: job.MemoryBytes, Stdout: io.Discard, Stderr: io.Discard}
	var inRoom, inEngine time.Duration
	for left := b.N; left > 0; left -= turn {
		start := cpuTime(b, self) + cpuTime(b, pid)
		for range min(left, turn) {
			if answer, err := room.Run(b.Context(), job); err != nil || answer.Ending != record.EndOK {
				b.Fatal(answer, err)
			}
		}
		inRoom += cpuTime(b, self) + cpuTime(b, pid) - start

		start = cpuTime(b, self)
		for range min(left, turn) {
			if outcome, err := bareEngine.Run(bareJob); err != nil || outcome != (engine.Outcome{}) {
				b.Fatal(outcome, err)
			}
		}
		inEngine += cpuTime(b, self) - start
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(inRoom.Microseconds())/float64(b.N), "room-cpu-µs")
	b.ReportMetric(float64(inEngine.Microseconds())/float64(b.N), "engine-cpu-µs")
	b.ReportMetric(float64(inRoom)/float64(inEngine), "room/engine")
}

func newEngine(b *testing.B, name string) engine.Engine {
	e, err := map[string]func() (engine.Engine, error){
		"quickjs": quickjsengine.New,
		"goja":    gojaengine.New,
		"wasm":    func() (engine.Engine, error) { return wasmengine.New(wasmModule(b), "") },
	}[name]()
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := e.Close(); err != nil {
			b.Error(err)
		}
	})
	return e
}

// cpuTime reads a process's CPU clock, whose ID Linux derives from the process's.
func cpuTime(b *testing.B, pid int) time.Duration {
	const scheduled = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|scheduled), &now); err != nil {
		b.Fatal(err)
	}
	return time.Duration(now.Nano())
}
