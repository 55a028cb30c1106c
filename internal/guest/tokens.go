package guest

import (
	"slices"
	"strings"
)

// A token is a piece of JavaScript. The tokens are a good guess, since only a parser can
// tell a regular expression from a division: whoever acts on them must check the result.
type token struct {
	text  string
	start int
	kind  tokenKind
	// partner is the index of the bracket that matches this one.
	partner int
}

type tokenKind byte

const (
	operatorToken tokenKind = iota
	// A valueToken is a name, a keyword or a literal.
	valueToken
	// A template's quotes, and the ${ and } inside it, are brackets too.
	openToken
	closeToken
)

func (t token) end() int { return t.start + len(t.text) }

// endsValue reports whether an operator, and not an operand, comes after the token.
func (t token) endsValue() bool {
	return t.kind == closeToken && t.text != "}" || t.kind == valueToken && !slices.Contains(leadingWords, t.text)
}

var leadingWords = strings.Fields("await case delete do else in instanceof new of return throw typeof void yield")

type tokens []token

// at returns an empty token beyond either end.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// tokenize returns nothing if the brackets do not match.
func tokenize(code string) tokens {
	var all tokens
	var open []int
	for at := 0; at < len(code); {
		rest := code[at:]
		inTemplate := len(open) > 0 && all[open[len(open)-1]].text == "`"
		if skip := skipped(rest, inTemplate); skip > 0 {
			at += skip
			continue
		}
		next := token{start: at}
		next.text, next.kind = nextToken(rest, inTemplate, all.at(len(all)-1))
		switch {
		case next.kind == openToken:
			open = append(open, len(all))
		case next.kind == closeToken && len(open) == 0:
			return nil
		case next.kind == closeToken:
			next.partner, open = open[len(open)-1], open[:len(open)-1]
			all[next.partner].partner = len(all)
		}
		all, at = append(all, next), next.end()
	}
	if len(open) > 0 {
		return nil
	}
	return all
}

// skipped returns the length of the space, comment or template text that code starts with.
func skipped(code string, inTemplate bool) int {
	through := func(end string) int {
		_, after, _ := strings.Cut(code[2:], end)
		return len(code) - len(after)
	}
	switch {
	case inTemplate && (code[0] == '`' || strings.HasPrefix(code, "${")):
		return 0
	case inTemplate && code[0] == '\\':
		return 2
	case inTemplate || code[0] <= ' ':
		return 1
	case strings.HasPrefix(code, "//"):
		return through("\n")
	case strings.HasPrefix(code, "/*"):
		return through("*/")
	}
	return 0
}

func nextToken(code string, inTemplate bool, last token) (string, tokenKind) {
	switch c := code[0]; {
	case inTemplate && c == '$':
		return "${", openToken
	case inTemplate || strings.IndexByte(")]}", c) >= 0:
		return code[:1], closeToken
	case strings.IndexByte("([{`", c) >= 0:
		return code[:1], openToken
	case c == '"' || c == '\'' || c == '/' && !last.endsValue() && last.text != "++" && last.text != "--":
		return code[:literalLength(code)], valueToken
	case isWordByte(c) || c == '#' || c == '.' && len(code) > 1 && isDigit(code[1]):
		return code[:wordLength(code)], valueToken
	}
	for _, operator := range []string{"**=", "**", "...", "?.", "++", "--"} {
		if strings.HasPrefix(code, operator) {
			return operator, operatorToken
		}
	}
	return code[:1], operatorToken
}

// literalLength measures a string, or a regular expression with its flags.
func literalLength(code string) int {
	isPattern, inClass := code[0] == '/', false
	for i := 1; i < len(code); i++ {
		switch c := code[i]; {
		case c == '\\':
			i++
		case isPattern && (c == '[' || c == ']'):
			inClass = c == '['
		case c == code[0] && !inClass && isPattern:
			return i + wordLength(code[i:])
		case c == code[0] && !inClass:
			return i + 1
		}
	}
	return len(code)
}

// wordLength measures a name or a number, whatever its first byte.
func wordLength(code string) int {
	isDecimal := (isDigit(code[0]) || code[0] == '.') && !strings.HasPrefix(code, "0x")
	for i := 1; i < len(code); i++ {
		c := code[i]
		if inNumber := c == '.' || (c == '+' || c == '-') && code[i-1]|' ' == 'e'; !isWordByte(c) && (!isDecimal || !inNumber) {
			return i
		}
	}
	return len(code)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|' ' && c|' ' <= 'z' || c == '_' || c == '$' || c >= 0x80 }

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }
