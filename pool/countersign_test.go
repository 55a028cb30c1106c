package pool_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// withKeys gives each room the key of an owner, who is named by one letter.
func (r *rig) withKeys(owners string) *rig {
	for i, room := range r.rooms {
		room.key = bundletest.RoomKey(r.t, owners[i:i+1])
	}
	return r
}

func anyKey(*record.PublicKey) bool { return true }

// finishCountersigned runs the batch to a bundle that both verifiers take on the rooms' word, with no answer rejected.
func (r *rig) finishCountersigned() *bundle.Bundle {
	r.t.Helper()
	b, runs := r.finish()
	var text bytes.Buffer
	path := filepath.Join(r.t.TempDir(), "bundle.jsonl")
	need.NoError(r.t, b.Export(r.t.Context(), &text))
	need.NoError(r.t, os.WriteFile(path, text.Bytes(), 0o600))
	crosscheck.Check(r.t, path)
	need.NoError(r.t, b.CheckRoomKeys(anyKey))
	if n := unanswered(runs, record.StatusRejected); n > 0 {
		r.t.Errorf("%d answers were rejected", n)
	}
	return b
}

func TestWorkersCountersignAllThatAVerdictRestsOn(t *testing.T) {
	wantCause := func(t *testing.T, b *bundle.Bundle, cause grade.Cause) {
		if got := b.Tally.Outcome(0); got.Cause != cause {
			t.Errorf("the outcome is %+v", got)
		}
	}
	inBubble(t, "rounds, controls and triage", func(t *testing.T) {
		r := newRig(t, 4, "x", "y").withKeys("AB")
		r.plan.Fresh, r.plan.Scoring.Pass = plan.FreshProgram, "ok"
		r.plan.Entries = []plan.Entry{bundletest.Entry(r.plan, "one"), bundletest.Entry(r.plan, "two")}
		r.plan.Entries[1].WantsNode = true
		r.plan.Controls = []plan.Control{{Entry: bundletest.Entry(r.plan, "control"), MustPass: true}}
		r.plan.Search = &plan.Search{Halving: []plan.Rung{{Candidates: 2, Seeds: 1}, {Candidates: 1, Seeds: 4}}}
		for _, room := range r.rooms {
			room.answer = func(seed int, _ *record.Request) (string, error) {
				return fmt.Sprintf(`{"ok": true, "odd": %t}`, seed == 3 && room.name == "a"), nil
			}
		}
		if b := r.finishCountersigned(); b.Plan.Rounds() != 2 || b.Triaged != 1 || b.Countersigned != b.Runs {
			t.Errorf("%d rounds, %d triaged, %d of %d runs countersigned", b.Plan.Rounds(), b.Triaged, b.Countersigned, b.Runs)
		}
	})
	inBubble(t, "crashes", func(t *testing.T) {
		r := newRig(t, 1, "x", "y").withKeys("AB")
		for _, room := range r.rooms {
			room.answer = func(_ int, request *record.Request) (string, error) {
				if waitInCode.MatchString(string(request.Code)) {
					return "", nil
				}
				return "", fault(providers.Crashed, true)
			}
		}
		wantCause(t, r.finishCountersigned(), grade.CauseCrash)
	})
	inBubble(t, "sessions", func(t *testing.T) { wantCause(t, taskRig(t, "x", "y").withKeys("AB").finishCountersigned(), "") })
	inBubble(t, "sessions that run out of time", func(t *testing.T) {
		r := taskRig(t, "x", "y").withKeys("AB")
		r.plan.Task.SessionMS = 120
		wantCause(t, r.finishCountersigned(), grade.CauseTimeout)
	})
	inBubble(t, "declines", func(t *testing.T) {
		wantCause(t, newSuiteRig(t, 3, "ab", "").withKeys("ABC").finishCountersigned(), grade.CauseUnsupported)
	})
	inBubble(t, "a suite's repeated checks", func(t *testing.T) {
		r := newSuiteRig(t, 2, "x", "x", "x").withKeys("AB")
		bundletest.AddChecker(r.plan)
		r.plan.Checker.Template.Code = []plan.Part{{Slot: plan.SlotSubmission}}
		r.plan.Agree.Compare, r.plan.Scoring.Pass = plan.CompareMetrics, "ok"
		for _, room := range r.rooms {
			room.job = nil
		}
		if b := r.finishCountersigned(); b.Repeated != 4 || b.Countersigned != b.Runs {
			t.Errorf("%d repeated, and %d of %d countersigned", b.Repeated, b.Countersigned, b.Runs)
		}
	})
	for _, owners := range []string{"AB", "ABC", "AAB"} {
		inBubble(t, "different submissions, under the keys "+owners, func(t *testing.T) {
			r := newRig(t, 12, []record.Engine{"x", "y", "z"}[:len(owners)]...).withKeys(owners)
			bundletest.AddChecker(r.plan)
			r.plan.Agree.Compare, r.plan.Scoring.Pass = plan.CompareMetrics, "ok"
			for i, room := range r.rooms {
				room.takes *= 1 << (2 - i)
				room.answer = func(int, *record.Request) (string, error) { return room.name + "\n" + `{"ok": true}`, nil }
			}
			wantCause(t, r.finishCountersigned(), "")
		})
	}
}

