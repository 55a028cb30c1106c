package grade

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Gap is a place where two copies' metrics differ.
type Gap struct {
	// Path leads to it, as in eval.loss or history[3]. It is empty if only one copy has metrics.
	Path string
	// A and B are the two values, or "nothing" for one that is absent.
	A, B string
	// Absolute and Relative are the least atol and rtol that would each close it alone.
	// They are infinite unless both values are finite numbers.
	Absolute, Relative float64
}

// Gaps returns up to limit places where the metrics on two stdouts differ by more than the rule's tolerances.
func Gaps(rule plan.Agree, a, b record.Bytes, limit int) []Gap {
	c := comparison{rule: rule, limit: limit}
	c.compare(parseMetrics(a), parseMetrics(b))
	return c.gaps
}

// Same reports whether two successful results agree under a plan's rule.
func Same(rule plan.Agree, a, b *record.Result) bool {
	if rule.Compare != plan.CompareMetrics {
		return a.Compared() == b.Compared()
	}
	return len(Gaps(rule, a.Last().Stdout, b.Last().Stdout, 1)) == 0
}

// nonFinite starts the string that stands for NaN or an infinity. A program's own strings get another mark.
const nonFinite, ownString = "#", "'"

// absent stands for a key, or for metrics, that one copy lacks.
type absent struct{}

// parseMetrics reads what [MetricsOf] finds, but tells NaN, the infinities and null apart.
func parseMetrics(stdout record.Bytes) (metrics any) {
	text := string(Metrics(stdout))
	if text == "" && MetricsOf(plan.Scoring{Version: plan.NewestScoring}, stdout) != nil {
		text = lastObject(string(stdout))
	}
	decoder := json.NewDecoder(strings.NewReader(stringOrNonFinite.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return `"` + ownString + token[1:]
		}
		return `"` + nonFinite + token + `"`
	})))
	if decoder.UseNumber(); decoder.Decode(&metrics) != nil {
		return absent{}
	}
	return metrics
}

type comparison struct {
	rule  plan.Agree
	limit int
	// path holds a string for each key on the way, and an int for each place in a list.
	path []any
	gaps []Gap
}

func (c *comparison) compare(a, b any) {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	numberA, isNumberA := a.(json.Number)
	numberB, isNumberB := b.(json.Number)
	switch {
	case len(c.gaps) >= c.limit:
	case isMapA && isMapB:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			c.compareAt(key[1:], valueAt(mapA, key), valueAt(mapB, key))
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			c.compareAt(i, listA[i], listB[i])
		}
	case isNumberA && isNumberB:
		if apart, size := distance(numberA, numberB); apart > allowed(c.rule, size) {
			c.add(a, b, apart, apart/size)
		}
	case isMapA || isListA || a != b:
		c.add(a, b, math.Inf(1), math.Inf(1))
	}
}

func (c *comparison) compareAt(step, a, b any) {
	c.path = append(c.path, step)
	c.compare(a, b)
	c.path = c.path[:len(c.path)-1]
}

func valueAt(metrics map[string]any, key string) any {
	if value, ok := metrics[key]; ok {
		return value
	}
	return absent{}
}

// allowed is how far apart two numbers may be, if the larger has this size.
func allowed(rule plan.Agree, size float64) float64 {
	// The conversion forbids a fused multiply-add, which rounds differently by platform.
	return rule.ATol + float64(rule.RTol*size)
}

// distance returns |a-b| and max(|a|, |b|). A number too large for a float is close only to its own text.
func distance(a, b json.Number) (apart, size float64) {
	if a == b {
		return 0, 0
	}
	x, errA := a.Float64()
	y, errB := b.Float64()
	if errA != nil || errB != nil {
		return math.Inf(1), 0
	}
	apart, size = math.Abs(x-y), max(math.Abs(x), math.Abs(y))
	// A float would round two long integers, such as checksums, to one value.
	if size >= 1<<53 && !strings.ContainsAny(string(a+b), ".eE") {
		var m, n big.Int
		m.SetString(string(a), 10)
		n.SetString(string(b), 10)
		apart, _ = m.Abs(m.Sub(&m, &n)).Float64()
	}
	return apart, size
}

func (c *comparison) add(a, b any, absolute, relative float64) {
	var path strings.Builder
	for _, step := range c.path {
		if index, inList := step.(int); inList {
			path.WriteString("[" + strconv.Itoa(index) + "]")
		} else {
			path.WriteString("." + step.(string))
		}
	}
	c.gaps = append(c.gaps, Gap{strings.TrimPrefix(path.String(), "."), describe(a), describe(b), absolute, relative})
}

func describe(value any) string {
	switch value := value.(type) {
	case absent:
		return "nothing"
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(value)
	case json.Number:
		return string(value)
	case []any:
		return "a list of " + strconv.Itoa(len(value))
	case string:
		if name, ok := strings.CutPrefix(value, nonFinite); ok {
			return name
		}
		return strconv.Quote(value[1:])
	}
	return "an object"
}
