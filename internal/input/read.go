package input

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A Reader turns a node into a value, or says what is wrong with it.
type Reader[T any] func(*Node) (T, error)

// A Field is a key that a map may have, and what to do with its value.
type Field struct {
	Key  string
	Read func(*Node) error
}

// Into returns a field that reads the key's value into target.
func Into[T any](key string, target *T, read Reader[T]) Field {
	return Field{key, func(n *Node) error {
		value, err := read(n)
		if err == nil {
			*target = value
		}
		return err
	}}
}

// Keep returns a field that stores the key's value, to be read later.
func Keep(key string, target **Node) Field {
	return Into(key, target, func(n *Node) (*Node, error) { return n, nil })
}

// Fields reads a map that may have only the given keys. It reads on after a mistake.
func (n *Node) Fields(fields ...Field) error {
	keys := Keys(fields)
	if n.Kind != Map {
		return n.Want("a map with keys among " + strings.Join(keys, ", "))
	}
	return Visit(n.Items, func(_ int, item *Node) error {
		at := slices.Index(keys, item.Key)
		if key, _, glued := strings.Cut(item.Key, ":"); at < 0 && glued && slices.Contains(keys, key) {
			return item.Errorf("the key %s runs into its value; put a space after the colon", key)
		}
		if at < 0 {
			return item.Errorf("unknown key %s; %s", Quote(item.Key), Suggest(item.Key, keys))
		}
		return fields[at].Read(item)
	})
}

// Keys lists those of the fields.
func Keys(fields []Field) []string {
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.Key
	}
	return keys
}

// Misspelt returns the keys that [Node.Fields] suggests for a map's unknown ones.
func (n *Node) Misspelt(fields ...Field) (meant []string) {
	keys := Keys(fields)
	for _, item := range n.Items[:min(len(n.Items), len(keys)+mostMistakes)] {
		if near := Nearest(item.Key, keys); near != "" && near != item.Key {
			meant = append(meant, near)
		}
	}
	return meant
}

// Word reads any scalar as the text that was written. It may not be blank.
func Word(n *Node) (string, error) {
	if n.Kind == Null || strings.TrimSpace(n.Text) == "" || strings.ContainsRune(n.Text, 0) {
		return "", n.Want("some text")
	}
	return n.Text, nil
}

// Label reads a short line of text, for people to see.
func Label(n *Node) (string, error) {
	const longest = 200
	text, err := Word(n)
	if text = strings.TrimSpace(text); len(text) > longest || strings.ContainsFunc(text, unicode.IsControl) {
		return "", n.Want(fmt.Sprintf("one line of at most %d bytes, with no control characters", longest))
	}
	return text, err
}

// Switch reads true or false.
func Switch(n *Node) (bool, error) {
	if n.Kind != Bool {
		return false, n.Want("true or false")
	}
	return strings.EqualFold(n.Text, "true"), nil
}

// OneOf reads one of a few words.
func OneOf[T ~string](choices ...T) Reader[T] {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return func(n *Node) (T, error) {
		switch {
		case n.Kind != String:
			return "", n.Want("one of " + strings.Join(words, ", "))
		case !slices.Contains(words, n.Text):
			return "", n.Errorf("%s cannot be %s; %s", n.Key, Quote(n.Text), Suggest(n.Text, words))
		}
		return T(n.Text), nil
	}
}

// Each reads a list that is not empty. A lone value is a list of one.
func Each[T any](read Reader[T]) Reader[[]T] {
	return func(n *Node) ([]T, error) {
		items := n.Items
		if n.Kind != List {
			items = []*Node{n}
		}
		if len(items) == 0 {
			return nil, n.Want("at least one item")
		}
		values := make([]T, len(items))
		err := Visit(items, func(i int, item *Node) (err error) {
			values[i], err = read(item)
			return err
		})
		if err != nil {
			return nil, err
		}
		return values, nil
	}
}

// float returns the node's number, or else NaN, which fails every range check.
func (n *Node) float() float64 {
	if n.Kind == Number {
		if text, err := Canonical(n.Text); err == nil {
			if value, err := strconv.ParseFloat(text, 64); err == nil {
				return value
			}
		}
	}
	return math.NaN()
}

// Real reads any number.
func Real(n *Node) (float64, error) {
	if value := n.float(); !math.IsNaN(value) {
		return value, nil
	}
	return 0, n.Want("a number, with no quotes or unit")
}

// Amount reads a number that is not negative.
func Amount(n *Node) (float64, error) {
	if value := n.float(); value >= 0 {
		return value, nil
	}
	return 0, n.Want("a number that is not negative, with no quotes or unit")
}

// Positive reads a number above zero.
func Positive(n *Node) (float64, error) {
	if value := n.float(); value > 0 {
		return value, nil
	}
	return 0, n.Want("a number above 0, with no quotes or unit")
}

// Whole reads a whole number within bounds.
func Whole(least, most int) Reader[int] {
	return func(n *Node) (int, error) {
		if value := n.float(); value == math.Trunc(value) && value >= float64(least) && value <= float64(most) {
			return int(value), nil
		}
		return 0, n.Want(fmt.Sprintf("a whole number from %d to %d", least, most))
	}
}

// Milliseconds reads a time such as 500ms, 10s or 1m30s, of at least 1ms.
func Milliseconds(most int64) Reader[int64] {
	return func(n *Node) (int64, error) {
		span, err := time.ParseDuration(strings.ReplaceAll(n.Text, " ", ""))
		if err != nil || span < time.Millisecond || span > time.Duration(most)*time.Millisecond {
			longest := strings.TrimSuffix((time.Duration(most) * time.Millisecond).String(), "0m0s")
			return 0, n.Want(fmt.Sprintf("a time with its unit (ms, s, m or h), such as 10s, from 1ms to %s", longest))
		}
		return span.Milliseconds(), nil
	}
}

var sizeForm = regexp.MustCompile(`(?i)^([0-9]+(?:\.[0-9]+)?) ?(?:([kmgt])(i?b?)|b)?$`)

// Size reads a number of bytes. KB, MB, GB and TB are powers of 1000. KiB, Ki
// and K are 1024, and so on for M, G and T.
func Size(least, most int64) Reader[int64] {
	return func(n *Node) (int64, error) {
		if match := sizeForm.FindStringSubmatch(strings.ToLower(n.Text)); match != nil {
			size, _ := strconv.ParseFloat(match[1], 64) // An overflow is infinite, and so out of bounds.
			base := 1024.0
			if match[3] == "b" {
				base = 1000
			}
			for range strings.IndexAny("kmgt", match[2]) + 1 {
				size *= base
			}
			if size = math.Round(size); size >= float64(least) && size <= float64(most) {
				return int64(size), nil
			}
		}
		return 0, n.Want(fmt.Sprintf("a size with its unit (B, KiB, MiB or GiB), from %s to %s", FormatSize(least), FormatSize(most)))
	}
}

// FormatSize writes a size exactly, in the largest unit that divides it.
func FormatSize(size int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && size >= 1024 && size%1024 == 0 {
		size, units = size/1024, units[1:]
	}
	return strconv.FormatInt(size, 10) + units[0]
}

var roomName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,63}$`)

// RoomName reads a room's name.
func RoomName(n *Node) (string, error) {
	if n.Kind == Null || !roomName.MatchString(n.Text) {
		return "", n.Want("a room's name: 1 to 63 letters, digits, dots, dashes and underscores")
	}
	return n.Text, nil
}
