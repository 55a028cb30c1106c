// Package plain makes users' text safe to show. Whatever could move a cursor,
// reorder a line or hide from the reader is written as a visible escape.
package plain

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/posix"
)

// Text returns s as one line: control, bidirectional and invisible characters
// and invalid bytes are escaped, as \n, \x1b or \u202e. Backslashes are left
// alone, so the result is for reading, not for parsing.
func Text(s string) string { return escapeExcept(s, "") }

// Line is [Text] for the first limit bytes of s. It marks a cut as [Clip] does.
func Line(s string, limit int) string { return Text(Clip(s, limit)) }

// Block is [Text] that keeps newlines and tabs.
func Block(s string) string { return escapeExcept(s, Layout) }

// Layout is the characters that [Block] keeps.
const Layout = "\n\t"

func escapeExcept(s, keep string) string {
	var out strings.Builder
	for piece, escaped := range Pieces(s, keep) {
		if !escaped && len(piece) == len(s) {
			return s
		}
		out.WriteString(piece)
	}
	return out.String()
}

// Pieces yields s as safe text and escaped text in turn, with true for the
// latter. The characters in keep count as safe.
func Pieces(s, keep string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for rest, escaped := s, false; rest != ""; escaped = !escaped {
			var escapes []byte
			end := 0
			for end < len(rest) {
				r, size := utf8.DecodeRuneInString(rest[end:])
				invalid := r == utf8.RuneError && size == 1
				if escaped != (invalid || hidden(r) && !strings.ContainsRune(keep, r)) {
					break
				}
				if escaped {
					escapes = append(escapes, escape(r, rest[end:end+size])...)
				}
				end += size
			}
			if end > 0 && !yield(cmp.Or(string(escapes), rest[:end]), escaped) {
				return
			}
			rest = rest[end:]
		}
	}
}

func escape(r rune, encoded string) string {
	// Go would write \a, \b, \f and \v, which few readers know, and cannot quote an invalid byte as a rune.
	if len(encoded) == 1 && !strings.ContainsRune("\n\r\t", r) {
		return fmt.Sprintf(`\x%02x`, encoded[0])
	}
	return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
}

// hiddenRanges are the characters to escape. Package unicode is not used, because
// its tables change with Go's version and a page's bytes must not. The zero-width
// joiner and non-joiner are left out, since Persian and emoji need them.
var hiddenRanges = [][2]rune{
	{0x00, 0x1f}, {0x7f, 0x9f}, {0xad, 0xad}, {0x61c, 0x61c}, {0x180e, 0x180e}, {0x200b, 0x200b},
	{0x200e, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f}, {0xfdd0, 0xfdef}, {0xfeff, 0xfeff},
	{0xfff9, 0xfffb}, {0xfffe, 0xffff}, {0xe0000, 0xe007f},
}

func hidden(r rune) bool {
	for _, span := range hiddenRanges {
		if r <= span[1] {
			return r >= span[0]
		}
	}
	return false
}

// Count returns a number with its noun: "1 trial", "2 trials".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// List joins items as a sentence does: "a, b and c", or with "or".
func List(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}

// Clip shortens s to at most limit bytes, at the start of a character, and
// marks the cut with an ellipsis.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:Boundary(s, limit)] + "…"
}

// Boundary moves an offset in s back to the start of the character that holds it.
func Boundary(s string, at int) int {
	for start := at; start < len(s) && start >= 0 && at-start < utf8.UTFMax; start-- {
		if utf8.RuneStart(s[start]) {
			if _, size := utf8.DecodeRuneInString(s[start:]); start+size > at {
				return start
			}
			break
		}
	}
	return at
}

// AppendJSON appends compact JSON text, with \u escapes for the characters that
// [Text] escapes and JSON allows bare. It decodes to the same value.
func AppendJSON(dst, text []byte) []byte {
	start := 0
	for i := 0; i < len(text); {
		if text[i] < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if hidden(r) {
			dst = append(dst, text[start:i]...)
			for _, half := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, half)
			}
			start = i + size
		}
		i += size
	}
	return append(dst, text[start:]...)
}

// Word returns s as one word of a POSIX shell's command line, safe to print and to paste.
func Word(s string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,/:@+"
	switch {
	case s != "" && strings.Trim(s, bare) == "":
		return s
	case Text(s) == s:
		return posix.Quote(s)
	}
	word := []byte("$'")
	for _, c := range []byte(s) {
		if strings.IndexByte(bare, c) >= 0 {
			word = append(word, c)
		} else {
			word = fmt.Appendf(word, `\%03o`, c)
		}
	}
	return string(append(word, '\''))
}

// ExitCode gives a Linux program's exit code, with the fault for which it usually stands.
func ExitCode(code int) string {
	return strconv.Itoa(code) + map[int]string{
		132: " (illegal instruction)", 134: " (aborted)", 135: " (bus error)", 136: " (arithmetic fault)", 139: " (segmentation fault)",
	}[code]
}
