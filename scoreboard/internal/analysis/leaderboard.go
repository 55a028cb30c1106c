package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Leaderboard is how a suite's entrants did. It comes from the tally alone.
type Leaderboard struct {
	*plan.Suite
	// Rows are best first. A suite that tests the rooms has none.
	Rows []*Row
	// Ks are the plan's, and 1 if none of them can rank. RankedBy is the first that every entrant has.
	Ks       []int
	RankedBy int
	// Unsupported and Broken give, for each such problem, the first trial that shows it.
	// That is -1 for an unsupported problem with no trial.
	Unsupported, Broken map[int]int
	// Counted is the number of problems behind each score, and Waiting that of the trials that may yet get a verdict.
	Counted, Waiting int
}

// A Row is one entrant's results.
type Row struct {
	plan.Entrant
	Rank int
	// Cells has one for each problem, counted or not.
	Cells []Cell
	// These are over the counted problems. Unsampled counts those without a sample.
	Samples, Passed, Unsampled int
	// Fewest is the least number of samples among the rest, and Thinnest a problem that has so few.
	Fewest, Thinnest int
	// PassAt lacks each k that cannot be estimated.
	PassAt map[int]float64
	// Interval and Tied are by the k that ranks.
	Interval *stats.Interval
	Tied     bool
}

// A Cell is an entrant's samples of a problem. Their trials are numbered from First.
type Cell struct{ First, Samples, Passed, Waiting int }

// Passes reports whether a suite's trial counts as passed.
func Passes(outcome grade.Outcome) bool { return outcome.Verdict.Scores() && outcome.Passed }

// NewLeaderboard returns nil for a plan without a suite.
func NewLeaderboard(b *bundle.Bundle) *Leaderboard {
	suite := b.Plan.Suite
	if suite == nil {
		return nil
	}
	l := &Leaderboard{Suite: suite, Ks: suite.PassAt, Unsupported: map[int]int{}, Broken: map[int]int{}}
	for _, entrant := range suite.Entrants {
		l.Rows = append(l.Rows, &Row{Entrant: entrant, Cells: make([]Cell, len(suite.Problems)), PassAt: map[int]float64{}})
	}
	for problem := range suite.Problems {
		if suite.Problems[problem].Unsupported != "" {
			l.Unsupported[problem] = -1
		}
	}
	// Backwards, so that the first trial of each kind is the one that stays.
	for trial := len(b.Plan.Entries) - 1; trial >= 0; trial-- {
		l.add(trial, b.Plan.Entries[trial].Place, b.Tally.Outcome(trial))
	}
	for problem := range l.Unsupported {
		delete(l.Broken, problem)
	}
	if l.Counted = len(suite.Problems) - len(l.Unsupported); len(l.Rows) > 0 {
		l.rank()
	}
	return l
}

func (l *Leaderboard) add(trial int, at plan.Place, outcome grade.Outcome) {
	cell := &Cell{}
	if len(l.Rows) > 0 {
		cell = &l.Rows[at.Entrant].Cells[at.Problem]
	}
	cell.First, cell.Samples = trial, cell.Samples+1
	switch {
	case outcome.Cause == grade.CauseUnsupported:
		l.Unsupported[at.Problem] = trial
	case outcome.Verdict == grade.Incomplete:
		l.Waiting, cell.Waiting = l.Waiting+1, cell.Waiting+1
	case Passes(outcome):
		cell.Passed++
	case len(l.Rows) > 0 && l.Entrants[at.Entrant].Reference:
		l.Broken[at.Problem] = trial
	}
}

// Counts reports whether a problem is part of the scores.
func (l *Leaderboard) Counts(problem int) bool {
	_, unsupported := l.Unsupported[problem]
	return !unsupported
}

func (l *Leaderboard) rank() {
	for _, row := range l.Rows {
		l.total(row)
	}
	allHave := func(k int) bool { return !slices.ContainsFunc(l.Rows, func(row *Row) bool { return row.lacks(k) }) }
	if !slices.ContainsFunc(l.Ks, allHave) {
		l.Ks = append(slices.Clone(l.Ks), 1)
	}
	if l.RankedBy = l.Ks[slices.IndexFunc(l.Ks, allHave)]; l.Counted == 0 {
		return
	}
	for _, row := range l.Rows {
		for _, k := range l.Ks {
			if !row.lacks(k) {
				row.PassAt[k] = grade.Reduce(plan.Mean, l.scores(row, k))
			}
		}
	}
	// Scores that are equal as fractions may differ in their last bits.
	score := func(row *Row) float64 { return math.Round(row.PassAt[l.RankedBy] * 1e12) }
	slices.SortStableFunc(l.Rows, func(a, b *Row) int { return cmp.Compare(score(b), score(a)) })
	first := l.scores(l.Rows[0], l.RankedBy)
	var ps []float64
	for i, row := range l.Rows {
		if row.Rank = i + 1; i > 0 && score(row) == score(l.Rows[i-1]) {
			row.Rank = l.Rows[i-1].Rank
		}
		scores := l.scores(row, l.RankedBy)
		row.Interval, ps = stats.OfScores(scores), append(ps, stats.LeadByProblem(first, scores))
	}
	for i, tied := range append([]bool{true}, stats.Tied(ps[1:])...) {
		l.Rows[i].Tied = tied
	}
}

