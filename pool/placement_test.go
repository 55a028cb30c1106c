package pool_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// inBubble runs a case on a fake clock, so that minutes of waiting take no time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func wantPause(t *testing.T, err error, cause grade.Cause, text string) {
	t.Helper()
	if paused, ok := errors.AsType[*pool.PausedError](err); !ok || paused.Cause != cause || !strings.Contains(paused.Detail, text) {
		t.Fatalf("got %v, want a pause for %s that says %q", err, cause, text)
	}
}

func TestPairing(t *testing.T) {
	inBubble(t, "equal rooms share equally, and nothing runs twice", func(t *testing.T) {
		r := newRig(t, 300, "x", "y", "z")
		b, _ := r.finishAgreed()
		for _, room := range r.rooms {
			if b.Runs != 600 || room.runs < 180 || room.runs > 220 {
				t.Errorf("%s made %d of %d runs", room.name, room.runs, b.Runs)
			}
		}
	})
	inBubble(t, "equal rooms share equally while they wait on a slower one", func(t *testing.T) {
		r := newRig(t, 600, "x", "x", "x", "y")
		r.plan.Agree.DifferBy = plan.ByEngine
		r.rooms[3].takes *= 10
		r.finishAgreed()
		for _, room := range r.rooms[:3] {
			if room.runs < 180 || room.runs > 220 {
				t.Errorf("%s made %d of 600 runs", room.name, room.runs)
			}
		}
	})
	inBubble(t, "a fast room takes more", func(t *testing.T) {
		r := newRig(t, 300, "x", "y", "z")
		r.rooms[2].takes *= 10
		if r.finishAgreed(); r.rooms[2].runs*5 > r.rooms[0].runs {
			t.Errorf("the slow room made %d runs, and a fast one %d", r.rooms[2].runs, r.rooms[0].runs)
		}
	})
	inBubble(t, "another engine is preferred", func(t *testing.T) {
		r := newRig(t, 300, "x", "x", "y")
		r.rooms[2].slots = 4
		if b, _ := r.finishAgreed(); b.Tally.Counts().CrossEngine < 285 {
			t.Errorf("the counts are %+v", b.Tally.Counts())
		}
	})
	inBubble(t, "another engine is required", func(t *testing.T) {
		r := newRig(t, 100, "x", "x", "y")
		r.plan.Agree.DifferBy = plan.ByEngine
		if b, _ := r.finishAgreed(); b.Tally.Counts().CrossEngine != 100 || b.Runs != 200 {
			t.Errorf("%d runs gave %+v", b.Runs, b.Tally.Counts())
		}
	})
	inBubble(t, "no room below the floor gets a run", func(t *testing.T) {
		r := newRig(t, 20, "x", "y", "z")
		r.plan.MinIsolation, r.rooms[1].tier, r.rooms[2].tier = record.Kernel, record.Kernel, record.VM
		if b, _ := r.finishAgreed(); r.rooms[0].runs != 0 || !strings.Contains(b.SatOut[0].Reason, "below the floor") {
			t.Errorf("the weak room made %d runs; sat out: %v", r.rooms[0].runs, b.SatOut)
		}
	})
	inBubble(t, "copies: all keeps the rooms it began with", func(t *testing.T) {
		r := newRig(t, 200, "x", "y", "z")
		r.plan.Agree.Copies = plan.AllCopies
		wantPause(t, r.run(after(t, time.Second)), grade.CauseCancelled, "interrupted")
		all := r.rooms
		r.rooms = all[:2]
		wantPause(t, r.run(t.Context()), grade.CauseRoomFault, "lacks c")
		r.rooms = append(slices.Clone(all), &fakeRoom{name: "late", engine: "w"})
		if b, _ := r.finishAgreed(); r.rooms[3].runs != 0 || b.Tally.Answered(199, record.StageProgram).Len() != 3 {
			t.Errorf("the late room made %d runs", r.rooms[3].runs)
		}
	})
	inBubble(t, "too few rooms", func(t *testing.T) {
		r := newRig(t, 5, "x", "x")
		r.plan.Agree.DifferBy = plan.ByEngine
		start := time.Now()
		wantPause(t, r.run(t.Context()), grade.CauseRoomFault, "needs 2 rooms that differ by engine")
		if b, _ := r.read(); b.Runs != 0 || time.Since(start) < r.options.Wait {
			t.Errorf("%d runs, after %v", b.Runs, time.Since(start))
		}
	})
}

