// Package posix writes text that a POSIX shell takes as data.
package posix

import (
	"regexp"
	"strings"
)

// MaxWordBytes is Linux's limit on one argument or variable.
const MaxWordBytes = 128<<10 - 1

// Unfit reports whether no program could be given a word.
func Unfit(word string) bool { return len(word) > MaxWordBytes || strings.ContainsRune(word, 0) }

// Assignment matches a NAME=VALUE pair that a shell can export.
var Assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// Quote returns the words, each quoted, with spaces between. A word cannot hold a zero byte.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// Format returns one quoted word of printable ASCII, which as the format of
// printf prints exactly data.
func Format(data string) string {
	var out strings.Builder
	out.Grow(len(data) + len(data)/4 + 2)
	out.WriteByte('\'')
	for i := range len(data) {
		switch c := data[i]; {
		case c == '\n':
			out.WriteString(`\n`)
		case c == '%' || c == '\\':
			out.Write([]byte{c, c})
		case c < ' ' || c > '~' || c == '\'' || c == '-' && i == 0:
			out.Write([]byte{'\\', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		default:
			out.WriteByte(c)
		}
	}
	out.WriteByte('\'')
	return out.String()
}
