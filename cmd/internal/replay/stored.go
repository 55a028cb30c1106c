package replay

import (
	"context"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A storedStage is one stage of one trial in the bundle: its requests, and the answers that count.
type storedStage struct {
	trial  int
	stage  record.Stage
	task   *pool.Task
	copies []storedCopy
	// disputed is set when the copies differ among themselves.
	disputed bool
	// live is set for a live session. It has no output files, so every call is compared.
	live bool
	// rule is the plan's. Before a checker it is that of bytes; see [replayer.checkAfresh].
	rule plan.Agree
}

// A storedCopy is one room's answers. Outside sessions there is one call.
type storedCopy struct {
	room  string
	calls []answer
}

// readStage returns nil if the stage has no stored answer.
func readStage(ctx context.Context, b *bundle.Bundle, trial int, stage record.Stage, runs []*bundle.Run) (*storedStage, error) {
	p := b.Plan
	s := &storedStage{trial: trial, stage: stage, live: p.Mode == plan.ModeLive}
	if stage == record.StageChecker || p.Checker == nil {
		s.rule = p.Agree
	}
	s.task = pool.NewTask(p, trial, stage)
	for _, attempt := range attemptsOf(runs, stage) {
		stored, counts := s.readCopy(b, attempt)
		if !counts {
			continue
		}
		if s.copies = append(s.copies, stored); s.task.Recipes == nil {
			var err error
			if s.task.Recipes, err = recipesOf(ctx, b, attempt, runs); err != nil {
				return nil, err
			}
		}
	}
	if len(s.copies) == 0 {
		return nil, nil
	}
	last := func(of storedCopy) answer { return of.calls[len(of.calls)-1] }
	s.disputed = slices.ContainsFunc(s.copies, func(other storedCopy) bool { return !s.same(last(other), last(s.copies[0])) })
	if p.Agree.Compare == plan.CompareMetrics {
		outcome := b.Tally.Outcome(trial)
		s.disputed = outcome.Verdict == grade.Disagreed && outcome.Stage == stage
	}
	return s, nil
}

// attemptsOf groups a stage's runs into attempts: a session's calls, or a run by itself.
func attemptsOf(runs []*bundle.Run, stage record.Stage) (attempts [][]*bundle.Run) {
	at := map[record.Digest]int{}
	for _, run := range runs {
		switch {
		case run.Stage != stage || run.Purpose == record.Triage:
		case run.Sequence > 1:
			attempts[at[run.Session]] = append(attempts[at[run.Session]], run)
		default:
			at[run.Session], attempts = len(attempts), append(attempts, []*bundle.Run{run})
		}
	}
	return attempts
}

// readCopy returns an attempt's answers, and whether they count towards the verdict.
func (s *storedStage) readCopy(b *bundle.Bundle, attempt []*bundle.Run) (storedCopy, bool) {
	stored := storedCopy{room: attempt[0].Room}
	for _, run := range attempt {
		if run.Answer != nil {
			stored.calls = append(stored.calls, answer{run.Ending, run.Answer})
		}
	}
	if s.live {
		return stored, len(stored.calls) > 0
	}
	last := attempt[len(attempt)-1]
	if last.Answer != nil {
		return stored, len(attempt) == b.Plan.Calls(s.trial, s.stage) || len(attempt) == 1 && last.Ending != record.EndOK
	}
	if last.Unanswered == record.StatusDeclined {
		return stored, false
	}
	// An attempt with no answer counts only if the verdict rests on it: a crash, or a session that ran out of time.
	outcome := b.Tally.Outcome(s.trial)
	stored.calls = append(stored.calls, answer{ending: record.Ending(outcome.Cause)})
	someCopyFailed := outcome.Verdict == grade.Disagreed || outcome.Verdict == grade.Failed && outcome.Cause != grade.CauseBadOutput
	return stored, outcome.Stage == s.stage && someCopyFailed && b.Tally.Answered(s.trial, s.stage).Has(b.Tally.Room(last.Room))
}

// recipesOf rebuilds the requests of an attempt.
func recipesOf(ctx context.Context, b *bundle.Bundle, attempt, siblings []*bundle.Run) (recipes []plan.Recipe, err error) {
	switch first := attempt[0]; {
	case first.Asked != nil:
		for _, run := range attempt {
			if run.Answer != nil {
				recipes = append(recipes, recipeOf(run.Asked))
			}
		}
	case first.Stage == record.StageProgram:
		// Every planned call is replayed, even if this copy stopped early.
		for call := range b.Plan.Calls(first.Trial, first.Stage) {
			recipes = append(recipes, b.Plan.Recipe(first.Trial, first.Stage, call, ""))
		}
	default:
		at := slices.IndexFunc(siblings, func(run *bundle.Run) bool {
			_, err = b.Request(first, []*bundle.Run{run})
			return err == nil
		})
		if err == nil {
			err = b.Fill(ctx, siblings...)
		}
		if err != nil {
			return nil, err
		}
		recipe, _ := b.Plan.CheckerRecipe(first.Trial, siblings[at].Answer)
		recipes = append(recipes, recipe)
	}
	return recipes, nil
}

// recipeOf wraps a finished request as a recipe with nothing to fill in.
func recipeOf(request *record.Request) plan.Recipe {
	recipe := plan.Recipe{MinIsolation: request.MinIsolation, TimeoutMS: request.TimeoutMS, Template: plan.Template{
		Kind: request.Kind, Code: []plan.Part{{Text: request.Code}}, Steps: request.Steps, Artifacts: request.Artifacts,
	}}
	for _, file := range request.Files {
		recipe.Files = append(recipe.Files, plan.FileTemplate{Path: file.Path, Parts: []plan.Part{{Text: file.Content}}})
	}
	return recipe
}
