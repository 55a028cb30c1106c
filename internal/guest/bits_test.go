//go:build !race

// The race detector slows the embedded engines more than tenfold.

package guest_test

import "testing"

func TestSameBitsInEveryEngine(t *testing.T) {
	if testing.Short() {
		sameBits(t, 3000, "b8a3df77b98adc733f6b005c217ae1b441d9ab9ab7d5056679cb1322007f2e38")
		return
	}
	sameBits(t, 100_000, "31153f2cc136409d82cc313a098bc7c9f6db81333fe24fb663fb43ef881aeea4")
}
