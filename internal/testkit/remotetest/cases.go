package remotetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// always is more failures than any call is tried.
const always = 100

func conforms(f *Fixture) {
	f.Open()
	conformance.Run(f.T, f.Room)
	f.Logf("the suite made %d sandboxes", f.Service.Created())
	f.leaves(0)
}

func traitsAndBill(f *Fixture) {
	f.Open()
	f.made(1)
	f.leaves(0)
	traits := f.Room.Traits()
	f.checkClean(fmt.Sprint(traits))
	if traits.Isolation != f.provider.Tier || traits.Provider != f.Config.Provider || !traits.Projects ||
		traits.Engines[record.JavaScript] != "v8" || traits.Engines[record.Python] != "cpython" ||
		!strings.Contains(traits.Policy, "egress=denied") || !strings.Contains(traits.Environment, " node=") ||
		!strings.Contains(traits.Environment, " packages=") {
		f.Errorf("the traits are %+v", traits)
	}
	answer := f.Works()
	f.made(2)
	f.billed(f.SimpleJob(), f.Service.Boxes()[1], answer.Instance, answer.Billed)
	f.leaves(0)
}

// largeJobAndOutput goes past the size of one message at each of the services.
func largeJobAndOutput(f *Fixture) {
	f.Open()
	data := strings.Repeat("0123456789abcde\n", 5<<20/16)
	job := f.Job("import sys\ntext = open('data.txt').read()\nsys.stdout.write(text)\nsys.stderr.write(text[:3])",
		guest.File{Name: "data.txt", Content: []byte(data)})
	job.OutputBytes = 6 << 20
	answer := f.Answers(job, data)
	if stderr := answer.Result.Last().Stderr; stderr != "012" {
		f.Errorf("stderr is %.80q", stderr)
	}
}

func programKillsItself(f *Fixture) {
	f.Open()
	f.Faults(f.Context(), f.Job("import os\nos.kill(os.getpid(), 9)"), providers.Crashed, true)
}

func noCredential(f *Fixture) {
	for name := range f.Service.Env {
		f.Setenv(name, "")
	}
	f.FailsToOpen(f.provider.Variable, "not set")
	if calls := f.Service.Calls(); calls != 0 {
		f.Errorf("the service was called %d times", calls)
	}
}

func wrongCredential(f *Fixture) {
	f.Setenv(f.provider.Variable, f.Service.Secret())
	f.FailsToOpen(f.provider.Variable, "[redacted]")
	if calls := f.Service.Calls(); calls != 1 {
		f.Errorf("the service was called %d times, want once", calls)
	}
}

func revokedCredential(f *Fixture) {
	f.Open()
	f.Service.Revoke()
	if fault := f.Faults(f.Context(), f.SimpleJob(), providers.Unusable, false, f.provider.Variable); fault.Billed != 0 {
		f.Errorf("billed %v for no sandbox", fault.Billed)
	}
}

func redirect(f *Fixture) {
	if f.provider.HTTP {
		f.Service.Inject(standin.List, standin.Redirect, 1)
		f.FailsToOpen("redirect")
	}
	f.Config.Endpoint = strings.Replace(f.Config.Endpoint, "://", "://user:"+f.Service.Secret()+"@", 1)
	f.FailsToOpen("endpoint")
}

func openPolicy(f *Fixture) {
	f.Open()
	f.Service.OpenNetwork()
	f.Refuses("nothing is run")
	f.FailsToOpen("nothing is run")
}

func refusedJobs(f *Fixture) {
	f.Config.Warm = new(1)
	f.FailsToOpen("never started ahead")
	f.Config.Warm = nil
	// This is found out only after the first sandbox has been paid for.
	f.Config.Command = []string{"qjs"}
	f.FailsToOpen("needs an engine")
	f.Config.Command = nil
	if price := f.Config.USDPerSecond; price > 0 {
		f.Config.USDPerSecond = 0
		f.FailsToOpen("usd_per_second")
		f.Config.USDPerSecond = price
	}
	f.Config.Languages = []record.Language{record.JavaScript}
	f.Open()
	f.Faults(f.Context(), f.SimpleJob(), providers.Refused, false, "python")
	large := hostedtest.Script("")
	large.Request.Files = []record.File{{Path: "data", Size: 257 << 20}}
	f.Faults(f.Context(), large, providers.Refused, false, "256 MiB", "image")
	f.made(2) // one for each opening that got so far
}

func throttledCalls(f *Fixture) {
	f.Open()
	calls := []standin.Call{standin.Create, standin.Read, standin.Upload, standin.Exec, standin.Delete}
	for _, call := range calls {
		f.Service.Inject(call, standin.Throttle, 1)
	}
	start := time.Now()
	// A room waits out a throttled create only if the wait ends within queueTimeout. So on
	// a machine slow enough to refuse late, the room is rightly busy and the wait is the caller's.
	const queueTimeout = 3 * time.Second
	answer, err := f.Room.Run(f.Context(), f.SimpleJob())
	if err != nil && providers.AsFault(err).Kind == providers.Busy && time.Since(start) > queueTimeout-standin.RetryAfter {
		answer, err = f.Room.Run(f.Context(), f.SimpleJob())
	}
	f.printed(answer, err, "42\n")
	if took := time.Since(start); took < time.Duration(len(calls))*standin.RetryAfter {
		f.Errorf("%d waits of %v took %v", len(calls), standin.RetryAfter, took)
	}
	f.made(2)
	f.leaves(0)
}

func fullService(f *Fixture) {
	f.Open()
	f.Service.SetQuota(0)
	if f.provider.Quota {
		f.Faults(f.Context(), f.SimpleJob(), providers.Unusable, false, "quota")
		return
	}
	if fault := f.Faults(f.Context(), f.SimpleJob(), providers.Busy, false); fault.RetryAfter <= 0 || fault.Billed != 0 {
		f.Errorf("the fault asks for a wait of %v and bills %v", fault.RetryAfter, fault.Billed)
	}
}

