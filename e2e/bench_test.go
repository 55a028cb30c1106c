//go:build linux

package e2e_test

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/goja"
	"github.com/fanseal/fanseal/internal/engine/quickjs"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

// A cost is what a command took, with its child processes. peakMB is the largest of them.
type cost struct {
	wall, cpu time.Duration
	peakMB    float64
}

func (c *cost) add(more cost) {
	c.wall, c.cpu, c.peakMB = c.wall+more.wall, c.cpu+more.cpu, max(c.peakMB, more.peakMB)
}

func (u user) measure(name string, args ...string) cost {
	u.TB.Helper()
	return u.measureExit(0, "", name, args...)
}

func (u user) measureExit(code int, says, name string, args ...string) cost {
	u.TB.Helper()
	// Linux starts a child's peak memory at its parent's, so that is reset to what this process holds now.
	debug.FreeOSMemory()
	u.must(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	start := time.Now()
	process := u.Start(name, args...)
	<-process.Done
	wall := time.Since(start)
	process.Wait().Want(code, says)
	usage, _ := process.State.SysUsage().(*syscall.Rusage)
	return cost{wall, process.State.UserTime() + process.State.SystemTime(), float64(usage.Maxrss) * 1024 / 1e6}
}

// shellLoop runs each program in its own node, two at a time, with no sandbox and no signature.
func (u user) shellLoop(programs []string) cost {
	need.Program(u.TB, "node")
	var names strings.Builder
	for i, program := range programs {
		fmt.Fprintln(&names, u.Write(fmt.Sprintf("loop/%d.js", i), program))
	}
	return u.measure(need.Program(u.TB, "xargs"), "-P2", "-n1", "-a", u.Write("loop/names", names.String()), "node")
}

func (u user) emptySweep(trials int) string {
	return u.sweep("", fmt.Sprintf("parameters: {a: {range: [1, 1000, 1]}, b: {range: [1, %d, 1]}}", trials/1000))
}

func BenchmarkCartpoleBesideAShellLoop(b *testing.B) {
	u := newUser(b)
	u.copyExample("fanout-cartpole")
	programs := u.bothCopies(cartpole)
	var ours, theirs cost
	var stored int64
	for b.Loop() {
		u.must(os.RemoveAll(u.Path("out")))
		ours.add(u.measure("enqueue", cartpole, "-bundle", "out"))
		theirs.add(u.shellLoop(programs))
	}
	for _, name := range append(u.segments("out"), u.Path("out/harness.pub")) {
		info, err := os.Stat(name)
		u.must(err)
		stored += info.Size()
	}
	b.ReportMetric(ours.wall.Seconds()/float64(b.N), "enqueue-s")
	b.ReportMetric(theirs.wall.Seconds()/float64(b.N), "xargs-s")
	b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "x-as-fast")
	b.ReportMetric(float64(stored)/512, "bundle-B/run")
}

func BenchmarkTenCartpolesBesideBareEngines(b *testing.B) {
	u := newUser(b)
	loaded, err := sweep.Load(cartpole, "seeds=10")
	u.must(err)
	var ours cost
	var bare time.Duration
	for b.Loop() {
		ours.add(u.measure("enqueue", cartpole, "seeds=10"))
		bare += u.bareEngines(loaded)
	}
	b.ReportMetric(ours.cpu.Seconds()/float64(b.N), "enqueue-cpu-s")
	b.ReportMetric(bare.Seconds()/float64(b.N), "bare-cpu-s")
	b.ReportMetric(ours.cpu.Seconds()/bare.Seconds(), "x-cpu")
	b.ReportMetric(ours.wall.Seconds()*float64(runtime.NumCPU())/bare.Seconds(), "x-wall-on-all-cores")
}

