package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A claim is what a bundle says about one stage of one trial: these requests gave these answers.
type claim struct {
	trial int
	stage record.Stage
	task  *pool.Task
	// copies are the stored answers, each a list of calls. A plain run is one call.
	copies   []copyOf
	disputed bool
	// everyCall is set for a live session, which has no output files to stand for it.
	everyCall bool
}

type copyOf struct {
	room  string
	calls []answer
}

// An answer is what is compared. As in grading, all failures are alike.
type answer struct {
	ending record.Ending
	result *record.Result
}

func (a answer) same(b answer) bool {
	if a.ending != record.EndOK || b.ending != record.EndOK {
		return (a.ending == record.EndOK) == (b.ending == record.EndOK)
	}
	return a.result.Compared() == b.result.Compared()
}

func (a answer) String() string {
	text := string(a.ending)
	if a.result != nil {
		text += fmt.Sprintf(", stdout %.400q", a.result.Last().Stdout)
		for _, file := range a.result.Artifacts {
			text += fmt.Sprintf(", %s %.200q", file.Path, file.Content)
		}
	}
	return text
}

// claimOf returns nil if the stage has no stored answer.
func claimOf(b *bundle.Bundle, trial int, stage record.Stage, runs []*bundle.Run) (*claim, error) {
	p := b.Plan
	c := &claim{trial: trial, stage: stage, everyCall: p.Mode == plan.ModeLive}
	c.task = &pool.Task{Needs: p.Needs(stage), Limits: p.Limits}
	c.task.Limits.TimeMS = p.TimeLimit(stage).Milliseconds()
	if p.IsSession(stage) {
		c.task.Workdir = p.Task.Workdir
	}
	var requests []*record.Request
	for _, chain := range chainsOf(runs, stage) {
		stored, counts := c.copyFrom(b, chain)
		if !counts {
			continue
		}
		if c.copies = append(c.copies, stored); requests == nil {
			var err error
			if requests, err = requestsOf(b, chain, runs); err != nil {
				return nil, err
			}
		}
	}
	if len(c.copies) == 0 {
		return nil, nil
	}
	for _, request := range requests {
		c.task.Recipes = append(c.task.Recipes, recipeOf(request))
	}
	last := func(of copyOf) answer { return of.calls[len(of.calls)-1] }
	c.disputed = slices.ContainsFunc(c.copies, func(other copyOf) bool { return !last(other).same(last(c.copies[0])) })
	return c, nil
}

// chainsOf groups a stage's runs into attempts: a session's calls, or a run by itself.
func chainsOf(runs []*bundle.Run, stage record.Stage) (chains [][]*bundle.Run) {
	at := map[record.Digest]int{}
	for _, run := range runs {
		switch {
		case run.Stage != stage || run.Purpose == record.Triage:
		case run.Sequence > 1:
			chains[at[run.Session]] = append(chains[at[run.Session]], run)
		default:
			at[run.Session], chains = len(chains), append(chains, []*bundle.Run{run})
		}
	}
	return chains
}

// copyFrom returns an attempt's answers, and whether they count towards the verdict.
func (c *claim) copyFrom(b *bundle.Bundle, chain []*bundle.Run) (copyOf, bool) {
	stored := copyOf{room: chain[0].Room}
	for _, run := range chain {
		if run.Answer != nil {
			stored.calls = append(stored.calls, answer{run.Ending, run.Answer})
		}
	}
	if c.everyCall {
		return stored, len(stored.calls) > 0
	}
	last := chain[len(chain)-1]
	if last.Answer != nil {
		return stored, len(chain) == b.Plan.Calls(c.trial, c.stage) || len(chain) == 1 && last.Ending != record.EndOK
	}
	// With no answer, only a failure that the verdict rests on is a claim: a crash, or a session that ran out of time.
	outcome := b.Tally.Outcome(c.trial)
	stored.calls = append(stored.calls, answer{ending: record.Ending(outcome.Cause)})
	someCopyFailed := outcome.Verdict == grade.Disagreed || outcome.Verdict == grade.Failed && outcome.Cause != grade.CauseBadOutput
	return stored, outcome.Stage == c.stage && someCopyFailed && b.Tally.Answered(c.trial, c.stage).Has(b.Tally.Room(last.Room))
}

