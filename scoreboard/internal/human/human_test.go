package human

import (
	"math"
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Int(999), "999"}, {Int(-123456), "-123,456"}, {Count(2, "mismatch"), "2 mismatches"},
		{Number(1234567), "1,234,567"}, {Number(1234.56789), "1,234.57"}, {Number(math.Copysign(0, -1)), "0"},
		{Number(1e-7), "1e-07"}, {Number(math.MaxFloat64), "1.79769e+308"},
		{Compact(1999.6), "2,000"}, {Compact(0.12345), "0.123"}, {Compact(1234567), "1.2e6"}, {Compact(-2e-5), "-2.0e-5"},
		{Percent(1, 3), "33.3%"}, {Percent(9999, 10000), ">99.9%"}, {Percent(1, 10000), "<0.1%"}, {Percent(4, 4), "100%"},
		{Duration(0), "<1 ms"}, {Duration(1234 * time.Millisecond), "1.23 s"}, {Duration(122 * time.Second), "2 min 2 s"},
		{Duration(25 * time.Hour), "25 h 0 min"},
		{Dollars(0.5), "$0.50"}, {Dollars(0.0000462), "$0.0000462"}, {Dollars(1234.5), "$1,234.50"}, {Dollars(0.9999), "$1.00"},
		{Bytes(256 << 20), "256 MiB"}, {Exact(1e6), "1000000"}, {Exact(1e300), "1e+300"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