// bareEngines returns the CPU time of every request on both engines, in this
// process, with the collector set as favourably as in a room's child.
func (u user) bareEngines(loaded *sweep.Sweep) time.Duration {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	cpu := func() time.Duration {
		var usage syscall.Rusage
		u.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := cpu()
	for _, open := range []func() (engine.Engine, error){quickjs.New, goja.New} {
		machine, err := open()
		u.must(err)
		for trial := range loaded.Plan.Trials() {
			request, err := loaded.Plan.Request(trial, record.StageProgram, 0, "")
			u.must(err)
			outcome, err := machine.Run(engine.Job{Code: string(request.Code), MemoryBytes: 256 << 20, Stdout: io.Discard, Stderr: os.Stderr})
			if u.must(err); outcome.ExitCode != 0 {
				u.TB.Fatalf("trial %d exited %d", trial, outcome.ExitCode)
			}
		}
		u.must(machine.Close())
	}
	return cpu() - start
}

func BenchmarkEmptyTrialsBesideAShellLoop(b *testing.B) {
	const trials, looped = 20_000, 500
	u := newUser(b)
	var ours, theirs cost
	for b.Loop() {
		ours.add(u.measure("enqueue", u.emptySweep(trials)))
		theirs.add(u.shellLoop(make([]string, looped)))
	}
	ourRate, theirRate := float64(2*trials*b.N)/ours.wall.Seconds(), float64(looped*b.N)/theirs.wall.Seconds()
	b.ReportMetric(ourRate, "enqueue-runs/s")
	b.ReportMetric(theirRate, "xargs-runs/s")
	b.ReportMetric(ourRate/theirRate, "x-rate")
}

func BenchmarkVerifyBesideEd25519(b *testing.B) {
	const trials = 20_000
	u := newUser(b)
	u.measure("enqueue", u.emptySweep(trials), "-bundle", "out")
	public, private, err := ed25519.GenerateKey(nil)
	u.must(err)
	// A short message, so that the baseline is the signature check and nothing else.
	message := make([]byte, 32)
	signature := ed25519.Sign(private, message)
	var ours cost
	var bare time.Duration
	for b.Loop() {
		ours.add(u.measure("report", "out", "-verify"))
		start := time.Now()
		var checking sync.WaitGroup
		for range runtime.NumCPU() {
			checking.Go(func() {
				for range 2 * trials / runtime.NumCPU() {
					if !ed25519.Verify(public, message, signature) {
						b.Error("the signature is wrong")
					}
				}
			})
		}
		checking.Wait()
		bare += time.Since(start)
	}
	b.ReportMetric(float64(2*trials*b.N)/ours.wall.Seconds(), "verified-runs/s")
	b.ReportMetric(ours.wall.Seconds()/bare.Seconds(), "x-as-long")
}

// BenchmarkAMillionTrials takes up to half an hour, and 2 GB of disk.
func BenchmarkAMillionTrials(b *testing.B) {
	u := newUser(b)
	for b.Loop() {
		small, _, _ := u.wholeJob(100_000)
		large, verify, resume := u.wholeJob(1_000_000)
		b.ReportMetric(small.wall.Seconds(), "100k-s")
		b.ReportMetric(large.wall.Seconds(), "1M-s")
		b.ReportMetric(large.wall.Seconds()/small.wall.Seconds(), "x-time")
		b.ReportMetric(large.peakMB, "peak-MB")
		b.ReportMetric(verify.wall.Seconds(), "verify-s")
		b.ReportMetric(resume.wall.Seconds()/verify.wall.Seconds(), "resume/verify")
	}
}

// wholeJob runs, verifies and reports a batch. Then it drops the last segments and resumes.
func (u user) wholeJob(trials int) (whole, verify, resume cost) {
	sweep := u.emptySweep(trials)
	run := u.measure("enqueue", sweep, "-bundle", "out")
	verify = u.measure("report", "out", "-verify")
	page := u.measure("report", "out")
	for _, step := range []cost{run, verify, page} {
		whole.add(step)
	}
	segments := u.segments("out")
	for _, name := range segments[len(segments)-2:] {
		u.must(os.Remove(name))
	}
	resume = u.measure("enqueue", sweep, "-bundle", "out")
	whole.peakMB = max(whole.peakMB, resume.peakMB)
	u.TB.Logf("%d trials: run %v, verify %v, report %v, resume %v", trials, run, verify, page, resume)
	u.must(os.RemoveAll(u.Path("out")))
	return whole, verify, resume
}

// BenchmarkHostileFiles gives the time and the peak memory of each refusal, beside those of verifying a small bundle.
func BenchmarkHostileFiles(b *testing.B) {
	f := newForger(b)
	baseline := hostileFile{name: "baseline", write: func(f forger) []string { return []string{f.dir, "-pub", f.dir + "/harness.pub"} }}
	for _, input := range append([]hostileFile{baseline}, hostileFiles...) {
		b.Run(input.name, func(b *testing.B) {
			f.user = newUser(b)
			args := append(input.write(f), "-verify")
			var total cost
			for b.Loop() {
				total.add(f.measureExit(input.code, "", "report", args...))
			}
			b.ReportMetric(total.peakMB, "peak-MB")
			b.ReportMetric(total.cpu.Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}
