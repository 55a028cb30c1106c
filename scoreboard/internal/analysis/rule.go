package analysis

import (
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

// ByMetrics reports whether copies are compared, and by their metrics alone.
func ByMetrics(p *plan.Plan) bool { return p.Agree.Compare == plan.CompareMetrics && !p.Agree.Draft() }

// Shared names what the copies of a trial must have in common.
func Shared(p *plan.Plan) string {
	switch {
	case !ByMetrics(p):
		return "the same bytes"
	case tolerances(p.Agree, " ") == nil:
		return "the same metrics"
	}
	return "metrics within the tolerance"
}

// ScoredWord says what became of the trials that score. A draft's never agreed.
func ScoredWord(p *plan.Plan) string {
	if p.Agree.Draft() {
		return "succeeded"
	}
	return "agreed"
}

func tolerances(rule plan.Agree, separator string) (set []string) {
	add := func(name string, value float64) {
		if value != 0 {
			set = append(set, name+separator+strings.Replace(strconv.FormatFloat(value, 'g', -1, 64), "e-0", "e-", 1))
		}
	}
	add("rtol", rule.RTol)
	add("atol", rule.ATol)
	return set
}

// AgreeValue writes a rule as a sweep file's agree key takes it, without the defaults.
func AgreeValue(rule plan.Agree) string {
	var keys []string
	if rule.Copies == plan.AllCopies {
		keys = append(keys, "copies: all")
	} else if rule.Copies != 2 {
		keys = append(keys, "copies: "+strconv.Itoa(rule.Copies))
	}
	if rule.DifferBy != plan.ByRoom {
		keys = append(keys, "differ_by: "+string(rule.DifferBy))
	}
	within := tolerances(rule, ": ")
	if rule.Compare == plan.CompareMetrics && within == nil {
		keys = append(keys, "compare: metrics")
	}
	return "{" + strings.Join(append(keys, within...), ", ") + "}"
}
