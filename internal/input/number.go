package input

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// safeDigits is how many decimal digits survive the trip through any normal double.
const safeDigits = 15

// IsDecimal reports whether text is a number as YAML 1.2 writes one in base
// ten: 5, -0.5, .5, 5. or 1e-3.
func IsDecimal(text string) bool {
	if strings.TrimLeft(text, "+-.eE0123456789") != "" {
		return false // ParseFloat would also take inf, nan and hexadecimal.
	}
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// IsFloat reports whether a number is written with a point or an exponent.
func IsFloat(text string) bool {
	return strings.ContainsAny(text, ".eE") && !strings.HasPrefix(text, "0x")
}

// AsFloat returns a number's canonical text with a point, unless it is a float already.
func AsFloat(canonical string) string {
	if IsFloat(canonical) {
		return canonical
	}
	return canonical + ".0"
}

// Canonical returns the one JSON text of a YAML or JSON number: +1 and 0x1 are the
// integer 1, and 1. and 1e0 are the float 1.0. It refuses a number whose nearest
// double would print with other digits than were written.
func Canonical(text string) (string, error) {
	const longest = 1100 // Every double can be written out in fewer digits.
	if len(text) > longest {
		return "", fmt.Errorf("the number %s has too many digits; round it, or make it text with quotes", Shorten(text))
	}
	if text != "" && text[0] != '0' && len(text) <= safeDigits && allDigits(text) {
		return text, nil
	}
	decimal := text
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		if whole, ok := new(big.Int).SetString(text, 0); ok {
			decimal = whole.String()
		}
	}
	if !IsDecimal(decimal) {
		return "", fmt.Errorf("JSON has no number %s; write a finite number, or make it text with quotes", Shorten(text))
	}
	value, err := strconv.ParseFloat(decimal, 64)
	digits := significant(decimal)
	if err != nil || value == 0 && digits != "" {
		return "", fmt.Errorf("a double cannot hold %s; keep its size between 1e-323 and 1e308, or make it text with quotes", Shorten(text))
	}
	canonical := string(AppendFloat(make([]byte, 0, 32), value))
	switch float := IsFloat(decimal); {
	case !float && keepsDigits(value, digits, true):
		return canonical, nil
	case !float:
		// A long integer is likely an ID or a seed, which rounding would spoil.
		return "", fmt.Errorf("a double cannot hold %s; keep its digits by making it text with quotes", Shorten(text))
	case !keepsDigits(value, digits, false):
		return "", fmt.Errorf("a double cannot hold %s; write %s, or make it text with quotes", Shorten(text), AsFloat(canonical))
	case value == 0 && math.Signbit(value):
		return "-0.0", nil
	}
	return AsFloat(canonical), nil
}

// significant returns a decimal's digits from the first that is not zero.
func significant(decimal string) string {
	if at := strings.IndexAny(decimal, "eE"); at >= 0 {
		decimal = decimal[:at]
	}
	return strings.TrimLeft(strings.Replace(decimal, ".", "", 1), "+-0")
}

// keepsDigits reports whether value prints with these digits. Trailing zeros count only in an integer.
func keepsDigits(value float64, digits string, integer bool) bool {
	if !integer {
		digits = strings.TrimRight(digits, "0")
	}
	const smallestNormal = 0x1p-1022
	if value == 0 || len(digits) <= safeDigits && math.Abs(value) >= smallestNormal {
		return true
	}
	printed := func(precision int) string { return significant(strconv.FormatFloat(value, 'e', precision, 64)) }
	return printed(len(digits)-1) == digits || printed(-1) == digits
}

// AppendFloat appends a finite number's canonical JSON text. It is the text
// that JavaScript prints, except that a whole number below 1e21 has its exact
// digits, since Python reads those as an integer.
func AppendFloat(out []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case size == 0:
		return append(out, '0')
	case size < 1e-6 || size >= 1e21:
		out = strconv.AppendFloat(out, value, 'e', -1, 64)
		if last := len(out) - 1; out[last-1] == '0' && out[last-2] == '-' {
			out = append(out[:last-1], out[last]) // e-07 becomes e-7.
		}
		return out
	case size > 1<<53:
		return strconv.AppendFloat(out, value, 'f', 0, 64)
	}
	return strconv.AppendFloat(out, value, 'f', -1, 64)
}
