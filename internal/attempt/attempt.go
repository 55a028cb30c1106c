// Package attempt reads and writes recorded attempts at a task. An attempt is
// JSON Lines, one call a line:
//
//	{"run": "grep -rn TOTAL logs"}
//	{"write": "answer.txt", "content": "42\n"}
//	{"write": "blob.bin", "content": {"base64": "/w=="}}
//	{"read": "answer.txt"}
//
// Paths are passed on as written. The room refuses one that leaves the work folder.
package attempt

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// MaxCommandBytes is the longest argument that Linux hands to sh -c.
	MaxCommandBytes = posix.MaxWordBytes
	maxPathBytes    = 4096

	forms = `{"run": COMMAND}, {"write": PATH, "content": TEXT} or {"read": PATH}`
)

// A Call is one step of an attempt. Exactly one of Run, Write and Read is set.
type Call struct {
	// Run is a command for sh, run in the work folder.
	Run string
	// Write is the path of a file that gets Content.
	Write   string
	Content record.Bytes
	// Read is the path of a file to read back.
	Read string
}

// Check reports whether the call is well formed and within the limits.
func (c Call) Check() error {
	key, text := c.action()
	longest := maxPathBytes
	if key == "run" {
		longest = MaxCommandBytes
	}
	switch {
	case text == "" || len(text) != len(c.Run)+len(c.Write)+len(c.Read):
		return errors.New("a call does exactly one thing; write " + forms)
	case c.Content != "" && key != "write":
		return errors.New("only a write has content; write " + forms)
	case len(text) > longest:
		return fmt.Errorf("%s is longer than the limit of %d bytes; put long text in a file, with write", key, longest)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return fmt.Errorf("%s holds a zero byte or is not UTF-8; put such bytes in a file, with write", key)
	case len(c.Content) > plan.MaxSourceBytes:
		return fmt.Errorf("content is larger than the limit of %s; split the file", input.FormatSize(plan.MaxSourceBytes))
	}
	return nil
}

func (c Call) action() (key, text string) {
	switch {
	case c.Write != "":
		return "write", c.Write
	case c.Read != "":
		return "read", c.Read
	}
	return "run", c.Run
}

// Template returns the call as a project request.
func (c Call) Template() plan.Template {
	template := plan.Template{Kind: record.KindProject}
	switch {
	case c.Write != "":
		parts := []plan.Part{}
		if c.Content != "" {
			parts = append(parts, plan.Part{Text: c.Content})
		}
		template.Files = []plan.FileTemplate{{Path: c.Write, Parts: parts}}
	case c.Read != "":
		template.Artifacts = []string{c.Read}
	default:
		template.Steps = []string{c.Run}
	}
	return template
}

// MarshalJSON writes the line that [ParseCall] reads.
func (c Call) MarshalJSON() ([]byte, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	key, text := c.action()
	line := record.AppendQuoted([]byte(`{"`+key+`":`), text)
	if c.Write != "" {
		content, err := c.Content.MarshalJSON()
		if err != nil {
			return nil, err
		}
		line = append(append(line, `,"content":`...), content...)
	}
	return append(line, '}'), nil
}

// ParseCall reads one call.
func ParseCall(line []byte) (Call, error) {
	node, err := input.ParseJSON(input.Place{}, strings.TrimPrefix(string(line), "\ufeff"))
	if err != nil {
		return Call{}, err
	}
	return readCall(node)
}

// Parse reads an attempt file. Its errors start with name and the line. An
// attempt with no calls is valid: it leaves the task untouched.
// With format1 they are the first release's, which its plans hold.
func Parse(name string, data []byte, format1 bool) ([]Call, error) {
	return parse(name, data, format1, func(node *input.Node) (Call, error) {
		if !format1 && (node.Get("exec") != nil || node.Get("start") != nil) {
			return Call{}, node.Errorf("this call needs a session whose processes last; add lasting: true to the task")
		}
		return readCall(node)
	})
}

func parse[T any](name string, data []byte, format1 bool, read func(*input.Node) (T, error)) ([]T, error) {
	text, err := input.Decode(name, data)
	if err != nil {
		return nil, err
	}
	if text.Guessed > 0 {
		// A guess could change the bytes that the attempt writes.
		return nil, input.Place{File: name, Line: text.Guessed}.Errorf("this is not UTF-8; save the attempt as UTF-8")
	}
	text.Format1 = format1
	var calls []T
	for node, err := range input.JSONLines(text) {
		if err != nil {
			return nil, err
		}
		if len(calls) == plan.MaxCalls {
			return nil, node.Errorf("the attempt has more calls than the limit of %d; join some commands", plan.MaxCalls)
		}
		call, err := read(node)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func readCall(node *input.Node) (Call, error) {
	if node.Kind != input.Map {
		return Call{}, node.Want(forms)
	}
	var call Call
	err := node.Fields(
		input.Into("run", &call.Run, readText),
		input.Into("write", &call.Write, readText),
		input.Into("content", &call.Content, readContent),
		input.Into("read", &call.Read, readText),
	)
	if err != nil {
		return Call{}, input.First(err) // It becomes one line of an attempt's stderr.
	}
	if (call.Write != "") != (node.Get("content") != nil) {
		return Call{}, node.Errorf("write and content go together; write %s", forms)
	}
	if err := call.Check(); err != nil {
		return Call{}, node.Wrap(err)
	}
	return call, nil
}

func readText(node *input.Node) (string, error) {
	if node.Kind != input.String || node.Text == "" {
		return "", node.Want("a string that is not empty")
	}
	return node.Text, nil
}

func readContent(node *input.Node) (record.Bytes, error) {
	if node.Kind == input.String {
		return record.Bytes(node.Text), nil
	}
	encoded := node.Get("base64")
	if encoded == nil || len(node.Items) != 1 || encoded.Kind != input.String {
		return "", node.Want(`a string, or {"base64": TEXT}`)
	}
	content, err := base64.StdEncoding.DecodeString(encoded.Text)
	if err != nil {
		return "", encoded.Want("standard base64, with its padding")
	}
	return record.Bytes(content), nil
}
