package portable

import (
	"math"
	"math/bits"
)

// integerPower returns x^n, for a finite x > 0 and 0 < |n| <= 1024.
func integerPower(x float64, n int) float64 {
	count, shift := uint(max(n, -n)), 0
	if count > 16 || x < 1e-15 || x > 1e15 {
		x, shift = mantissa(x)
		if shift *= n; shift > 2000 || shift < -2000 {
			return scaleAny(1, shift)
		}
	}
	y := pair{x, 0}
	for bit := bits.Len(count) - 2; bit >= 0; bit-- {
		y = times(y, y)
		if count>>bit&1 != 0 {
			y = times(y, pair{x, 0})
		}
	}
	if n < 0 {
		y = over(pair{1, 0}, y)
	}
	if shift == 0 {
		return y.rounded()
	}
	m, twos := mantissa(y.rounded())
	return scaleAny(m, shift+twos)
}

func scaleAny(m float64, n int) float64 {
	switch {
	case n > 1100:
		return infinity
	case n < -1100:
		return 0
	}
	return scale(m, n)
}

// positivePower returns x^y, for x >= 0 and a y that is neither zero nor NaN.
func positivePower(x, y float64) float64 {
	switch size := math.Abs(y); {
	case x == 1:
		return mul(y, 0) + 1 // NaN for an infinite y
	case x == 0 || x == infinity || size > 1e20:
		if (x > 1) == (y > 0) {
			return infinity
		}
		return 0
	case y == 0.5:
		return math.Sqrt(x)
	case size <= 1024 && y == float64(int(y)):
		return integerPower(x, int(y))
	}
	return expScaled(times(logPair(pair{x, 0}, true), pair{y, 0}), 0)
}

func pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case y == 0:
		return 1
	case math.IsNaN(x) || math.IsNaN(y):
		return nan
	case !math.Signbit(x):
		return positivePower(x, y)
	}
	whole := y == math.Trunc(y)
	switch {
	case whole && math.Abs(y) < 0x1p53 && int64(y)&1 != 0:
		return -positivePower(-x, y)
	case whole || x == 0 || x == -infinity:
		return positivePower(-x, y)
	}
	return nan
}

func cbrt(x float64) float64 {
	a := math.Abs(x)
	if !(a > 0 && a < infinity) {
		return x
	}
	m, twos := mantissa(a)
	spare := (twos + 1077) % 3
	m = mul(m, twoTo(spare))
	y := 0.8 + mul(0.19, m)
	for range 4 {
		y = (y + y + m/(y*y)) / 3
	}
	cube := times(product(y, y), pair{y, 0})
	y += (m - cube.head - cube.tail) / (3 * y * y)
	return scale(signed(y, x), (twos-spare)/3)
}

func hypot(x, y float64) float64 {
	unit := 1.0
	switch largest := max(math.Abs(x), math.Abs(y)); {
	case math.IsInf(x, 0) || math.IsInf(y, 0):
		return infinity
	case math.IsNaN(largest):
		return nan
	case largest == 0:
		return 0
	case largest > 1e100:
		unit = 0x1p-600
	case largest < 1e-100:
		unit = 0x1p600
	}
	first := squarePlus(mul(x, unit), 0)
	total := squarePlus(mul(y, unit), first.head)
	total.tail += first.tail
	return root(total).rounded() / unit
}
