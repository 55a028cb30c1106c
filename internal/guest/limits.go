package guest

import (
	"fmt"
	"strings"
)

// esbuild recurses without limit, and a Go stack that overflows ends the
// process. These bounds are checked on the bare text, strings and comments
// included, so that one degenerate candidate cannot take the batch with it.
const (
	// Renaming the variables of nested functions also takes cubic time.
	maxNesting        = 1000
	maxCandidateBytes = 2 << 20
	// Each name or operator can add a level, at some 5 KB of stack. Numbers and commas are free.
	maxCandidateLinks = 50_000
)

// checkNesting bounds open brackets, chained arrows and a run of prefix operators together.
func checkNesting(name, text string) error {
	brackets, arrows, prefixes := 0, 0, 0
	for i := range len(text) {
		switch text[i] {
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets = max(brackets-1, 0)
		case '!', '~', '+', '-':
			prefixes++
		case ' ', '\t', '\n':
		case ',', ';':
			arrows, prefixes = 0, 0
		default:
			prefixes = 0
			if strings.HasPrefix(text[i:], "=>") {
				arrows++
			}
		}
		if brackets+arrows+prefixes > maxNesting {
			return tooDeep(name, lineAt(text, i))
		}
	}
	return nil
}

// checkIndent finds statements nested without braces, by how far esbuild indented them.
func (d *parsed) checkIndent() error {
	if at := strings.Index(d.printed, "\n"+strings.Repeat("  ", maxNesting+1)); at >= 0 {
		return tooDeep(d.Name, writtenLine(d.lineMap, lineAt(d.printed, at+1)))
	}
	return nil
}

func tooDeep(name string, line int) error {
	return &sourceError{name, line, fmt.Sprintf("the code nests more than %d deep", maxNesting), "flatten it"}
}

// checkCandidateSize also bounds the chains that need no brackets, such as a.b.c and a=b=c.
func checkCandidateSize(file File) error {
	if len(file.Content) > maxCandidateBytes {
		return &sourceError{file.Name, 1, fmt.Sprintf("a candidate may have at most %d MiB", maxCandidateBytes>>20), "shorten it"}
	}
	text, links, last := string(file.Content), 0, byte(0)
	for i := range len(text) {
		c := text[i]
		startsName := isLetter(c) && (i == 0 || !isWordByte(text[i-1]))
		if startsName || strings.IndexByte("=?*<`(", c) >= 0 || c == '[' && last == ']' {
			if links++; links > maxCandidateLinks {
				problem := fmt.Sprintf("a candidate may have at most %d names and operators", maxCandidateLinks)
				return &sourceError{file.Name, lineAt(text, i), problem, "shorten it"}
			}
		}
		if c > ' ' {
			last = c
		}
	}
	return nil
}
