// Package inputtest helps to test the readers of files that people write.
package inputtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// Files maps paths, with forward slashes, to contents.
type Files map[string]string

// Write puts the files into a new folder, and returns it.
func Write(tb testing.TB, sets ...Files) string {
	tb.Helper()
	folder := tb.TempDir()
	for _, files := range sets {
		for name, content := range files {
			path := filepath.Join(folder, filepath.FromSlash(name))
			need.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
			need.NoError(tb, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return folder
}

// WantError fails unless err is one mistake that is safe to print and holds every phrase.
func WantError(tb testing.TB, err error, phrases ...string) {
	tb.Helper()
	if err == nil {
		tb.Fatalf("no error, want one with %q", phrases)
	}
	WantLine(tb, err.Error(), phrases...)
}

// WantMistakes fails unless err has one line for each phrase, in order.
func WantMistakes(tb testing.TB, err error, phrases ...string) {
	tb.Helper()
	if err == nil || strings.Count(err.Error(), "\n") != len(phrases)-1 {
		tb.Fatalf("got %v\nwant a line for each of %q", err, phrases)
	}
	for i, line := range strings.Split(err.Error(), "\n") {
		WantLine(tb, line, phrases[i])
	}
}

// WantLine fails unless a message is one printable line that holds every phrase.
func WantLine(tb testing.TB, message string, phrases ...string) {
	tb.Helper()
	if strings.ContainsFunc(message, unicode.IsControl) || !utf8.ValidString(message) {
		tb.Errorf("the message is not safe to print: %q", message)
	}
	for _, phrase := range phrases {
		if !strings.Contains(message, phrase) {
			tb.Errorf("the message lacks %q: %s", phrase, message)
		}
	}
}

// Resaved returns a text as other editors and systems save it, by name.
func Resaved(text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	return map[string]string{
		"BOM":              "\ufeff" + text,
		"CRLF":             windows,
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"no last newline":  strings.TrimSuffix(text, "\n"),
		"blank lines":      "\n" + strings.ReplaceAll(text, "\n", "\n\n"),
		"UTF-16LE":         "\xff\xfe" + string(little),
		"UTF-16BE":         "\xfe\xff" + string(big),
		"UTF-16LE, no BOM": string(little),
	}
}
