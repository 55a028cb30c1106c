package page

import (
	"math"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// plots are the page's figures of the candidates. Each is nil where it would say nothing.
type plots struct {
	// Sampled is set if the candidates do not fill a grid. The heat map then comes late.
	Sampled    bool
	Importance *importance
	Parameters *parameterPlots
	Front      *frontPlot
	HeatMap    *heatMap
	Study      *study
}

// maxDots is the most candidates in one plot.
const maxDots = 500

func (l *layout) addPlots() {
	if l.Live || l.Counts.Incomplete == l.Plan.Trials() {
		return
	}
	if l.Plots.Sampled = isSample(l.Plan); l.Scores {
		if l.Plan.Search != nil {
			rounds := l.ranked.ByRound()
			l.Plots.Importance, l.Plots.Study = l.importance(l.studySample(rounds)), l.study(rounds)
		} else {
			l.Plots.Importance = l.importance(l.gridSample())
		}
		l.Plots.Parameters, l.Plots.Front = l.parameterPlots(), l.frontPlot()
	}
	l.Plots.HeatMap = l.heatMap()
}

// A point is a candidate with a score to draw.
type point struct {
	grade.Standing
	trials int
	score  float64
}

// appendPoint adds nothing if there is no score.
func (l *layout) appendPoint(points []point, s grade.Standing, trials int) []point {
	if score := analysis.Score(l.Plan, s, trials); !math.IsNaN(score) {
		return append(points, point{s, trials, score})
	}
	return points
}

// thin keeps at most limit items: the first few, and the rest evenly spaced.
func thin[T any](items []T, limit int) (kept []T) {
	for _, at := range bestAndSample(len(items), limit) {
		kept = append(kept, items[at])
	}
	return kept
}

func (l *layout) scoreAxis(points ...[]point) *plotAxis {
	var scores []float64
	for _, at := range slices.Concat(points...) {
		scores = append(scores, at.score)
	}
	return scoreAxis(analysis.ScoreTitle(l.Plan), scores)
}

// describe gives a point's score, and what it rests on.
func (l *layout) describe(at point) string {
	p := l.Plan
	text := human.Int(at.Passed) + " of " + human.Int(at.trials) + " passed"
	switch score := analysis.ScoreTitle(p) + " " + human.Number(at.score); {
	case !analysis.HasMetric(p):
	case at.Passed < at.trials:
		text = score + ", " + text
	default:
		text = score
	}
	if analysis.Narrows(p) {
		text += " on " + human.Count(analysis.Seeds(p, at.trials), "seed")
	}
	if at.Rank > 0 {
		text += ", rank " + human.Int(at.Rank)
	}
	return text
}

// dotClass adds to a dot's kind whether it is the first, and whether it fell short in a trial.
func (l *layout) dotClass(at point, kind string) string {
	classes := human.NonEmpty(kind)
	if at.Rank > 0 && at.Candidate == l.standings[0].Candidate {
		classes = append(classes, "first")
	}
	if at.Passed < at.trials && analysis.HasMetric(l.Plan) {
		classes = append(classes, "hollow")
	}
	return strings.Join(classes, " ")
}

// keys returns the classes that occur in the plots, for the template "keys".
func keys(all ...*plot) map[string]bool {
	found := map[string]bool{}
	for _, p := range all {
		for _, dot := range p.Dots {
			for class := range strings.FieldsSeq(dot.Class) {
				found[class] = true
			}
		}
	}
	return found
}

// betterEnd says in a caption which way is up.
func betterEnd(p *plan.Plan) string {
	if p.Scoring.Metric.Goal == plan.Minimize {
		return "Lower is better."
	}
	return "Higher is better."
}
