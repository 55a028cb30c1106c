package portable

import "math"

var logSeries = []float64{1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13, 1. / 15, 1. / 17, 1. / 19, 1. / 21, 1. / 23, 1. / 25}

// logPair returns ln x, for a finite x > 0. It is good to 57 bits, or to 64 if fine.
func logPair(x pair, fine bool) pair {
	m, twos := x.head, 0
	if m < 0.7072 || m > 1.4142 {
		m, twos = mantissa(m)
		x.tail = mul(x.tail/x.head, m)
	}
	f := m - 1 + x.tail
	fTail, d := m-1-f+x.tail, 2+f
	s := over(pair{f, fTail}, pair{d, 2 - d + f + fTail})
	z := mul(s.head, s.head)
	higher := mul(z, series(z, logSeries))
	third := 1./3 + higher
	head, rest := s.head, s.tail+mul(z, s.tail)
	if fine {
		cube := times(product(s.head, s.head), pair{s.head, 0})
		term := times(cube, pair{third, 1./3 - third + higher + 1.850371707708594e-17})
		head += term.head
		rest += s.head - head + term.head + term.tail + mul(z*z, s.tail)
	} else {
		rest += mul(s.head*z, third)
	}
	n := float64(twos)
	whole := sum(mul(n, ln2Head), mul(2, head))
	return sum(whole.head, whole.tail+mul(n, ln2Rest)+mul(2, rest))
}

// logAtEdge returns any logarithm of an x that is not both finite and positive.
func logAtEdge(x float64) float64 {
	switch {
	case x == 0:
		return -infinity
	case x > 0:
		return x
	}
	return nan
}

func log(x float64) float64 {
	if x > 0 && x < infinity {
		return logPair(pair{x, 0}, false).head
	}
	return logAtEdge(x)
}

func log2(x float64) float64  { return logTimes(x, pair{log2E, 2.0355273740931033e-17}) }
func log10(x float64) float64 { return logTimes(x, pair{0.4342944819032518, 1.098319650216765e-17}) }

func logTimes(x float64, factor pair) float64 {
	if x > 0 && x < infinity {
		return times(logPair(pair{x, 0}, false), factor).rounded()
	}
	return logAtEdge(x)
}

func log1p(x float64) float64 {
	switch {
	case math.Abs(x) < 0x1p-54:
		return x
	case x > -1 && x < infinity:
		return logPair(sum(1, x), false).head
	}
	return logAtEdge(1 + x)
}

// logOfRootSum returns ln(a + sqrt(a^2 + c)), where c is 1 or -1.
func logOfRootSum(a, c float64) float64 {
	if a == infinity {
		return a
	}
	if a > 0x1p28 {
		l := logPair(pair{a, 0}, false)
		return l.head + (l.tail + ln2Rest + ln2Head)
	}
	return logPair(tidy(plus(root(squarePlus(a, c)), a)), false).head
}

func asinh(x float64) float64 {
	if a := math.Abs(x); a > tiny {
		return signed(logOfRootSum(a, 1), x)
	}
	return x
}

func acosh(x float64) float64 {
	if x >= 1 {
		return logOfRootSum(x, -1)
	}
	return nan
}

func atanh(x float64) float64 {
	switch a := math.Abs(x); {
	case a < tiny:
		return x
	case a < 1:
		return signed(logPair(tidy(over(sum(1, a), sum(1, -a))), false).head/2, x)
	case a == 1:
		return signed(infinity, x)
	}
	return nan
}
