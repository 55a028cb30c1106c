package pool_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestOpenSaysHowThePlanDiffers(t *testing.T) {
	begun := func() *plan.Plan {
		p := bundletest.Plan("begun")
		bundletest.AddChecker(p)
		p.Entries = []plan.Entry{bundletest.Entry(p, "a"), bundletest.Entry(p, "b")}
		p.CandidateAxes = []plan.Axis{bundletest.Axis("kp", "1", "2")}
		return p
	}
	store, key := bundle.Folder(t.TempDir()), bundletest.Key(t)
	open := func(p *plan.Plan) error {
		batch, err := pool.Open(t.Context(), store, key, "b", p, bundle.Terms{})
		if err != nil {
			return err
		}
		return batch.Close()
	}
	need.NoError(t, open(begun()))
	for says, edit := range map[string]func(*plan.Plan){
		"the checker check.js was edited":                       func(p *plan.Plan) { p.Checker.Main.Digest = record.Sum(nil) },
		"the candidate b was edited":                            func(p *plan.Plan) { p.Entries[1].Digest = record.Sum(nil) },
		"the candidate c is new; the candidate b is gone":       func(p *plan.Plan) { p.Entries[1].Name = "c" },
		"value 2 of the parameter kp was 2, and is 2.5":         func(p *plan.Plan) { p.CandidateAxes[0].Columns[0].Values[1] = "2.5" },
		"the scenario axis kp is new; the parameter kp is gone": func(p *plan.Plan) { p.ScenarioAxes, p.CandidateAxes = p.CandidateAxes, nil },
		"seeds had 0 values, and has 3":                         func(p *plan.Plan) { p.Seeds = bundletest.Numbers(3) },
		"agree.copies was 2, and is all":                        func(p *plan.Plan) { p.Agree.Copies = plan.AllCopies },
		"pass was not set, and is ok":                           func(p *plan.Plan) { p.Scoring.Pass = "ok" },
		"its files or axes are ordered or grouped differently":  func(p *plan.Plan) { p.Entries[0], p.Entries[1] = p.Entries[1], p.Entries[0] },
		"is new; the candidate 4 is new; the candidate 5 is new; 2 more differences": func(p *plan.Plan) {
			for _, name := range strings.Fields("1 2 3 4 5 6 7") {
				p.Entries = append(p.Entries, bundletest.Entry(p, name))
			}
		},
	} {
		p := begun()
		edit(p)
		if err := open(p); !errors.Is(err, pool.ErrOtherPlan) || !strings.HasSuffix(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}

	// The bundle keeps its own version, whichever the caller's plan has.
	p := begun()
	p.Scoring.Version = plan.ScoringVersion + plan.NewestScoring - p.Scoring.Version
	need.NoError(t, open(p))
}
