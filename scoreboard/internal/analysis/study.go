package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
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

// HasRounds reports whether a plan is a study that has, or may get, more than one round.
func HasRounds(p *plan.Plan) bool {
	later, _ := p.LaterRounds()
	return later > 0 || p.IsDriven()
}

// Rounds says in a sentence how a study narrows its candidates, or returns "" if it does not.
func Rounds(p *plan.Plan) string {
	if later, _ := p.LaterRounds(); later == 0 {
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

// Provenance returns the caveats of a batch whose ranking or runs were not all planned, and made, in it.
func Provenance(b *bundle.Bundle) (caveats []Caveat) {
	if caveat := Reranked(b); caveat != nil {
		caveats = append(caveats, *caveat)
	}
	caveats = append(caveats, systemCaveats(b)...)
	if p := b.Plan; p.IsDriven() {
		detail := "It asked for " + human.Count(p.Candidates(), "candidate") + ", and saw each round’s results before it chose the next."
		if !p.Confirmed() {
			detail += " The best of many tries tends to look better than it is."
		}
		caveats = append(caveats, Caveat{"An outside program chose the candidates.", detail})
	}
	if b.Reused > 0 {
		from := human.Int(len(b.Origins)) + " earlier batches"
		if len(b.Origins) == 1 {
			from = "the batch " + plain.Line(string(b.Origins[0].Batch), 40)
		}
		detail := "They come from " + from + ", with their original receipts."
		if slices.ContainsFunc(b.Origins, func(o bundle.Origin) bool { return o.KeyID != b.Key.ID() }) {
			detail += " Another key signed some of those, and this batch’s operator trusted it."
		}
		caveats = append(caveats, Caveat{fmt.Sprintf("%s of %s reused.", human.Int(b.Reused), human.Count(b.Runs, "run")+wasOrWere(b.Reused)), detail})
	}
	if b.Repeated > 0 {
		caveats = append(caveats, Caveat{
			"Equal answers were checked once in each room.",
			"Every sample ran by itself. Of the checker’s runs, " + human.Int(b.Repeated) + " repeat one that was made for the same answers.",
		})
	}
	if len(b.Changed) > 0 {
		caveats = append(caveats, Caveat{
			"The environment of " + plain.Line(human.List(b.Changed), 200) + " changed during the batch.", "Earlier runs had another engine, image or set of packages; each receipt names its own.",
		})
	}
	if len(b.Redone) > 0 {
		caveats = append(caveats, Caveat{human.Count(len(b.Redone), "trial") + wasOrWere(len(b.Redone)) + " redone.", "The operator set aside earlier results: " + setAside(b) + "."})
	}
	return caveats
}

func wasOrWere(n int) string {
	if n == 1 {
		return " was"
	}
	return " were"
}

// setAside counts the results by their cause.
func setAside(b *bundle.Bundle) string {
	counts, first := map[grade.Cause]int{}, map[grade.Cause]int{}
	for _, trial := range slices.Backward(slices.Sorted(maps.Keys(b.Redone))) {
		for _, cause := range b.Redone[trial] {
			counts[cause], first[cause] = counts[cause]+1, trial
		}
	}
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s with the cause %s (see trial %d)", human.Int(counts[cause]), cause, first[cause]))
	}
	return human.List(parts)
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
