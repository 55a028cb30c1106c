package conformance

import (
	"strings"
	"time"

	"github.com/fanseal/fanseal/record"
)

func memoryHog(t *tester) {
	const times = 4 // the hog stops growing at this many times the limit
	t.expect(t.job("hog", times*t.options.MemoryBytes>>20), record.EndMemory)
	t.stillWorks()
}

func sharedPages(t *tester) {
	t.prints(t.job("shared", t.options.MemoryBytes/3>>20), "shared\n")
}

// childrenOverTheLimit expects one ending, whether the room kills one child or the whole program.
func childrenOverTheLimit(t *tester) {
	for _, then := range []string{"finish", "hang"} {
		job := t.job("children", then)
		job.MemoryBytes = 256 << 20 // each child fits, and the four do not
		if out := t.expect(job, record.EndMemory); out.ExitCode != 137 {
			t.Errorf("%s: the exit code is %d, want 137", then, out.ExitCode)
		}
	}
	t.stillWorks()
}

func timesOut(program string) func(*tester) {
	return func(t *tester) {
		const limit = 300 * time.Millisecond
		job := t.job(program, "")
		job.Request.TimeoutMS = limit.Milliseconds()
		start := time.Now()
		if answer := t.run(job); answer.Ending != record.EndTimeout || answer.CPU < limit/10 {
			t.Fatalf("want a timeout and its processor time, got %v and %s", answer.CPU, Describe(answer))
		}
		if took := time.Since(start); took < limit || took > ample {
			t.Errorf("a limit of %v stopped the program after %v", limit, took)
		}
		t.stillWorks()
	}
}

// idlers keep themselves from running, which is not the machine's doing.
func idlers(t *tester) {
	ways := []string{"sleeps", "stops"}
	if t.language == record.Python {
		ways = append(ways, "crowds")
	}
	for _, way := range ways {
		job := t.job("idle", way)
		job.Request.TimeoutMS = 200
		t.expect(job, record.EndTimeout)
	}
}

func deepRecursion(t *tester) {
	t.expect(t.job("recursion", ""), record.EndExit)
	t.stillWorks()
}

func outputFlood(t *tester) {
	want := record.Bytes(strings.Repeat(strings.Repeat("x", 1023)+"\n", outputBytes/1024))
	start := time.Now()
	if out := t.expect(t.job("flood", "stdout"), record.EndOutputLimit); !out.StdoutTruncated || out.Stdout != want {
		t.Errorf("want the first %d bytes of stdout, marked as cut; got %d", outputBytes, len(out.Stdout))
	}
	if out := t.expect(t.job("flood", "stderr"), record.EndOutputLimit); !out.StderrTruncated || out.Stderr != want {
		t.Errorf("want the first %d bytes of stderr, marked as cut; got %d", outputBytes, len(out.Stderr))
	}
	if took := time.Since(start); took >= ample {
		t.Errorf("the floods ran on for %v: only the time limit stopped them", took)
	}
	t.stillWorks()
}

func outputAtLimit(t *tester) {
	for _, size := range []int{outputBytes - 1, outputBytes} {
		t.prints(t.job("sized", size), strings.Repeat("x", size-1)+"\n")
	}
	out := t.expect(t.job("sized", outputBytes+1), record.EndOutputLimit)
	if string(out.Stdout) != strings.Repeat("x", outputBytes) {
		t.Errorf("want the first %d bytes, got %d", outputBytes, len(out.Stdout))
	}
}

// exhausts runs a program that takes processes or disk, up to a bound of its own.
// The room may refuse it more or kill it, but must stop it short of that bound.
func exhausts(program string) func(*tester) {
	return func(t *tester) {
		answer := t.run(t.job(program, ""))
		stdout := answer.Result.Last().Stdout
		refused := answer.Ending == record.EndOK && stdout == "trying\nstopped\n"
		killed := answer.Ending != record.EndOK && stdout == "trying\n"
		if !refused && !killed {
			t.Errorf("the program was not stopped: %s", Describe(answer))
		}
		t.stillWorks()
	}
}
