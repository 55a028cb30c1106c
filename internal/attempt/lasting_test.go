package attempt_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var longText = strings.Repeat("long", 5000)

var lastingCalls = map[string]attempt.Lasting{
	`{"exec": ["make", "", "<é>"], "cwd": "src", "env": {"A": "", "B": "x=y"}, "stdin": "y\n", "user": "root", "timeout": "1.5s"}`: {
		Action: record.ActionExec, Argv: []string{"make", "", "<é>"}, Folder: "src", Env: []string{"A=", "B=x=y"}, Content: "y\n", User: "root", TimeMS: 1500,
	},
	`{"run": "ls | wc"}`:                                   {Action: record.ActionExec, Argv: []string{"sh", "-c", "ls | wc"}},
	`{"start": ["./server"], "process": "web"}`:            {Action: record.ActionStart, Argv: []string{"./server"}, Process: "web"},
	`{"process": "web", "stdin": ""}`:                      {Action: record.ActionInput, Process: "web"},
	`{"process": "web", "stdin": "` + longText + `"}`:      {Action: record.ActionInput, Process: "web", Content: record.Bytes(longText)},
	`{"process": "web", "do": "end_input"}`:                {Action: record.ActionEndInput, Process: "web"},
	`{"process": "web", "do": "wait", "timeout": "24h"}`:   {Action: record.ActionWait, Process: "web", TimeMS: plan.MaxTimeMS},
	`{"write": "/tmp/a", "content": {"base64": "/wA="}}`:   {Write: "/tmp/a", Content: "\xff\x00"},
	`{"write": "empty", "content": "", "user": "1000:10"}`: {Write: "empty", User: "1000:10"},
	`{"read": "a", "max_bytes": 3}`:                        {Read: "a", ReadBytes: 3},
}

func readLasting(line string, find attempt.Finder) (attempt.Lasting, error) {
	node, err := input.ParseJSON(input.Place{}, line)
	if err != nil {
		return attempt.Lasting{}, err
	}
	return attempt.ReadLasting(node, find)
}

func TestReadLasting(t *testing.T) {
	for line, want := range lastingCalls {
		if got, err := readLasting(line, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.100s gave %+v, %v", line, got, err)
		}
	}
}

func TestBadLastingCalls(t *testing.T) {
	for line, want := range map[string]string{
		`"ls"`:                                 `{"exec"`,
		`{"start": ["a"]}`:                     "exactly one thing",
		`{"write": "a"}`:                       "exactly one thing",
		`{"exec": "ls"}`:                       "a list of words",
		`{"exec": []}`:                         "a list of words",
		`{"exec": ["sleep", 1]}`:               "in quotes",
		`{"exec": ["a\u0000"]}`:                "zero byte",
		`{"exec": ["a"], "read": "b"}`:         "read",
		`{"open": {"image": "late"}}`:          "exactly one thing",
		`{"run": "a", "cdw": "b"}`:             `"cwd"`,
		`{"run": "a", "env": {"A=": ""}}`:      "no =",
		`{"run": "a", "timeout": "25h"}`:       "timeout",
		`{"process": "a", "do": "exec"}`:       "terminate",
		`{"read": "a", "max_bytes": "257MiB"}`: "max_bytes",
		`{"write": "a", "content": {"sha256": "../../secret"}}`:                    "lower-case hex",
		`{"write": "a", "content": {"sha256": "` + strings.Repeat("a", 64) + `"}}`: "files/aaaa",
		`{"run": "` + strings.Repeat("x", attempt.MaxCommandBytes+1) + `"}`:        "limit of 131071 bytes",
	} {
		_, _, err := attempt.NewReader(plan.Sources{}).Parse("a.jsonl", []byte("{\"run\": \"ls\"}\n"+line), t.TempDir())
		inputtest.WantError(t, err, "a.jsonl:2: ", want)
	}
}

func TestALongContentIsKeptBesideItsAttempt(t *testing.T) {
	folder, call := t.TempDir(), attempt.Lasting{Write: "a", Content: record.Bytes(longText)}
	var kept string
	line, err := call.Line(func(digest record.Digest, content record.Bytes) error {
		kept = filepath.Join(folder, attempt.FilesFolder, digest.String())
		need.NoError(t, os.Mkdir(filepath.Dir(kept), 0o755))
		return os.WriteFile(kept, []byte(content), 0o644)
	})
	need.NoError(t, err)
	sources := plan.Sources{}
	_, templates, err := attempt.NewReader(sources).Parse("a.jsonl", line, folder)
	need.NoError(t, err)
	recipe := plan.Recipe{Template: templates[0]}
	if request, err := recipe.Request(sources); err != nil || request.Files[0].Content != call.Content || len(line) > 200 {
		t.Errorf("the line %.200s gave the error %v", line, err)
	}
	need.NoError(t, os.WriteFile(kept, []byte("other"), 0o644))
	_, _, err = attempt.NewReader(sources).Parse("a.jsonl", line, folder)
	inputtest.WantError(t, err, "a.jsonl:1: ", "has been changed")
}

// Whatever is accepted reads back from its line, but for the order of its variables and a read's limit.
func FuzzReadLasting(f *testing.F) {
	for line := range lastingCalls {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		kept := map[record.Digest]record.Bytes{}
		find := func(digest record.Digest) (record.Bytes, error) {
			if content, ok := kept[digest]; ok {
				return content, nil
			}
			return "", fs.ErrNotExist
		}
		call, err := readLasting(text, find)
		if err != nil {
			return
		}
		line, err := call.Line(func(digest record.Digest, content record.Bytes) error {
			kept[digest] = content
			return nil
		})
		need.NoError(t, err)
		back, err := readLasting(string(line), find)
		call.ReadBytes = 0
		slices.Sort(call.Env)
		slices.Sort(back.Env)
		if err != nil || !reflect.DeepEqual(back, call) || strings.Count(string(line), "\n") != 1 {
			t.Fatalf("%#v came back from %s as %#v, %v", call, line, back, err)
		}
	})
}
