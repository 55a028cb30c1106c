package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// longestLabel is about the most characters that fit beside an axis on a phone.
const longestLabel = 16

// distinct returns the different items in rising order.
func distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func allDiffer(texts []string) bool { return len(distinct(texts)) == len(texts) }

// widest counts the characters of the longest text.
func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	return width
}

// numberLabels writes numbers with the fewest digits that keep them apart.
func numberLabels(numbers []float64) []string {
	labels := make([]string, len(numbers))
	for digits := 4; digits <= 17; digits++ {
		for i, x := range numbers {
			labels[i] = human.Significant(x, digits)
			if size := math.Abs(x); size >= 1e6 && digits < 7 || size < 1e-4 && size > 0 {
				mantissa, exponent := scientific(x, digits)
				labels[i] = human.Exact(mantissa) + "e" + strconv.Itoa(exponent)
			}
		}
		if allDiffer(labels) {
			break
		}
	}
	return labels
}

// scientific splits x, rounded to so many digits. It uses strconv, because package math's results vary by platform.
func scientific(x float64, digits int) (mantissa float64, exponent int) {
	before, after, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	mantissa, _ = human.ParseNumber(before)
	exponent, _ = strconv.Atoi(after)
	return mantissa, exponent
}

// textLabels makes users' texts safe, and shortens them to about longest characters, no two alike.
func textLabels(texts []string, longest int) []string {
	labels := make([]string, len(texts))
	for i, text := range texts {
		runes := []rune(text)
		if len(runes) > longest {
			// Show the place where it parts from the text that is most like it.
			parts := 0
			for j, other := range texts {
				if j != i {
					parts = max(parts, sharedRunes(runes, other))
				}
			}
			if from := min(parts-longest/2, len(runes)-longest+1); parts >= longest-1 {
				runes = append([]rune("…"), runes[from:]...)
			}
			if len(runes) > longest {
				runes = append(runes[:longest-1], '…')
			}
		}
		labels[i] = human.Long(string(runes))
	}
	if !allDiffer(labels) {
		for i := range labels {
			labels[i] += " (" + strconv.Itoa(i+1) + ")"
		}
	}
	return labels
}

func sharedRunes(runes []rune, text string) (shared int) {
	for _, r := range text {
		if shared == len(runes) || runes[shared] != r {
			break
		}
		shared++
	}
	return shared
}
