package grade

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Usage is what one room did and cost. The zero value is ready to use.
type Usage struct {
	// Runs counts signed runs, and Wasted those that gave no answer or repeated one.
	Runs, Wasted int
	// Billed is the billable time that the bundle records. An unsettled reservation counts in full.
	Billed time.Duration
	// CostUSD is Billed at the price that the bundle records.
	CostUSD float64

	answered int
	// byMS counts the answered runs by their time in milliseconds.
	byMS map[int64]int
}

// Observe notes how long an answered run took.
func (u *Usage) Observe(took time.Duration) {
	if u.byMS == nil {
		u.byMS = map[int64]int{}
	}
	u.byMS[took.Milliseconds()]++
	u.answered++
}

// Quantile returns the time within which the share q of the answered runs
// finished, by nearest rank, or 0 if there were none.
func (u *Usage) Quantile(q float64) time.Duration {
	rank := int(math.Ceil(q * float64(u.answered)))
	for _, ms := range slices.Sorted(maps.Keys(u.byMS)) {
		if rank -= u.byMS[ms]; rank <= 0 {
			return time.Duration(ms) * time.Millisecond
		}
	}
	return 0
}
