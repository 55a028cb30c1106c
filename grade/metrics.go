package grade

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const blank = " \t\r\n"

// Metrics returns the JSON object on the last non-empty line of stdout, or nil if there is none.
// That is where scoring version 1 looks.
func Metrics(stdout record.Bytes) json.RawMessage {
	line := lastLine(stdout)
	if !strings.HasPrefix(line, "{") || !utf8.ValidString(line) || !json.Valid([]byte(line)) {
		return nil
	}
	return json.RawMessage(line)
}

func lastLine(stdout record.Bytes) string {
	text := strings.TrimRight(string(stdout), blank)
	return strings.TrimLeft(text[strings.LastIndexByte(text, '\n')+1:], blank)
}

// MetricsOf returns a program's metrics as one line of JSON, or nil if the rule's version finds none.
//
// From version 2 they are the last pair of braces on stdout, with NaN and Infinity as null.
// An earlier object never stands in for a broken one: it may be a progress line, or a candidate's claim.
func MetricsOf(rule plan.Scoring, stdout record.Bytes) json.RawMessage {
	if line := Metrics(stdout); line != nil || rule.Version <= plan.ScoringVersion {
		return line
	}
	text := stringOrNonFinite.ReplaceAllStringFunc(lastObject(string(stdout)), func(token string) string {
		if token[0] == '"' {
			return token
		}
		return "null"
	})
	var line bytes.Buffer
	if !utf8.ValidString(text) || json.Compact(&line, []byte(text)) != nil {
		return nil
	}
	return line.Bytes()
}

// stringOrNonFinite matches strings so as to pass over them. The rest is how Python's json spells these numbers.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// lastObject returns the text of the last pair of braces, unless it seems to be part of something larger.
func lastObject(text string) string {
	end := strings.LastIndexByte(text, '}') + 1
	restOfLine, later, _ := strings.Cut(text[end:], "\n")
	if strings.Trim(restOfLine, blank) != "" || strings.Contains(later, "{") || strings.HasPrefix(strings.TrimLeft(later, blank), "]") {
		return ""
	}
	depth, inString := 0, false
	for i := end - 1; i >= 0; i-- {
		switch c := text[i]; {
		case c == '"':
			if backslashes := i - len(strings.TrimRight(text[:i], `\`)); backslashes%2 == 0 {
				inString = !inString
			}
		case inString:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth > 0 {
				continue
			}
			// After a quoted key, it is a value in an object that was cut short.
			if strings.HasSuffix(strings.TrimRight(text[:i], blank), `":`) {
				return ""
			}
			return text[i:end]
		}
	}
	return ""
}
