package sweep

import (
	"cmp"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
)

// To YAML, Python's ranges and tuples are text, which commas may cut into pieces.
var (
	pythonSeries = regexp.MustCompile(`^(?:\*|(?:list|tuple)\(|(.*) for \w+ in )?(?:\w+\.)?(a?range|linspace|logspace|geomspace)\((.*?)\)+$`)
	pythonTuple  = regexp.MustCompile(`^\([-+\d.e ()]*,[-+\d.e (),]*\)$`)
	// likeSeveralValues matches the ways in which other tools write a list or a range. Each may also be meant, as 16:9 is.
	likeSeveralValues = regexp.MustCompile(`^-?[\d.]+((\s*(,|;|:|\.\.)\s*|\s+)-?[\d.]+)+$`)
	likeArithmetic    = regexp.MustCompile(`^-?[\d.]+ ?(\*\*?|\^|/) ?-?[\d.]+$`)
	brackets          = strings.NewReplacer("(", "[", ")", "]")
)

const keepAsText = "or put it in quotes to pass it as text"

// checkSpelling refuses values in another language's spelling, which would reach the program as text.
func (l *loader) checkSpelling(node *input.Node) error {
	if l.format1 || l.wandb {
		return nil
	}
	if node.Plain && node.Kind == input.String {
		return l.checkText(node, node.Text)
	}
	return l.eachWhole(node, func(i int, item *input.Node) error {
		if item.Plain && item.Text == "..." && i > 0 && node.Items[i-1].Kind == input.Number {
			return item.Errorf("... stands for no values; write {range: [from, to, step]}, %s", keepAsText)
		}
		return l.checkSpelling(item)
	})
}

// eachWhole is [input.Visit] for a node's items, which refuses those that are pieces of one text.
func (l *loader) eachWhole(node *input.Node, read func(int, *input.Node) error) error {
	done := 0
	return input.Visit(node.Items, func(i int, item *input.Node) error {
		if i < done {
			return nil
		}
		whole, count := rejoin(node, i)
		if count < 2 || l.format1 {
			return read(i, item)
		}
		done = i + count
		return cmp.Or(l.checkText(item, whole),
			item.Errorf("the commas in %s cut it into %d values; write a list such as [1, 2], %s", input.Shorten(whole), count, keepAsText))
	})
}

// rejoin puts together the items from start on that a pair of round brackets spans.
// In a map, the pieces after the first have become keys.
func rejoin(node *input.Node, start int) (whole string, count int) {
	const mostPieces = 100
	if first := node.Items[start]; !first.Plain || len(first.Text) < 2 || !strings.Contains(first.Text, "(") {
		return "", 0
	}
	var pieces []string
	open := 0
	for i, item := range node.Items[start:min(start+mostPieces, len(node.Items))] {
		piece := item.Text
		if node.Kind == input.Map && i > 0 {
			if item.Kind != input.Null {
				break
			}
			piece = item.Key
		}
		pieces = append(pieces, piece)
		if open += strings.Count(piece, "(") - strings.Count(piece, ")"); open <= 0 {
			return strings.Join(pieces, ", "), len(pieces)
		}
	}
	return "", 0
}

func (l *loader) checkText(at *input.Node, text string) error {
	const longest = 1000
	if len(text) > longest || !strings.ContainsAny(text, "(,;:. *^/") {
		return nil
	}
	name, shown := input.Shorten(at.Key), input.Shorten(text)
	switch call := pythonSeries.FindStringSubmatch(text); {
	case call != nil && call[1] != "":
		return at.Errorf("%s is Python, which a sweep does not run; write the values out, as in [1, 2, 4], %s", shown, keepAsText)
	case call != nil:
		return at.Errorf("%s is Python, which a sweep does not run; write %s, %s", shown, ourSeries(call[2], call[3]), keepAsText)
	case pythonTuple.MatchString(text):
		return at.Errorf("%s is a tuple, which a sweep does not have; write %s, %s", shown, brackets.Replace(shown), keepAsText)
	case likeSeveralValues.MatchString(text):
		l.noticef(at.Place, "%s is the one text %s; for several values write a list such as [1, 2, 3], or {range: [from, to, step]}", name, input.Quote(text))
	case likeArithmetic.MatchString(text):
		l.noticef(at.Place, "%s is the text %s, since a sweep does no arithmetic; write the number, or put the text in quotes", name, input.Quote(text))
	}
	return nil
}

// ourSeries spells a call of Python's or numpy's as a sweep does.
func ourSeries(function, arguments string) string {
	words := strings.Split(strings.ReplaceAll(arguments, " ", ""), ",")
	exact := len(words) == 3 && input.IsDecimal(words[0]) && input.IsDecimal(words[1]) && input.IsDecimal(words[2])
	switch {
	case function == "linspace" && exact:
		return "{linspace: [" + input.Shorten(strings.Join(words, ", ")) + "]}"
	case function == "linspace":
		return "{linspace: [first, last, count]}"
	case strings.HasSuffix(function, "space"):
		return "{logspace: [first, last, count]}, whose ends are values and not exponents"
	case len(words) == 1:
		words = []string{"0", words[0]}
	}
	var numbers [3]int64
	for i, word := range append(words, "1")[:3] {
		var err error
		if numbers[i], err = strconv.ParseInt(word, 10, 32); err != nil {
			return "{range: [from, to, step]}, which includes its end"
		}
	}
	// Python stops short of the end.
	from, to, step := numbers[0], numbers[1], numbers[2]
	return fmt.Sprintf("{range: [%d, %d, %d]}, which includes its end", from, to-max(min(step, 1), -1), step)
}

// explainBraces replaces a syntax error that comes of a placeholder without quotes, inside brackets.
func explainBraces(path string, syntax error) error {
	if !strings.Contains(syntax.Error(), "expected ',' or") {
		return syntax
	}
	data, _ := input.ReadFile(path, path, input.MaxDocumentBytes) // With no text there is nothing to explain.
	text, _ := input.Decode(path, data)
	const most = 1000
	found := regexp.MustCompile(`\$\{[^}\n]*\}`).FindAllStringIndex(text.Content, most)
	// failsWith reports whether the text still fails once all but its first few placeholders are plain words.
	failsWith := func(kept int) bool {
		masked := []byte(text.Content)
		for _, at := range found[kept:] {
			masked[at[0]+1], masked[at[1]-1] = '_', '_'
		}
		_, err := input.Parse(input.Text{File: path, Content: string(masked)})
		return err != nil && err.Error() == syntax.Error()
	}
	first := sort.Search(len(found), failsWith) - 1
	if first < 0 {
		return syntax
	}
	at := input.Place{File: path, Line: 1 + strings.Count(text.Content[:found[first][0]], "\n")}
	return at.Errorf(`inside brackets, YAML takes the { of %s for a map; put quotes around the word, as in "%[1]s"`, input.Shorten(text.Content[found[first][0]:found[first][1]]))
}