func TestADishonestHarnessGetsNoSignatureThatFits(t *testing.T) {
	for name, cheat := range map[string]func(*pool.Task){
		"less memory":      func(task *pool.Task) { task.Limits.MemoryBytes /= 2 },
		"a shared sandbox": func(task *pool.Task) { task.Shared = true },
		"a decline's code": func(task *pool.Task) { task.Place = new(*task.Place); task.Place.DeclineCode = 1 },
		"no place":         func(task *pool.Task) { task.Place = nil },
		"other bytes under a file's digest": func(task *pool.Task) {
			task.Recipes = slices.Clone(task.Recipes)
			task.Recipes[0].Files = slices.Clone(task.Recipes[0].Files)
			task.Recipes[0].Files[0].Parts = []plan.Part{{Text: "cheats"}}
		},
		"no bytes under a file's digest": func(task *pool.Task) {
			task.Recipes = slices.Clone(task.Recipes)
			task.Recipes[0].Files = slices.Clone(task.Recipes[0].Files)
			task.Recipes[0].Files[0].Parts = nil
		},
	} {
		inBubble(t, name, func(t *testing.T) {
			r := newRig(t, 1, "x", "y").withKeys("AB")
			r.plan.Program.Template = plan.Template{Kind: record.KindProject, Steps: []string{"node data"}}
			bundletest.AddFile(r.plan, "data", "honest", false)
			r.queue.onTask = cheat
			err := r.run(t.Context())
			if b, _ := r.read(); err == nil || b.Countersigned > 0 {
				t.Errorf("%d runs are countersigned, and the batch ended with %v", b.Countersigned, err)
			}
			r.queue.onTask = nil
			if b, _ := r.finishAgreed(); b.Countersigned != 2 {
				t.Errorf("%d honest runs are countersigned", b.Countersigned)
			}
		})
	}
}

func TestAFalseCrashIsRejectedAndEndsNoBatch(t *testing.T) {
	inBubble(t, "once", func(t *testing.T) {
		r, lied := newRig(t, 1, "x", "y").withKeys("AB"), false
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			if report.Done && !lied {
				report.Failure, lied = &pool.Failure{Kind: providers.Crashed}, true
			}
			return []*pool.Report{report}
		}
		if _, runs := r.finishAgreed(); unanswered(runs, record.StatusRejected) != 1 {
			t.Errorf("%d runs were rejected", unanswered(runs, record.StatusRejected))
		}
	})
}

func TestReuseKeepsOnlyWhatTheRoomsKeysSigned(t *testing.T) {
	inBubble(t, "one room has a new key", func(t *testing.T) {
		old := newRig(t, 2, "x", "y").withKeys("AB").finishCountersigned()
		r := newRig(t, 3, "x", "y").withKeys("AC")
		var said []string
		r.options.Reuse = &pool.Reuse{Old: old, Notice: func(text string) { said = append(said, text) }}
		if b := r.finishCountersigned(); b.Reused != 2 || b.Countersigned != 6 || !strings.Contains(fmt.Sprint(said), "room b are not reused") {
			t.Errorf("%d runs are reused and %d countersigned; it said %q", b.Reused, b.Countersigned, said)
		}
	})
}

func TestAFormat1BatchSaysThatItIsNotCountersigned(t *testing.T) {
	inBubble(t, "and runs", func(t *testing.T) {
		r := newRig(t, 1, "x", "y").withKeys("AB")
		var said []string
		r.plan.Scoring.Version, r.options.Notice = plan.ScoringVersion, func(text string) { said = append(said, text) }
		b, _ := r.finishAgreed()
		if len(said) != 2 || !strings.Contains(said[0], "format 1") || !strings.Contains(fmt.Sprint(b.CheckRoomKeys(anyKey)), "format 1") {
			t.Errorf("it said %q", said)
		}
	})
}
