package scoreboard

import (
	"math"
	"testing"
	"time"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{count(999), "999"}, {count(-123456), "-123,456"}, {counted(2, "mismatch"), "2 mismatches"},
		{number(1234567), "1,234,567"}, {number(1234.56789), "1,234.57"}, {number(math.Copysign(0, -1)), "0"},
		{number(1e-7), "1e-07"}, {number(math.MaxFloat64), "1.79769e+308"},
		{compact(1999.6), "2,000"}, {compact(0.12345), "0.123"}, {compact(1234567), "1.2e6"}, {compact(-2e-5), "-2.0e-5"},
		{percent(1, 3), "33.3%"}, {percent(9999, 10000), ">99.9%"}, {percent(1, 10000), "<0.1%"}, {percent(4, 4), "100%"},
		{duration(0), "<1 ms"}, {duration(1234 * time.Millisecond), "1.23 s"}, {duration(122 * time.Second), "2 min 2 s"},
		{duration(25 * time.Hour), "25 h 0 min"},
		{dollars(0.5), "$0.50"}, {dollars(0.0000462), "$0.0000462"}, {dollars(1234.5), "$1,234.50"}, {dollars(0.9999), "$1.00"},
		{byteSize(256 << 20), "256 MiB"}, {exact(1e6), "1000000"}, {exact(1e300), "1e+300"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
