package sample_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/sweep/internal/sample"
	"github.com/fanseal/fanseal/sweep/plan"
)

// cube returns the points' coordinates, by dimension.
func cube(method plan.Method, seed int64, dimensions, points int) [][]float64 {
	space := make([]plan.Dimension, dimensions)
	for i := range space {
		space[i].Path = []string{strconv.Itoa(i)}
	}
	columns := make([][]float64, dimensions)
	for i, next := range sample.Sequences(method, seed, space) {
		for range points {
			columns[i] = append(columns[i], next())
		}
	}
	return columns
}

// discrepancy is the square of the L2 star discrepancy, by Warnock's formula.
func discrepancy(columns [][]float64) float64 {
	n, d := float64(len(columns[0])), float64(len(columns))
	total := math.Pow(3, -d)
	for i := range columns[0] {
		alone := 1.0
		for _, column := range columns {
			alone *= (1 - column[i]*column[i]) / 2
		}
		total -= 2 * alone / n
		for j := range columns[0] {
			pair := 1.0
			for _, column := range columns {
				pair *= 1 - max(column[i], column[j])
			}
			total += pair / n / n
		}
	}
	return total
}

func TestHaltonIsMoreEvenThanRandom(t *testing.T) {
	for _, c := range []struct {
		dimensions, from int
		// most is of the ratio to random points.
		most float64
	}{{2, 0, 0.2}, {6, 0, 0.7}, {30, 28, 0.7}} {
		var halton, random float64
		for seed := range int64(20) {
			halton += discrepancy(cube(plan.Halton, seed, c.dimensions, 256)[c.from:])
			random += discrepancy(cube(plan.Random, seed, c.dimensions, 256)[c.from:])
		}
		if ratio := math.Sqrt(halton / random); !(ratio <= c.most) {
			t.Errorf("dimensions %d to %d: the discrepancy is %.2f of random's", c.from, c.dimensions, ratio)
		} else {
			t.Logf("dimensions %d to %d: %.2f", c.from, c.dimensions, ratio)
		}
	}
}

// Without the shuffles, the neighbours among the later dimensions have a correlation of 1.
func TestHighDimensionsAreNotCorrelated(t *testing.T) {
	const points = 100
	columns := cube(plan.Halton, 0, 60, points)
	for i, column := range columns[1:] {
		correlation := 0.0
		for row, u := range column {
			correlation += 12 * (u - 0.5) * (columns[i][row] - 0.5) / points
		}
		if math.Abs(correlation) > 0.35 {
			t.Errorf("dimensions %d and %d: %.2f", i, i+1, correlation)
		}
	}
}

func draw(t *testing.T, d plan.Dimension, count int) (texts []string, numbers []float64) {
	t.Helper()
	next, value := sample.Sequences(plan.Random, 1, []plan.Dimension{d})[0], sample.Values(d)
	for range count {
		text, err := value(next())
		if err != nil {
			t.Fatal(err)
		}
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		texts, numbers = append(texts, text), append(numbers, x)
	}
	return texts, numbers
}

func of(distribution string, a, b float64) plan.Dimension {
	return plan.Dimension{Distribution: distribution, Arguments: []float64{a, b}}
}

func TestDistributions(t *testing.T) {
	normal := func(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
	for _, c := range []struct {
		plan.Dimension
		below func(x float64) float64
	}{
		{of(sample.Uniform, -1, 3), func(x float64) float64 { return (x + 1) / 4 }},
		{of(sample.Uniform, 1000, 1000.001), func(x float64) float64 { return (x - 1000) / 0.001 }},
		{of(sample.Uniform, -1e308, 1e308), func(x float64) float64 { return x/1e308/2 + 0.5 }},
		{of(sample.LogUniform, 1e-5, 10), func(x float64) float64 { return (math.Log10(x) + 5) / 6 }},
		{of(sample.Normal, 5, 2), func(x float64) float64 { return normal((x - 5) / 2) }},
		{of(sample.LogNormal, -1, 0.5), func(x float64) float64 { return normal((math.Log(x) + 1) / 0.5) }},
		{of(sample.Beta, 0.5, 0.5), func(x float64) float64 { return 2 / math.Pi * math.Asin(math.Sqrt(x)) }},
		{of(sample.Beta, 3, 2), func(x float64) float64 { return x * x * x * (4 - 3*x) }},
	} {
		// This is Kolmogorov's test, at the level of 0.001.
		const count = 5000
		texts, numbers := draw(t, c.Dimension, count)
		slices.Sort(numbers)
		for i, x := range numbers {
			if gap := math.Abs(c.below(x) - float64(i)/count); !(gap < 1.95/math.Sqrt(count)) || !strings.ContainsAny(texts[i], ".e") {
				t.Fatalf("%v: off by %.3f at %v, or %s is no float", c.Dimension, gap, x, texts[i])
			}
		}
	}
}

func TestFewValues(t *testing.T) {
	stepped := func(a, b, step float64) plan.Dimension {
		return plan.Dimension{Distribution: sample.Uniform, Arguments: []float64{a, b}, Step: step}
	}
	for _, c := range []struct {
		plan.Dimension
		shares map[string]float64
	}{
		{of(sample.IntUniform, -1, 2), map[string]float64{"-1": 0.25, "0": 0.25, "1": 0.25, "2": 0.25}},
		{stepped(8, 24, 8), map[string]float64{"8": 0.25, "16": 0.5, "24": 0.25}},
		{stepped(-0.05, 0.35, 0.1), map[string]float64{"0.0": 0.25, "0.1": 0.25, "0.2": 0.25, "0.3": 0.25}},
		{plan.Dimension{Distribution: sample.Choice, Values: []string{"1", "2", "3.0"}, Arguments: []float64{0, 0.1, 0.9}}, map[string]float64{"2": 0.1, "3.0": 0.9}},
	} {
		const count = 5000
		texts, _ := draw(t, c.Dimension, count)
		got := map[string]float64{}
		for _, text := range texts {
			got[text] += 1.0 / count
		}
		for text, share := range got {
			if want, ok := c.shares[text]; !ok || math.Abs(share-want) > 0.025 {
				t.Errorf("%v: %s has a share of %.3f", c.Dimension, text, share)
			}
		}
	}
}

func TestRoundingStaysInsideTheEnds(t *testing.T) {
	for _, distribution := range []string{sample.Uniform, sample.LogUniform} {
		for u, want := range map[float64]string{1e-15: "0.12345612", 1 - 1e-15: "0.98765498"} {
			if got, err := sample.Values(of(distribution, 0.12345612, 0.98765498))(u); got != want {
				t.Errorf("%s at %v: %s, %v", distribution, u, got, err)
			}
		}
	}
}
