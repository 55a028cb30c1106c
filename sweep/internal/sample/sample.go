// Package sample draws the values of a search space.
//
// The values are the same on every machine. It uses the portable maths, and converts
// each product before a sum may use it, so that no processor fuses the two.
package sample

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A Sequence returns its next number, which is above 0 and below 1.
type Sequence func() float64

// resolution is the most steps between 0 and 1 whose middles a double can hold.
const resolution = 1 << 52

// Sequences returns one for each dimension. A constant takes no part, so adding one changes no other.
func Sequences(method plan.Method, seed int64, space []plan.Dimension) []Sequence {
	all, base := make([]Sequence, len(space)), int64(1)
	for i, d := range space {
		key := sha256.Sum256(fmt.Appendf(nil, "%d %x", seed, d.Path))
		source := rand.NewPCG(binary.BigEndian.Uint64(key[:]), binary.BigEndian.Uint64(key[8:]))
		if method != plan.Halton || len(d.Values) == 1 {
			all[i] = random(source)
			continue
		}
		for base++; !big.NewInt(base).ProbablyPrime(0); {
			base++
		}
		all[i] = halton(uint64(base), source)
	}
	return all
}

func random(source rand.Source) Sequence {
	return func() float64 { return (float64(source.Uint64()%resolution) + 0.5) / resolution }
}

// halton counts in a base, and mirrors the digits about the point. Each place has its own shuffle
// of the digits: without it, two large bases would rise together for hundreds of points.
func halton(base uint64, source rand.Source) Sequence {
	var shuffles [][]uint16
	steps := uint64(1)
	for ; steps <= resolution/base; steps *= base {
		// Package rand does not promise to keep its own shuffle.
		digits := make([]uint16, base)
		for i := range base {
			j := source.Uint64() % (i + 1)
			digits[i] = digits[j]
			digits[j] = uint16(i)
		}
		shuffles = append(shuffles, digits)
	}
	var count uint64
	return func() float64 {
		mirrored, rest := uint64(0), count
		for _, digits := range shuffles {
			mirrored, rest = mirrored*base+uint64(digits[rest%base]), rest/base
		}
		count++
		return (float64(mirrored) + 0.5) / float64(steps)
	}
}
