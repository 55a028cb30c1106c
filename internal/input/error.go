// Package input reads the files that people write: text in any common encoding,
// and YAML or JSON as a tree whose every value knows its line.
//
// Its errors read "file:line: what; likely fix" and hold no control characters.
package input

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hbollon/go-edlib"
	"golang.org/x/text/encoding/charmap"
)

// A Place is a line of a file. Line is 0 for a whole file, or for a command-line word.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error at the place. It wraps as [fmt.Errorf] does.
func (p Place) Errorf(format string, args ...any) error {
	return &placedError{place: p, err: fmt.Errorf(format, args...)}
}

// Noticef returns a notice about the place, formatted as an error is.
func (p Place) Noticef(format string, args ...any) string { return p.Errorf(format, args...).Error() }

// Wrap puts an error at the place, unless it is nil or has a place already.
func (p Place) Wrap(err error) error {
	if _, placed := errors.AsType[*placedError](err); placed || err == nil {
		return err
	}
	return &placedError{place: p, err: err}
}

type placedError struct {
	place Place
	err   error
}

func (e *placedError) Unwrap() error { return e.err }

func (e *placedError) Error() string {
	if e.place.File == "" {
		return Printable(e.err.Error())
	}
	return Printable(e.place.String() + ": " + e.err.Error())
}

// harmless undoes the two escapes of package strconv that only matter between quotes.
var harmless = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

// Printable escapes whatever in text a terminal would act on or hide.
func Printable(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return harmless.Replace(quoted[1 : len(quoted)-1])
}

// Quote quotes the start of a user's text for a message.
func Quote(text string) string { return strconv.Quote(Shorten(text)) }

// Shorten cuts a user's text to a length that suits a message.
func Shorten(text string) string {
	const longest = 80
	if short := fmt.Sprintf("%.*s", longest, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}

// Suggest returns the likely fix for a word that is none of the choices: the
// nearest one, or else all of them.
func Suggest(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return "did you mean " + Quote(near) + "?"
	}
	const mostListed = 30
	if len(choices) > mostListed {
		return "choose from " + strings.Join(choices[:mostListed], ", ") + " and more"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// Nearest returns the choice that word probably misspells or abbreviates, or "".
func Nearest(word string, choices []string) string {
	const longest, shortestPart = 255, 3
	if len(word) > longest {
		return ""
	}
	word = strings.ToLower(word)
	nearest, least := "", max(len(word)/3, 1)+1
	partial := ""
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		if len(lower) > longest {
			continue
		}
		if d := distance(word, lower); d < least {
			nearest, least = choice, d
		}
		if partial == "" && min(len(word), len(lower)) >= shortestPart &&
			(strings.HasPrefix(lower, strings.TrimSuffix(word, "s")) || strings.HasSuffix(lower, word) || strings.HasPrefix(word, lower)) {
			partial = choice
		}
	}
	if nearest == "" {
		return partial
	}
	return nearest
}

// distance counts the insertions, deletions, changes and swaps of bytes between two words.
func distance(a, b string) int {
	// The library counts characters. In Latin-1 every byte is one, so decoding cannot fail.
	latin1 := charmap.ISO8859_1.NewDecoder()
	a, _ = latin1.String(a)
	b, _ = latin1.String(b)
	return edlib.OSADamerauLevenshteinDistance(a, b)
}
