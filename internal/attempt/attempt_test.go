package attempt_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const sample = `{"run":"grep -c 'é' logs/*"}
{"write":"answer.txt","content":"42\r\n"}
{"write":"../blob","content":{"base64":"/wA="}}
{"write":"empty","content":""}
{"read":"/etc/hostname"}
`

var sampleCalls = []attempt.Call{
	{Run: "grep -c 'é' logs/*"},
	{Write: "answer.txt", Content: "42\r\n"},
	{Write: "../blob", Content: "\xff\x00"},
	{Write: "empty"},
	{Read: "/etc/hostname"},
}

func TestParse(t *testing.T) {
	forms := inputtest.Resaved(sample)
	forms["clean"] = sample
	forms["one list"] = "[" + strings.ReplaceAll(strings.TrimSpace(sample), "\n", ",\n") + "]"
	forms["indented"] = strings.ReplaceAll(sample, `,"`, ",\n  \"")
	for name, text := range forms {
		if calls, err := attempt.Parse("a.jsonl", []byte(text), false); err != nil || !slices.Equal(calls, sampleCalls) {
			t.Errorf("%s gave %q, %v", name, calls, err)
		}
	}
}

func TestEmptyAttemptIsValid(t *testing.T) {
	for _, text := range []string{"", "\n \n", "\ufeff", "[]"} {
		if calls, err := attempt.Parse("a.jsonl", []byte(text), false); err != nil || len(calls) > 0 {
			t.Errorf("%q gave %q, %v", text, calls, err)
		}
	}
}

func TestMarshalWritesTheFile(t *testing.T) {
	var out strings.Builder
	for _, call := range sampleCalls {
		if err := json.NewEncoder(&out).Encode(call); err != nil {
			t.Fatal(err)
		}
	}
	if out.String() != sample {
		t.Errorf("got\n%s", &out)
	}
	for _, call := range []attempt.Call{{}, {Run: "a", Read: "b"}, {Read: "a", Content: "b"}, {Run: "\xff"}} {
		if line, err := json.Marshal(call); err == nil {
			t.Errorf("%q was written as %s", call, line)
		}
	}
}

func TestTemplates(t *testing.T) {
	for call, want := range map[attempt.Call]record.Request{
		{Run: "ls"}:                   {Steps: []string{"ls"}},
		{Read: "../a"}:                {Artifacts: []string{"../a"}},
		{Write: "a", Content: "\xff"}: {Files: []record.File{{Path: "a", Content: "\xff"}}},
		{Write: "a"}:                  {Files: []record.File{{Path: "a"}}},
	} {
		want.Protocol, want.Kind = record.Protocol, record.KindProject
		recipe := plan.Recipe{Template: call.Template()}
		if got, err := recipe.Request(nil); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%q gave %+v, %v", call, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		`{"run": "ls"`:                  "not JSON",
		`ls -l`:                         "not JSON",
		`"ls"`:                          `{"run": COMMAND}`,
		`{}`:                            "exactly one thing",
		`{"Run": "ls"}`:                 `did you mean "run"?`,
		`{"run": "a", "run": "b"}`:      "repeated",
		`{"run": "a", "read": "b"}`:     "exactly one thing",
		`{"run": ["ls"]}`:               "cannot be a list",
		`{"run": ""}`:                   "not empty",
		`{"run": "a\u0000"}`:            "zero byte",
		"{\"run\": \"caf\xe9\"}":        "not UTF-8",
		`{"write": "a"}`:                "go together",
		`{"read": "a", "content": ""}`:  "go together",
		`{"write": "a", "content": 42}`: "a string",
		`{"write": "a", "content": {"answer": 42}}`:                         "a string",
		`{"write": "a", "content": {"base64": "!!"}}`:                       "standard base64",
		`{"run": "` + strings.Repeat("x", attempt.MaxCommandBytes+1) + `"}`: "limit of 131071 bytes",
	} {
		_, err := attempt.ParseCall([]byte(line))
		inputtest.WantError(t, err, want)
		_, err = attempt.Parse("a.jsonl", []byte("{\"run\": \"ls\"}\n\n"+line+"\n{\"run\": \"ls\"}\n"), false)
		inputtest.WantError(t, err, "a.jsonl:3: ", want)
	}
}

func TestCallLimit(t *testing.T) {
	const line = `{"run": "true"}` + "\n"
	if calls, err := attempt.Parse("a", []byte(strings.Repeat(line, plan.MaxCalls)), false); err != nil || len(calls) != plan.MaxCalls {
		t.Errorf("at the limit: %d calls, %v", len(calls), err)
	}
	_, err := attempt.Parse("a", []byte(strings.Repeat(line, plan.MaxCalls+1)), false)
	inputtest.WantError(t, err, "a:10001:", "limit of 10000")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		calls, err := attempt.Parse("a.jsonl", data, false)
		if err != nil {
			inputtest.WantError(t, err, "a.jsonl")
		}
		for _, call := range calls {
			line, err := json.Marshal(call)
			back, errBack := attempt.ParseCall(line)
			if err != nil || errBack != nil || back != call {
				t.Fatalf("%q came back as %q, %v", call, back, err)
			}
		}
	})
}
