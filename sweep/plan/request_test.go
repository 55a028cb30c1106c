package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func request(t *testing.T, p *plan.Plan, trial int, stage record.Stage, call int) record.Request {
	t.Helper()
	made, err := p.Request(trial, stage, call, `"42\n"`)
	equal(t, "error", err, nil)
	return *made
}

func TestRequestsJoinStoredText(t *testing.T) {
	p := programPlan()
	const scenario = `\"s\":\"a\\\"b\",\"seed\":7}"`
	want := record.Request{Protocol: record.Protocol, MinIsolation: record.Container, TimeoutMS: 1000, Kind: record.KindJavaScript}
	want.Code = `<runtime>"{\"name\":\"a.js\",\"k\":2,` + scenario + `,"{` + scenario + "<built a><main.js>"
	equal(t, "candidate", request(t, p, 1, record.StageProgram, 0), want)
	want.Code = `<runtime>"{\"name\":\"gold.js\",\"k\":1,` + scenario + `,"{` + scenario + "\xffgold<main.js>"
	equal(t, "control", request(t, p, 2, record.StageProgram, 0), want)
	want.Kind, want.Code, want.Steps = record.KindProject, "", []string{"python3 main"}
	want.Files = []record.File{{Path: "main", Content: `"\"42\\n\""<built checker>`}}
	equal(t, "checker", request(t, p, 1, record.StageChecker, 0), want)
	equal(t, "the plan afterwards", p, programPlan())
}

func TestSessionCalls(t *testing.T) {
	p := taskPlan()
	for trial, want := range [][]string{
		{"[{log <log>}] [make] []", "[] [ls] []", "[{out <out>}] [] []", "[] [] [out]"},
		{"[{reason <reason>}] [] []", "[] [] [out]"},
	} {
		var got []string
		for call := range p.Calls(trial, record.StageProgram) {
			made := request(t, p, trial, record.StageProgram, call)
			var files []string
			for _, file := range made.Files {
				files = append(files, fmt.Sprintf("{%s %s}", file.Path, file.Content))
			}
			got = append(got, fmt.Sprint(files, made.Steps, made.Artifacts))
		}
		equal(t, "calls", got, want)
		equal(t, "the checker's calls", p.Calls(trial, record.StageChecker), 1)
	}
}

func TestRecipeTravelsWithoutItsSources(t *testing.T) {
	p := programPlan()
	text, err := json.Marshal(p.Recipe(2, record.StageProgram, 0, ""))
	equal(t, "marshal", err, nil)
	var recipe plan.Recipe
	equal(t, "unmarshal", json.Unmarshal(text, &recipe), nil)
	equal(t, "digests", slices.Collect(recipe.Digests()), []record.Digest{part(p, "runtime").Source, part(p, "main.js").Source})

	fetched := plan.Sources{}
	for digest := range recipe.Digests() {
		if _, err := recipe.Request(fetched); err == nil {
			t.Fatalf("a request was made without %s", digest.Short())
		}
		fetched[digest] = p.Sources[digest]
	}
	got, err := recipe.Request(fetched)
	equal(t, "error", err, nil)
	equal(t, "request", *got, request(t, p, 2, record.StageProgram, 0))
}

func TestNeedsAndTimeLimits(t *testing.T) {
	program, task := programPlan(), taskPlan()
	equal(t, "program", program.Needs(record.StageProgram), record.Needs{Language: record.JavaScript, MinIsolation: record.Container})
	equal(t, "session", task.Needs(record.StageProgram), record.Needs{Language: record.Shell, MinIsolation: record.Container, Project: true, Image: "alpine"})
	equal(t, "checker", task.Needs(record.StageChecker), record.Needs{Language: record.Python, MinIsolation: record.Container, Project: true})
	equal(t, "times", []time.Duration{task.TimeLimit(record.StageProgram), task.TimeLimit(record.StageChecker)}, []time.Duration{5 * time.Second, time.Second})
}

func TestSubmission(t *testing.T) {
	for _, c := range []struct {
		plan   *plan.Plan
		result string
		// want is empty for a submission that is not UTF-8.
		want string
	}{
		{programPlan(), `{"kind": "javascript", "stdout": "a\"\n", "stderr": "b"}`, `"a\"\n"`},
		{programPlan(), `{"kind": "javascript", "stdout": {"base64": "/w=="}}`, ""},
		{taskPlan(), `{"kind": "project", "artifacts": [{"path": "out", "content": "42\n"}]}`, `{"out":"42\n"}`},
		{taskPlan(), `{"kind": "project"}`, `{}`},
		{taskPlan(), `{"kind": "project", "artifacts": [{"path": "out", "content": {"base64": "/w=="}}]}`, ""},
	} {
		var result record.Result
		equal(t, "unmarshal", json.Unmarshal([]byte(c.result), &result), nil)
		if got, ok := c.plan.Submission(&result); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%s gave %s, %t", c.result, got, ok)
		}
	}
}

func TestARequestCannotRepeatASourceWithoutEnd(t *testing.T) {
	sources := plan.Sources{}
	recipe := plan.Recipe{Template: plan.Template{Code: slices.Repeat([]plan.Part{{Source: sources.Add(make([]byte, 1<<20))}}, 3000)}}
	if _, err := recipe.Request(sources); err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("got %v", err)
	}
}
