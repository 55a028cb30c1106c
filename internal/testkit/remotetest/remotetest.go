// Package remotetest is the suite that a cloud provider passes against its
// stand-in: the conformance suite, and then everything that a service can do wrong.
package remotetest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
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
	// Quota is set for a service that tells a full account from a rate limit.
	Quota bool
}

// Run runs the suite.
func Run(t *testing.T, provider Provider) {
	for _, c := range []struct {
		name string
		run  func(*Fixture)
	}{
		{"conformance", conforms},
		{"kept_sandbox", (*Fixture).KeptSandbox},
		{"traits_and_bill", traitsAndBill},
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
			f := NewFixture(t, provider.Open, provider.Start(t))
			f.provider = provider
			c.run(f)
		})
	}
}

// Live runs the conformance suite against a real service, at the tester's expense.
func Live(t *testing.T, open providers.Opener, config providers.Config) {
	config.Name, config.Concurrency, config.Notices = "live", 2, t.Output()
	room := hostedtest.Open(t, open, config)
	t.Logf("%+v", room.Traits())
	const reason = "the service bounds this only by the sandbox's size, and the sandbox is thrown away"
	conformance.RunWith(t, room, conformance.Options{Omit: map[string]string{"fork_loop": reason, "disk_filler": reason}})
}

// A Fixture is one test with one stand-in.
type Fixture struct {
	*testing.T
	Service *standin.Service
	Config  providers.Config
	Room    providers.Room

	provider Provider
	opener   providers.Opener
	notices  clitest.Buffer
}

// NewFixture points the environment at a stand-in.
func NewFixture(t *testing.T, open providers.Opener, service *standin.Service) *Fixture {
	service.Setenv(t)
	f := &Fixture{T: t, Service: service, Config: service.Config, opener: open}
	f.Config.Notices = &f.notices
	t.Cleanup(func() { f.checkClean(f.notices.String()) })
	return f
}

// Notices returns what the room has told its operator.
func (f *Fixture) Notices() string { return f.notices.String() }

// checkClean fails if a text holds a credential or could steer a terminal.
func (f *Fixture) checkClean(text string) {
	f.Helper()
	if f.Service.Leaks(text) || strings.Contains(text, "\x1b") {
		f.Errorf("a secret or an escape in %q", text)
	}
}

func (f *Fixture) says(err error, words ...string) {
	f.Helper()
	inputtest.WantError(f, err, words...)
	f.checkClean(err.Error())
}

// Open opens the room until the test ends.
func (f *Fixture) Open() {
	f.Helper()
	f.Room = hostedtest.Open(f.T, f.opener, f.Config)
}

// FailsToOpen expects an error with the given words, a bill for any sandbox made, and none left.
func (f *Fixture) FailsToOpen(words ...string) {
	f.Helper()
	before := f.Service.Created()
	room, err := f.opener(f.Context(), f.Config)
	if err == nil {
		f.Fatal("the room opened", room.Close())
	}
	if f.Service.Created() > before && providers.AsFault(err).Billed <= 0 {
		f.Errorf("a sandbox was made, and the error has no bill: %v", err)
	}
	f.says(err, words...)
	f.leaves(0)
}

func (f *Fixture) made(want int) {
	f.Helper()
	if got := f.Service.Created(); got != want {
		f.Fatalf("%d sandboxes were made, that of Open included; want %d", got, want)
	}
}

func (f *Fixture) leaves(alive int) {
	f.Helper()
	if got := f.Service.Alive(); got != alive {
		f.Errorf("%d sandboxes are alive, want %d", got, alive)
	}
}

// Job returns a job for a Python program.
func (f *Fixture) Job(source string, files ...guest.File) providers.Job {
	f.Helper()
	request, err := guest.Request(record.Python, source, time.Minute, files...)
	if err != nil {
		f.Fatal(err)
	}
	return providers.Job{Request: request, Language: record.Python, Limits: providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 1 << 20}}
}

// SimpleJob returns a job that prints 42.
func (f *Fixture) SimpleJob() providers.Job { return f.Job("print(6 * 7)") }

// Answers runs a job that must succeed with the given output.
func (f *Fixture) Answers(job providers.Job, stdout string) providers.Answer {
	f.Helper()
	answer, err := f.Room.Run(f.Context(), job)
	f.printed(answer, err, stdout)
	return answer
}

func (f *Fixture) printed(answer providers.Answer, err error, stdout string) {
	f.Helper()
	if err != nil {
		f.Fatalf("a %s fault: %v", providers.AsFault(err).Kind, err)
	}
	if out := answer.Result.Last(); answer.Ending != record.EndOK || string(out.Stdout) != stdout {
		f.Fatalf("ending %s, %d bytes of stdout %.80q, stderr %.300q", answer.Ending, len(out.Stdout), out.Stdout, out.Stderr)
	}
}

// Works runs a simple job.
func (f *Fixture) Works() providers.Answer {
	f.Helper()
	return f.Answers(f.SimpleJob(), "42\n")
}

// Faults runs a job that must meet a fault of the given kind with the given
// words, leave no sandbox, and be billed for any that it made.
func (f *Fixture) Faults(ctx context.Context, job providers.Job, kind providers.FaultKind, ran bool, words ...string) providers.FaultError {
	f.Helper()
	before := f.Service.Created()
	answer, err := f.Room.Run(ctx, job)
	if err == nil {
		f.Fatalf("want a %s fault, got the ending %s", kind, answer.Ending)
	}
	fault := providers.AsFault(err)
	if fault.Kind != kind || fault.Ran != ran {
		f.Errorf("want a %s fault with Ran %t, got a %s one with %t: %v", kind, ran, fault.Kind, fault.Ran, err)
	}
	f.says(err, words...)
	f.leaves(0)
	switch made := f.Service.Boxes()[before:]; len(made) {
	case 0:
	case 1:
		f.billed(job, made[0], fault.Instance, fault.Billed)
	default:
		f.Errorf("one run made %d sandboxes", len(made))
	}
	return *fault
}

func (f *Fixture) longest(job providers.Job) time.Duration {
	traits := f.Room.Traits()
	return traits.Longest(job.Request.Timeout())
}

// billed checks the bill of a sandbox that was deleted.
func (f *Fixture) billed(job providers.Job, box *standin.Box, instance string, billed time.Duration) {
	f.Helper()
	if instance != box.ID || billed < box.Lived() || billed >= f.longest(job) {
		f.Errorf("%s lived %v, of at most %v; the bill is %v for %q", box.ID, box.Lived(), f.longest(job), billed, instance)
	}
	if box.Lifetime <= job.Request.Timeout() || box.Lifetime > f.longest(job) {
		f.Errorf("the service was asked for a life of %v, want one between %v and %v", box.Lifetime, job.Request.Timeout(), f.longest(job))
	}
}

// Refuses expects a room that is open to find a sandbox unfit, and run nothing in it.
func (f *Fixture) Refuses(words ...string) {
	f.Helper()
	before := f.Service.Calls(standin.Upload, standin.Exec)
	f.Faults(f.Context(), f.SimpleJob(), providers.Unusable, false, words...)
	if f.Service.Calls(standin.Upload, standin.Exec) != before {
		f.Error("the job was sent to the sandbox")
	}
}
