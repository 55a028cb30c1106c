package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

// These tests run on a fake clock, against a service that does as it is told.

var (
	profile = Profile{Provider: providers.Provider{Name: "scripted"}, CreatesPerSecond: 1, StartTime: time.Minute, DeleteTime: 20 * time.Second}
	job     = providers.Job{
		Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 1 << 20, OutputBytes: 1 << 20},
		Request: &record.Request{Kind: record.KindJavaScript, TimeoutMS: 10_500},
	}
	token = regexp.MustCompile(`^[A-Z2-7]{26}$`)
)

type step func(context.Context) error

func hang(ctx context.Context) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func takes(d time.Duration) step {
	return func(ctx context.Context) error {
		retry.Sleep(ctx, d)
		return context.Cause(ctx)
	}
}

func fails(failure CallError) step {
	failure.Err = errors.New("as scripted")
	return func(context.Context) error { return &failure }
}

type scripted struct {
	mu    sync.Mutex
	steps map[string]step
	calls map[string][]time.Time
	alive []Listed
	// last is the latest order, and next the token that every page ends with.
	last Order
	next string
}

func (s *scripted) script(steps map[string]step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps, s.calls = steps, map[string][]time.Time{}
}

// do follows the script for a call, and makes its change unless that fails.
func (s *scripted) do(ctx context.Context, call string, change func()) error {
	s.mu.Lock()
	s.calls[call] = append(s.calls[call], time.Now())
	scripted := s.steps[call]
	s.mu.Unlock()
	if scripted != nil {
		if err := scripted(ctx); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return nil
}

func (s *scripted) Create(ctx context.Context, order Order) (Sandbox, error) {
	s.mu.Lock()
	s.last = order
	s.mu.Unlock()
	return scriptedSandbox{s, order.Name}, s.do(ctx, "create", s.land)
}

func (s *scripted) land() {
	s.alive = append(s.alive, Listed{ID: s.last.Name, Name: s.last.Name, Labels: s.last.Labels})
}

func (s *scripted) List(ctx context.Context, _ string) (page []Listed, next string, err error) {
	err = s.do(ctx, "list", func() { page, next = slices.Clone(s.alive), s.next })
	return page, next, err
}

func (s *scripted) Delete(ctx context.Context, target Listed) error {
	return s.do(ctx, "delete", func() { s.alive = slices.DeleteFunc(s.alive, func(l Listed) bool { return l.ID == target.ID }) })
}

func (s *scripted) Close() error { return nil }

type scriptedSandbox struct {
	*scripted
	id string
}

func (s scriptedSandbox) ID() string { return s.id }

func (s scriptedSandbox) State(ctx context.Context) (State, string, error) {
	return Up, "", s.do(ctx, "state", func() {})
}

func (s scriptedSandbox) Inspect(ctx context.Context) (Inspection, error) {
	return Inspection{Tier: record.Container}, s.do(ctx, "inspect", func() {})
}

func (s scriptedSandbox) Upload(ctx context.Context, _ string, _ []byte) error {
	return s.do(ctx, "upload", func() {})
}

// Exec plays the supervisor, of a program that prints what the probe would.
func (s scriptedSandbox) Exec(ctx context.Context, command Command) (int, error) {
	mark := func(words string) {
		fmt.Fprintf(io.MultiWriter(command.Stdout, command.Stderr), "\x1e%s:%s\n", command.Argv[slices.IndexFunc(command.Argv, token.MatchString)], words)
	}
	if err := s.do(ctx, "launch", func() { mark("start") }); err != nil {
		return 0, err
	}
	return 0, s.do(ctx, "program", func() {
		fmt.Fprintln(command.Stdout, "node=v22.0.0")
		mark("end 0 exit")
	})
}

func openScripted(t *testing.T, profile Profile) (*scripted, providers.Room) {
	s := &scripted{}
	s.script(nil)
	room, err := Open(t.Context(), providers.Config{}, profile, s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.script(nil)
		if err := room.Close(); err != nil {
			t.Error(err)
		}
	})
	time.Sleep(time.Second)
	s.script(nil)
	return s, room
}

