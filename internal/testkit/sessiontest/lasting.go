package sessiontest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// LastingOptions fit the suite for lasting sessions to a room.
type LastingOptions struct {
	// Workdir is the sessions' work folder. The default is /work.
	Workdir string
	// Kill ends a sandbox from outside. The case that needs it is skipped if it is nil.
	Kill func(instance string)
	// Omit maps a case to the reason why it says nothing about this room.
	Omit map[string]string
}

// The cases share a session, but for those that end theirs.
var lastingCases = []struct {
	name string
	run  func(*caller)
	ends bool
}{
	{name: "arguments", run: arguments},
	{name: "exit_codes", run: exitCodes},
	{name: "surroundings", run: surroundings},
	{name: "stdin", run: stdin},
	{name: "limits", run: lastingLimits},
	{name: "overlap", run: overlap},
	{name: "started", run: started},
	{name: "stopped", run: stopped},
	{name: "files", run: files},
	{name: "file_refusals", run: fileRefusals},
	{name: "users", run: users},
	{name: "lost", run: lost, ends: true},
	{name: "closed", run: closed, ends: true},
	{name: "other_image", run: otherImage, ends: true},
}

// Lasting tests a room that offers [record.Processes], in its own image. It leaves the room open.
func Lasting(t *testing.T, room providers.Room, options LastingOptions) {
	if room.Traits().Engines[record.Processes] == "" {
		t.Fatal("the room keeps no lasting sessions")
	}
	options.Workdir = cmp.Or(options.Workdir, "/work")
	shared := caller{T: t, LastingOptions: options, room: room}
	shared.open()
	for _, each := range lastingCases {
		conformance.Case(t, each.name, options.Omit, func(t *testing.T) {
			c := shared
			if c.T = t; each.ends {
				c.session = nil
			}
			each.run(&c)
		})
	}
}

// A caller runs one case.
type caller struct {
	*testing.T
	LastingOptions
	room    providers.Room
	session providers.LastingSession
}

func (c *caller) openEmpty() {
	c.Helper()
	room, _ := c.room.(providers.SessionRoom)
	session, err := room.OpenSession(c.Context(), providers.SessionSpec{
		Needs: record.Needs{Language: record.Processes}, Lifetime: 3 * ample, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: outputBytes},
	})
	if err != nil {
		c.Fatal(err)
	}
	t := c.T
	t.Cleanup(func() {
		if err := errors.Join(session.Close(), session.Close()); err != nil {
			t.Error(err)
		}
	})
	c.session, _ = session.(providers.LastingSession)
}

// open starts a sandbox, and returns its instance.
func (c *caller) open() string {
	c.Helper()
	c.openEmpty()
	return c.ends(record.Request{Sandbox: &record.Sandbox{Workdir: c.Workdir, Env: []string{"A=sandbox", "B=sandbox"}}}, record.EndOK).Instance
}

func execing(argv ...string) record.Request {
	return record.Request{Steps: []string{string(record.ActionExec)}, Argv: argv}
}

func script(text string) record.Request { return execing("sh", "-c", text) }

func acting(action record.Action, process string, argv ...string) record.Request {
	return record.Request{Steps: []string{string(action)}, Process: process, Argv: argv}
}

func fed(request record.Request, input string) record.Request {
	request.Files = writing(record.StdinPath, input).Files
	return request
}

// A reply is the end of a call.
type reply struct {
	providers.Answer
	err error
}

// send makes a call in the background. An answer that is malformed becomes an error.
func (c *caller) send(request record.Request, streams providers.Streams) <-chan reply {
	request.Protocol, request.Kind = record.Protocol, record.KindProject
	request.TimeoutMS = cmp.Or(request.TimeoutMS, ample.Milliseconds())
	replied := make(chan reply, 1)
	go func() {
		answer, err := c.session.Stream(context.Background(), &request, streams)
		if err == nil {
			err = answer.Result.Check(&request, answer.Ending, outputBytes)
		}
		replied <- reply{answer, err}
	}()
	return replied
}

func (c *caller) receive(replied <-chan reply, want record.Ending) *providers.Answer {
	c.Helper()
	r := <-replied
	if r.err != nil || r.Ending != want || r.Result.Outcome != record.OutcomeCompleted {
		c.Fatalf("want ending %s, got %v and %s %s", want, r.err, conformance.Describe(r.Answer), r.Result.OutcomeDetail)
	}
	return &r.Answer
}

func (c *caller) ends(request record.Request, want record.Ending) *providers.Answer {
	c.Helper()
	return c.receive(c.send(request, providers.Streams{}), want)
}

func (c *caller) prints(request record.Request, want string) {
	c.Helper()
	if answer := c.ends(request, record.EndOK); string(answer.Result.Last().Stdout) != want {
		c.Fatalf("want %.300q, got %s", want, conformance.Describe(*answer))
	}
}

func (c *caller) exits(replied <-chan reply, code int) {
	c.Helper()
	if answer := c.receive(replied, record.EndExit); answer.Result.Last().ExitCode != code {
		c.Fatalf("want exit code %d, got %s", code, conformance.Describe(*answer))
	}
}

func (c *caller) refuses(request record.Request, why providers.Refusal) {
	c.Helper()
	r := <-c.send(request, providers.Streams{})
	if r.err != nil || r.Result.Outcome != providers.OutcomeRefused || !strings.HasSuffix(r.Result.OutcomeDetail, string(why)) {
		c.Fatalf("want the refusal %q, got %v and %s %s", why, r.err, conformance.Describe(r.Answer), r.Result.OutcomeDetail)
	}
}

func (c *caller) faults(replied <-chan reply) providers.FaultKind {
	c.Helper()
	r := <-replied
	fault, ok := errors.AsType[*providers.FaultError](r.err)
	if !ok {
		c.Fatalf("want a fault, got %v and %s", r.err, conformance.Describe(r.Answer))
	}
	return fault.Kind
}

// A watcher keeps a stream as it comes.
type watcher struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func newWatcher() *watcher { return &watcher{grew: make(chan struct{}, 1)} }

func (w *watcher) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case w.grew <- struct{}{}:
	default:
	}
	return w.text.Write(data)
}

func (w *watcher) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// sees waits until the stream is exactly this.
func (c *caller) sees(w *watcher, want string) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), ample/3)
	defer cancel()
	for w.String() != want {
		select {
		case <-w.grew:
		case <-ctx.Done():
			c.Fatalf("want the stream %.200q, got %.200q", want, w)
		}
	}
}

// running returns the reply to come of a command that goes on until it is stopped.
func (c *caller) running(stop <-chan struct{}) <-chan reply {
	c.Helper()
	stdout := newWatcher()
	replied := c.send(script("echo begun; exec sleep 1000"), providers.Streams{Stdout: stdout, Stop: stop})
	c.sees(stdout, "begun\n")
	return replied
}
