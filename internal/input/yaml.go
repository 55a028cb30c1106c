package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxExpandedBytes bounds a document with its aliases expanded.
const maxExpandedBytes = 2 * MaxDocumentBytes

// Parse reads one YAML or JSON document. An empty one is a null.
func Parse(text Text) (*Node, error) {
	// The YAML library refuses some JSON, such as an escaped surrogate pair.
	if strings.EqualFold(filepath.Ext(text.File), ".json") || json.Valid([]byte(text.Content)) {
		return text.walker().parse()
	}
	if err := text.countItems(); err != nil {
		return nil, err
	}
	return ParseYAML(Place{text.File, 1}, text.Content)
}

// countItems refuses a YAML text with too many items before the library, which
// has no limit, builds them all. It counts the marks that can start one.
func (t Text) countItems() error {
	// The library compares each directive with every other.
	const mostDirectives = 1000
	if !t.Format1 && strings.Count(t.Content, "\n%TAG") > mostDirectives {
		return t.at(0).Errorf("there are more %%TAG lines than the limit of %d; remove them", mostDirectives)
	}
	left := t.mostItems()
	for i, mark := range []byte(t.Content) {
		beforeSpace := i+1 == len(t.Content) || t.Content[i+1] <= ' '
		if mark == ',' || mark == '[' || mark == '{' || mark == '?' || beforeSpace && (mark == '-' || mark == ':') {
			if left--; left < 0 {
				return tooManyItems(t.at(i))
			}
		}
	}
	return nil
}

var version12 = regexp.MustCompile(`\A((?:\s*#.*\n)*\s*%YAML +1\.)2`)

// ParseYAML reads one document with the types of YAML 1.2's core schema, and
// merge keys. If start has no line number, the nodes have none.
func ParseYAML(start Place, text string) (*Node, error) {
	c := converter{start: start, anchors: map[*yaml.Node]*converted{}}
	text, c.restore = hideYAML11Breaks(version12.ReplaceAllString(text, "${1}1"))
	root := &Node{Place: start}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, c.syntaxError(text, err)
		}
		next, err := c.convert(document.Content[0], "", 0)
		switch {
		case err != nil:
			return nil, err
		case root.Kind == Null:
			root = next.node
		case next.node.Kind != Null:
			return nil, next.node.Errorf("a second document starts here; remove the --- above it, or split the file")
		}
	}
}

// hideYAML11Breaks hides three characters that are line breaks in YAML 1.1, which
// the library follows, but not in 1.2. It swaps them for private-use characters
// that the text lacks, and returns a replacer that swaps them back.
func hideYAML11Breaks(text string) (string, *strings.Replacer) {
	var pairs []string
	private, lower := rune(0x10FFFD), strings.ToLower(text)
	for _, old := range []string{"\u0085", "\u2028", "\u2029"} {
		if !strings.Contains(text, old) {
			continue
		}
		const tries = 64
		for range tries {
			private--
			if !strings.ContainsRune(text, private) && !strings.Contains(lower, fmt.Sprintf("%08x", private)) {
				text, pairs = strings.ReplaceAll(text, old, string(private)), append(pairs, string(private), old)
				break
			}
		}
	}
	return text, strings.NewReplacer(pairs...)
}

type converter struct {
	start   Place
	restore *strings.Replacer
	// anchors holds nil for an anchor whose value is still being read.
	anchors map[*yaml.Node]*converted
}

// converted is a node with the size and height that it would have if its aliases
// were expanded. They are not: an alias shares its anchor's items.
type converted struct {
	node         *Node
	size, height int
}

func (c *converter) place(line int) Place {
	if c.start.Line == 0 {
		return c.start
	}
	return Place{c.start.File, c.start.Line + max(line, 1) - 1}
}

func (c *converter) convert(from *yaml.Node, key string, depth int) (converted, error) {
	at := c.place(from.Line)
	if from.Kind == yaml.AliasNode {
		anchor := c.anchors[from.Alias]
		if anchor == nil {
			return converted{}, at.Errorf("the alias *%s refers to a value that holds it; write the value out", Shorten(from.Value))
		}
		node := *anchor.node
		node.Place, node.Key = at, key
		return converted{&node, anchor.size, anchor.height}, nil
	}
	out := converted{node: &Node{Place: at, Key: key}, size: len(from.Value) + 1}
	var err error
	switch {
	case from.Kind == yaml.ScalarNode:
		err = c.scalar(from, out.node)
	case from.Tag != "!!seq" && from.Tag != "!!map":
		err = unknownTag(at, from.Tag)
	case depth >= maxDepth:
		err = tooDeep(at)
	default:
		err = c.collection(from, &out, depth)
	}
	if from.Anchor != "" {
		c.anchors[from] = &out
	}
	return out, err
}

func (c *converter) collection(from *yaml.Node, out *converted, depth int) error {
	add := func(child *yaml.Node, key string) (*Node, error) {
		item, err := c.convert(child, key, depth+1)
		out.size, out.height = out.size+item.size, max(out.height, item.height+1)
		switch {
		case err != nil:
			return nil, err
		case out.size > maxExpandedBytes:
			return nil, item.node.Errorf("aliases expand past the limit of %s; use fewer of them", FormatSize(maxExpandedBytes))
		case out.height > maxDepth:
			return nil, tooDeep(item.node.Place)
		}
		return item.node, nil
	}
	node := out.node
	if from.Kind == yaml.MappingNode {
		node.Kind = Map
		return fillMap(node, from.Content, add)
	}
	node.Kind = List
	for _, child := range from.Content {
		item, err := add(child, node.Key)
		if err != nil {
			return err
		}
		node.Items = append(node.Items, item)
	}
	return nil
}

