//go:build !race

// The race detector slows the embedded engines, and these tests make millions of calls.

package guest_test

import (
	"flag"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
)

var long = flag.Bool("long", false, "give the JavaScript form as many arguments as the hosts' maths")

func sameBitsOfMany(t *testing.T, runtime int, all bool) {
	t.Helper()
	if all {
		sameBits(t, runtime, 100_000, "31153f2cc136409d82cc313a098bc7c9f6db81333fe24fb663fb43ef881aeea4")
	} else {
		sameBits(t, runtime, 3000, "b8a3df77b98adc733f6b005c217ae1b441d9ab9ab7d5056679cb1322007f2e38")
	}
}

func TestSameBitsInEveryEngine(t *testing.T) { sameBitsOfMany(t, guest.Version, !testing.Short()) }

// Only runtime 1 has the interpreters run the JavaScript form.
func TestSameBitsInRuntime1(t *testing.T) { sameBitsOfMany(t, 1, *long) }
