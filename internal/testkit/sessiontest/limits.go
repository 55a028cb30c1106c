package sessiontest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/record"
)

// soon returns a limit that leaves time to open a session and make a few calls, however loaded the machine is.
func (a *tester) soon() time.Duration {
	start := time.Now()
	a.goesOn()
	return 3*time.Second + 3*time.Since(start)
}

func timeLimit(a *tester) {
	request := command("true", "echo before; echo kept >file; trap '' TERM; while :; do :; done", "echo never")
	request.TimeoutMS, request.Artifacts = a.soon().Milliseconds(), []string{"file"}
	answer := a.call(request)
	if answer.Ending != record.EndTimeout || answer.CPU < request.Timeout()/10 {
		a.Fatalf("want a timeout and its processor time, got %v and %s", answer.CPU, conformance.Describe(answer))
	}
	if result := answer.Result; len(result.Steps) != 2 || result.Last().Stdout != "before\n" || len(result.Artifacts) != 1 {
		a.Errorf("what was done before the limit is lost: %+v", result)
	}
	for _, step := range []string{"sleep 600", "kill -s STOP $$"} {
		request := command(step)
		request.TimeoutMS = 200
		a.expect(request, record.EndTimeout)
	}
	a.goesOn()
}

func outputLimit(a *tester) {
	full := strings.Repeat("y\n", outputBytes/2)
	if result := a.expect(command("yes"), record.EndOutputLimit); string(result.Last().Stdout) != full {
		a.Errorf("kept %d bytes of stdout", len(result.Last().Stdout))
	}
	if result := a.expect(command("yes >&2", "echo never"), record.EndOutputLimit); string(result.Last().Stderr) != full {
		a.Errorf("kept %d bytes of stderr", len(result.Last().Stderr))
	}
	a.prints("yes | head -c "+strconv.Itoa(outputBytes)+" | tee full; printf x >one", full)
	a.expect(command("cat full one"), record.EndOutputLimit)
	a.holds("full", full)
	a.expect(reading("one", "full"), record.EndOutputLimit)
	a.goesOn()
}

// memoryLimit expects one ending, whether the step is killed itself or outlives a child that is.
func memoryLimit(a *tester) {
	// A hog waits once it is full, so the test does not race a room that polls.
	hog := func(bytes int) string {
		return fmt.Sprintf(`awk 'BEGIN { s = "x"; for (i = 0; i < 20; i++) s = s s; for (i = 0; i < %d; i++) kept[i] = s i; system("sleep 600") }'`, bytes>>20)
	}
	// The first child to die lets the step go on.
	children := `mkfifo /tmp/died; for child in 1 2 3 4; do { ` + hog(a.memoryBytes/2) + `; echo >/tmp/died; } & done; read line </tmp/died; true`
	for _, step := range []string{hog(3 * a.memoryBytes), children} {
		if answer := a.call(command(step, "echo never")); answer.Ending != record.EndMemory || len(answer.Result.Steps) != 1 {
			a.Errorf("want the memory limit in the first step, got %s", conformance.Describe(answer))
		}
		a.goesOn()
	}
}

func processLimit(a *tester) {
	answer := a.call(command(`i=0; while [ $i -lt 1100 ]; do sleep 600 & i=$((i + 1)); done; echo unbounded`))
	if answer.Ending == record.EndOK {
		a.Errorf("the step was not stopped: %s", conformance.Describe(answer))
	}
	a.goesOn()
}

func diskLimit(a *tester) {
	for _, file := range []string{"/tmp/filler", "filler"} {
		if answer := a.call(command("dd if=/dev/zero bs=1048576 count=1024 of=" + file)); answer.Ending == record.EndOK {
			a.Errorf("a gibibyte fits in %s", file)
		}
	}
	a.prints("rm filler", "")
	a.goesOn()
}

func lifetime(a *tester) {
	a.spec.Lifetime = a.soon()
	a.close()
	start := time.Now()
	if answer, err := a.try(a.Context(), command("sleep 600")); err == nil || time.Since(start) < a.spec.Lifetime {
		a.Fatalf("after %v got the error %v and %s", time.Since(start), err, conformance.Describe(answer))
	}
	a.isOver()
}
