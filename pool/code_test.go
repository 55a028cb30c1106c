package pool_test

import (
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestOnlyTheSameCodeMayShareASandbox(t *testing.T) {
	axis := func(values ...string) func(*plan.Plan) {
		return func(p *plan.Plan) { p.CandidateAxes = []plan.Axis{bundletest.Axis("x", values...)} }
	}
	files := func(p *plan.Plan) {
		axis("1", "2")(p)
		p.Entries = []plan.Entry{bundletest.Entry(p, "a.js"), bundletest.Entry(p, "b.js")}
	}
	suite := func(p *plan.Plan, entrants ...plan.Entrant) {
		p.CandidateAxes, p.Seeds, p.Entries = nil, nil, []plan.Entry{bundletest.Entry(p, "a.js"), bundletest.Entry(p, "b.js")}
		p.Suite = &plan.Suite{Problems: []plan.Problem{{Source: p.Entries[0].Source}, {Source: p.Entries[1].Source}}, Entrants: entrants}
		if p.Entries[1].Problem = 1; entrants != nil {
			p.Suite.PassAt = []int{1}
		}
	}
	for _, c := range []struct {
		name  string
		make  func(*plan.Plan)
		codes int
	}{
		{"numbers and words", axis("1", `"adam"`, `"run-1.5"`, `{"gains":[1,"low"]}`), 1},
		{"text that could be run", axis(`"a*x"`, `"a+x"`, `[{"f":"x => 1"}]`, "1"), 4},
		{"words that name files", func(p *plan.Plan) {
			axis(`"ann"`, `"teams.bo"`, `"ann.py"`, `"adam"`, `"sgd"`)(p)
			bundletest.AddFile(p, "teams/ann.py", "", false)
			bundletest.AddFile(p, "teams/bo.py", "", false)
		}, 4},
		{"candidate files", files, 2},
		{"a suite's tests", func(p *plan.Plan) { suite(p) }, 1},
		{"a suite's samples", func(p *plan.Plan) { suite(p, plan.Entrant{Name: "model"}) }, 2},
		{"a checker for each file", func(p *plan.Plan) { files(p); bundletest.AddChecker(p) }, 4},
	} {
		inBubble(t, c.name, func(t *testing.T) {
			r, codes := newRig(t, 3, "x", "y"), map[record.Digest]bool{}
			c.make(r.plan)
			r.plan.Fresh = plan.FreshProgram
			r.rooms[0].job = func(job providers.Job) (providers.Answer, error) {
				if codes[job.Code] = true; job.Code.IsZero() || !job.Shared {
					t.Error("a job may share no sandbox")
				}
				return answerOf(job.Request, "1"), nil
			}
			r.rooms[1].answer = func(int, *record.Request) (string, error) { return "1", nil }
			if b, _ := r.finishAgreed(); len(codes) != c.codes || b.Plan.Fresh != plan.FreshProgram {
				t.Errorf("there were %d codes, and the signed plan has fresh: %q", len(codes), b.Plan.Fresh)
			}
		})
	}
	inBubble(t, "triage shares nothing, and nor does a sweep that does not ask", func(t *testing.T) {
		r, alone := newRig(t, 3, "x", "y"), 0
		r.rooms[0].job = func(job providers.Job) (providers.Answer, error) {
			if job.Shared {
				t.Error("a job is shared")
			}
			if job.Code.IsZero() {
				alone++
			}
			return answerOf(job.Request, "other"), nil
		}
		if r.finish(); alone != 3 {
			t.Errorf("%d runs had no code", alone)
		}
	})
	inBubble(t, "the budget must cover a whole sandbox", func(t *testing.T) {
		r := newRig(t, 3, "x", "y")
		r.plan.Fresh, r.rooms[1].price, r.terms.BudgetUSD = plan.FreshProgram, 1, new(60.0)
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "budget of $60")
		*r.terms.BudgetUSD = 71
		r.finishAgreed()
	})
}
