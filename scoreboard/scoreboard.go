// Package scoreboard turns a bundle into what people read: the [Page], the
// [JSON], [JSONL] and [CSV] exports, a [Summary] for the terminal, and one
// trial in detail with [Show].
//
// Each takes a bundle that [bundle.Read] returned, reads its runs again at most
// once, and writes the same bytes every time on every platform. That is what
// lets [CheckPage] verify a published page. Users' text stays text in all of them.
package scoreboard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func hasPass(p *plan.Plan) bool   { return p.Scoring.Pass != "" }
func hasMetric(p *plan.Plan) bool { return p.Scoring.Metric.Name != "" }

// scores is false for a sweep that only compares bytes, and for a live bundle.
func scores(p *plan.Plan) bool { return hasPass(p) || hasMetric(p) }

func finalStage(p *plan.Plan) record.Stage {
	stages := p.Stages()
	return stages[len(stages)-1]
}

// metricTitle is the metric with its reduction, where there is anything to reduce.
func metricTitle(p *plan.Plan) string {
	metric := p.Scoring.Metric
	name := plain.Text(plain.Clip(metric.Name, maxValueBytes))
	switch {
	case p.TrialsEach() == 1:
		return name
	case metric.Reduce == plan.Sum:
		return "total " + name
	}
	return string(metric.Reduce) + " " + name
}

// parameterNames lists the candidates' parameters in plan order.
func parameterNames(p *plan.Plan) []string {
	var names []string
	if len(p.Entries) > 0 {
		names = append(names, "name")
	}
	for _, axis := range p.CandidateAxes {
		for _, column := range axis.Columns {
			names = append(names, column.Name)
		}
	}
	return names
}

// labelNames lists the candidates' labels in the order in which they first appear.
func labelNames(p *plan.Plan) []string {
	var names []string
	seen := map[string]bool{}
	for i := range p.Entries {
		for _, label := range p.Entries[i].Labels {
			if !seen[label.Name] {
				seen[label.Name] = true
				names = append(names, label.Name)
			}
		}
	}
	return names
}

func labelsOf(p *plan.Plan, candidate int) plan.Params {
	if entry := p.Entry(candidate); entry != nil {
		return entry.Labels
	}
	return nil
}

// lookup returns the JSON text of a parameter, or "" if it is left out.
func lookup(params plan.Params, name string) string {
	if at := slices.IndexFunc(params, func(p plan.Param) bool { return p.Name == name }); at >= 0 {
		return params[at].Value
	}
	return ""
}

// unquote returns a JSON string's content, and any other JSON text as it is.
func unquote(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
		return text
	}
	return value
}

// asNumber reports whether JSON text is a number, and which.
func asNumber(value string) (float64, bool) {
	number, err := strconv.ParseFloat(value, 64)
	return number, err == nil
}

// A causeCount is how many trials have one verdict for one cause.
type causeCount struct {
	Verdict grade.Verdict `json:"verdict"`
	Cause   grade.Cause   `json:"cause"`
	Trials  int           `json:"trials"`
	// First is the first such trial in plan order.
	First int `json:"first_trial"`
}

// countCauses counts the trials that did not agree, by verdict and then commonest first.
func countCauses(p *plan.Plan, tally *grade.Tally) []causeCount {
	counts := []causeCount{}
	for trial := range p.Trials() {
		outcome := tally.Outcome(trial)
		if outcome.Verdict == grade.Agreed {
			continue
		}
		at := slices.IndexFunc(counts, func(c causeCount) bool { return c.Verdict == outcome.Verdict && c.Cause == outcome.Cause })
		if at < 0 {
			at, counts = len(counts), append(counts, causeCount{Verdict: outcome.Verdict, Cause: outcome.Cause, First: trial})
		}
		counts[at].Trials++
	}
	slices.SortFunc(counts, func(a, b causeCount) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(b.Trials, a.Trials), cmp.Compare(a.First, b.First))
	})
	return counts
}

// engineOf names the engines on which a room can run this plan's stages.
func engineOf(p *plan.Plan, room *record.Room) string {
	var engines []string
	for _, stage := range p.Stages() {
		if engine := string(room.Engines[p.Needs(stage).Language]); engine != "" && !slices.Contains(engines, engine) {
			engines = append(engines, engine)
		}
	}
	return strings.Join(engines, ", ")
}
