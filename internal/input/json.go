package input

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"
)

const jsonSpace = " \t\r\n"

// ParseJSON reads one JSON value whose text starts at the given place. Unlike
// [json.Unmarshal], it refuses a repeated key and text that is not Unicode.
func ParseJSON(start Place, text string) (*Node, error) {
	return (&jsonWalker{at: start, rest: text, left: MaxItems}).parse()
}

func (t Text) walker() *jsonWalker {
	return &jsonWalker{at: Place{t.File, 1}, rest: t.Content, left: t.mostItems()}
}

func (t Text) mostItems() int {
	if t.Format1 {
		return math.MaxInt
	}
	return MaxItems
}

func (w *jsonWalker) parse() (*Node, error) {
	start, text := w.at, w.rest
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && start.Line > 0 {
			start.Line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		}
		return nil, notJSON(start, err)
	}
	if !utf8.ValidString(text) {
		return nil, start.Errorf("this is not UTF-8; save it as UTF-8")
	}
	return w.value("", 0)
}

// JSONLines yields the values of a JSON Lines text, and stops after an error.
// It skips blank lines, and allows a value to span lines. If the whole text is one
// JSON list, it yields the list's items.
func JSONLines(text Text) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		walker := text.walker()
		decoder := json.NewDecoder(strings.NewReader(text.Content))
		var raw json.RawMessage
		for first := true; ; first = false {
			walker.rest = text.Content[decoder.InputOffset():]
			walker.skip(jsonSpace)
			if err := decoder.Decode(&raw); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, notJSON(walker.at, err))
				}
				return
			}
			after := walker.rest[len(raw):]
			walker.rest, walker.left = walker.rest[:len(raw)], text.mostItems()
			wholeList := first && raw[0] == '[' && strings.Trim(after, jsonSpace) == ""
			if wholeList && !text.Format1 {
				walker.eachItem(yield)
				return
			}
			node, err := walker.value("", 0)
			values := []*Node{node}
			if err == nil && wholeList {
				values = node.Items
			}
			for _, value := range values {
				if !yield(value, err) || err != nil {
					return
				}
			}
		}
	}
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|-?Infinity|NaN`)

// ReplaceNonFinite puts a value in place of each number that Python writes and JSON lacks. It leaves strings alone.
func ReplaceNonFinite(text, value string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	return stringOrNonFinite.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return value
	})
}

func notJSON(at Place, err error) error {
	return at.Errorf("this is not JSON: %w; close each bracket, use double quotes, and leave out comments and trailing commas", err)
}

// A jsonWalker builds the tree of a text that encoding/json found valid.
type jsonWalker struct {
	at   Place
	rest string
	// left is how many more items the tree may have.
	left int
}

// eachItem yields a list's items one at a time, so that only each of them is limited.
func (w *jsonWalker) eachItem(yield func(*Node, error) bool) {
	w.take(1)
	for w.skip(jsonSpace); w.rest[0] != ']'; w.skip(jsonSpace + ",") {
		w.left = MaxItems
		if item, err := w.value("", 1); !yield(item, err) || err != nil {
			return
		}
	}
}

func (w *jsonWalker) skip(characters string) {
	for w.rest != "" && strings.IndexByte(characters, w.rest[0]) >= 0 {
		if w.rest[0] == '\n' && w.at.Line > 0 {
			w.at.Line++
		}
		w.rest = w.rest[1:]
	}
}

func (w *jsonWalker) take(n int) string {
	taken := w.rest[:n]
	w.rest = w.rest[n:]
	return taken
}

func (w *jsonWalker) value(key string, depth int) (*Node, error) {
	w.skip(jsonSpace + ":")
	node := &Node{Place: w.at, Key: key}
	var err error
	switch w.rest[0] {
	case '{':
		node.Kind = Map
		err = w.items(node, depth+1)
	case '[':
		node.Kind = List
		err = w.items(node, depth+1)
	case '"':
		node.Kind = String
		node.Text, err = w.quoted()
	default:
		// A number, true, false or null, which YAML writes in the same way.
		node.Text = w.take(len(w.rest) - len(strings.TrimLeft(w.rest, "+-.0123456789Eaeflnrstu")))
		node.Kind = plainKind(node.Text)
	}
	return node, err
}

func (w *jsonWalker) items(node *Node, depth int) error {
	if depth > maxDepth {
		return tooDeep(w.at)
	}
	w.take(1)
	for w.skip(jsonSpace); w.rest[0] != '}' && w.rest[0] != ']'; w.skip(jsonSpace + ",") {
		if w.left--; w.left < 0 {
			return tooManyItems(w.at)
		}
		at, key := w.at, node.Key
		if node.Kind == Map {
			var err error
			if key, err = w.quoted(); err != nil {
				return err
			}
		}
		item, err := w.value(key, depth)
		if err != nil {
			return err
		}
		item.Place = at
		node.Items = append(node.Items, item)
	}
	w.take(1)
	if node.Kind == Map {
		return node.refuseRepeats()
	}
	return nil
}

func (w *jsonWalker) quoted() (string, error) {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	literal := w.take(end + 1)
	if !escaped {
		return literal[1:end], nil
	}
	var text string
	if err := json.Unmarshal([]byte(literal), &text); err != nil {
		return "", notJSON(w.at, err)
	}
	// The decoder silently turns half a surrogate pair into U+FFFD.
	if found := strings.Count(text, "\ufffd"); found > 0 &&
		found > strings.Count(literal, "\ufffd")+strings.Count(strings.ToLower(literal), `\ufffd`) {
		return "", w.at.Errorf("a string has half of a surrogate pair, which is no character; remove it")
	}
	return text, nil
}
