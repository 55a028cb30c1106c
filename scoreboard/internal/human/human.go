// Package human writes numbers, times and users' values for people to read.
// Pages are made of these texts, so a change to one needs a new renderer version.
package human

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// MaxValueBytes is how much of a name or a value is shown outside the exports.
const MaxValueBytes = 80

// Short returns a user's text as one safe, short line.
func Short(text string) string {
	return plain.Clip(plain.Line(text, MaxValueBytes), MaxValueBytes+len("…"))
}

// Long is [Short] with space for a sentence or an image's name.
func Long(text string) string { return plain.Line(text, 400) }

// Value is [Short] for JSON text. A string loses its quotes.
func Value(value string) string { return Short(plan.Argument(value)) }

// ParseNumber returns the value of JSON text that is a number.
func ParseNumber(value string) (float64, bool) {
	number, err := strconv.ParseFloat(value, 64)
	return number, err == nil
}

// Int writes 1234567 as 1,234,567.
func Int(n int) string { return Thousands(strconv.Itoa(n)) }

// Thousands puts commas into a decimal number.
func Thousands(decimal string) string {
	whole, _, _ := strings.Cut(decimal, ".")
	for at := len(whole) - 3; at > 0 && decimal[at-1] != '-'; at -= 3 {
		decimal = decimal[:at] + "," + decimal[at:]
	}
	return decimal
}

// Count writes "1 trial" or "2 trials".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return Int(n) + " " + noun + "es"
	}
	return Int(n) + " " + noun + "s"
}

// Share writes "3 of 4 trials", or "all 4 trials".
func Share(n, of int, noun string) string {
	switch {
	case n != of:
		return Int(n) + " of " + Count(of, noun)
	case n == 1:
		return "the one " + noun
	case n == 2:
		return "both " + noun + "s"
	}
	return "all " + Count(of, noun)
}

// Capitalize starts an ASCII sentence with a capital.
func Capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// Exact writes the shortest text that reads back as x, with no exponent at everyday sizes.
func Exact(x float64) string {
	if size := max(x, -x); size >= 1e21 || size < 1e-6 && size > 0 {
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Number writes a metric to six significant digits.
func Number(x float64) string { return Significant(x, 6) }

// Compact writes a metric in about six characters, for a cell or an axis.
func Compact(x float64) string {
	switch size := math.Abs(x); {
	case size >= 1e5 || size < 1e-3 && size > 0:
		return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(x, 'e', 1, 64))
	case size >= 100:
		x = math.Round(x)
	}
	return Significant(x, 3)
}

// Significant writes x to the given significant digits, and a whole number in full.
func Significant(x float64, digits int) string {
	switch size := math.Abs(x); {
	case x == 0:
		return "0"
	case size >= 1e12 || size < 1e-4:
		return strconv.FormatFloat(x, 'g', digits, 64)
	case x != math.Trunc(x):
		x = rounded(x, digits)
	}
	return Thousands(strconv.FormatFloat(x, 'f', -1, 64))
}

// rounded uses strconv, because package math's results vary by platform.
func rounded(x float64, digits int) float64 {
	x, _ = ParseNumber(strconv.FormatFloat(x, 'g', digits, 64))
	return x
}

// Percent writes n/of to one decimal. Only none is 0%, and only all is 100%.
func Percent(n, of int) string {
	switch {
	case of == 0:
		return "–"
	case n == 0 || n == of:
		return strconv.Itoa(100*(n/of)) + "%"
	}
	tenths := (2000*int64(n) + int64(of)) / (2 * int64(of))
	switch tenths {
	case 0:
		return "<0.1%"
	case 1000:
		return ">99.9%"
	}
	return fmt.Sprintf("%d.%d%%", tenths/10, tenths%10)
}

// Fraction is [Percent] for a number from 0 to 1.
func Fraction(x float64) string {
	const parts = 1_000_000_000
	n := int(math.Round(x * parts))
	if x > 0 && x < 1 {
		n = min(max(n, 1), parts-1)
	}
	return Percent(n, parts)
}

// Duration writes a time that was measured in whole milliseconds.
func Duration(d time.Duration) string {
	switch ms := d.Milliseconds(); {
	case ms < 1:
		return "<1 ms"
	case ms < 1000:
		return fmt.Sprintf("%d ms", ms)
	case d < 2*time.Minute:
		return Significant(Seconds(d), 3) + " s"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min %d s", ms/60_000, ms/1000%60)
	default:
		return fmt.Sprintf("%d h %d min", ms/3_600_000, ms/60_000%60)
	}
}

// Seconds converts a time that was measured in whole milliseconds.
func Seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// Dollars writes a cost.
func Dollars(usd float64) string {
	switch {
	case usd >= 1:
		return "$" + Thousands(strconv.FormatFloat(usd, 'f', 2, 64))
	case usd <= 0:
		return "$0"
	}
	// Three significant digits, however small: a run can cost a millionth of a dollar.
	usd = rounded(usd, 3)
	if text := strconv.FormatFloat(usd, 'f', -1, 64); len(text) > len("0.50") {
		return "$" + text
	}
	return "$" + strconv.FormatFloat(usd, 'f', 2, 64)
}

// Bytes writes a size, such as "256 MiB".
func Bytes(n int64) string {
	for i, suffix := range []string{" GiB", " MiB", " KiB"} {
		if size := int64(1) << (30 - 10*i); n >= size {
			return Significant(float64(n)/float64(size), 3) + suffix
		}
	}
	return Count(int(n), "byte")
}

// List writes "a", "a and b" or "a, b and c".
func List(items []string) string { return plain.List(items, "and") }

// NonEmpty returns the texts that are not empty.
func NonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
