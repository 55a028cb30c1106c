package agentsandbox

import (
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

// ample is the longest that a test waits for something that should happen at once.
const ample = 2 * time.Minute

func TestMain(m *testing.M) {
	const library = "k8s.io/client-go/tools/remotecommand."
	goleak.VerifyTestMain(m,
		// After a hang-up, client-go's heartbeat ends only at its next tick, some seconds later.
		goleak.IgnoreTopFunction(library+"(*heartbeat).start"),
		// It never wakes its own readers if a stream is cancelled just as it connects. A stream that
		// we leave open is still reported, by its readDemuxLoop and by our call of StreamWithContext.
		goleak.IgnoreAnyFunction(library+"(*stream).Read"), goleak.IgnoreAnyFunction(library+"(*streamProtocolV4).stream"),
	)
}

func mustOpen(t *testing.T, config providers.Config) *lifecycle.Room {
	t.Helper()
	return hostedtest.Open(t, Open, config).(*lifecycle.Room)
}

func failsToOpen(t *testing.T, config providers.Config, words ...string) {
	t.Helper()
	hostedtest.Fails(t, Open, config, words...)
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

func python(t *testing.T, source string, files ...guest.File) providers.Job {
	t.Helper()
	request, err := guest.Request(record.Python, source, ample, files...)
	if err != nil {
		t.Fatal(err)
	}
	return providers.Job{Request: request, Language: record.Python, Limits: providers.Limits{MemoryBytes: 128 << 20, OutputBytes: 1 << 20}}
}

func simpleJob(t *testing.T) providers.Job { return python(t, "print(6 * 7)") }

func works(t *testing.T, r *lifecycle.Room) providers.Answer {
	t.Helper()
	answer, err := r.Run(t.Context(), simpleJob(t))
	if err != nil || answer.Result.Last().Stdout != "42\n" {
		t.Fatalf("got %+v, %v; want 42", answer, err)
	}
	return answer
}

// faults runs a job that must fail in the given way.
func faults(t *testing.T, r *lifecycle.Room, job providers.Job, kind providers.FaultKind, ran bool, words ...string) providers.FaultError {
	t.Helper()
	_, err := r.Run(t.Context(), job)
	return isFault(t, err, kind, ran, words...)
}

func isFault(t *testing.T, err error, kind providers.FaultKind, ran bool, words ...string) providers.FaultError {
	t.Helper()
	fault, ok := errors.AsType[*providers.FaultError](err)
	if !ok {
		t.Fatalf("got the error %v, want a %s fault", err, kind)
	}
	if fault.Kind != kind || fault.Ran != ran {
		t.Fatalf("got a %s fault with Ran %t, want a %s one with %t: %v", fault.Kind, fault.Ran, kind, ran, err)
	}
	mentions(t, err.Error(), words...)
	return *fault
}

func sessionSpec(workdir string) providers.SessionSpec {
	return providers.SessionSpec{Workdir: workdir, Lifetime: 2 * ample, Limits: providers.Limits{MemoryBytes: 128 << 20, OutputBytes: 1 << 20}}
}

func mustOpenSession(t *testing.T, r *lifecycle.Room) providers.Session {
	t.Helper()
	session, err := r.OpenSession(t.Context(), sessionSpec("/work"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	})
	return session
}

func step(command string) *record.Request {
	return &record.Request{Protocol: record.Protocol, TimeoutMS: ample.Milliseconds(), Kind: record.KindProject, Steps: []string{command}}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(ample); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v until %s", ample, what)
		}
	}
}
