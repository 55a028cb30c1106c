package guest

import (
	"iter"
	"regexp"
	"strings"
)

var formatPrefix = regexp.MustCompile(`(?i)\b(?:r?[ft]|[ft]r)\z`)

// pythonStatements yields each logical line of a source, with its indentation. It has no
// comments and single spaces. Each string but "__main__" is "", or ("") if it is formatted and so may call anything.
func pythonStatements(source string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for source := lineEnds.Replace(strings.TrimPrefix(source, "\ufeff")); source != ""; {
			rest := strings.TrimLeft(source, " \t")
			indent := len(source) - len(rest)
			var statement string
			if statement, source = cutStatement(rest); statement != "" && !yield(indent, statement) {
				return
			}
		}
	}
}

func cutStatement(source string) (statement, rest string) {
	var text []byte
	for depth := 0; source != ""; {
		c := source[0]
		switch source = source[1:]; {
		case c == '\n' && depth <= 0:
			return strings.Join(strings.Fields(string(text)), " "), source
		case c == '#':
			line, _, _ := strings.Cut(source, "\n")
			source = source[len(line):]
		case c == '\\':
			text, source = append(text, ' '), strings.TrimPrefix(source, "\n")
		case c == '"' || c == '\'':
			switch {
			case formatPrefix.Match(text[max(len(text)-3, 0):]):
				text = append(text, `("")`...)
			case strings.HasPrefix(source, "__main__"+string(c)):
				text = append(text, `"__main__"`...)
			default:
				text = append(text, `""`...)
			}
			source = afterString(source, string(c))
		default:
			depth += strings.Count("([{", string(c)) - strings.Count(")]}", string(c))
			text = append(text, c)
		}
	}
	return strings.Join(strings.Fields(string(text)), " "), ""
}

// afterString takes what follows a string's first quote, and returns what follows its last.
func afterString(source, quote string) string {
	if rest, long := strings.CutPrefix(source, quote+quote); long {
		source, quote = rest, quote+quote+quote
	}
	for i := 0; i < len(source); i++ {
		if source[i] == '\\' {
			i++
		} else if rest, ends := strings.CutPrefix(source[i:], quote); ends {
			return rest
		}
	}
	return ""
}
