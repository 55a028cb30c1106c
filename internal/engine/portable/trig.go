package portable

import (
	"math"
	"math/bits"
)

const (
	halfPi     = 1.5707963267948966
	halfPiTail = 6.123233995736766e-17
)

var (
	sinSeries = []float64{
		1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800, 1. / 1307674368000, 1. / 355687428096000,
	}
	cosSeries = []float64{1. / 24, 1. / 720, 1. / 40320, 1. / 3628800, 1. / 479001600, 1. / 87178291200, 1. / 20922789888000}
)

// reduce returns the r, within about pi/4 of zero, with x = r + quarters * pi/2 modulo 2 pi.
func reduce(x float64) (r pair, quarters int) {
	if math.Abs(x) > 1e6 {
		return reduceHuge(x)
	}
	n := mul(x, 0.6366197723675814) + rounder - rounder
	if n == 0 || math.IsNaN(n) {
		return pair{x, 0}, 0
	}
	r = sum(x-mul(n, 1.5707963267341256), mul(n, -6.07710049817245e-11))
	r = plus(r, mul(n, -8.333742919774577e-20))
	return sum(r.head, r.tail+mul(n, 1.2536990206932499e-29)), int(n)
}

// twoOverPi is the first 1200 bits of 2/pi, as an integer with its lowest word first.
var twoOverPi = [20]uint64{
	0x5d0856033046fc7b, 0x92ea6bfb5fb11f8d, 0xf17b3d0739f78a52, 0xea2d7527bac7ebe5, 0x09b74f463f669e5f,
	0x6d1f6d367ecf27cb, 0x980fef2f118b5a0a, 0x283b1ff897ffde05, 0x39f49c845f8bbdf9, 0x7e413991d6398353,
	0x4484e99c7026b45f, 0xa73ee88235f52ebb, 0x921cfe1deb1cb129, 0xd2e006492eea09d1, 0xc561b7246e3a424d,
	0x9041fe5163abdebb, 0xddc0db6295993c43, 0x1529fc2757d1f534, 0x0000a2f9836e4e44,
}

func reduceHuge(x float64) (r pair, quarters int) {
	if math.IsInf(x, 0) {
		return pair{nan, 0}, 0
	}
	word := math.Float64bits(x)
	exponent, digits := int(word>>52&2047)-1075, word&(1<<52-1)|1<<52

	// turns is the product of x's digits and twoOverPi, in two's complement.
	var turns [len(twoOverPi) + 1]uint64
	var carry, borrow uint64
	for i, part := range twoOverPi {
		high, low := bits.Mul64(digits, part)
		turns[i], carry = bits.Add64(low, carry, 0)
		carry += high
		if x < 0 {
			turns[i], borrow = bits.Sub64(0, turns[i], borrow)
		}
	}
	from := func(bit int) uint64 {
		bit += 1050 - exponent
		return turns[bit/64]>>(bit%64) | turns[bit/64+1]<<(64-bit%64)
	}
	fifty := func(n uint64, unit float64) float64 { return mul(float64(n&(1<<50-1)), unit) }
	top := from(100) + 1<<49
	fraction := sum(fifty(top, 0x1p-50)-0.5, fifty(from(50), 0x1p-100))
	fraction.tail += fifty(from(0), 0x1p-150)
	return tidy(times(tidy(fraction), pair{halfPi, halfPiTail})), int(top >> 50 & 3)
}

// sinePair returns sin(r + quarters * pi/2), for |r| up to pi/4.
func sinePair(r pair, quarters int) (y pair) {
	z := mul(r.head, r.head)
	half := mul(z, 0.5)
	if quarters&1 != 0 {
		y.head = 1 - half
		y.tail = 1 - y.head - half - mul(r.head, r.tail) + mul(z*z, series(-z, cosSeries))
	} else {
		y = pair{r.head, mul(r.tail, 1-half) - mul(r.head*z, series(-z, sinSeries))}
	}
	if quarters&2 != 0 {
		return pair{-y.head, -y.tail}
	}
	return y
}

func sin(x float64) float64 {
	if x == 0 {
		return x
	}
	return sinePair(reduce(x)).rounded()
}

func cos(x float64) float64 {
	r, quarters := reduce(x)
	return sinePair(r, quarters+1).rounded()
}

func tan(x float64) float64 {
	if math.Abs(x) < tiny {
		return x
	}
	r, quarters := reduce(x)
	return over(tidy(sinePair(r, quarters)), tidy(sinePair(r, quarters+1))).rounded()
}
