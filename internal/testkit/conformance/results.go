package conformance

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func polite(t *tester) {
	const text = "h\u00e9llo \U0001F600 \x00 \"quoted\" $HOME"
	out := t.expect(t.job("polite", text), record.EndOK)
	if out.Stdout != text+"\n" || out.Stderr != "aside\n" {
		t.Errorf("stdout is %q and stderr %q", out.Stdout, out.Stderr)
	}
}

func throws(program string) func(*tester) {
	return func(t *tester) {
		out := t.expect(t.job(program, "broken"), record.EndExit)
		if out.ExitCode != 1 || out.Stdout != "before\n" || !strings.Contains(string(out.Stderr), "BROKEN") {
			t.Errorf("want exit code 1, the output so far and the message; got %+v", out)
		}
	}
}

func exitCode(t *tester) {
	t.exits(3)
	t.prints(t.job("exit", 0), "before\n")
}

// exitLikeALimit tries the codes with which a kill and timeout(1) are reported.
func exitLikeALimit(t *tester) {
	t.exits(137)
	t.exits(124)
}

func (t *tester) exits(code int) {
	if out := t.expect(t.job("exit", code), record.EndExit); out.ExitCode != code || out.Stdout != "before\n" {
		t.Errorf("want exit code %d and only the output before it; got %+v", code, out)
	}
}

func signals(t *tester) { t.prints(t.job("signals", ""), "[] set()\n") }

// killed dies of SIGKILL and SIGTERM, which anyone may have sent, and of SIGABRT, which is its own.
func killed(t *tester) {
	for _, signal := range []int{9, 15} {
		_, err := t.room.Run(t.Context(), t.job("killed", signal))
		_ = t.fault(err, providers.Crashed)
	}
	if out := t.expect(t.job("killed", 6), record.EndExit); out.ExitCode != 134 {
		t.Errorf("the exit code is %d, want 134", out.ExitCode)
	}
}

func notUTF8(t *tester) { t.prints(t.job("bytes", ""), "\xff\xfe\x00\r\n\x80") }

func dataFiles(t *tester) {
	file := guest.File{Name: "data/two words.bin", Content: []byte("\x00\xff\r\n'$")}
	t.prints(t.job("data", file.Name, file), "00ff0d0a2724\n")
}

func cancellation(t *tester) {
	job := t.job("loop", "")
	for _, after := range []time.Duration{0, 500 * time.Millisecond} {
		ctx, cancel := context.WithCancel(t.Context())
		if after == 0 {
			cancel()
		}
		timer := time.AfterFunc(after, cancel)
		start := time.Now()
		_, err := t.room.Run(ctx, job)
		timer.Stop()
		cancel()
		_ = t.fault(err, providers.Cancelled)
		if took := time.Since(start); took >= ample {
			t.Errorf("the cancelled run went on for %v", took)
		}
	}
	t.stillWorks()
}

func floor(t *tester) {
	job := t.job("echo", "ran")
	job.Request.MinIsolation = t.room.Traits().Isolation
	t.prints(job, "ran\n")
	if job.Request.MinIsolation == record.VM {
		return // no floor is higher
	}
	job.Request.MinIsolation++
	_, err := t.room.Run(t.Context(), job)
	if fault := t.fault(err, providers.Refused); fault.Ran || fault.Instance != "" || fault.Billed != 0 {
		t.Errorf("a refused job made a sandbox: %+v", *fault)
	}
}

func (t *tester) fault(err error, want providers.FaultKind) *providers.FaultError {
	t.Helper()
	fault, ok := errors.AsType[*providers.FaultError](err)
	if !ok {
		t.Fatalf("want a %s fault, got the error %v", want, err)
	}
	if fault.Kind != want {
		t.Fatalf("want a %s fault, got a %s one: %v", want, fault.Kind, err)
	}
	return fault
}

func concurrent(t *tester) {
	const rounds = 3
	jobs := make([]providers.Job, slots*rounds)
	for i := range jobs {
		jobs[i] = t.job("echo", i)
	}
	var instances sync.Map
	var group sync.WaitGroup
	for slot := range slots {
		group.Go(func() {
			for i := slot; i < len(jobs); i += slots {
				answer, err := t.answer(jobs[i])
				if err != nil {
					t.Errorf("run %d: %v", i, err)
				} else if string(answer.Result.Last().Stdout) != strconv.Itoa(i)+"\n" {
					t.Errorf("run %d got %s", i, Describe(answer))
				} else if _, seen := instances.LoadOrStore(answer.Instance, i); seen {
					t.Errorf("two runs name the instance %q", answer.Instance)
				}
			}
		})
	}
	group.Wait()
}
