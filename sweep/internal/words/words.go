// Package words splits a command line as a shell would, and refuses all else that a shell would do with it.
package words

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
)

// piece matches the next part of a line, and every line is a series of them. In order:
// a gap, text in single quotes and in double quotes, an escape, a placeholder, and one character.
// YAML folds the line break after a backslash into a space, so that is a gap too.
var piece = regexp.MustCompile(`(?s)(?:[ \t\n]|\\\n)(?:[ \t\n]|\\[ \n])*|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$?\$\{[^}'"$]*\}|\$\w+|\$@|\$\(|&&|\|\||>>|.`)

// inQuotes matches what is special between double quotes.
var inQuotes = regexp.MustCompile("(?s)\\\\.|\\$?\\$\\{|\\$\\w+|\\$@|\\$\\(|`")

// Split returns the words of a line. It leaves each ${NAME} as it is, in quotes or not.
func Split(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	started, newLine := false, false
	for _, next := range piece.FindAllString(strings.TrimLeft(line, " \t\n")+" ", -1) {
		if strings.IndexByte(" \t\n", next[0]) < 0 && !strings.HasPrefix(next, "\\\n") {
			if newLine && next != "-" {
				return nil, errors.New("a second command starts on a new line; indent it if it goes on with the first, or put both in a script")
			}
			text, err := read(next, word.String(), started)
			if err != nil {
				return nil, err
			}
			word.WriteString(text)
			started, newLine = true, false
			continue
		}
		if started {
			words = append(words, word.String())
		}
		word.Reset()
		started, newLine = false, strings.HasSuffix(next, "\n") && !strings.HasSuffix(next, "\\\n")
	}
	if started {
		return nil, errors.New("the command ends in a backslash; remove it")
	}
	return words, nil
}

// read returns what a piece adds to the word before it.
func read(piece, before string, started bool) (string, error) {
	switch first := piece[0]; {
	case piece == "'" || piece == `"`:
		return "", fmt.Errorf("a %s is never closed; close it, or write the command as a list", piece)
	case first == '\'':
		return piece[1 : len(piece)-1], nil
	case first == '"':
		return unescape(piece[1 : len(piece)-1])
	case first == '\\':
		return piece[1:], nil
	case expands(piece):
		return "", notExpanded(piece)
	case first == '>':
		return "", fmt.Errorf("no shell runs the command, so %s writes no file; remove it, since stdout and stderr are kept, or put the line in a script", piece)
	case strings.IndexByte("|&;<()", first) >= 0:
		return "", fmt.Errorf("no shell runs the command, so %s does nothing; put the line in a script and write command: sh run.sh ${args}, or put text in quotes", piece)
	case first == '*' && !strings.HasPrefix(before, "-"), !started && (first == '~' || first == '#'):
		return "", fmt.Errorf("no shell runs the command, so %s would reach the program as it is; write the words out, or put text in quotes", piece)
	}
	return piece, nil
}

func unescape(quoted string) (text string, err error) {
	text = inQuotes.ReplaceAllStringFunc(quoted, func(special string) string {
		switch {
		case special == "\\\n":
			return ""
		case special[0] == '\\' && strings.IndexByte("$`\"\\", special[1]) >= 0:
			return special[1:]
		case expands(special) && err == nil:
			err = notExpanded(special)
		}
		return special
	})
	return text, err
}

func expands(piece string) bool {
	return piece == "`" || len(piece) > 1 && piece[0] == '$' && piece[1] != '{' && piece[1] != '$'
}

func notExpanded(piece string) error {
	if piece == "`" || piece == "$(" {
		return fmt.Errorf("no shell runs the command, so %s starts nothing; put the line in a script, or put text in single quotes", piece)
	}
	if piece == "$@" {
		return errors.New("no shell runs the command, so $@ is not filled in; write ${args}, or put text in single quotes")
	}
	return fmt.Errorf("no shell runs the command, so $%s is not filled in; write ${%[1]s} for a parameter, or put text in single quotes", input.Shorten(piece[1:]))
}