func fillMap(node *Node, content []*yaml.Node, add func(*yaml.Node, string) (*Node, error)) error {
	var merged []*Node
	for pair := range slices.Chunk(content, 2) {
		key, err := add(pair[0], "")
		if err != nil {
			return err
		}
		if key.Kind == List || key.Kind == Map {
			return key.Errorf("a key cannot be a list or a map; put quotes around text that starts with { or [")
		}
		value, err := add(pair[1], key.Text)
		if err != nil {
			return err
		}
		value.Place = key.Place
		switch {
		case pair[0].Tag != "!!merge":
			node.Items = append(node.Items, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	if err := node.refuseRepeats(); err != nil || len(merged) == 0 {
		return err
	}
	return merge(node, merged)
}

// merge adds the keys of other maps that node lacks. The first to have one wins.
func merge(node *Node, others []*Node) error {
	has := map[string]bool{}
	for _, item := range node.Items {
		has[item.Key] = true
	}
	for _, other := range others {
		if other.Kind != Map {
			return other.Want("an alias of a map")
		}
		for _, item := range other.Items {
			if !has[item.Key] {
				has[item.Key] = true
				node.Items = append(node.Items, item)
			}
		}
	}
	return nil
}

var (
	taggedKinds  = map[string]Kind{"!!null": Null, "!!bool": Bool, "!!int": Number, "!!float": Number}
	otherNumbers = regexp.MustCompile(`^(0o[0-7]+|0x[0-9a-fA-F]+|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

func (c *converter) scalar(from *yaml.Node, node *Node) error {
	node.Text = c.restore.Replace(from.Value)
	tagged := from.Style&yaml.TaggedStyle != 0
	if tagged && from.Tag == "!!str" || !tagged && from.Style != 0 {
		node.Kind = String
		return nil
	}
	node.Kind, node.Plain, node.tagFloat = plainKind(node.Text), !tagged, tagged && from.Tag == "!!float"
	switch kind, known := taggedKinds[from.Tag]; {
	case tagged && !known:
		return unknownTag(node.Place, from.Tag)
	case tagged && kind != node.Kind:
		return node.Errorf("%s is no %s; remove the tag", Quote(node.Text), from.Tag)
	}
	return nil
}

func plainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	if IsDecimal(text) || otherNumbers.MatchString(text) {
		return Number
	}
	return String
}

func unknownTag(at Place, tag string) error {
	return at.Errorf("unknown tag %s; remove it, or put quotes around text that starts with !", Shorten(tag))
}

var (
	yamlProblem  = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	noBreakSpace = regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`)
)

// A yamlFix is the advice for each error of the library that contains phrase.
type yamlFix struct {
	phrase, fix string
	// lineAbove is set where the library counts lines from 0.
	lineAbove bool
}

var yamlFixes = []yamlFix{
	{"expected ',' or", "close the bracket, put a space after each colon, and quote text that holds one of ,?[]{}", true},
	{"expected key", "line up the keys of this map, and close each quote", true},
	{"expected '-'", "line up the items of this list", true},
	{"expected node content", "look for a stray comma or an open bracket", true},
	{"expected <document start>", "indent it as the lines above", true},
	{"cannot start any token", "indent with spaces, not tabs, and quote text that starts with @, % or `", false},
	{"tab character", "indent with spaces, not tabs", false},
	{"alphabetic or numeric", "put quotes around text that starts with * or &", false},
	{"mapping values", "check the indentation, and quote text that holds a colon", false},
	{"expected ':'", "write key: value, with a space after the colon", false},
	{"escape", "use single quotes around text that holds a backslash", false},
	{"hexdecimal", "use single quotes around text that holds a backslash", false},
	{"end of stream", "close the quote", false},
	{"max depth", "flatten the lists and maps", false},
	{"", "check the quotes, brackets and indentation", false},
}

func (c *converter) syntaxError(text string, err error) error {
	match := yamlProblem.FindStringSubmatch(err.Error())
	if match == nil {
		return c.start.Wrap(err)
	}
	line, _ := strconv.Atoi(match[1]) // The library gives no number for the first line.
	problem := match[2]
	lineOf := func(offset int) Place { return c.place(1 + strings.Count(text[:max(offset, 0)], "\n")) }
	if anchor, ok := strings.CutPrefix(problem, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		return lineOf(strings.Index(text, "*"+anchor)).Errorf("an alias has no anchor; put quotes around text that starts with *")
	}
	if strings.Contains(problem, "control characters") {
		control := func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 || r|1 == 0xffff }
		return lineOf(strings.IndexFunc(text, control)).Errorf("a control character; remove it, or write it as an escape in double quotes")
	}
	if at := noBreakSpace.FindStringIndex(text); at != nil {
		return lineOf(at[0]).Errorf("a no-break space, as copied from a web page; type an ordinary space in its place")
	}
	known := yamlFixes[slices.IndexFunc(yamlFixes, func(f yamlFix) bool { return strings.Contains(problem, f.phrase) })]
	if known.lineAbove {
		line++
	}
	return c.place(line).Errorf("this is not YAML: %s; %s", problem, known.fix)
}
