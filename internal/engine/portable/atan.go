package portable

import "math"

var (
	// atanQuarters has atan(i/4), for i from 0 to 4.
	atanQuarters = [...]pair{
		{0, 0},
		{0.24497866312686414, 1.0698755618734451e-17},
		{0.4636476090008061, 2.2698777452961687e-17},
		{0.6435011087932844, 1.5834785051444286e-17},
		{0.7853981633974483, 3.061616997868383e-17},
	}
	atanSeries = []float64{1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13, 1. / 15, 1. / 17, 1. / 19}
)

// angle returns the angle of the point (x, y), or of (-x, y) if behind. Neither is negative.
func angle(y, x pair, behind bool) float64 {
	steep := y.head > x.head
	if steep {
		x, y = y, x
	}
	t := over(y, x)
	i := int(mul(t.head, 4) + 0.5)
	if i != 0 {
		c := mul(float64(i), 0.25)
		tc := times(t, pair{c, 0})
		d := 1 + tc.head
		t = over(pair{t.head - c, t.tail}, pair{d, 1 - d + tc.head + tc.tail})
	}
	z, known := mul(t.head, t.head), atanQuarters[i]
	head := known.head + t.head
	rest := known.head - head + t.head + known.tail + mul(t.tail, 1-z) - mul(t.head*z, series(-z, atanSeries))
	if !steep && !behind {
		return head + rest
	}
	turns := pair{halfPi, halfPiTail}
	if !steep {
		turns = pair{2 * halfPi, 2 * halfPiTail}
	}
	if !steep || !behind {
		head, rest = -head, -rest
	}
	total := plus(turns, head)
	return total.head + (total.tail + rest)
}

func atan(x float64) float64 {
	switch a := math.Abs(x); {
	case a > 1e20:
		return signed(halfPi, x)
	case a > tiny:
		return signed(angle(pair{a, 0}, pair{1, 0}, false), x)
	}
	return x
}

func atan2(y, x float64) float64 {
	if math.IsNaN(x) || math.IsNaN(y) {
		return nan
	}
	return math.Copysign(upperAngle(math.Abs(y), math.Abs(x), math.Signbit(x)), y)
}

// upperAngle is angle for any two doubles that are not negative.
func upperAngle(y, x float64, behind bool) float64 {
	ratio, unit := y, 1.0
	if y != 0 {
		ratio = y / x
	}
	switch {
	case ratio < 1e-20 && behind:
		return 2 * halfPi
	case ratio < 1e-20:
		return ratio
	case ratio > 1e20:
		return halfPi
	case x == infinity:
		x, y = 1, 1
	case x > 1e100:
		unit = 0x1p-600
	case x < 1e-100:
		unit = 0x1p600
	}
	return angle(pair{mul(y, unit), 0}, pair{mul(x, unit), 0}, behind)
}

// otherLeg returns sqrt(1 - x^2).
func otherLeg(x float64) pair {
	less := squarePlus(x, -1)
	return root(pair{0 - less.head, -less.tail})
}

func asin(x float64) float64 {
	switch a := math.Abs(x); {
	case a < tiny:
		return x
	case a <= 1:
		return signed(angle(pair{a, 0}, otherLeg(a), false), x)
	}
	return nan
}

func acos(x float64) float64 {
	if a := signed(x, x); a <= 1 {
		return angle(otherLeg(a), pair{a, 0}, x < 0)
	}
	return nan
}
