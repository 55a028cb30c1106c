package sweep_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const taskSweep = `task:
  files: start
  image: python:3.13-slim
  setup: [mkdir out, true]
  outputs: [out/answer.txt]
candidates: {files: "attempts/*.jsonl"}
checker: check.py
pass: ok
controls: {must_pass: attempts/gold.jsonl, must_fail: attempts/untouched.jsonl}
limits: {time: 3s}
min_isolation: container
rooms: [runc, gvisor]
budget: {usd: 1}
`

var taskFiles = files{
	"start/.env": "A=1", "start/logs/a.log": "TOTAL 42", "check.py": "print('secret checker')",
	"attempts/gold.jsonl":      `{"run": "grep -r TOTAL"}` + "\n" + `{"write": "out/answer.txt", "content": "42"}`,
	"attempts/untouched.jsonl": "",
}

func requests(t *testing.T, p *plan.Plan, trial int) []string {
	t.Helper()
	var all []string
	for call := range p.Calls(trial, record.StageProgram) {
		request, err := p.Request(trial, record.StageProgram, call, "")
		if err != nil {
			t.Fatal(err)
		}
		var written []struct{ path, content string }
		for _, file := range request.Files {
			written = append(written, struct{ path, content string }{file.Path, string(file.Content)})
		}
		all = append(all, fmt.Sprint(written, request.Steps, request.Artifacts))
	}
	return all
}

func TestTask(t *testing.T) {
	s := mustLoad(t, write(t, taskSweep, taskFiles))
	p, task := s.Plan, s.Plan.Task
	equal(t, "defaults", []any{task.Image, task.Workdir, task.SessionMS}, []any{"python:3.13-slim", "/work", int64(300_000)})
	equal(t, "entries", entryNames(s), "gold.jsonl untouched.jsonl")
	const first, last = "[{.env A=1} {logs/a.log TOTAL 42}] [mkdir out true] []", "[] [] [out/answer.txt]"
	equal(t, "gold", requests(t, p, 0), []string{first, "[] [grep -r TOTAL] []", "[{out/answer.txt 42}] [] []", last})
	equal(t, "untouched", requests(t, p, 1), []string{first, last})
	equal(t, "gold as a control", requests(t, p, 2), requests(t, p, 0))
	equal(t, "notices", s.Notices, nil)
}

func TestTaskFileForms(t *testing.T) {
	for form, want := range map[string]string{
		"start/":                  ".env logs/a.log",
		"[start]":                 "start/.env start/logs/a.log",
		"[trial.js, start/*/a.*]": "start/logs/a.log trial.js",
		".":                       "start/.env start/logs/a.log sweep.yaml trial.js",
	} {
		path := write(t, strings.Replace(taskSweep, "files: start", "files: "+form, 1), taskFiles)
		p := mustLoad(t, path).Plan
		equal(t, form, names(p.Task.Files), want)
		live, err := sweep.LoadLive(path)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, form+", live", live.Plan.Task, p.Task)
	}
}

func TestTaskRefusals(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"out/answer.txt", "../answer.txt", "5: outputs cannot be"},
		{"out/answer.txt", "/etc/hostname", "inside the work folder"},
		{"out/answer.txt", "a/../../b", "inside the work folder"},
		{"out/answer.txt", "out/*.txt", "one file"},
		{"out/answer.txt", "a, ./a", `lists "a" twice`},
		{"outputs: [out/answer.txt]", "session_time: 1m", "add outputs"},
		{"outputs:", "output:", `did you mean "outputs"?`},
		{"files: start", "workdir: work", "2: workdir cannot be"},
		{"files: start", "workdir: /a/..", "absolute path"},
		{"files: start", "files: sart", `did you mean "start"?`},
		{"files: start", "files: [check.py]", "belongs to the checker"},
		{"mkdir out", "echo a: b", "in quotes"},
		{"checker: check.py", "", "only a checker can score"},
		{"pass: ok\n", "pass: ok\n" + withProgram, "not both"},
		{"pass: ok", "pass: ok\nfiles: [start]", "move files under task"},
		{`{files: "attempts/*.jsonl"}`, "[{a: 1}]", "needs attempts"},
	} {
		refused(t, write(t, strings.Replace(taskSweep, c.old, c.changed, 1), taskFiles), "sweep.yaml:", c.want)
	}
	nested := files{"in/s.yaml": "task: {files: [../trial.js]}\ncandidates: {files: ../attempts}"}
	refused(t, beside(write(t, "", taskFiles, nested), "in/s.yaml"), "s.yaml:1: ", "outside the work folder")
}

