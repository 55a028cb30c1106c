package scoreboard

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/plain"
)

// maxValueBytes is how much of a name or a value is shown outside the exports.
const maxValueBytes = 80

// short is a user's text as one safe, short line.
func short(text string) string {
	return plain.Clip(plain.Text(plain.Clip(text, maxValueBytes)), maxValueBytes+len("…"))
}

func shortValue(value string) string { return short(unquote(value)) }

// count writes 1234567 as 1,234,567.
func count(n int) string { return grouped(strconv.Itoa(n)) }

func grouped(decimal string) string {
	whole, fraction, hasFraction := strings.Cut(decimal, ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	if hasFraction {
		return whole + "." + fraction
	}
	return whole
}

// counted writes "1 trial" or "2 trials".
func counted(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return count(n) + " " + noun + "es"
	}
	return count(n) + " " + noun + "s"
}

// share writes "3 of 4 trials", or "all 4 trials".
func share(n, of int, noun string) string {
	switch {
	case n != of:
		return count(n) + " of " + counted(of, noun)
	case n == 1:
		return "the one " + noun
	case n == 2:
		return "both " + noun + "s"
	}
	return "all " + counted(of, noun)
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// number writes a metric to six significant digits, and a whole number in full.
func number(x float64) string { return significant(x, 6) }

// compact writes a metric in about six characters, for a cell or an axis.
func compact(x float64) string {
	switch size := math.Abs(x); {
	case size >= 1e5 || size < 1e-3 && size > 0:
		return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(x, 'e', 1, 64))
	case size >= 100:
		x = math.Round(x)
	}
	return significant(x, 3)
}

func significant(x float64, digits int) string {
	switch size := math.Abs(x); {
	case x == 0:
		return "0"
	case size >= 1e12 || size < 1e-4:
		return strconv.FormatFloat(x, 'g', digits, 64)
	case x != math.Trunc(x):
		x = rounded(x, digits)
	}
	return grouped(strconv.FormatFloat(x, 'f', -1, 64))
}

// rounded goes through text, which unlike package math is the same on every platform.
func rounded(x float64, digits int) float64 {
	x, _ = asNumber(strconv.FormatFloat(x, 'g', digits, 64))
	return x
}

// percent never rounds to 0% or 100% what is not.
func percent(n, of int) string {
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

// duration writes a time that was measured in whole milliseconds.
func duration(d time.Duration) string {
	switch ms := d.Milliseconds(); {
	case ms < 1:
		return "<1 ms"
	case ms < 1000:
		return fmt.Sprintf("%d ms", ms)
	case d < 2*time.Minute:
		return significant(seconds(d), 3) + " s"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min %d s", ms/60_000, ms/1000%60)
	default:
		return fmt.Sprintf("%d h %d min", ms/3_600_000, ms/60_000%60)
	}
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func dollars(usd float64) string {
	switch {
	case usd >= 1:
		return "$" + grouped(strconv.FormatFloat(usd, 'f', 2, 64))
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

func byteSize(n int64) string {
	for _, unit := range []struct {
		name string
		size int64
	}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}} {
		if n >= unit.size {
			return significant(float64(n)/float64(unit.size), 3) + " " + unit.name
		}
	}
	return counted(int(n), "byte")
}

// list writes "a", "a and b" or "a, b and c".
func list(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
