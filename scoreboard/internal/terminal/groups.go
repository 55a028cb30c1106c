package terminal

import (
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// Groups describes each group of a label in a line, best first.
func Groups(b *bundle.Bundle, label string) (lines []string, err error) {
	verb := analysis.ScoredWord(b.Plan)
	if analysis.HasPass(b.Plan) {
		verb = "passed"
	}
	for _, g := range analysis.Groups(b.Plan, b.Tally.Standings(), label) {
		line := fmt.Sprintf("%s: %s, %s of %s %s", g.Name(), human.Count(g.Candidates, "candidate"), human.Int(g.Passed), human.Count(g.Trials, "trial"), verb)
		if g.Median != nil {
			line += fmt.Sprintf(", %s %s for the median candidate", analysis.MetricTitle(b.Plan), human.Number(*g.Median))
		}
		lines = append(lines, line)
	}
	return lines, analysis.CheckLabel(b.Plan, label)
}
