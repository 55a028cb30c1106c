package guest

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const fence = "```"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// A sourceError is a fault in a user's file.
type sourceError struct {
	name    string
	line    int
	problem string
	fix     string
}

func (e *sourceError) Error() string {
	return strings.ToValidUTF8(fmt.Sprintf("%s:%d: %s; %s", e.name, e.line, e.problem, e.fix), "\ufffd")
}

// lineAt returns the number of the line that holds a byte.
func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// cleanText returns a file's text without a byte order mark and with plain line ends.
func cleanText(file File) (string, error) {
	text := lineEnds.Replace(strings.TrimPrefix(string(file.Content), "\ufeff"))
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\ufffd") {
			return "", &sourceError{file.Name, lineAt(text, offset), "the file is not UTF-8 text", "save it as UTF-8"}
		}
	}
	return text, nil
}

// cleanSource is cleanText for code. It refuses a Markdown block, which
// JavaScript would take for a string and run without complaint.
func cleanSource(file File) (string, error) {
	text, err := cleanText(file)
	if start := strings.TrimLeft(text, " \t\n"); strings.HasPrefix(start, fence) {
		return "", &sourceError{file.Name, lineAt(text, len(text)-len(start)), "the file starts with a Markdown fence", "keep only the code between the fences"}
	}
	return text, err
}
