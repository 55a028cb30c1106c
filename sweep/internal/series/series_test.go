package series_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/fanseal/fanseal/sweep/internal/series"
)

func decimal(t *testing.T, format string, args ...any) *big.Rat {
	t.Helper()
	number, ok := new(big.Rat).SetString(fmt.Sprintf(format, args...))
	if !ok {
		t.Fatalf("%q is no number", format)
	}
	return number
}

// Exponents far from 0 take the path for numbers that doubles cannot divide exactly.
func TestRangePointsAreTheDecimalsOneWouldType(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		from, step, count, exponent := random.IntN(2000)-1000, random.IntN(99)+1, random.IntN(40)+1, random.IntN(50)-40
		step *= 2*random.IntN(2) - 1
		typed := func(digits int) *big.Rat { return decimal(t, "%de%d", digits, exponent) }
		got, err := series.Range(typed(from), typed(from+(count-1)*step+step/2), typed(step), 100)
		if err != nil || got.Len != count {
			t.Fatalf("from %d by %d: %d points, %v; want %d", from, step, got.Len, err, count)
		}
		for i, point := range slices.Collect(got.Points) {
			if want, err := strconv.ParseFloat(fmt.Sprintf("%de%d", from+i*step, exponent), 64); err != nil || point != want {
				t.Fatalf("from %de%d by %d: point %d is %v, want %v", from, exponent, step, i, point, want)
			}
		}
	}
}

func TestLogspaceHitsEveryPowerOfTen(t *testing.T) {
	for _, perDecade := range []int{1, 3, 100} {
		got, err := series.Logspace(decimal(t, "1e-300"), decimal(t, "1e300"), 600*perDecade+1)
		if err != nil {
			t.Fatal(err)
		}
		points := slices.Collect(got.Points)
		for decade := range 601 {
			if want, _ := decimal(t, "1e%d", decade-300).Float64(); points[decade*perDecade] != want {
				t.Fatalf("%d a decade: got %v, want %v", perDecade, points[decade*perDecade], want)
			}
		}
	}
}

// A point is the nearest double when the exact power lies between the powers of
// the midpoints on either side of it.
func TestLogspaceRoundsCorrectly(t *testing.T) {
	power := func(x *big.Rat, n int) *big.Rat {
		exponent := big.NewInt(int64(n))
		return new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), exponent, nil), new(big.Int).Exp(x.Denom(), exponent, nil))
	}
	midpoint := func(x, towards float64) *big.Rat {
		sum := new(big.Rat).Add(new(big.Rat).SetFloat64(x), new(big.Rat).SetFloat64(math.Nextafter(x, towards)))
		return sum.Quo(sum, big.NewRat(2, 1))
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 50 {
		first, last := decimal(t, "%de-4", random.IntN(1e6)+1), decimal(t, "%de-2", random.IntN(1e4)+1)
		steps := random.IntN(20) + 1
		got, err := series.Logspace(first, last, steps+1)
		if err != nil {
			t.Fatal(err)
		}
		for i, point := range slices.Collect(got.Points) {
			exact := new(big.Rat).Mul(power(first, steps-i), power(last, i))
			if power(midpoint(point, 0), steps).Cmp(exact) > 0 || power(midpoint(point, math.Inf(1)), steps).Cmp(exact) < 0 {
				t.Fatalf("point %d of %d from %s to %s is %v", i, steps, first, last, point)
			}
		}
	}
}
