package portable

import "math"

const (
	ln2Head = 0.6931471805601177
	ln2Rest = -1.7239444525614835e-13
	log2E   = 1.4426950408889634
)

var expSeries = []float64{
	1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800,
	1. / 39916800, 1. / 479001600, 1. / 6227020800, 1. / 87178291200,
}

// expReduced returns the p with e^x = (1 + p) * 2^twos.
func expReduced(x pair) (p pair, twos int) {
	n := mul(x.head, log2E) + rounder - rounder
	head, rest := x.head-mul(n, ln2Head), x.tail-mul(n, ln2Rest)
	r := head + rest
	return pair{r, mul(head-r+rest, 1+r) + mul(r*r, series(r, expSeries))}, int(n)
}

// expScaled returns e^x * 2^n.
func expScaled(x pair, n int) float64 {
	if !(x.head < 711) {
		return x.head + infinity
	}
	if x.head < -746 {
		return 0
	}
	p, twos := expReduced(x)
	whole := 1 + p.head
	return scale(whole+(1-whole+p.head+p.tail), n+twos)
}

// expm1Pair returns e^x - 1, for |x| < 45.
func expm1Pair(x float64) pair {
	p, twos := expReduced(pair{x, 0})
	if twos == 0 {
		return tidy(p)
	}
	unit := twoTo(twos)
	whole := sum(unit, -1)
	whole.tail += mul(unit, p.tail)
	return tidy(plus(whole, mul(unit, p.head)))
}

func exp(x float64) float64 { return expScaled(pair{x, 0}, 0) }

func expm1(x float64) float64 {
	switch {
	case x == 0:
		return x
	case x > -44 && x < 44:
		return expm1Pair(x).head
	}
	return exp(x) - 1
}

// mean returns half of a + b.
func mean(a, b pair) float64 { return plus(pair{a.head, b.tail + a.tail}, b.head).rounded() / 2 }

func sinh(x float64) float64 {
	a := signed(x, x)
	if a < tiny {
		return x
	}
	if !(a < 22) {
		return signed(expScaled(pair{a, 0}, -1), x)
	}
	e := expm1Pair(a)
	return signed(mean(e, over(e, plus(e, 1))), x)
}

func cosh(x float64) float64 {
	a := signed(x, x)
	if !(a < 22) {
		return expScaled(pair{a, 0}, -1)
	}
	e := plus(expm1Pair(a), 1)
	return mean(e, over(pair{1, 0}, e))
}

func tanh(x float64) float64 {
	a := math.Abs(x)
	if !(a > tiny) {
		return x
	}
	if a > 22 {
		return signed(1, x)
	}
	e := expm1Pair(a + a)
	return signed(over(e, plus(e, 2)).rounded(), x)
}
