package page

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/sweep/plan"
)

func tickTexts(a *plotAxis) (texts []string) {
	for _, tick := range a.Ticks {
		texts = append(texts, tick.Text)
	}
	return texts
}

func TestScoreAxisTicks(t *testing.T) {
	for want, scores := range map[string][]float64{
		"7":                        {7, 7},
		"0.1 0.2 0.3 0.4":          {0.1, 0.4},
		"11 12 13 14 15 16 higher": {11, 12, 13, 14, 15, 16, 1e9},
		"1 2 3 4 5 6 lower":        {1, 2, 3, 4, 5, 6, -1e9},
		"0.001 0.01 0.1 1 10":      {0.001, 0.01, 0.1, 1, 10},
		"1,000,001 1,000,002 1,000,003 1,000,004": {1000001, 1000004},
		"-1e308 0 1e308":      {-math.MaxFloat64, math.MaxFloat64},
		"1e-9 2e-9 5e-9 1e-8": {1e-9, 1e-8},
	} {
		if got := strings.Join(tickTexts(scoreAxis("", scores)), " "); got != want {
			t.Errorf("%v has the ticks %s, want %s", scores, got, want)
		}
	}
}

func TestScoreAxisKeepsOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		scores := make([]float64, 1+random.IntN(12))
		centre, spread := math.Ldexp(random.NormFloat64(), random.IntN(2090)-1074), random.IntN(120)-60
		for i := range scores {
			scores[i] = max(-math.MaxFloat64, min(centre+math.Ldexp(centre*random.Float64(), spread-random.IntN(9)), math.MaxFloat64))
		}
		slices.Sort(scores)
		axis, places := scoreAxis("", scores), []float64{0}
		for _, score := range scores {
			places = append(places, axis.at(score))
		}
		if texts := tickTexts(axis); !slices.IsSorted(append(places, 1)) || len(texts) == 0 || len(texts) > 10 || !allDiffer(texts) {
			t.Fatalf("%v lie at %v, with the ticks %q", scores, places, texts)
		}
	}
}

func TestTextLabelsDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		texts := make([]string, 2+random.IntN(6))
		for i := range texts {
			for range random.IntN(5) {
				texts[i] += []string{"a", "é", "a_long_shared_piece_"}[random.IntN(3)]
			}
		}
		if labels := textLabels(texts, longestLabel); !allDiffer(labels) || widest(labels) > longestLabel+len(" (1)") {
			t.Fatalf("%q become %q", texts, labels)
		}
	}
}

func TestLeaves(t *testing.T) {
	for _, c := range []struct {
		values  string
		sampled bool
		want    string
	}{
		{`{"a":{"b":1}} {"a":{"b":2},"c":3}`, true, "[{o.a.b [1 2]} {o.c [ 3]}]"},
		{`{"a":1,"b":1} {"a":2,"b":2}`, false, `[{o [{"a":1,"b":1} {"a":2,"b":2}]}]`},
		{`{"a":1,"b":1} {"a":2,"b":1}`, false, "[{o.a [1 2]} {o.b [1 1]}]"},
		{`{"a":1} null`, true, `[{o [{"a":1} null]}]`},
	} {
		if got := fmt.Sprint(leaves(plan.Column{Name: "o", Values: strings.Fields(c.values)}, c.sampled)); got != c.want {
			t.Errorf("%s has the leaves %s, want %s", c.values, got, c.want)
		}
	}
}
