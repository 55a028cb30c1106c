package pool_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// newSuiteRig has a problem for each word, which names the rooms that decline it: a by its exit code, and any other by a fault.
func newSuiteRig(t *testing.T, rooms int, decliners ...string) *rig {
	r := newRig(t, 0, []record.Engine{"one", "two", "three"}[:rooms]...)
	r.plan.Seeds, r.plan.Suite = nil, &plan.Suite{Format: "made up", DeclineCode: 77}
	r.plan.Program.Template.Code = []plan.Part{{Slot: plan.SlotProblem}}
	for i, names := range decliners {
		entry := bundletest.Entry(r.plan, fmt.Sprint("problem ", i))
		entry.Problem = i
		r.plan.Entries = append(r.plan.Entries, entry)
		r.plan.Suite.Problems = append(r.plan.Suite.Problems, plan.Problem{Source: entry.Source, Parts: []plan.Part{{Text: record.Bytes("-" + names)}}})
	}
	for _, room := range r.rooms {
		room.takes, room.job = 0, func(job providers.Job) (providers.Answer, error) {
			answer := answerOf(job.Request, "fine")
			switch {
			case !strings.Contains(string(job.Request.Code), room.name):
			case room.name == "a":
				answer.Result.ExitCode, answer.Result.Stderr, answer.Ending = 77, "no modules\n", record.EndExit
			default:
				return answer, fault(providers.Declined, false)
			}
			return answer, nil
		}
	}
	return r
}

func outcomes(b *bundle.Bundle) (all []string) {
	for trial := range b.Plan.Graded {
		outcome := b.Tally.Outcome(trial)
		all = append(all, fmt.Sprintf("%s %s %d", outcome.Verdict, outcome.Cause, b.Tally.Answered(trial, record.StageProgram).Len()))
	}
	return all
}

func TestDeclinedTrialsGoElsewhereOrAreSealedAsUnsupported(t *testing.T) {
	for copies, want := range map[int][]string{
		1:              {"unchecked  1", "unchecked  1", "unchecked  1", "incomplete unsupported 0", "incomplete unsupported 0"},
		2:              {"agreed  2", "agreed  2", "incomplete unsupported 1", "incomplete unsupported 0", "incomplete unsupported 0"},
		plan.AllCopies: {"agreed  3", "agreed  2", "incomplete unsupported 1", "incomplete unsupported 0", "incomplete unsupported 0"},
	} {
		r := newSuiteRig(t, 3, "", "a", "ab", "abc", "")
		r.plan.Agree.Copies, r.plan.Suite.Problems[4].Unsupported = copies, "it needs a GPU"
		b, runs := r.finish()
		if got := outcomes(b); !slices.Equal(got, want) || len(b.SatOut) > 0 || b.RunsOf(3) != 3 || b.RunsOf(4) != 0 {
			t.Errorf("copies %d: %q, with %d and %d runs of the last two; %v sat out", copies, got, b.RunsOf(3), b.RunsOf(4), b.SatOut)
		}
		if !slices.ContainsFunc(runs, func(run *bundle.Run) bool { return run.Unanswered == record.StatusDeclined && run.Note == "no modules" }) {
			t.Errorf("copies %d: no run has the room's reason", copies)
		}
	}
}

func TestARoomThatJoinsLateGetsWhatTheOthersDeclined(t *testing.T) {
	r := newSuiteRig(t, 3, "a", "")
	var joined atomic.Bool
	held := make(chan struct{})
	// The second trial keeps the batch open until the third room has taken the first.
	for _, room := range r.rooms {
		usual := room.job
		room.job = func(job providers.Job) (providers.Answer, error) {
			switch first := job.Request.Code == "-a"; {
			case first && room.name == "c":
				close(held)
			case !first && room.name == "b":
				room.mu.Unlock()
				<-held
				room.mu.Lock()
			}
			return usual(job)
		}
	}
	r.options.Progress = func(p pool.Progress) { joined.Store(p.Runs >= 3) }
	r.queue.onFleet = func(fleet *pool.Fleet) error {
		fleet.Offers = slices.DeleteFunc(fleet.Offers, func(o pool.Offer) bool { return o.Room.Name == "c" && !joined.Load() })
		return nil
	}
	r.finishAgreed()
}

func TestABatchPausesWhenTheOnlyRoomLeftToAskHasGone(t *testing.T) {
	r := newSuiteRig(t, 3, "a")
	r.options.Wait = time.Millisecond
	polls := 0
	r.queue.onFleet = func(fleet *pool.Fleet) error {
		if polls++; polls == 1 {
			fleet.Offers[2].Slots = 0
		} else {
			fleet.Offers = fleet.Offers[:2]
		}
		return nil
	}
	paused, ok := errors.AsType[*pool.PausedError](r.run(t.Context()))
	if !ok || paused.Cause != grade.CauseRoomFault || !strings.Contains(paused.Detail, "declined") {
		t.Fatalf("the batch ended with %v", paused)
	}
	r.queue.onFleet, r.options.Wait = nil, time.Minute
	r.finishAgreed()
}

func TestOnlyASuiteCanDecline(t *testing.T) {
	r := newRig(t, 1, "one", "two")
	for _, room := range r.rooms {
		room.job = func(job providers.Job) (providers.Answer, error) {
			return providers.Answer{Result: record.Result{Kind: job.Request.Kind, Output: record.Output{ExitCode: 77}}, Ending: record.EndExit}, nil
		}
	}
	if b, _ := r.finish(); b.Tally.Counts().Failed != 1 {
		t.Errorf("the trial is %q", outcomes(b))
	}
}

func TestEachRoomChecksASubmissionOnce(t *testing.T) {
	r := newSuiteRig(t, 2, slices.Repeat([]string{"x", "y", "y"}, 10)...)
	bundletest.AddChecker(r.plan)
	r.plan.Checker.Template.Code = []plan.Part{{Text: "check "}, {Slot: plan.SlotSubmission}}
	r.plan.Agree.Compare, r.plan.Scoring.Pass = plan.CompareMetrics, "passed"
	checks := map[string]*int{"a": new(int), "b": new(int)}
	for _, room := range r.rooms {
		room.takes, room.job = time.Millisecond, func(job providers.Job) (providers.Answer, error) {
			code := string(job.Request.Code)
			if !strings.HasPrefix(code, "check") {
				return answerOf(job.Request, job.Request.Code), nil
			}
			if *checks[room.name]++; *checks[room.name] == 1 {
				return providers.Answer{}, fault(providers.Broken, false)
			}
			return answerOf(job.Request, record.Bytes(fmt.Sprintf(`{"passed": %t}`, strings.Contains(code, "x")))), nil
		}
	}
	b, _ := r.finishAgreed()
	for trial := range b.Plan.Graded {
		if b.Tally.Outcome(trial).Passed != (trial%3 == 0) {
			t.Errorf("trial %d has the check of another submission", trial)
		}
	}
	if *checks["a"] != 3 || *checks["b"] != 3 || b.Repeated != 2*28 || b.Reused != 0 {
		t.Errorf("the rooms made %d and %d checks, with %d runs repeated and %d reused", *checks["a"], *checks["b"], b.Repeated, b.Reused)
	}
}