func TestNoDelayOutlastsTheLongestLife(t *testing.T) {
	slow := takes(profile.StartTime - time.Millisecond)
	for _, stuck := range []string{"create", "state", "inspect", "upload", "launch", "program", "nothing"} {
		for _, buffered := range []bool{false, true} {
			t.Run(fmt.Sprint(stuck, "_buffered_", buffered), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					profile := profile
					profile.Buffered = buffered
					s, room := openScripted(t, profile)
					steps := map[string]step{"create": slow, "inspect": takes(runSlack - time.Second), "delete": hang, "list": hang}
					steps[stuck] = hang
					s.script(steps)
					traits, start := room.Traits(), time.Now()
					longest := traits.Longest(job.Request.Timeout())
					answer, err := room.Run(t.Context(), job)
					billed := answer.Billed
					if err != nil {
						billed = providers.AsFault(err).Billed
					}
					if took := time.Since(start); took > longest || billed != longest || profile.StartTime+s.last.Lifetime > longest {
						t.Errorf("took %v, billed %v, ordered a life of %v; the longest is %v", took, billed, s.last.Lifetime, longest)
					}
					if (err == nil) != (stuck == "nothing") || err != nil && providers.AsFault(err).Kind != providers.Broken {
						t.Errorf("got the ending %q and the error %v", answer.Ending, err)
					}
				})
			})
		}
	}
}

func TestBillRunsFromCreationToDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		s.script(map[string]step{"create": takes(time.Second), "program": takes(2 * time.Second), "delete": takes(4 * time.Second)})
		var runs sync.WaitGroup
		for range 2 {
			// One of the two waits a second for the pace, which is free.
			runs.Go(func() {
				if answer, err := room.Run(t.Context(), job); err != nil || answer.Billed != 7*time.Second {
					t.Errorf("billed %v, error %v", answer.Billed, err)
				}
			})
		}
		runs.Wait()
	})
}

func TestSilentSandboxIsNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		s.script(map[string]step{"program": hang})
		_, err := room.Run(t.Context(), job)
		wait := job.Request.Timeout() + meter.Overtime + boot.Grace
		if fault := providers.AsFault(err); fault.Kind != providers.Crashed || fault.Billed < wait || fault.Billed > wait+meter.PauseTime {
			t.Errorf("got %+v", *fault)
		}
	})
}

func TestCreatesArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		var runs sync.WaitGroup
		for range 20 {
			runs.Go(func() {
				for {
					_, err := room.Run(t.Context(), job)
					if err == nil {
						return
					}
					fault := providers.AsFault(err)
					if fault.Kind != providers.Busy || fault.Ran || fault.RetryAfter <= 0 {
						t.Errorf("got %+v", fault)
						return
					}
					time.Sleep(fault.RetryAfter)
				}
			})
		}
		runs.Wait()
		creates := s.calls["create"]
		for i := range creates {
			if after := creates[i].Sub(creates[0]); after != time.Duration(i)*time.Second || len(creates) != 20 {
				t.Fatalf("create %d of %d came %v after the first", i, len(creates), after)
			}
		}
	})
}

func TestRetryAfterHoldsBackTheWholeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		s.script(map[string]step{"create": fails(CallError{Kind: providers.Busy, NoEffect: true, RetryAfter: 30 * time.Second})})
		for _, want := range []time.Duration{30 * time.Second, 20 * time.Second, 10 * time.Second} {
			_, err := room.Run(t.Context(), job)
			if fault := providers.AsFault(err); fault.Kind != providers.Busy || fault.RetryAfter != want || len(s.calls["create"]) != 1 {
				t.Errorf("after %d creates, got %+v; want a wait of %v", len(s.calls["create"]), fault, want)
			}
			time.Sleep(10 * time.Second)
		}
		s.script(nil)
		if _, err := room.Run(t.Context(), job); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyAPromptRefusalIsWaitedOut(t *testing.T) {
	for delay, waitedOut := range map[time.Duration]bool{1999 * time.Millisecond: true, 2001 * time.Millisecond: false} {
		synctest.Test(t, func(t *testing.T) {
			s, room := openScripted(t, profile)
			s.script(map[string]step{"create": func(ctx context.Context) error {
				s.script(nil)
				time.Sleep(delay)
				return fails(CallError{Kind: providers.Busy, NoEffect: true, RetryAfter: time.Second})(ctx)
			}})
			if _, err := room.Run(t.Context(), job); (err == nil) != waitedOut || err != nil && providers.AsFault(err).Kind != providers.Busy {
				t.Errorf("a refusal that took %v: %v", delay, err)
			}
		})
	}
}

func TestAWaitThatCostASandboxIsNotFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		s.script(map[string]step{
			"launch": fails(CallError{Kind: providers.Busy, NoEffect: true, Transient: true, RetryAfter: time.Hour}), "delete": takes(time.Second),
		})
		_, err := room.Run(t.Context(), job)
		if fault := providers.AsFault(err); fault.Kind != providers.Broken || fault.Ran || fault.Billed != time.Second {
			t.Errorf("got %+v", fault)
		}
	})
}

func TestOpenWaitsForAFullService(t *testing.T) {
	for wait, opens := range map[time.Duration]bool{lifecycle.OpenTimeout / 2: true, 2 * lifecycle.OpenTimeout: false} {
		synctest.Test(t, func(t *testing.T) {
			s, free := &scripted{}, time.Now().Add(wait)
			s.script(map[string]step{"create": func(ctx context.Context) error {
				if time.Now().Before(free) {
					return fails(CallError{Kind: providers.Busy, NoEffect: true})(ctx)
				}
				return nil
			}})
			room, err := Open(t.Context(), providers.Config{}, profile, s)
			if err == nil {
				err = room.Close()
			}
			if (err == nil) != opens || err != nil && providers.AsFault(err).Kind != providers.Busy {
				t.Errorf("full for %v: %v", wait, err)
			}
		})
	}
}

func TestLateSandboxIsReaped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, room := openScripted(t, profile)
		s.script(map[string]step{"create": hang})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := room.Run(ctx, job)
		if fault := providers.AsFault(err); fault.Kind != providers.Cancelled || fault.Ran || time.Since(start) > 2*createGrace {
			t.Errorf("after %v, got %+v", time.Since(start), fault)
		}
		time.Sleep(reapEvery)
		if err := s.do(t.Context(), "land", s.land); err != nil {
			t.Fatal(err)
		}
		time.Sleep(reapEvery)
		synctest.Wait()
		if len(s.alive) != 0 {
			t.Errorf("left %v", s.alive)
		}
	})
}

func TestCloseReportsWhatItCouldNotDelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &scripted{}
		s.script(map[string]step{"delete": fails(CallError{Transient: true})})
		room, err := Open(t.Context(), providers.Config{}, profile, s)
		if err != nil {
			t.Fatal(err)
		}
		if err := room.Close(); err == nil || !strings.Contains(err.Error(), s.last.Name) {
			t.Errorf("got %v", err)
		}
	})
}

func TestEndlessListingIsRefused(t *testing.T) {
	s := &scripted{next: "again"}
	s.script(nil)
	if _, err := Open(t.Context(), providers.Config{}, profile, s); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Errorf("got %v", err)
	}
}

func TestTier(t *testing.T) {
	for _, c := range []struct {
		promised record.Tier
		facts    boot.Facts
		want     record.Tier
	}{
		{record.VM, boot.Facts{MayBeVirtual: true, BootID: "another"}, record.VM},
		{record.VM, boot.Facts{BootID: "another"}, record.Container},
		{record.VM, boot.Facts{MayBeVirtual: true, Banner: "Starting gVisor..."}, record.Kernel},
		{record.Container, boot.Facts{MayBeVirtual: true, BootID: "another"}, record.Container},
	} {
		if got := tier(c.promised, c.facts); got != c.want {
			t.Errorf("%s with %+v: got %s, want %s", c.promised, c.facts, got, c.want)
		}
	}
}