func (l *Leaderboard) total(row *Row) {
	for problem, cell := range row.Cells {
		if !l.Counts(problem) {
			continue
		}
		row.Samples, row.Passed = row.Samples+cell.Samples, row.Passed+cell.Passed
		if cell.Samples == 0 {
			row.Unsampled++
		} else if row.Fewest == 0 || cell.Samples < row.Fewest {
			row.Fewest, row.Thinnest = cell.Samples, problem
		}
	}
}

func (r *Row) lacks(k int) bool { return r.Fewest > 0 && r.Fewest < k }

// scores returns pass@k for each counted problem.
func (l *Leaderboard) scores(row *Row, k int) []float64 {
	scores := make([]float64, 0, l.Counted)
	for problem, cell := range row.Cells {
		switch {
		case !l.Counts(problem):
		case cell.Samples == 0:
			scores = append(scores, 0)
		default:
			scores = append(scores, stats.PassAt(k, cell.Samples, cell.Passed))
		}
	}
	return scores
}

// Others counts the entrants that cannot be told from the first.
func (l *Leaderboard) Others() (count int) {
	for _, row := range l.Rows[1:] {
		if row.Tied {
			count++
		}
	}
	return count
}

// NotesOn says why an entrant lacks a pass@k, and how many problems it has no sample for.
func (l *Leaderboard) NotesOn(row *Row) (notes []string) {
	const mostNamed = 5
	var lacking []string
	for _, k := range l.Ks {
		if row.lacks(k) {
			lacking = append(lacking, fmt.Sprintf("pass@%d", k))
		}
	}
	if len(lacking) > mostNamed {
		lacking = []string{fmt.Sprintf("pass@k above k = %d", row.Fewest)}
	}
	name := human.Short(row.Name)
	if lacking != nil {
		notes = append(notes, fmt.Sprintf("%s has no %s: pass@k takes k samples of each problem, and %s has %s.",
			name, plain.List(lacking, "or"), human.Short(l.Problems[row.Thinnest].Name), human.Int(row.Fewest)))
	}
	if row.Unsampled > 0 {
		notes = append(notes, fmt.Sprintf("%s has no sample for %s; a problem without one counts as failed.", name, human.Share(row.Unsampled, l.Counted, "problem")))
	}
	return notes
}

// Notes says what a reader of all the scores must know.
func (l *Leaderboard) Notes() (notes []string) {
	if len(l.Rows) == 0 {
		return nil
	}
	if l.Waiting > 0 {
		notes = append(notes, fmt.Sprintf("The scores are not final: they count %s without a verdict as failed.", human.Count(l.Waiting, "sample")))
	}
	if len(l.Unsupported) > 0 {
		notes = append(notes, fmt.Sprintf("The scores leave out %s for every entrant, as unsupported.", human.Share(len(l.Unsupported), len(l.Problems), "problem")))
	}
	if len(l.Broken) > 0 {
		notes = append(notes, fmt.Sprintf("The scores include %s, whose own solution did not pass.", human.Count(len(l.Broken), "broken problem")))
	}
	if l.RankedBy != l.Ks[0] {
		notes = append(notes, fmt.Sprintf("The ranking is by pass@%d, since not every entrant has pass@%d.", l.RankedBy, l.Ks[0]))
	}
	return notes
}

// headline is that of a finished batch with entrants.
func (l *Leaderboard) headline() string {
	if l.Counted == 0 {
		return "The rooms cannot run " + human.Share(len(l.Problems), len(l.Problems), "problem") + ", so nothing scored."
	}
	first := l.Rows[0]
	name, entrants := human.Short(first.Name), human.Count(len(l.Rows), "entrant")
	score := fmt.Sprintf("pass@%d of %s on %s", l.RankedBy, human.Fraction(first.PassAt[l.RankedBy]), human.Count(l.Counted, "problem"))
	switch {
	case len(l.Rows) == 1:
		return fmt.Sprintf("The entrant %s has %s.", name, score)
	case first.Passed == 0:
		return fmt.Sprintf("None of the %s passed a problem.", entrants)
	case l.Rows[1].Rank == first.Rank:
		return fmt.Sprintf("Of %s, %s shares first place, with %s.", entrants, name, score)
	case l.Others() > 0:
		return fmt.Sprintf("Of %s, %s leads with %s, too few to tell it from %s.", entrants, name, score, human.Count(l.Others(), "other"))
	}
	return fmt.Sprintf("Of %s, %s is clearly first, with %s.", entrants, name, score)
}