func TestTriage(t *testing.T) {
	says := func(text string) func(int, *record.Request) (string, error) {
		return func(int, *record.Request) (string, error) { return text, nil }
	}
	causes := func(b *bundle.Bundle) map[string]int {
		all := map[string]int{}
		for trial := range b.Plan.Trials() {
			outcome := b.Tally.Outcome(trial)
			all[string(outcome.Cause)+outcome.Suspect]++
		}
		return all
	}
	inBubble(t, "a room that corrupts its answers is named", func(t *testing.T) {
		r := newRig(t, 30, "x", "x", "y")
		r.rooms[1].answer = says("corrupt")
		b, _ := r.finish()
		if got := causes(b); got["roomb"] == 0 || got["roomb"]+got[""] != 30 {
			t.Errorf("the causes are %v", got)
		}
	})
	inBubble(t, "an engine, up to the cap", func(t *testing.T) {
		r := newRig(t, 30, "x", "y")
		r.rooms[1].answer, r.options.Triage = says("other"), 10
		b, _ := r.finish()
		if got := causes(b); got["engine"] != 10 || got["unknown"] != 20 || b.Runs != 80 {
			t.Errorf("%d runs gave the causes %v", b.Runs, got)
		}
	})
	inBubble(t, "a program that differs from itself", func(t *testing.T) {
		r := newRig(t, 5, "x", "y")
		r.rooms[0].answer = func(int, *record.Request) (string, error) { return fmt.Sprint("run ", r.rooms[0].runs), nil }
		if b, _ := r.finish(); causes(b)["nondeterministic"] != 5 {
			t.Errorf("the causes are %v", causes(b))
		}
	})
}

func TestControlsComeFirst(t *testing.T) {
	for _, mustPass := range []bool{true, false} {
		inBubble(t, fmt.Sprint("must pass: ", mustPass), func(t *testing.T) {
			r := newRig(t, 3, "x", "y")
			r.plan.Entries = []plan.Entry{bundletest.Entry(r.plan, "candidate.js")}
			r.plan.Controls = []plan.Control{{Entry: bundletest.Entry(r.plan, "control.js"), MustPass: mustPass}}
			b, runs := r.finish()
			graded := slices.IndexFunc(runs, func(run *bundle.Run) bool { return run.Purpose == record.Grading })
			if want := map[bool]int{true: 6, false: -1}[mustPass]; graded != want || b.Stopped == mustPass {
				t.Errorf("the first graded run is number %d, want %d; stopped: %v", graded, want, b.Stopped)
			}
		})
	}
}

func paidRig(t *testing.T, budget float64) *rig {
	r := newRig(t, 40, "x", "y")
	r.rooms[1].price, r.rooms[1].takes, r.terms.BudgetUSD = 1, time.Second, &budget
	r.plan.Limits.TimeMS = 5000
	return r
}

func TestBudget(t *testing.T) {
	inBubble(t, "it is a hard cap, and raising it resumes", func(t *testing.T) {
		r := paidRig(t, 20)
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "budget of $20")
		if b, _ := r.read(); b.CostUSD() != 16 || b.Tally.Outcome(39).Cause != grade.CauseBudget {
			t.Errorf("it spent $%g; the last trial is %+v", b.CostUSD(), b.Tally.Outcome(39))
		}
		*r.terms.BudgetUSD = 100
		if b, _ := r.finishAgreed(); b.CostUSD() != 40 {
			t.Errorf("it spent $%g", b.CostUSD())
		}
	})
	inBubble(t, "no paid run starts before its reservation is stored, and one left open counts in full", func(t *testing.T) {
		r := paidRig(t, 100)
		r.rooms[1].slots = 1
		r.store.refuse = func(n int) error {
			if n >= 3 { // the key, the plan, and the first reservation
				return errors.New("the disk has gone")
			}
			return nil
		}
		if err := r.run(t.Context()); err == nil {
			t.Fatal("the batch did not stop")
		}
		if b, _ := r.read(); r.rooms[1].runs > 1 || b.CostUSD() != 5 {
			t.Errorf("%d paid runs, and $%g", r.rooms[1].runs, b.CostUSD())
		}
		r.store.refuse = nil
		if b, _ := r.finishAgreed(); b.CostUSD() != 45 {
			t.Errorf("it spent $%g", b.CostUSD())
		}
	})
	inBubble(t, "failed attempts are billed", func(t *testing.T) {
		r := paidRig(t, 100)
		r.rooms[1].answer = func(seed int, _ *record.Request) (string, error) {
			if n := r.rooms[1].runs; n <= 2 {
				return "", &providers.FaultError{Kind: providers.Broken, Ran: n == 1, Billed: 3 * time.Second, Err: errors.New("lost")}
			}
			return fmt.Sprint(seed), nil
		}
		if b, _ := r.finishAgreed(); b.CostUSD() != 46 || b.Usage[1].Wasted != 1 {
			t.Errorf("it spent $%g, with %d wasted runs", b.CostUSD(), b.Usage[1].Wasted)
		}
	})
	inBubble(t, "triage that it cannot afford holds up nothing", func(t *testing.T) {
		r := newRig(t, 200, "x", "y", "z")
		r.rooms[2].price, r.terms.BudgetUSD = 1, new(0.5)
		r.rooms[1].answer = func(int, *record.Request) (string, error) { return "other", nil }
		if b, _ := r.finish(); b.Tally.Counts().Disagreed != 200 || b.CostUSD() != 0 {
			t.Errorf("the counts are %+v, at $%g", b.Tally.Counts(), b.CostUSD())
		}
	})
	inBubble(t, "a paid room needs one", func(t *testing.T) {
		r := paidRig(t, 0)
		r.terms.BudgetUSD = nil
		if wantPause(t, r.run(t.Context()), grade.CauseRoomFault, "no budget"); r.rooms[1].runs != 0 {
			t.Error("the paid room ran")
		}
	})
}
