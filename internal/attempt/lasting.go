package attempt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A session whose files and processes last takes more kinds of call:
//
//	{"exec": ["make", "test"], "cwd": "src", "env": {"V": "1"}, "stdin": "y\n", "user": "root", "timeout": "30s"}
//	{"start": ["./server"], "process": "web"}
//	{"process": "web", "stdin": "status\n"}
//	{"process": "web", "do": "terminate"}

const (
	// MaxFileBytes bounds a file or an input in such a session.
	MaxFileBytes = 256 << 20
	// FilesFolder is beside an attempt, and holds its long contents, each under its SHA-256.
	FilesFolder = "files"

	lastingForms = `{"exec": [WORD, ...]}, {"start": [WORD, ...], "process": NAME}, {"process": NAME, "do": ACTION}, ` + forms
)

// A Lasting is one call of such a session. It has an Action, or else Write or Read.
type Lasting struct {
	Action      record.Action
	Argv        []string
	Process     string
	Write, Read string
	// Content is that of a write, or a process's input.
	Content      record.Bytes
	Folder, User string
	Env          []string
	// TimeMS and ReadBytes are zero for the session's own limits.
	TimeMS, ReadBytes int64
}

// A Finder returns the content that has a digest.
type Finder func(record.Digest) (record.Bytes, error)

// ReadLasting reads one call. It passes over the other keys, which are the caller's. find may be nil.
func ReadLasting(node *input.Node, find Finder, others ...input.Field) (c Lasting, err error) {
	if node.Kind != input.Map {
		return c, node.Want(lastingForms)
	}
	content := func(n *input.Node) (record.Bytes, error) { return readStored(n, find) }
	user, stdin := input.Into("user", &c.User, readText), input.Into("stdin", &c.Content, content)
	command := func(own ...input.Field) []input.Field {
		return append(own, input.Into("cwd", &c.Folder, readText), input.Into("env", &c.Env, ReadEnv), user)
	}
	timeout, process := input.Into("timeout", &c.TimeMS, input.Milliseconds(plan.MaxTimeMS)), input.Into("process", &c.Process, input.Label)
	var fields []input.Field
	switch has := func(key string) bool { return node.Get(key) != nil }; {
	case has("exec"):
		c.Action, fields = record.ActionExec, command(input.Into("exec", &c.Argv, readArgv), stdin, timeout)
	case has("run"):
		c.Action, c.Argv = record.ActionExec, []string{"sh", "-c", ""}
		fields = command(input.Into("run", &c.Argv[2], readText), stdin, timeout)
	case has("start") && has("process"):
		c.Action, fields = record.ActionStart, command(input.Into("start", &c.Argv, readArgv), process, timeout)
	case has("process") && has("stdin"):
		c.Action, fields = record.ActionInput, []input.Field{process, stdin, timeout}
	case has("process") && has("do"):
		fields = []input.Field{process, input.Into("do", &c.Action, input.OneOf(record.ActionEndInput, record.ActionTerminate, record.ActionKill, record.ActionWait)), timeout}
	case has("write") && has("content"):
		fields = []input.Field{input.Into("write", &c.Write, readText), input.Into("content", &c.Content, content), user}
	case has("read"):
		fields = []input.Field{input.Into("read", &c.Read, readText), input.Into("max_bytes", &c.ReadBytes, input.Size(1, MaxFileBytes)), user}
	default:
		return c, node.Errorf("a call does exactly one thing; write %s", lastingForms)
	}
	if err := node.Fields(append(fields, others...)...); err != nil {
		return c, input.First(err)
	}
	return c, node.Wrap(c.check())
}

func (c *Lasting) check() error {
	switch words := slices.Concat(c.Argv, []string{c.Write, c.Read, c.Folder, c.User}); {
	case slices.ContainsFunc(words, posix.Unfit):
		return fmt.Errorf("a word holds a zero byte, or is longer than the limit of %d bytes; put such text in a file, or in stdin", MaxCommandBytes)
	case len(c.Content) > MaxFileBytes:
		return fmt.Errorf("the content is larger than the limit of %s; split it", input.FormatSize(MaxFileBytes))
	}
	return nil
}

