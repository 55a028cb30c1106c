package remotetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

// always is more failures than any call is tried.
const always = 100

func conforms(s *Scene) {
	s.Open()
	conformance.Run(s.T, s.Room)
	s.Logf("the suite made %d sandboxes", s.Service.Created())
	s.leaves(0)
}

func evidenceAndBill(s *Scene) {
	s.Open()
	if made := s.Service.Created(); made != 1 {
		s.Errorf("Open made %d sandboxes, want 1", made)
	}
	s.leaves(0)
	traits := s.Room.Traits()
	s.discreet(fmt.Sprint(traits))
	if traits.Isolation != s.provider.Tier || traits.Provider != s.Config.Provider || !traits.Projects ||
		traits.Engines[record.JavaScript] != "v8" || traits.Engines[record.Python] != "cpython" ||
		!strings.Contains(traits.Policy, "egress=denied") || !strings.Contains(traits.Environment, " node=") {
		s.Errorf("the traits are %+v", traits)
	}
	answer := s.Works()
	if made := s.Service.Created(); made != 2 {
		s.Fatalf("Open and one run made %d sandboxes", made)
	}
	s.billed(s.Polite(), s.Service.Boxes()[1], answer.Instance, answer.Billed)
	s.leaves(0)
}

// largeJobAndOutput goes past the size of one message at each of the services.
func largeJobAndOutput(s *Scene) {
	s.Open()
	data := strings.Repeat("0123456789abcde\n", 5<<20/16)
	job := s.Job("import sys\ntext = open('data.txt').read()\nsys.stdout.write(text)\nsys.stderr.write(text[:3])",
		guest.File{Name: "data.txt", Content: []byte(data)})
	job.OutputBytes = 6 << 20
	answer := s.Answers(job, data)
	if stderr := answer.Result.Last().Stderr; stderr != "012" {
		s.Errorf("stderr is %.80q", stderr)
	}
}

func programKillsItself(s *Scene) {
	s.Open()
	answer, err := s.Room.Run(s.Context(), s.Job("import os\nos.kill(os.getpid(), 9)"))
	if err != nil || answer.Ending != record.EndExit || answer.Result.Last().ExitCode != 137 {
		s.Errorf("got %+v, %v; want exit 137", answer, err)
	}
}

func noCredential(s *Scene) {
	for name := range s.Service.Env {
		s.Setenv(name, "")
	}
	s.FailsToOpen(s.provider.Variable, "not set")
	if calls := s.Service.Calls(); calls != 0 {
		s.Errorf("the service was called %d times", calls)
	}
}

func wrongCredential(s *Scene) {
	s.Setenv(s.provider.Variable, s.Service.Secret())
	s.FailsToOpen(s.provider.Variable, "[redacted]")
	if calls := s.Service.Calls(); calls != 1 {
		s.Errorf("the service was called %d times, want once", calls)
	}
}

func revokedCredential(s *Scene) {
	s.Open()
	s.Service.Revoke()
	if fault := s.Faults(s.Context(), s.Polite(), providers.Unusable, false, s.provider.Variable); fault.Billed != 0 {
		s.Errorf("billed %v for no sandbox", fault.Billed)
	}
}

func redirect(s *Scene) {
	if s.provider.HTTP {
		s.Service.Inject(standin.List, standin.Redirect, 1)
		s.FailsToOpen("redirect")
	}
	s.Config.Endpoint = strings.Replace(s.Config.Endpoint, "://", "://user:"+s.Service.Secret()+"@", 1)
	s.FailsToOpen("endpoint")
}

func openPolicy(s *Scene) {
	s.Open()
	s.Service.OpenNetwork()
	s.Refuses("nothing is run")
	s.FailsToOpen("nothing is run")
}

func refusedJobs(s *Scene) {
	s.Config.Warm = new(1)
	s.FailsToOpen("never started ahead")
	s.Config.Warm = nil
	if price := s.Config.USDPerSecond; price > 0 {
		s.Config.USDPerSecond = 0
		s.FailsToOpen("usd_per_second")
		s.Config.USDPerSecond = price
	}
	s.Config.Languages = []record.Language{record.JavaScript}
	s.Open()
	s.Faults(s.Context(), s.Polite(), providers.Refused, false, "python")
	if made := s.Service.Created(); made != 1 {
		s.Errorf("%d sandboxes were made, want only that of Open", made)
	}
}

func throttledCalls(s *Scene) {
	s.Open()
	calls := []standin.Call{standin.Create, standin.Read, standin.Upload, standin.Exec, standin.Delete}
	for _, call := range calls {
		s.Service.Inject(call, standin.Throttle, 1)
	}
	start := time.Now()
	s.Works()
	if took := time.Since(start); took < time.Duration(len(calls))*standin.RetryAfter {
		s.Errorf("%d waits of %v took %v", len(calls), standin.RetryAfter, took)
	}
	if made := s.Service.Created(); made != 2 {
		s.Errorf("Open and one run made %d sandboxes", made)
	}
	s.leaves(0)
}

func fullService(s *Scene) {
	s.Open()
	s.Service.SetQuota(0)
	if fault := s.Faults(s.Context(), s.Polite(), providers.Busy, false); fault.RetryAfter <= 0 || fault.Billed != 0 {
		s.Errorf("the fault asks for a wait of %v and bills %v", fault.RetryAfter, fault.Billed)
	}
}

