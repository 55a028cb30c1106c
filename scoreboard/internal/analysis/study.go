package analysis

import (
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// CandidateAxes returns the plan's, or for a driven study the table of what has been asked.
func CandidateAxes(p *plan.Plan) []plan.Axis {
	if asked := p.AskedAxis(); len(asked.Columns) > 0 {
		return []plan.Axis{asked}
	}
	return p.CandidateAxes
}

// Narrows reports whether a plan is a study that gives its best candidates more trials.
func Narrows(p *plan.Plan) bool {
	later, _ := p.LaterRounds()
	return later > 0
}

// HasRounds reports whether a plan is a study that has, or may get, more than one round.
func HasRounds(p *plan.Plan) bool { return Narrows(p) || p.IsDriven() }

// Rounds says in a sentence how a study narrows its candidates, or returns "" if it does not.
func Rounds(p *plan.Plan) string {
	if !Narrows(p) {
		return ""
	}
	var steps []string
	for i, rung := range p.Search.Halving {
		who := "the best " + human.Int(rung.Candidates)
		if i == 0 {
			who = "all " + human.Int(rung.Candidates)
		}
		steps = append(steps, who+" on "+human.Count(rung.Seeds, "seed"))
	}
	text := ""
	if len(steps) > 1 {
		text = "Halving runs " + human.List(steps) + ". "
	}
	if confirm := p.Search.Confirm; confirm.Top > 0 {
		return fmt.Sprintf("%sThe top %s run again on %s, and are ranked on those alone.", text, human.Int(confirm.Top), human.Count(len(confirm.Seeds), "fresh seed"))
	}
	return text + "A candidate that went further ranks above one that was dropped."
}

// Sample says how a study's candidates were drawn, or returns "" if they were not.
func Sample(p *plan.Plan) string {
	if p.Search == nil || p.Search.Method == "" || p.IsDriven() {
		return ""
	}
	return fmt.Sprintf("a %s sample, with seed %d", map[plan.Method]string{plan.Halton: "Halton", plan.Random: "random"}[p.Search.Method], p.Search.Seed)
}

// Space describes a search space as "kp: uniform(1, 50); kd: 0, 1", and shortens a long one.
func Space(space []plan.Dimension) string {
	const most = 24
	var parts []string
	for _, d := range space[:min(len(space), most)] {
		parts = append(parts, human.Short(strings.Join(d.Path, "."))+": "+plain.Line(d.String(), 200))
	}
	if len(space) > most {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}
