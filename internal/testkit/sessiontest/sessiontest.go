// Package sessiontest is the suite that every room that keeps sessions must pass.
// The room's sandboxes need the usual tools: coreutils or busybox, setsid and awk.
package sessiontest

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Options fit the suite to a room. The zero value suits most.
type Options struct {
	// Workdir is the sessions' work folder. The default is /work.
	Workdir string
	// MemoryBytes is the limit that binds a step, in a room where that is not the session's own.
	MemoryBytes int
	// Omit maps a case, such as "memory", to the reason why it says nothing about this room.
	Omit map[string]string
}

const (
	// ample is the time limit of a step that should end by itself, on a loaded machine.
	ample       = 3 * time.Minute
	memoryBytes = 128 << 20
	outputBytes = 512 << 10
)

var cases = []struct {
	name string
	run  func(*tester)
}{
	{"steps", steps},
	{"exact_bytes", exactBytes},
	{"only_the_work_folder_lasts", onlyWorkLasts},
	{"fresh", fresh},
	{"network", network},
	{"left_running", leftRunning},
	{"paths", paths},
	{"time", timeLimit},
	{"output", outputLimit},
	{"memory", memoryLimit},
	{"processes", processLimit},
	{"disk", diskLimit},
	{"lifetime", lifetime},
	{"cancellation", cancellation},
	{"refusals", refusals},
	{"signals", signals},
	{"meddling", meddling},
}

// Run tests a room with the default options. It leaves the room open.
func Run(t *testing.T, room providers.Room) { RunWith(t, room, Options{}) }

// RunWith tests a room, with one session open at a time. It leaves the room open.
func RunWith(t *testing.T, room providers.Room, options Options) {
	sessionRoom, ok := room.(providers.SessionRoom)
	if !ok || room.Traits().Engines[record.Shell] == "" {
		t.Fatal("the room keeps no sessions")
	}
	spec := providers.SessionSpec{
		Needs: record.Needs{Language: record.Shell}, Workdir: cmp.Or(options.Workdir, "/work"), Lifetime: 3 * ample,
		Limits: providers.Limits{MemoryBytes: memoryBytes, OutputBytes: outputBytes},
	}
	for _, c := range cases {
		conformance.Case(t, c.name, options.Omit, func(t *testing.T) {
			a := &tester{T: t, room: sessionRoom, spec: spec, memoryBytes: cmp.Or(options.MemoryBytes, memoryBytes)}
			t.Cleanup(a.close)
			c.run(a)
		})
	}
}

// A tester runs one case. Its first call opens the session.
type tester struct {
	*testing.T
	memoryBytes int
	room        providers.SessionRoom
	spec        providers.SessionSpec
	session     providers.Session
}

func (a *tester) close() {
	if a.session == nil {
		return
	}
	if err := errors.Join(a.session.Close(), a.session.Close()); err != nil {
		a.Error(err)
	}
	a.session = nil
}

func command(steps ...string) record.Request { return record.Request{Steps: steps} }
func reading(paths ...string) record.Request { return record.Request{Artifacts: paths} }

func writing(path, content string) record.Request {
	return record.Request{Files: []record.File{{Path: path, Content: record.Bytes(content)}}}
}

// try makes a call, and checks what every answer must satisfy.
func (a *tester) try(ctx context.Context, request record.Request) (providers.Answer, error) {
	a.Helper()
	if a.session == nil {
		session, err := a.room.OpenSession(a.Context(), a.spec)
		if err != nil {
			a.Fatal(err)
		}
		a.session = session
	}
	request.Protocol, request.Kind = record.Protocol, record.KindProject
	request.TimeoutMS = cmp.Or(request.TimeoutMS, ample.Milliseconds())
	answer, err := a.session.Call(ctx, &request)
	if err != nil {
		return answer, err
	}
	if err := answer.Result.Check(&request, answer.Ending, a.spec.OutputBytes); err != nil || answer.Instance == "" {
		a.Fatalf("instance %q gave a malformed answer: %v", answer.Instance, err)
	}
	return answer, nil
}

func (a *tester) call(request record.Request) providers.Answer {
	a.Helper()
	answer, err := a.try(a.Context(), request)
	if err != nil {
		a.Fatalf("%.200q: a %s fault in place of an answer: %v", request.Steps, providers.AsFault(err).Kind, err)
	}
	return answer
}

func (a *tester) expect(request record.Request, want record.Ending) record.Result {
	a.Helper()
	answer := a.call(request)
	if answer.Ending != want {
		a.Fatalf("%.200q: want ending %s, got %s", request.Steps, want, conformance.Describe(answer))
	}
	return answer.Result
}

// prints runs a step that must succeed with exactly this stdout.
func (a *tester) prints(step, want string) {
	a.Helper()
	if result := a.expect(command(step), record.EndOK); string(result.Last().Stdout) != want {
		a.Fatalf("%.200q printed %.300q, want %.300q; stderr: %.300q", step, result.Last().Stdout, want, result.Last().Stderr)
	}
}

// holds reads a file that must have exactly this content.
func (a *tester) holds(path, want string) {
	a.Helper()
	if files := a.expect(reading(path), record.EndOK).Artifacts; len(files) != 1 || string(files[0].Content) != want {
		a.Fatalf("%q: want %d bytes, %.80q; got %#.80v", path, len(want), want, files)
	}
}

// goesOn checks that the session is unharmed.
func (a *tester) goesOn() {
	a.Helper()
	a.expect(writing("again", "written\n"), record.EndOK)
	a.prints("cat again; echo changed >again", "written\n")
	a.holds("again", "changed\n")
}

// isOver checks that the session takes no more calls.
func (a *tester) isOver() {
	a.Helper()
	answer, err := a.try(a.Context(), command("true"))
	if fault, ok := errors.AsType[*providers.FaultError](err); !ok || fault.Ran {
		a.Fatalf("want a fault in which nothing ran; got %v and %s", err, conformance.Describe(answer))
	}
}