func lostCreateReply(s *Scene) {
	s.Open()
	for _, trouble := range []standin.Trouble{standin.LoseReply, standin.Cut} {
		made, asked := s.Service.Created(), s.Service.Calls(standin.Create)
		s.Service.Inject(standin.Create, trouble, 1)
		s.Faults(s.Context(), s.Polite(), providers.Broken, false)
		if made, asked = s.Service.Created()-made, s.Service.Calls(standin.Create)-asked; made != 1 || asked != 1 {
			s.Errorf("%d creates made %d sandboxes", asked, made)
		}
	}
	s.Works()
}

func failedCalls(s *Scene) {
	s.Open()
	s.Service.Inject(standin.Read, standin.Fail, 2)
	s.Service.Inject(standin.Delete, standin.LoseReply, 1)
	if answer := s.Works(); answer.Billed >= s.longest(s.Polite()) {
		s.Errorf("a sandbox that is gone was billed %v", answer.Billed)
	}
	s.leaves(0)

	s.Service.Inject(standin.Upload, standin.Fail, always)
	s.Faults(s.Context(), s.Polite(), providers.Broken, false, "delivering the job", "[redacted]")
}

// cutOutput checks that part of an answer is never taken for the whole, and that no program runs twice.
func cutOutput(s *Scene) {
	s.Open()
	for _, trouble := range []standin.Trouble{standin.Cut, standin.LoseReply, standin.Fail} {
		before := s.Service.Calls(standin.Exec)
		s.Service.Inject(standin.Exec, trouble, 1)
		s.Faults(s.Context(), s.Job("print('x' * 200000)"), providers.Broken, true)
		if sent := s.Service.Calls(standin.Exec) - before; sent != 1 {
			s.Errorf("the program was sent %d times", sent)
		}
	}
}

// whileRunning returns a job that runs until it is stopped, and calls act once it has started.
func (s *Scene) whileRunning(act func()) providers.Job {
	before, done := s.Service.Created(), make(chan struct{})
	go func() {
		defer close(done)
		for ; s.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if made := s.Service.Boxes()[before:]; len(made) > 0 {
				if _, err := made[0].ReadFile("/tmp/started"); err == nil {
					act()
					return
				}
			}
		}
	}()
	s.Cleanup(func() { <-done })
	return s.Job("import time\nopen('/tmp/started', 'w').close()\ntime.sleep(600)")
}

func sandboxDies(s *Scene) {
	s.Open()
	s.Faults(s.Context(), s.whileRunning(s.Service.DestroyAll), providers.Crashed, true)
	// Once more than a pipe holds is written, the supervisor has passed on the program's start.
	s.Faults(s.Context(), s.Job("import os\nprint('x' * 500000, flush=True)\nos.kill(os.getppid(), 9)"), providers.Crashed, true)
}

func failedDelete(s *Scene) {
	s.Open()
	s.Service.Inject(standin.Delete, standin.Fail, always)
	if answer := s.Works(); answer.Billed != s.longest(s.Polite()) {
		s.Errorf("billed %v, want the longest life, %v", answer.Billed, s.longest(s.Polite()))
	}
	s.leaves(1)
	if said := s.notices.String(); !strings.Contains(said, "may still exist") {
		s.Errorf("the operator was told %q", said)
	}
	s.Service.Heal()
	if err := s.Room.Close(); err != nil {
		s.Error(err)
	}
	s.leaves(0)
}

func cancellation(s *Scene) {
	s.Open()
	cancelled := func(ran bool, job func(cancel func()) providers.Job) {
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		if fault := s.Faults(ctx, job(cancel), providers.Cancelled, ran); !errors.Is(fault.Err, context.Canceled) {
			s.Errorf("the fault does not wrap the context's error: %v", fault.Err)
		}
	}
	for _, call := range []standin.Call{standin.Create, standin.Read, standin.Upload} {
		cancelled(false, func(cancel func()) providers.Job {
			s.Service.Before(call, cancel)
			return s.Polite()
		})
	}
	cancelled(true, s.whileRunning)

	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	s.Service.Before(standin.Delete, cancel)
	if _, err := s.Room.Run(ctx, s.Polite()); err != nil {
		s.Errorf("a cancellation during the delete lost the answer: %v", err)
	}
	s.leaves(0)
}

func reaping(s *Scene) {
	labels := func(who string, deadline time.Duration) map[string]string {
		labels := owner.Labels(time.Now().Add(deadline))
		labels[owner.OwnerLabel] = who
		return labels
	}
	// A predecessor had this process's ID, and began at another time.
	const elsewhere = "otherhost-1-1"
	self, predecessor := owner.Self(), owner.Self()+"0"
	unlabelled := labels(predecessor, -time.Hour)
	delete(unlabelled, owner.Label)
	plants := []struct {
		labels map[string]string
		stays  bool
	}{
		{labels(predecessor, time.Hour), false},
		{labels(self, time.Hour), true},
		{nil, true},
		{labels(elsewhere, time.Hour), true},
		{labels(elsewhere, -time.Hour), false},
		{unlabelled, true},
		{labels(predecessor, -time.Hour), false},
		{labels(predecessor, time.Hour), false},
	}
	for i, plant := range plants {
		if _, err := s.Service.Create(standin.Spec{Name: fmt.Sprint("planted-", i), Labels: plant.labels}); err != nil {
			s.Fatal(err)
		}
	}
	s.Service.Inject(standin.List, standin.Fail, 1)
	s.Open()
	for i, plant := range plants {
		if alive := s.Service.Boxes()[i].Alive(); alive != plant.stays {
			s.Errorf("the sandbox labelled %v: alive is %t", plant.labels, alive)
		}
	}
}
