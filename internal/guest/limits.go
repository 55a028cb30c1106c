package guest

import (
	"fmt"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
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

	maxBraces = 200
	// Each printed line is indented by its depth. maxIndents bounds the levels beyond freeDepth, over all lines.
	freeDepth, maxIndents = 32, 2_000_000
	maxDoubtfulArrows     = 4
	maxEnumBytes          = 1024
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

// checkCost refuses the small texts of which esbuild would make much work.
func (d *parsed) checkCost() error {
	brackets, braces, indents, links := 0, 0, 0, 0
	for i := range len(d.text) {
		switch c := d.text[i]; c {
		case '(', '[':
			brackets++
		case '{':
			brackets, braces = brackets+1, braces+1
		case ')', ']':
			brackets = max(brackets-1, 0)
		case '}':
			brackets, braces = max(brackets-1, 0), max(braces-1, 0)
		case '=', '?', '*':
			links++
		case ',', ';':
			links = 0
			fallthrough
		case '\n':
			indents += max(brackets-freeDepth, 0)
		}
		switch {
		case braces > maxBraces || indents > maxIndents:
			return &sourceError{d.Name, lineAt(d.text, i), "too much of the code nests too deep", "flatten it"}
		case links > maxCandidateLinks:
			return &sourceError{d.Name, lineAt(d.text, i), fmt.Sprintf("an expression may have at most %d operators", maxCandidateLinks), "split it"}
		}
	}
	if d.loader() != api.LoaderTS {
		return nil
	}
	ts := tokenize(d.text)
	if at, found := ts.tooManyDoubtfulArrows(); found {
		return &sourceError{d.Name, lineAt(d.text, at), "too many expressions like a ? (b) : c => d, which can be read in two ways", "put each arrow function in brackets"}
	}
	if at, found := ts.tooLongEnumString(); found {
		return &sourceError{d.Name, lineAt(d.text, at), fmt.Sprintf("an enum's string may have at most %d bytes", maxEnumBytes), "make it a const"}
	}
	return nil
}

// tooManyDoubtfulArrows counts what esbuild parses twice, along with all that follows it.
func (ts tokens) tooManyDoubtfulArrows() (offset int, found bool) {
	count, doubtful := 0, []bool{false}
	for i, t := range ts {
		switch level := len(doubtful) - 1; {
		case t.kind == openToken:
			doubtful = append(doubtful, false)
		case t.kind == closeToken:
			doubtful = doubtful[:level]
			before := ts.at(t.partner - 1).text
			if t.text == ")" && ts.at(i+1).text == ":" && (before == "?" || before == "async" && ts.at(t.partner-2).text == "?") {
				doubtful[level-1] = true
			}
		case t.text == "," || t.text == ";" || t.text == "const" || t.text == "let":
			doubtful[level] = false
		case t.text == "=" && ts.at(i+1).text == ">" && doubtful[level]:
			if count, doubtful[level] = count+1, false; count > maxDoubtfulArrows {
				return t.start, true
			}
		}
	}
	return 0, false
}

// tooLongEnumString adds up the strings in each member of an enum, which esbuild joins and copies to every use.
func (ts tokens) tooLongEnumString() (offset int, found bool) {
	sizes := map[string]int{}
	for i := 0; i < len(ts); i++ {
		if ts[i].text != "enum" || ts.at(i+2).text != "{" {
			continue
		}
		member, size, end := "", 0, ts[i+2].partner
		for i += 3; i < end; i++ {
			switch t := ts[i]; {
			case ts[i-1].text == "{" || ts[i-1].text == ",":
				member, size = strings.Trim(t.text, `"'`), 0
			case t.text == "`" && t.kind == openToken:
				size += ts[t.partner].start - t.start
			case t.text[0] == '"' || t.text[0] == '\'':
				size += len(t.text) + sizes[strings.Trim(t.text, `"'`)]
			default:
				size += sizes[t.text]
			}
			if sizes[member] = max(sizes[member], size); size > maxEnumBytes {
				return ts[i].start, true
			}
		}
	}
	return 0, false
}
