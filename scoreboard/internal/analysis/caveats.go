package analysis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Caveat is a promise that is weaker than the default.
type Caveat struct{ Title, Detail string }

// CaveatOf returns the plan's caveat, or nil.
func CaveatOf(p *plan.Plan) *Caveat {
	switch {
	case p.Mode == plan.ModeLive:
		return nil
	case p.Agree.Draft():
		return &Caveat{"This is a draft.", "Each trial ran once, in one room, so its result is unchecked."}
	case !ByMetrics(p):
		return nil
	}
	c := &Caveat{"Only the metrics are compared.", "Log lines and output files may differ."}
	if p.Checker != nil {
		c.Detail = "The copies may submit different things, and the checker scores each."
	}
	if within := tolerances(p.Agree, " "); within != nil {
		c.Title = "Only the metrics are compared, within " + human.List(within) + "."
		c.Detail += " Where the values differ, the worse one scores."
	}
	return c
}

// SharingOf returns the caveat of a plan whose runs may share sandboxes, or nil.
func SharingOf(p *plan.Plan) *Caveat {
	if p.Fresh != plan.FreshProgram {
		return nil
	}
	return &Caveat{"Runs of the same code could share a sandbox.", "The sweep says fresh: program. Each run had a clean work folder, and different candidates’ code was kept apart."}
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
