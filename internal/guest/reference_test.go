package guest_test

import (
	"math"
	"math/big"
	"sync"
)

// The reference computes each function from its definition in 256-bit floats.
// It shares no constant with the runtime.
const precision = 256

type number = *big.Float

func fresh() number                { return new(big.Float).SetPrec(precision) }
func num(x float64) number         { return fresh().SetFloat64(x) }
func add(a, b number) number       { return fresh().Add(a, b) }
func sub(a, b number) number       { return fresh().Sub(a, b) }
func mul(a, b number) number       { return fresh().Mul(a, b) }
func div(a, b number) number       { return fresh().Quo(a, b) }
func sqrt(a number) number         { return fresh().Sqrt(a) }
func neg(a number) number          { return fresh().Neg(a) }
func exponent(a number) int        { return a.MantExp(nil) }
func shift(a number, n int) number { return fresh().SetMantExp(a, n) }

func nearest(a number) float64 {
	x, _ := a.Float64()
	return x
}

var one = num(1)

// series sums terms, each the one before times ratio * above(k) / below(k), at the first term's precision.
func series(first, ratio number, step func(k float64) (above, below float64)) number {
	total, term, factor := new(big.Float).Copy(first), new(big.Float).Copy(first), new(big.Float)
	for k := 1.0; term.Sign() != 0 && exponent(term) > exponent(total)-int(first.Prec()); k++ {
		above, below := step(k)
		term.Mul(term, ratio).Mul(term, factor.SetFloat64(above)).Quo(term, factor.SetFloat64(below))
		total.Add(total, term)
	}
	return total
}

// oddSeries is atanh x for a sign of 1, and atan x for -1.
func oddSeries(x number, sign float64) number {
	return series(x, new(big.Float).Mul(x, x), func(k float64) (float64, float64) { return sign * (2*k - 1), 2*k + 1 })
}

var (
	ln2  = sync.OnceValue(func() number { return shift(oddSeries(div(one, num(3)), 1), 1) })
	ln10 = sync.OnceValue(func() number { return log(num(10)) })
	// halfPi, by Machin's formula, is long enough to reduce the largest double.
	halfPi = sync.OnceValue(func() number {
		arccot := func(n float64) number { return oddSeries(new(big.Float).SetPrec(1500).Quo(one, num(n)), -1) }
		a, b := arccot(5), arccot(239)
		return a.Sub(a.Mul(a, num(8)), b.Mul(b, num(2)))
	})
)

func expm1(x number) number {
	if exponent(x) > 0 {
		return sub(exp(x), one)
	}
	return series(x, x, func(k float64) (float64, float64) { return 1, k + 1 })
}

func exp(x number) number {
	// Beyond this the result is zero or infinite as a double either way.
	if exponent(x) > 11 {
		x = num(2000 * float64(x.Sign()))
	}
	n := math.Round(nearest(div(x, ln2())))
	return shift(add(one, expm1(sub(x, mul(num(n), ln2())))), int(n))
}

func log(x number) number {
	n := exponent(mul(x, num(0.75)))
	m := shift(x, -n)
	return add(mul(num(float64(n)), ln2()), shift(oddSeries(div(sub(m, one), add(m, one)), 1), 1))
}

func log1p(x number) number {
	if exponent(x) > -8 {
		return log(add(one, x))
	}
	return shift(oddSeries(div(x, add(num(2), x)), 1), 1)
}

// sine is sin(x + quarters * pi/2).
func sine(x number, quarters int64) number {
	wide := new(big.Float).SetPrec(halfPi().Prec())
	n, _ := wide.Quo(x, halfPi()).Int(nil)
	r := sub(x, wide.Mul(wide.SetInt(n), halfPi()))
	quadrant := n.Mod(n.Add(n, big.NewInt(quarters)), big.NewInt(4)).Int64()
	first, odd := r, 1.0
	if quadrant%2 == 1 {
		first, odd = one, 0
	}
	y := series(first, mul(r, r), func(k float64) (float64, float64) { return -1, (2*k + odd) * (2*k + odd - 1) })
	if quadrant >= 2 {
		return neg(y)
	}
	return y
}

func hypot(x, y number) number { return sqrt(add(mul(x, x), mul(y, y))) }

func atan2(y, x number) number {
	switch {
	case y.Sign() < 0:
		return neg(atan2(neg(y), x))
	case x.Sign() < 0:
		return sub(shift(halfPi(), 1), atan2(y, neg(x)))
	}
	const halvings = 3
	for range halvings {
		x = add(x, hypot(x, y))
	}
	return shift(oddSeries(div(y, x), -1), halvings)
}

func pow(x, y number) number {
	result := exp(mul(y, log(fresh().Abs(x))))
	if x.Sign() < 0 && !shift(y, -1).IsInt() {
		return neg(result)
	}
	return result
}

// odd extends a function of positive numbers.
func odd(f func(number) number) func(x, _ number) number {
	return func(x, _ number) number { return mul(num(float64(x.Sign())), f(fresh().Abs(x))) }
}

func otherLeg(x number) number { return sqrt(sub(one, mul(x, x))) }

var reference = map[string]func(x, y number) number{
	"sin":   func(x, _ number) number { return sine(x, 0) },
	"cos":   func(x, _ number) number { return sine(x, 1) },
	"tan":   func(x, _ number) number { return div(sine(x, 0), sine(x, 1)) },
	"asin":  func(x, _ number) number { return atan2(x, otherLeg(x)) },
	"acos":  func(x, _ number) number { return atan2(otherLeg(x), x) },
	"atan":  func(x, _ number) number { return atan2(x, one) },
	"atan2": atan2,
	"sinh":  func(x, _ number) number { return shift(sub(expm1(x), expm1(neg(x))), -1) },
	"cosh":  func(x, _ number) number { return shift(add(exp(x), exp(neg(x))), -1) },
	"tanh":  func(x, _ number) number { return div(expm1(shift(x, 1)), add(exp(shift(x, 1)), one)) },
	"asinh": odd(func(x number) number { return log1p(add(x, div(mul(x, x), add(one, hypot(one, x))))) }),
	"acosh": func(x, _ number) number { return log(add(x, sqrt(sub(mul(x, x), one)))) },
	"atanh": func(x, _ number) number { return shift(sub(log1p(x), log1p(neg(x))), -1) },
	"exp":   func(x, _ number) number { return exp(x) },
	"expm1": func(x, _ number) number { return expm1(x) },
	"log":   func(x, _ number) number { return log(x) },
	"log1p": func(x, _ number) number { return log1p(x) },
	"log2":  func(x, _ number) number { return div(log(x), ln2()) },
	"log10": func(x, _ number) number { return div(log(x), ln10()) },
	"pow":   pow,
	"cbrt":  odd(func(x number) number { return exp(div(log(x), num(3))) }),
	"hypot": hypot,
}

// ulps returns how far got is from want, in units of the last place of want as a double.
func ulps(got float64, want number) float64 {
	switch rounded := nearest(want); {
	case math.IsInf(got, 0) && got == rounded:
		return 0
	case math.IsNaN(got) || math.IsInf(got, 0):
		return math.Inf(1)
	}
	unit := -1074
	if want.Sign() != 0 {
		unit = max(exponent(want)-53, unit)
	}
	return math.Abs(nearest(shift(sub(num(got), want), -unit)))
}
