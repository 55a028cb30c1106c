package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// maxDepth bounds how deeply lists and maps nest.
const maxDepth = 64

// MaxItems bounds the items of all the lists and maps in one document, or in one row of a table.
const MaxItems = 500_000

// A Kind is one of JSON's six types.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// A Node is one value of a YAML or JSON text.
type Node struct {
	// Place is the line of the value's key, or of the value where it has none.
	Place
	// Key is the value's key in its map. A list's items have the list's key.
	Key  string
	Kind Kind
	// Plain is set for a YAML scalar that has no quotes and no tag.
	Plain bool
	// tagFloat is set by !!float.
	tagFloat bool
	// Text is a string's content, or any other scalar as written.
	Text string
	// Items are a list's items or a map's values, in the order written.
	Items []*Node
}

// Get returns the value of a map's key, or nil. A nil node has no keys.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	if at := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key }); at >= 0 {
		return n.Items[at]
	}
	return nil
}

// Want returns the error for a value of the wrong kind. what says what to write in its place.
func (n *Node) Want(what string) error {
	subject := Shorten(cmp.Or(n.Key, "this"))
	switch {
	case n.Kind == Null:
		return n.Errorf("%s has no value; write %s", subject, what)
	case n.Kind == List && len(n.Items) == 0:
		return n.Errorf("%s is an empty list; write %s, or leave it out", subject, what)
	case n.Kind == List:
		return n.Errorf("%s cannot be a list; write %s", subject, what)
	case n.Kind == Map:
		return n.Errorf("%s cannot be this map; write %s", subject, what)
	case n.Kind == String:
		return n.Errorf("%s cannot be %s; write %s", subject, Quote(n.Text), what)
	}
	return n.Errorf("%s cannot be %s; write %s", subject, Shorten(n.Text), what)
}

// JSON returns the value as canonical JSON text: numbers as [Canonical] writes
// them, keys in the order written, and no white space.
func (n *Node) JSON() (string, error) {
	text, err := n.appendJSON(make([]byte, 0, 32))
	return string(text), err
}

func (n *Node) appendJSON(out []byte) ([]byte, error) {
	switch n.Kind {
	case Null:
		return append(out, "null"...), nil
	case Bool:
		return append(out, strings.ToLower(n.Text)...), nil
	case String:
		return record.AppendQuoted(out, n.Text), nil
	case Number:
		text, err := Canonical(n.Text)
		if n.tagFloat {
			text = AsFloat(text)
		}
		return append(out, text...), n.Wrap(err)
	default:
		return n.appendItems(out)
	}
}

func (n *Node) appendItems(out []byte) ([]byte, error) {
	brackets := "[]"
	if n.Kind == Map {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, item := range n.Items {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Map {
			out = append(record.AppendQuoted(out, item.Key), ':')
		}
		var err error
		if out, err = item.appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// refuseRepeats fails on a map that has a key twice.
func (n *Node) refuseRepeats() error {
	seen := make(map[string]int, len(n.Items))
	for _, item := range n.Items {
		line, repeated := seen[item.Key]
		switch {
		case repeated && line != item.Line:
			return item.Errorf("the key %s is repeated from line %d; keep one of them", Quote(item.Key), line)
		case repeated:
			return item.Errorf("the key %s is repeated; keep one of them", Quote(item.Key))
		}
		seen[item.Key] = item.Line
	}
	return nil
}

func tooDeep(at Place) error {
	return at.Errorf("lists and maps nest deeper than the limit of %d; flatten them", maxDepth)
}

func tooManyItems(at Place) error {
	return at.Errorf("lists and maps hold more items than the limit of %d; write a long list as a range, or put it in a table or a data file", MaxItems)
}
