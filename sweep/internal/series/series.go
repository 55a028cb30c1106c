// Package series computes the points of a range, a linspace or a logspace. It
// works from the decimals as written and rounds each point once, with no help
// from the platform's maths library, so the points are the same everywhere.
package series

import (
	"errors"
	"fmt"
	"iter"
	"math/big"
)

// A Series is a list of numbers, in order, whose length is known without computing them.
type Series struct {
	Len    int
	Points iter.Seq[float64]
	// Check, if it is set, refuses points that a double would change. It costs as much as computing them.
	Check func() error
}

// Range counts from from to to by step, and includes to if a step lands on it.
// It refuses more than most points.
func Range(from, to, step *big.Rat, most int) (Series, error) {
	if step.Sign() == 0 {
		return Series{}, errors.New("the step is 0; write [from, to, step] with a step that moves")
	}
	steps := new(big.Rat).Sub(to, from)
	if steps.Quo(steps, step).Sign() < 0 {
		return Series{}, errors.New("the step leads away from the end; change its sign, or write [from, to, step]")
	}
	last := new(big.Int).Quo(steps.Num(), steps.Denom())
	if last.Cmp(big.NewInt(int64(most))) >= 0 {
		return Series{}, fmt.Errorf("the range has more points than the limit of %d; take a larger step", most)
	}
	count := int(last.Int64()) + 1
	points := arithmetic(from, step, count)
	if from.IsInt() && step.IsInt() && !integersAreExact(from, to) {
		points.Check = func() error { return checkExact(from, step, count) }
	}
	return points, nil
}

// Linspace returns count evenly spaced points from first to last.
func Linspace(first, last *big.Rat, count int) Series {
	step := new(big.Rat).Sub(last, first)
	return arithmetic(first, step.Quo(step, big.NewRat(int64(max(count-1, 1)), 1)), count)
}

// mantissaBits is how many bits of an integer a double holds.
const mantissaBits = 53

// integersAreExact reports whether a double holds every integer between two ends.
func integersAreExact(a, b *big.Rat) bool {
	limit := big.NewRat(1<<mantissaBits, 1)
	return new(big.Rat).Abs(a).Cmp(limit) <= 0 && new(big.Rat).Abs(b).Cmp(limit) <= 0
}

// checkExact refuses a range of integers if rounding would change one. It allows
// those from 1e21 up, which are written with an exponent and do not look exact.
func checkExact(from, step *big.Rat, count int) error {
	inexact := new(big.Int).Exp(big.NewInt(10), big.NewInt(21), nil)
	point := new(big.Int).Set(from.Num())
	for range count {
		if point.BitLen()-int(point.TrailingZeroBits()) > mantissaBits && point.CmpAbs(inexact) < 0 {
			return fmt.Errorf("a double cannot hold the point %s; keep whole numbers within 2^53", point)
		}
		point.Add(point, step.Num())
	}
	return nil
}

// arithmetic yields (start + i*stride) / scale, where all three are integers.
func arithmetic(first, step *big.Rat, count int) Series {
	scale := new(big.Int).Mul(first.Denom(), step.Denom())
	start := new(big.Int).Mul(first.Num(), step.Denom())
	stride := new(big.Int).Mul(step.Num(), first.Denom())
	end := new(big.Int).Mul(stride, big.NewInt(int64(count-1)))
	end.Add(end, start)
	if max(start.BitLen(), end.BitLen(), stride.BitLen(), scale.BitLen()) <= mantissaBits {
		// Doubles hold both operands, and IEEE 754 division rounds correctly.
		return Series{Len: count, Points: func(yield func(float64) bool) {
			for i := range int64(count) {
				if !yield(float64(start.Int64()+i*stride.Int64()) / float64(scale.Int64())) {
					return
				}
			}
		}}
	}
	return Series{Len: count, Points: func(yield func(float64) bool) {
		numerator, denominator := new(big.Int).Set(start), new(big.Float).SetInt(scale)
		exact, quotient := new(big.Float), new(big.Float).SetPrec(precision)
		for range count {
			point, _ := quotient.Quo(exact.SetPrec(0).SetInt(numerator), denominator).Float64()
			if !yield(point) {
				return
			}
			numerator.Add(numerator, stride)
		}
	}}
}

// precision is in bits. After ten million multiplications it is still a hundred
// bits finer than a double, so a point such as 0.001 comes out exactly.
const precision = 192

// Logspace returns count points from first to last, each the same multiple of
// the one before.
func Logspace(first, last *big.Rat, count int) (Series, error) {
	if first.Sign()*last.Sign() <= 0 {
		return Series{}, errors.New("the ends must have one sign and not be 0; write the values themselves, not their exponents, as in [1e-3, 10, 5]")
	}
	ratio := root(precise().SetRat(new(big.Rat).Quo(last, first)), max(count-1, 1))
	return Series{Len: count, Points: func(yield func(float64) bool) {
		point, next := precise().SetRat(first), precise()
		for range count {
			if rounded, _ := point.Float64(); !yield(rounded) {
				return
			}
			point, next = next.Mul(point, ratio), point
		}
	}}, nil
}

func precise() *big.Float { return new(big.Float).SetPrec(precision) }

// root returns x to the power 1/n. Each binary digit of 1/n, found by long
// division, stands for one more square root of x.
func root(x *big.Float, n int) *big.Float {
	if n == 1 {
		return x
	}
	result, remainder := precise().SetInt64(1), 1
	for range precision {
		x = precise().Sqrt(x)
		if remainder *= 2; remainder >= n {
			remainder -= n
			result.Mul(result, x)
		}
	}
	return result
}
