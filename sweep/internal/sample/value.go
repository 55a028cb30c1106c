package sample

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/engine/portable"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The distributions of a [plan.Dimension].
const (
	Choice     = "choice"
	Uniform    = "uniform"
	LogUniform = "log_uniform"
	IntUniform = "int_uniform"
	Normal     = "normal"
	LogNormal  = "log_normal"
	Beta       = "beta"
)

// Exp and log give the same bits on every machine.
var Exp, log = function("exp"), function("log")

func function(name string) func(float64) float64 {
	return portable.Functions[slices.IndexFunc(portable.Functions, func(f portable.Function) bool { return f.Name == name })].Unary
}

// Values returns the function that turns a number of a [Sequence] into a dimension's value, as JSON text.
func Values(d plan.Dimension) func(u float64) (string, error) {
	if d.Distribution == Choice {
		return choose(d)
	}
	return func(u float64) (string, error) {
		x := number(d, u)
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return "", errors.New("a double cannot hold what was drawn; narrow the distribution")
		}
		text := string(input.AppendFloat(nil, x))
		if d.Distribution == IntUniform || d.Step != 0 && d.Step == math.Trunc(d.Step) {
			return text, nil
		}
		return input.AsFloat(text), nil
	}
}

func choose(d plan.Dimension) func(float64) (string, error) {
	ends, total := make([]float64, len(d.Values)), 0.0
	for i := range ends {
		if d.Arguments == nil {
			total++
		} else {
			total += d.Arguments[i]
		}
		ends[i] = total
	}
	return func(u float64) (string, error) { return d.Values[sort.SearchFloat64s(ends, u*total)], nil }
}

// readable is how many significant digits a value keeps, and exact how many survive arithmetic.
const readable, exact = 6, 15

func number(d plan.Dimension, u float64) float64 {
	a, b := d.Arguments[0], d.Arguments[1]
	// The distributions that have no simple inverse take as many numbers as they need, seeded by u.
	more := random(rand.NewPCG(math.Float64bits(u), 0))
	low, high, digits := math.Inf(-1), math.Inf(1), readable
	var x float64
	switch d.Distribution {
	case IntUniform:
		return min(a+math.Floor(u*(b-a+1)), b)
	case Uniform:
		x, low, high, digits = between(a, b, u), a, b, digitsFor(max(-a, b), b-a)
	case LogUniform:
		x, low, high, digits = Exp(between(log(a), log(b), u)), a, b, digitsFor(b, b-a)
	case Normal:
		x, digits = a+float64(b*normal(more)), digitsFor(a, b)
	case LogNormal:
		x, digits = Exp(a+float64(b*normal(more))), digitsFor(1, b)
	case Beta:
		x = 1 / (1 + Exp(logGamma(b, more)-logGamma(a, more)))
	}
	if d.Step != 0 {
		return round(math.RoundToEven(x/d.Step)*d.Step, exact)
	}
	return min(max(round(x, digits), low), high)
}

func between(a, b, u float64) float64 { return float64(a*(1-u)) + float64(b*u) }

// digitsFor adds those that all the values of a narrow range share.
func digitsFor(size, width float64) int {
	exponent := func(x float64) int {
		_, text, _ := strings.Cut(strconv.FormatFloat(min(x, math.MaxFloat64), 'e', -1, 64), "e")
		n, _ := strconv.Atoi(text) // A finite number has an exponent.
		return n
	}
	return readable + max(exponent(max(math.Abs(size), width))-exponent(width)-1, 0)
}

func round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // An overflow is infinite, which Values refuses.
	return rounded
}

// normal is Marsaglia's polar method.
func normal(next Sequence) float64 {
	for {
		x, y := between(-1, 1, next()), between(-1, 1, next())
		if s := float64(x*x) + float64(y*y); s < 1 {
			return x * math.Sqrt(-2*log(s)/s)
		}
	}
}

// logGamma returns the logarithm of a gamma variate, by Marsaglia and Tsang's method.
func logGamma(shape float64, next Sequence) float64 {
	if shape < 1 {
		return logGamma(shape+1, next) + log(next())/shape
	}
	d := shape - 1.0/3
	for {
		z := normal(next)
		root := 1 + z/(3*math.Sqrt(d))
		v := float64(root * root * root)
		if v > 0 && log(next()) < float64(0.5*z*z)+float64(d*(1-v+log(v))) {
			return log(d) + log(v)
		}
	}
}