func TestUnreadableAttemptFailsAlone(t *testing.T) {
	const hostile = "attempts/a $(x) 'b'.jsonl"
	path := write(t, taskSweep, taskFiles, files{hostile: "{\"run\": \"ls\"}\n{\"rn\\u001b\": 1}", "attempts/big.jsonl": ""})
	grow(t, beside(path, "attempts/big.jsonl"), 1e9)
	s := mustLoad(t, path)
	noticed(t, s, "will fail", "'b'.jsonl:2: unknown key", "big.jsonl is larger")
	for trial, reason := range []string{`a $(x) 'b'.jsonl:2: unknown key "rn\x1b"`, "big.jsonl is larger than the limit of 16MiB"} {
		request, err := s.Plan.Request(trial, record.StageProgram, 0, "")
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "steps", request.Steps, []string{"cat " + request.Files[0].Path + " >&2; exit 1"})
		if got := string(request.Files[0].Content); !strings.HasPrefix(got, reason) || strings.Contains(got, filepath.Dir(path)) {
			t.Errorf("the reason is %q, want %q", got, reason)
		}
		equal(t, "calls", s.Plan.Calls(trial, record.StageProgram), 2)
	}
	equal(t, "gold's first call", s.Plan.Entries[2].First, nil)

	refused(t, write(t, taskSweep, taskFiles, files{"attempts/gold.jsonl": "ls"}), "sweep.yaml:9: a control cannot be read: gold.jsonl:1: ")
}

func TestLongWritesStayOutOfTheManifest(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	p := mustLoad(t, write(t, taskSweep, taskFiles, files{"attempts/gold.jsonl": `{"write": "a", "content": "` + long + `"}`})).Plan
	if manifest, err := json.Marshal(p); err != nil || len(manifest) > len(long)/2 {
		t.Errorf("the manifest has %d bytes, %v", len(manifest), err)
	}
	if requests(t, p, 0)[1] != "[{a "+long+"}] [] []" {
		t.Error("the write lost its content")
	}
}

func TestLoadLive(t *testing.T) {
	s, err := sweep.LoadLive(write(t, taskSweep+"name: logs\nseeds: 3", files{"start/a": "1"}))
	if err != nil {
		t.Fatal(err)
	}
	digest := record.Sum([]byte("1"))
	equal(t, "sweep", *s, sweep.Sweep{Rooms: []string{"runc", "gvisor"}, BudgetUSD: new(1.0), Plan: &plan.Plan{
		Name: "logs", Mode: plan.ModeLive, MinIsolation: record.Container,
		Task: &plan.Task{
			Image: "python:3.13-slim", Workdir: "/work", Files: []plan.Source{{Name: "a", Digest: digest}},
			Setup: []string{"mkdir out", "true"}, Outputs: []string{"out/answer.txt"}, SessionMS: 300_000,
		},
		Scoring: plan.Scoring{Version: plan.NewestScoring}, Agree: plan.Agree{Copies: 2, DifferBy: plan.ByRoom},
		Limits:  plan.Limits{TimeMS: 3000, MemoryBytes: 256 << 20, OutputBytes: 1 << 20},
		Sources: plan.Sources{digest: "1"},
	}})
	if s, err = sweep.LoadLive(write(t, "task: {session_time: 1m}\nlimits: {time: 2m}\nrooms: gvisor")); err != nil {
		t.Fatal(err)
	}
	noticed(t, s, "sweep.yaml:2: ", "raise session_time")
	for text, want := range map[string]string{withProgram: "needs a task", "task: {files: gone}": "does not exist", "task: {}\nlimit: {}": `"limits"?`} {
		_, err := sweep.LoadLive(write(t, text))
		inputtest.WantError(t, err, "sweep.yaml:", want)
	}
}