func requestsOf(b *bundle.Bundle, chain, siblings []*bundle.Run) ([]*record.Request, error) {
	first := chain[0]
	if b.Plan.Mode == plan.ModeSweep && b.Plan.IsSession(first.Stage) {
		// The whole attempt is played, even if this copy stopped early.
		chain = nil
		for call := range b.Plan.Calls(first.Trial, first.Stage) {
			planned := *first
			planned.Sequence = call + 1
			chain = append(chain, &planned)
		}
	}
	var requests []*record.Request
	for _, run := range chain {
		if run.Asked != nil && run.Answer == nil {
			break
		}
		request, err := b.Request(run, siblings)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func recipeOf(request *record.Request) plan.Recipe {
	recipe := plan.Recipe{MinIsolation: request.MinIsolation, TimeoutMS: request.TimeoutMS, Template: plan.Template{
		Kind: request.Kind, Code: []plan.Part{{Text: request.Code}}, Steps: request.Steps, Artifacts: request.Artifacts,
	}}
	for _, file := range request.Files {
		recipe.Files = append(recipe.Files, plan.FileTemplate{Path: file.Path, Parts: []plan.Part{{Text: file.Content}}})
	}
	return recipe
}

// compare fills in how a room's reports compare with the claim.
func (c *claim) compare(reports []*pool.Report, out *Comparison) {
	var calls []answer
	for _, report := range reports {
		switch {
		case report.Failure == nil:
			calls = append(calls, answer{report.Ending, report.Result})
		case report.Expired:
			calls = append(calls, answer{ending: record.EndTimeout})
		case report.Failure.Kind == providers.Crashed:
			calls = append(calls, answer{ending: record.EndCrash})
		default:
			out.Outcome, out.Remark = Unanswered, report.Failure.Message
			return
		}
	}
	var like []string
	for _, stored := range c.copies {
		if c.parting(stored.calls, calls) < 0 {
			like = append(like, stored.room)
		}
	}
	out.Outcome, out.Replayed = Same, calls[len(calls)-1].String()
	out.Remark = "the same as the stored copy from " + strings.Join(like, ", ")
	if len(like) == 0 {
		stored := c.copies[0].calls
		at := c.parting(stored, calls)
		out.Outcome, out.Remark = Different, "not the same as any stored copy"
		if c.everyCall {
			out.Remark = fmt.Sprintf("call %d is not the same as the stored one", at+1)
		}
		out.Stored, out.Replayed = stored[min(at, len(stored)-1)].String(), calls[min(at, len(calls)-1)].String()
	}
	if c.disputed {
		out.Outcome = Disputed
	}
}

// parting returns the call at which two copies count as different, or -1.
func (c *claim) parting(stored, replayed []answer) int {
	if !c.everyCall {
		if stored[len(stored)-1].same(replayed[len(replayed)-1]) {
			return -1
		}
		return max(len(stored), len(replayed))
	}
	for i, call := range stored {
		if i == len(replayed) || !call.same(replayed[i]) {
			return i
		}
	}
	return -1
}

// A delivery hands one task to a worker and keeps its reports.
type delivery struct {
	task    *pool.Task
	reports []*pool.Report
}

func (d *delivery) Task() *pool.Task                    { return d.task }
func (d *delivery) Claim(context.Context) (bool, error) { return true, nil }

func (d *delivery) Source(context.Context, record.Digest) (record.Bytes, error) {
	return "", errors.New("a replayed request names no source")
}

func (d *delivery) Report(_ context.Context, report *pool.Report) error {
	d.reports = append(d.reports, report)
	return nil
}

func (d *delivery) billed() time.Duration {
	if len(d.reports) == 0 {
		return 0
	}
	return time.Duration(d.reports[len(d.reports)-1].BilledMS) * time.Millisecond
}
