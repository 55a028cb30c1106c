package portable

import "math"

const (
	// Adding this and taking it away again rounds to an integer.
	rounder = 0x1.8p52
	// Below this, x^3 vanishes beside x.
	tiny = 0x1p-28
)

var (
	infinity = math.Inf(1)
	// nan has the bits of JavaScript's NaN, which math.NaN does not.
	nan = math.Float64frombits(0x7ff8 << 48)
)

// A pair is a number held as the unevaluated sum of two doubles.
type pair struct{ head, tail float64 }

func (p pair) rounded() float64 { return p.head + p.tail }

// mul is a product that is rounded before any use.
func mul(a, b float64) float64 { return float64(a * b) }

// series returns c[0] + z*(c[1] + z*(c[2] + ...)).
func series(z float64, c []float64) float64 {
	y := c[len(c)-1]
	for i := len(c) - 2; i >= 0; i-- {
		y = c[i] + mul(z, y)
	}
	return y
}

// signed returns -y if x is below zero, and else y.
func signed(y, x float64) float64 {
	if x < 0 {
		return -y
	}
	return y
}

func sum(a, b float64) pair {
	s := a + b
	fromB := s - a
	return pair{s, (a - (s - fromB)) + (b - fromB)}
}

// halves splits a into two numbers of 26 bits.
func halves(a float64) (high, low float64) {
	wide := mul(a, 134217729)
	high = wide - (wide - a)
	return high, a - high
}

func product(a, b float64) pair {
	p := mul(a, b)
	a1, a2 := halves(a)
	b1, b2 := halves(b)
	return pair{p, mul(a1, b1) - p + mul(a1, b2) + mul(a2, b1) + mul(a2, b2)}
}

func times(a, b pair) pair {
	p := product(a.head, b.head)
	p.tail += mul(a.head, b.tail) + mul(a.tail, b.head)
	return p
}

func over(a, b pair) pair {
	q := a.head / b.head
	p := product(q, b.head)
	return pair{q, (a.head - p.head - p.tail + a.tail - mul(q, b.tail)) / b.head}
}

// plus adds a double to a pair.
func plus(a pair, b float64) pair {
	s := sum(a.head, b)
	s.tail += a.tail
	return s
}

// tidy moves all that it can of the tail into the head.
func tidy(p pair) pair { return sum(p.head, p.tail) }

func root(a pair) pair {
	r := math.Sqrt(a.head)
	if r == 0 {
		return pair{r, r}
	}
	p := product(r, r)
	return pair{r, (a.head - p.head - p.tail + a.tail) / (r + r)}
}

func squarePlus(x, c float64) pair { return tidy(plus(product(x, x), c)) }

// scale returns x * 2^n, for n from -2044 to 2046.
func scale(x float64, n int) float64 {
	if n > 1023 || n < -1022 {
		x, n = mul(x, twoTo(n>>1)), n-n>>1
	}
	return mul(x, twoTo(n))
}

func twoTo(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

// mantissa returns the m between sqrt(1/2) and sqrt(2) with x = m * 2^twos, for a finite x > 0.
func mantissa(x float64) (m float64, twos int) {
	if x < 0x1p-1022 {
		x, twos = mul(x, 0x1p54), -54
	}
	word := int64(math.Float64bits(x))
	n := (word - 0x3fe6a09e<<32) >> 52
	return math.Float64frombits(uint64(word - n<<52)), twos + int(n)
}