func readArgv(node *input.Node) (argv []string, err error) {
	for _, item := range node.Items {
		if argv = append(argv, item.Text); item.Kind != input.String {
			return nil, item.Want("a word in quotes")
		}
	}
	if node.Kind != input.List || len(argv) == 0 || argv[0] == "" {
		return nil, node.Want(`a list of words, such as ["ls", "-l"]`)
	}
	return argv, nil
}

// ReadEnv reads a map of variables as NAME=VALUE pairs. Its errors show no value, which may be a secret.
func ReadEnv(node *input.Node) (pairs []string, err error) {
	if node.Kind != input.Map {
		return nil, node.Errorf("env must be a map from names to strings")
	}
	for _, item := range node.Items {
		if item.Kind != input.String || item.Key == "" || strings.Contains(item.Key, "=") {
			return nil, item.Errorf("each variable needs a name with no =, and a value in quotes")
		}
		if pairs = append(pairs, item.Key+"="+item.Text); posix.Unfit(pairs[len(pairs)-1]) {
			return nil, item.Errorf("a variable holds a zero byte, or is longer than the limit of %d bytes; put such text in a file", MaxCommandBytes)
		}
	}
	return pairs, nil
}

// readStored reads a content that may be named by its digest.
func readStored(node *input.Node, find Finder) (record.Bytes, error) {
	named := node.Get("sha256")
	if named == nil || find == nil {
		return readContent(node)
	}
	digest, err := readDigest(named)
	if err != nil {
		return "", err
	}
	content, err := find(digest)
	return content, named.Wrap(err)
}

func readDigest(node *input.Node) (digest record.Digest, _ error) {
	if err := digest.UnmarshalText([]byte(node.Text)); err != nil || digest.IsZero() {
		return digest, node.Want("a SHA-256 in lower-case hex")
	}
	return digest, nil
}

// Template returns the call as a project request. It leaves out ReadBytes, which only a live call has.
func (c *Lasting) Template() plan.Template {
	template := Call{Write: c.Write, Read: c.Read, Content: c.Content}.Template()
	if c.Action != "" {
		template = plan.Template{Kind: record.KindProject, Steps: []string{string(c.Action)}, Argv: c.Argv, Process: c.Process}
		if c.Content != "" {
			template.Files = []plan.FileTemplate{{Path: record.StdinPath, Parts: []plan.Part{{Text: c.Content}}}}
		}
	}
	template.Folder, template.User, template.Env, template.TimeMS = c.Folder, c.User, c.Env, c.TimeMS
	return template
}

// Line returns the call as [ReadLasting] reads it. keep is given a long content, which the line names by its digest.
func (c *Lasting) Line(keep func(record.Digest, record.Bytes) error) ([]byte, error) {
	const longestInline = 16 << 10
	var content any = c.Content
	if len(c.Content) > longestInline {
		digest := record.Sum([]byte(c.Content))
		if err := keep(digest, c.Content); err != nil {
			return nil, err
		}
		content = keptContent{digest}
	}
	line := lastingLine{Write: c.Write, Read: c.Read, Process: c.Process, Folder: c.Folder, User: c.User, Env: map[string]string{}}
	switch c.Action {
	case record.ActionExec:
		line.Exec = c.Argv
	case record.ActionStart:
		line.Start = c.Argv
	case record.ActionEndInput, record.ActionTerminate, record.ActionKill, record.ActionWait:
		line.Do = c.Action
	case record.ActionInput:
	}
	if c.Write != "" {
		line.Content = content
	} else if c.Content != "" || c.Action == record.ActionInput {
		line.Stdin = content
	}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		line.Env[name] = value
	}
	if c.TimeMS > 0 {
		line.Timeout = fmt.Sprint(c.TimeMS, "ms")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(line)
	return []byte(text.String()), err
}

// A keptContent stands in a line for a file of [FilesFolder].
type keptContent struct {
	Digest record.Digest `json:"sha256"`
}

type lastingLine struct {
	Exec    []string          `json:"exec,omitempty"`
	Start   []string          `json:"start,omitempty"`
	Write   string            `json:"write,omitempty"`
	Read    string            `json:"read,omitempty"`
	Process string            `json:"process,omitempty"`
	Do      record.Action     `json:"do,omitempty"`
	Folder  string            `json:"cwd,omitempty"`
	User    string            `json:"user,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Timeout string            `json:"timeout,omitempty"`
	Stdin   any               `json:"stdin,omitempty"`
	Content any               `json:"content,omitempty"`
}
