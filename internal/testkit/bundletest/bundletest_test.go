package bundletest_test

import (
	"testing"
	"testing/synctest"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestWriteGivesEveryVerdictAndTheSameBytes(t *testing.T) {
	heads := map[record.Digest]bool{}
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			p := bundletest.Plan("demo")
			p.CandidateAxes = []plan.Axis{bundletest.Axis("n", bundletest.Numbers(4)...)}
			b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: func(ask bundletest.Ask) bundletest.Answer {
				return []bundletest.Answer{{}, {Stdout: ask.Room}, {Ending: record.EndMemory}, {Unanswered: record.StatusLost}}[int(ask.Number("n"))]
			}})
			for trial, want := range []grade.Cause{"", grade.CauseEngine, grade.CauseMemory, grade.CauseRoomFault} {
				if got := b.Tally.Outcome(trial).Cause; got != want {
					t.Errorf("trial %d has the cause %q, want %q", trial, got, want)
				}
			}
			heads[b.Head] = true
		})
	}
	if len(heads) != 1 {
		t.Error("the same batch gave two bundles")
	}
}