func lostCreateReply(f *Fixture) {
	f.Open()
	for _, trouble := range []standin.Trouble{standin.LoseReply, standin.Cut} {
		made, asked := f.Service.Created(), f.Service.Calls(standin.Create)
		f.Service.Inject(standin.Create, trouble, 1)
		f.Faults(f.Context(), f.SimpleJob(), providers.Broken, false)
		if made, asked = f.Service.Created()-made, f.Service.Calls(standin.Create)-asked; made != 1 || asked != 1 {
			f.Errorf("%d creates made %d sandboxes", asked, made)
		}
	}
	f.Works()
}

func failedCalls(f *Fixture) {
	f.Open()
	f.Service.Inject(standin.Read, standin.Fail, 2)
	f.Service.Inject(standin.Delete, standin.LoseReply, 1)
	if answer := f.Works(); answer.Billed >= f.longest(f.SimpleJob()) {
		f.Errorf("a sandbox that is gone was billed %v", answer.Billed)
	}
	f.leaves(0)

	f.Service.Inject(standin.Upload, standin.Fail, always)
	f.Faults(f.Context(), f.SimpleJob(), providers.Broken, false, "delivering the job", "[redacted]")
}

// cutOutput checks that part of an answer is never taken for the whole, and that no program runs twice.
func cutOutput(f *Fixture) {
	f.Open()
	for _, trouble := range []standin.Trouble{standin.Cut, standin.LoseReply, standin.Fail} {
		before := f.Service.Calls(standin.Exec)
		f.Service.Inject(standin.Exec, trouble, 1)
		f.Faults(f.Context(), f.Job("print('x' * 200000)"), providers.Broken, true)
		if sent := f.Service.Calls(standin.Exec) - before; sent != 1 {
			f.Errorf("the program was sent %d times", sent)
		}
	}
}

// whileRunning returns a job that runs until it is stopped, and calls act once it has started.
func (f *Fixture) whileRunning(act func()) providers.Job {
	before, done := f.Service.Created(), make(chan struct{})
	go func() {
		defer close(done)
		for ; f.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if made := f.Service.Boxes()[before:]; len(made) > 0 {
				if _, err := made[0].ReadFile("/tmp/started"); err == nil {
					act()
					return
				}
			}
		}
	}()
	f.Cleanup(func() { <-done })
	return f.Job("import time\nopen('/tmp/started', 'w').close()\ntime.sleep(600)")
}

func sandboxDies(f *Fixture) {
	f.Open()
	f.Faults(f.Context(), f.whileRunning(f.Service.DestroyAll), providers.Crashed, true)
	// Once more than a pipe holds is written, the supervisor has passed on the program's start.
	f.Faults(f.Context(), f.Job("import os\nprint('x' * 500000, flush=True)\nos.kill(os.getppid(), 9)"), providers.Crashed, true)
}

func failedDelete(f *Fixture) {
	f.Open()
	f.Service.Inject(standin.Delete, standin.Fail, always)
	if answer := f.Works(); answer.Billed != f.longest(f.SimpleJob()) {
		f.Errorf("billed %v, want the longest life, %v", answer.Billed, f.longest(f.SimpleJob()))
	}
	f.leaves(1)
	if said := f.notices.String(); !strings.Contains(said, "may still exist") {
		f.Errorf("the operator was told %q", said)
	}
	f.Service.Heal()
	if err := f.Room.Close(); err != nil {
		f.Error(err)
	}
	f.leaves(0)
}

func cancellation(f *Fixture) {
	f.Open()
	cancelled := func(ran bool, job func(cancel func()) providers.Job) {
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		if fault := f.Faults(ctx, job(cancel), providers.Cancelled, ran); !errors.Is(fault.Err, context.Canceled) {
			f.Errorf("the fault does not wrap the context's error: %v", fault.Err)
		}
	}
	for _, call := range []standin.Call{standin.Create, standin.Read, standin.Upload} {
		cancelled(false, func(cancel func()) providers.Job {
			f.Service.Before(call, cancel)
			return f.SimpleJob()
		})
	}
	cancelled(true, f.whileRunning)

	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	f.Service.Before(standin.Delete, cancel)
	if _, err := f.Room.Run(ctx, f.SimpleJob()); err != nil {
		f.Errorf("a cancellation during the delete lost the answer: %v", err)
	}
	f.leaves(0)
}

func reaping(f *Fixture) {
	const marker, owner, elsewhere = "fanseal", "fanseal-owner", "otherhost-1-1"
	// The first room's sandbox shows which labels this process uses.
	f.Open()
	own := f.Service.Boxes()[0].Labels
	labels := func(who string, deadline time.Duration) map[string]string {
		return map[string]string{marker: own[marker], owner: who, "fanseal-deadline": fmt.Sprint(time.Now().Add(deadline).Unix())}
	}
	// A predecessor had this process's ID, and began at another time.
	self, predecessor := own[owner], own[owner]+"0"
	unlabelled := labels(predecessor, -time.Hour)
	delete(unlabelled, marker)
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
		if _, err := f.Service.Create(standin.Spec{Name: fmt.Sprint("planted-", i), Labels: plant.labels}); err != nil {
			f.Fatal(err)
		}
	}
	f.Service.Inject(standin.List, standin.Fail, 1)
	f.Open()
	for i, plant := range plants {
		if alive := f.Service.Boxes()[1+i].Alive(); alive != plant.stays {
			f.Errorf("the sandbox labelled %v: alive is %t", plant.labels, alive)
		}
	}
}
