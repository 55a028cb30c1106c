// Package remotetest is the suite that a cloud provider passes against its
// stand-in: the conformance suite, and then everything that a service can do wrong.
package remotetest

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Provider is what the suite tests.
type Provider struct {
	Open providers.Opener
	// Start starts the provider's stand-in.
	Start func(testing.TB) *standin.Service
	// Variable is the environment variable that holds its secret.
	Variable string
	// Tier is that of a room at the stand-in.
	Tier record.Tier
	// HTTP is set for a service that can redirect.
	HTTP bool
}

// Run runs the suite.
func Run(t *testing.T, provider Provider) {
	for _, c := range []struct {
		name string
		run  func(*Scene)
	}{
		{"conformance", conforms},
		{"evidence_and_bill", evidenceAndBill},
		{"large_job_and_output", largeJobAndOutput},
		{"program_kills_itself", programKillsItself},
		{"no_credential", noCredential},
		{"wrong_credential", wrongCredential},
		{"revoked_credential", revokedCredential},
		{"redirect", redirect},
		{"open_policy", openPolicy},
		{"refused_jobs", refusedJobs},
		{"throttled_calls", throttledCalls},
		{"full_service", fullService},
		{"lost_create_reply", lostCreateReply},
		{"failed_calls", failedCalls},
		{"cut_output", cutOutput},
		{"sandbox_dies", sandboxDies},
		{"failed_delete", failedDelete},
		{"cancellation", cancellation},
		{"reaping", reaping},
	} {
		t.Run(c.name, func(t *testing.T) {
			scene := NewScene(t, provider.Open, provider.Start(t))
			scene.provider = provider
			c.run(scene)
		})
	}
}

// Live runs the conformance suite against a real service, at the tester's expense.
func Live(t *testing.T, open providers.Opener, config providers.Config) {
	config.Name, config.Concurrency, config.Notices = "live", 2, t.Output()
	room, err := open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := room.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Logf("%+v", room.Traits())
	const reason = "the service bounds this only by the sandbox's size, and the sandbox is thrown away"
	conformance.RunWith(t, room, conformance.Options{Omit: map[string]string{"fork_loop": reason, "disk_filler": reason}})
}

// A Scene is one test with one stand-in.
type Scene struct {
	*testing.T
	Service *standin.Service
	Config  providers.Config
	Room    providers.Room

	provider Provider
	opener   providers.Opener
	notices  notices
}

type notices struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *notices) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(line)
}

func (n *notices) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.String()
}

// NewScene points the environment at a stand-in.
func NewScene(t *testing.T, open providers.Opener, service *standin.Service) *Scene {
	service.Setenv(t)
	s := &Scene{T: t, Service: service, Config: service.Config, opener: open}
	s.Config.Notices = &s.notices
	t.Cleanup(func() { s.discreet(s.notices.String()) })
	return s
}

// discreet fails if a text holds a credential or could steer a terminal.
func (s *Scene) discreet(text string) {
	s.Helper()
	if s.Service.Leaks(text) || strings.Contains(text, "\x1b") {
		s.Errorf("a secret or an escape in %q", text)
	}
}

func (s *Scene) says(err error, words ...string) {
	s.Helper()
	s.discreet(err.Error())
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			s.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

// Open opens the room until the test ends.
func (s *Scene) Open() {
	s.Helper()
	room, err := s.opener(s.Context(), s.Config)
	if err != nil {
		s.Fatal(err)
	}
	s.Room = room
	s.Cleanup(func() {
		if err := room.Close(); err != nil {
			s.Error(err)
		}
	})
}

// FailsToOpen expects an error with the given words, and no sandbox left.
func (s *Scene) FailsToOpen(words ...string) {
	s.Helper()
	room, err := s.opener(s.Context(), s.Config)
	if err == nil {
		s.Fatal("the room opened", room.Close())
	}
	s.says(err, words...)
	s.leaves(0)
}

func (s *Scene) leaves(alive int) {
	s.Helper()
	if got := s.Service.Alive(); got != alive {
		s.Errorf("%d sandboxes are alive, want %d", got, alive)
	}
}

// Job returns a job for a Python program.
func (s *Scene) Job(source string, files ...guest.File) providers.Job {
	s.Helper()
	request, err := guest.Request(record.Python, source, time.Minute, files...)
	if err != nil {
		s.Fatal(err)
	}
	return providers.Job{Request: request, Language: record.Python, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 1 << 20}}
}

// Polite returns a job that prints 42.
func (s *Scene) Polite() providers.Job { return s.Job("print(6 * 7)") }

// Answers runs a job that must succeed with the given output.
func (s *Scene) Answers(job providers.Job, stdout string) providers.Answer {
	s.Helper()
	answer, err := s.Room.Run(s.Context(), job)
	if err != nil {
		s.Fatalf("a %s fault: %v", providers.AsFault(err).Kind, err)
	}
	if out := answer.Result.Last(); answer.Ending != record.EndOK || string(out.Stdout) != stdout {
		s.Fatalf("ending %s, %d bytes of stdout %.80q, stderr %.300q", answer.Ending, len(out.Stdout), out.Stdout, out.Stderr)
	}
	return answer
}

// Works runs a polite job.
func (s *Scene) Works() providers.Answer {
	s.Helper()
	return s.Answers(s.Polite(), "42\n")
}

// Faults runs a job that must meet a fault of the given kind with the given
// words, leave no sandbox, and be billed for any that it made.
func (s *Scene) Faults(ctx context.Context, job providers.Job, kind providers.FaultKind, ran bool, words ...string) providers.FaultError {
	s.Helper()
	before := s.Service.Created()
	answer, err := s.Room.Run(ctx, job)
	if err == nil {
		s.Fatalf("want a %s fault, got the ending %s", kind, answer.Ending)
	}
	fault := providers.AsFault(err)
	if fault.Kind != kind || fault.Ran != ran {
		s.Errorf("want a %s fault with Ran %t, got a %s one with %t: %v", kind, ran, fault.Kind, fault.Ran, err)
	}
	s.says(err, words...)
	s.leaves(0)
	switch made := s.Service.Boxes()[before:]; len(made) {
	case 0:
	case 1:
		s.billed(job, made[0], fault.Instance, fault.Billed)
	default:
		s.Errorf("one run made %d sandboxes", len(made))
	}
	return *fault
}

func (s *Scene) longest(job providers.Job) time.Duration {
	traits := s.Room.Traits()
	return traits.Longest(job.Request.Timeout())
}

// billed checks the bill of a sandbox that was deleted.
func (s *Scene) billed(job providers.Job, box *standin.Box, instance string, billed time.Duration) {
	s.Helper()
	if instance != box.ID || billed < box.Lived() || billed >= s.longest(job) {
		s.Errorf("%s lived %v, of at most %v; the bill is %v for %q", box.ID, box.Lived(), s.longest(job), billed, instance)
	}
	if box.Lifetime <= job.Request.Timeout() || box.Lifetime > s.longest(job) {
		s.Errorf("the service was asked for a life of %v, want one between %v and %v", box.Lifetime, job.Request.Timeout(), s.longest(job))
	}
}

// Refuses expects a room that is open to find a sandbox unfit, and run nothing in it.
func (s *Scene) Refuses(words ...string) {
	s.Helper()
	before := s.Service.Calls(standin.Upload, standin.Exec)
	s.Faults(s.Context(), s.Polite(), providers.Unusable, false, words...)
	if s.Service.Calls(standin.Upload, standin.Exec) != before {
		s.Error("the job was sent to the sandbox")
	}
}
