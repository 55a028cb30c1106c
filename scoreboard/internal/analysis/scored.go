package analysis

import (
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Success is the little that [Scored] needs of a run that ended a copy well.
type Success struct {
	Room string
	// Files are a first stage's outputs. Each has its digest and size, and no content.
	Files []record.File

	// final is set in the stage that is scored, and scores if the run has the trial's score.
	first, final, scores bool
	// check is the checker's request that the run answers or makes, where the copies' may differ.
	check record.Digest
}

// SuccessOf returns nil for a failure, for triage, and for a call that does not end its session.
func SuccessOf(b *bundle.Bundle, run *bundle.Run) *Success {
	p := b.Plan
	if run.Purpose == record.Triage || !EndsWell(p, run) {
		return nil
	}
	s := &Success{Room: run.Room, first: run.Stage == record.StageProgram, final: run.Stage == FinalStage(p), scores: true}
	for _, file := range run.Answer.Artifacts {
		if file.Digest.IsZero() {
			file = record.HashedFile(file.Path, []byte(file.Content))
		}
		s.Files = append(s.Files, record.File{Path: file.Path, Digest: file.Digest, Size: file.Size})
	}
	if !ByMetrics(p) {
		return s
	}
	switch outcome := b.Tally.Outcome(run.Trial); {
	case !outcome.Approximate:
	case s.final:
		score, err := grade.ScoreOf(p.Scoring, run.Answer.Last().Stdout)
		s.scores, s.check = err == nil && score == outcome.Score, run.Request
	default:
		recipe, _ := p.CheckerRecipe(run.Trial, run.Answer)
		if request, err := recipe.Request(p.Sources); err == nil {
			s.check = request.Digest()
		}
	}
	return s
}

// EndsWell reports whether a run is the successful end of a copy. In a live session that is a call that reads the task's outputs.
func EndsWell(p *plan.Plan, run *bundle.Run) bool {
	if run.Ending != record.EndOK {
		return false
	}
	if run.Asked != nil {
		return len(p.Task.Outputs) > 0 && slices.Equal(run.Asked.Artifacts, p.Task.Outputs)
	}
	return IsLastCall(p, run)
}

// Scored finds the copy that stands for a trial: the one that gave its score, or else the first that
// succeeded. It returns the places in runs of its first and its final stage, or -1. A run may be nil.
func Scored(p *plan.Plan, runs []*Success) (first, final int) {
	if p.Mode == plan.ModeLive {
		// A session's files are as it left them.
		for first = len(runs) - 1; first >= 0 && runs[first] == nil; {
			first--
		}
		return first, -1
	}
	find := func(is func(*Success) bool) int {
		return slices.IndexFunc(runs, func(s *Success) bool { return s != nil && is(s) })
	}
	final = find(func(s *Success) bool { return s.final && s.scores })
	if final >= 0 && p.Checker == nil {
		return final, final
	}
	return find(func(s *Success) bool { return s.first && (final < 0 || s.check == runs[final].check) }), final
}
