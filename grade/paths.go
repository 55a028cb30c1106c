package grade

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

type object = map[string]json.RawMessage

// member returns the JSON text of a metric, or "". From scoring version 2 its name may be a path,
// such as eval.loss. A key with the very name wins, and then the path whose first step is shortest.
func member(rule plan.Scoring, metrics object, name string) string {
	text, found := metrics[name]
	for i := 0; !found && rule.Version > plan.ScoringVersion && i < len(name); i++ {
		var inner object
		if name[i] == '.' && json.Unmarshal(metrics[name[:i]], &inner) == nil {
			text = json.RawMessage(member(rule, inner, name[i+1:]))
			found = len(text) > 0
		}
	}
	return string(text)
}

// Numbers returns each finite number among a program's metrics, by the name or path with which a sweep would rank on it.
func Numbers(rule plan.Scoring, stdout record.Bytes) map[string]float64 {
	numbers, taken := map[string]float64{}, map[string]bool{}
	var add func(prefix string, text []byte, depth int)
	add = func(prefix string, text []byte, depth int) {
		const deepest = 16
		var metrics object
		if depth == deepest || json.Unmarshal(text, &metrics) != nil {
			return
		}
		var nested []string
		for key, value := range metrics {
			if number, err := strconv.ParseFloat(string(value), 64); err == nil && !taken[prefix+key] {
				numbers[prefix+key] = number
			} else if value[0] == '{' {
				nested = append(nested, key)
			}
			taken[prefix+key] = true
		}
		slices.Sort(nested)
		for _, key := range nested {
			add(prefix+key+".", metrics[key], depth+1)
		}
	}
	add("", MetricsOf(rule, stdout), 0)
	return numbers
}
