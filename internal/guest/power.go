package guest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// powerName is the global that stands for ** under portable maths. It is what esbuild calls its own helper.
const powerName = "__pow"

// withPowerCalls returns the file as written, but for a call in place of each **. It
// reports false unless esbuild reads that as the same program as its own rewriting.
func (d *parsed) withPowerCalls() (string, bool) {
	text := callPower(d.text)
	compact := func(code string) []byte {
		return api.Transform(code, api.TransformOptions{MinifyWhitespace: true, LegalComments: api.LegalCommentsNone}).Code
	}
	return text, bytes.Equal(compact(text), compact(powerHelper.ReplaceAllString(d.printed, "")))
}

func callPower(code string) string {
	ts := tokenize(code)
	opens, closes := map[int]int{}, map[int]int{}
	// ends has the last token of each power, which a power before it may share.
	ends := map[int]int{}
	for i, t := range slices.Backward(ts) {
		if t.text == "**" {
			last := ts.operandEnd(i + 1)
			ends[i] = max(last, ends[last+1])
			opens[ts.operandStart(i-1)]++
			closes[ends[i]]++
		}
	}
	var out strings.Builder
	done := 0
	for i, t := range ts {
		gap, text := code[done:t.start], t.text
		if text == "**" {
			gap, text = strings.TrimRight(gap, " "), ","
		} else if opens[i] > 0 && gap == "" && ts.at(i-1).kind == valueToken {
			gap = " "
		}
		out.WriteString(gap + strings.Repeat(powerName+"(", opens[i]) + text + strings.Repeat(")", closes[i]))
		done = t.end()
	}
	return out.String() + code[done:]
}

func isStep(t token) bool { return t.text == "++" || t.text == "--" }

func isDot(t token) bool { return t.text == "." || t.text == "?." }

// operandStart returns the first token of the left operand that ends at i.
func (ts tokens) operandStart(i int) int {
	if isStep(ts.at(i)) {
		i--
	}
	for {
		if ts.at(i).kind == closeToken {
			i = ts[i].partner
		}
		switch before := ts.at(i - 1); {
		case isDot(before):
			i -= 2
		case ts.at(i).kind == openToken && before.endsValue():
			i--
		case before.text == "new" || isStep(before) && !ts.at(i-2).endsValue():
			return i - 1
		default:
			return i
		}
	}
}

// operandEnd returns the last token of the right operand that starts at i.
func (ts tokens) operandEnd(i int) int {
	for i < len(ts) && ts[i].text != "**" && (ts[i].kind == operatorToken || slices.Contains(leadingWords, ts[i].text)) {
		i++
	}
	for {
		if ts.at(i).kind == openToken {
			i = ts[i].partner
		}
		switch after := ts.at(i + 1); {
		case isDot(after):
			i += 2
		case after.kind == openToken && after.text != "{":
			i++
		case isStep(after):
			return i + 1
		default:
			return i
		}
	}
}
