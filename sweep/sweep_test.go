package sweep_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

type files = inputtest.Files

// withProgram starts a sweep, so that what follows is on line 2.
const withProgram = "program: trial.js\n"

// write makes a folder with a sweep file and trial.js, and returns the sweep's path.
func write(tb testing.TB, text string, more ...files) string {
	tb.Helper()
	base := files{"sweep.yaml": text, "trial.js": "console.log(JSON.stringify(params))"}
	return filepath.Join(inputtest.Write(tb, append([]files{base}, more...)...), "sweep.yaml")
}

func mustLoad(tb testing.TB, path string, overrides ...string) *sweep.Sweep {
	tb.Helper()
	s, err := sweep.Load(path, overrides...)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func refused(t *testing.T, path string, phrases ...string) {
	t.Helper()
	_, err := sweep.Load(path)
	inputtest.WantError(t, err, phrases...)
}

func identity(t *testing.T, s *sweep.Sweep) record.Digest {
	t.Helper()
	digest, err := s.Plan.Identity()
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func noticed(t *testing.T, s *sweep.Sweep, phrases ...string) {
	t.Helper()
	inputtest.WantLine(t, strings.Join(s.Notices, " "), phrases...)
}

// trials returns the params of every trial, the controls' too.
func trials(s *sweep.Sweep) string {
	var all []string
	for trial := range s.Plan.AllTrials() {
		all = append(all, s.Plan.Params(trial).JSON())
	}
	return strings.Join(all, " ")
}

func TestDefaults(t *testing.T) {
	path := write(t, withProgram, files{"pid.json": `{"program": "trial.js", "metric": "steps"}`})
	s := mustLoad(t, path)
	got := *s.Plan
	got.Program, got.Sources = nil, nil
	equal(t, "plan", got, plan.Plan{
		Name: filepath.Base(filepath.Dir(path)), Mode: plan.ModeSweep, Math: plan.MathPortable, Runtime: guest.Version,
		Scoring: plan.Scoring{Version: plan.NewestScoring}, Agree: plan.Agree{Copies: 2, DifferBy: plan.ByRoom},
		MinIsolation: record.Process, Limits: plan.Limits{TimeMS: 10_000, MemoryBytes: 256 << 20, OutputBytes: 1 << 20},
	})
	equal(t, "the rest", *s, sweep.Sweep{Plan: s.Plan})
	equal(t, "trials", trials(s), "{}")

	p := mustLoad(t, filepath.Join(filepath.Dir(path), "pid.json")).Plan
	equal(t, "name", p.Name, "pid")
	equal(t, "metric", p.Scoring.Metric, plan.Metric{Name: "steps", Goal: plan.Maximize, Reduce: plan.Mean})
}

const everyKey = `name: pendule à ressort
program: trial.js
parameters:
  kp: [5, 10, 15]
  kd: {range: [0, 15, 0.5]}
  ki: {logspace: [1e-3, 10, 20]}
  limit: 20
scenarios:
  theta0: [0.05, 0.1]
seeds: 5
pass: balanced
metric: {name: cost, goal: minimize, reduce: sum}
agree: {copies: all, differ_by: engine}
min_isolation: kernel
rooms: [a, b]
math: native
fresh: program
limits: {time: 1.5s, memory: 1GiB, output: 4KiB}
budget: {usd: 0}
`

func TestEveryKey(t *testing.T) {
	s := mustLoad(t, write(t, everyKey))
	p := s.Plan
	equal(t, "counts", []int{p.Candidates(), p.TrialsEach()}, []int{3 * 31 * 20, 10})
	equal(t, "last trial", p.Params(p.Trials()-1).JSON(), `{"kp":15,"kd":15.0,"ki":10.0,"limit":20,"theta0":0.1,"seed":4}`)
	equal(t, "scoring", p.Scoring, plan.Scoring{Version: 2, Pass: "balanced", Metric: plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Sum}})
	equal(t, "agree", p.Agree, plan.Agree{Copies: plan.AllCopies, DifferBy: plan.ByEngine})
	equal(t, "words", []string{p.Name, p.MinIsolation.String(), string(p.Math), string(p.Fresh)}, []string{"pendule à ressort", "kernel", "native", "program"})
	equal(t, "limits", p.Limits, plan.Limits{TimeMS: 1500, MemoryBytes: 1 << 30, OutputBytes: 4096})
	equal(t, "the rest", *s, sweep.Sweep{Plan: p, Rooms: []string{"a", "b"}, BudgetUSD: new(0.0)})
}

func TestResavedSweepIsTheSamePlan(t *testing.T) {
	want := mustLoad(t, write(t, everyKey)).Plan
	forms := inputtest.Resaved(everyKey)
	forms["Windows-1252"] = strings.ReplaceAll(everyKey, "à", "\xe0")
	for name, text := range forms {
		if got := mustLoad(t, write(t, text)).Plan; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave another plan", name)
		}
	}
}

func TestIdentity(t *testing.T) {
	want := identity(t, mustLoad(t, write(t, everyKey)))
	respelled := strings.NewReplacer("[5, 10, 15]", "{range: [+5, 0xF, 5]}", "usd: 0", "usd: 9", "[a, b]", "[c, d]", "seeds: 5", "seeds: [0, 1, 2, 3, 4]")
	equal(t, "respelled, in another folder", identity(t, mustLoad(t, write(t, respelled.Replace(everyKey)))), want)
	if identity(t, mustLoad(t, write(t, everyKey, files{"trial.js": "console.log(JSON.stringify(params)) "}))) == want {
		t.Error("one more byte of program left the identity as it was")
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"parametrs: {a: 1}":                        `unknown key "parametrs"; did you mean "parameters"?`,
		`"\e[2J": 1`:                               `unknown key "\x1b[2J"`,
		"program: b.js":                            `"program" is repeated from line 1`,
		"limits: {timeout: 1s}":                    `did you mean "time"?`,
		"limits: {time:1s}":                        "space after the colon",
		"limits: {time: 10}":                       "with its unit",
		"limits: {time: 25h}":                      "to 24h",
		"limits: {memory: 256}":                    "with its unit",
		"limits: {output: 17MiB}":                  "to 16MiB",
		"limits:":                                  "limits has no value",
		"metric: {name: a, goal: maximise}":        `did you mean "maximize"?`,
		"metric: {goal: minimize}":                 "no name",
		"metric: a\npass: a":                       "both true-or-false and a number",
		"agree: {copies: 0}":                       "all, or a whole number from 1 to 64",
		"agree: {differ_by: engines}":              `did you mean "engine"?`,
		"min_isolation: gvisor":                    "process, container, kernel, vm",
		"fresh: trial":                             "run, program",
		"math: fast":                               "portable, native",
		"rooms: []":                                "empty list",
		"rooms: [goja, goja]":                      "twice",
		"rooms: [goja]":                            "2 copies need as many rooms",
		"budget: 5":                                "{usd: 5}",
		"budget: {usd: $5}":                        "no quotes or unit",
		"parameters: [{a: 1}]":                     "under candidates",
		"candidates: subs/*.js":                    `{files: "submissions/*.js"}`,
		"candidates: {}":                           "has no files",
		"candidates: {file: a.js}":                 `did you mean "files"?`,
		`candidates: {files: "*.ts"}`:              `"*.ts" matches no file`,
		`candidates: {files: "*.js"}`:              "another role",
		"candidates: []":                           "empty list",
		"scenarios: angles.csv":                    "angles.csv: file does not exist",
		"scenarios: [1, 2]":                        "must be a map",
		"files: []":                                "empty list",
		"checker: trail.js":                        `did you mean "trial.js"?`,
		"checker: sweep.yaml":                      "not a program",
		"checker_files: [sweep.yaml]":              "need a checker",
		"controls: {must_pass: [trial.js]}":        "need a pass",
		"controls: {}\npass: ok":                   "no controls",
		"seeds: 0":                                 "a count from 1",
		"seeds: [1, 2.5]":                          "whole numbers",
		"parameters: {seed: 1}\nseeds: 2":          `"seed" is used twice`,
		"scenarios: {a: 1}\nparameters: {a: 2}":    "sweep.yaml:3; rename one",
		"parameters: {a: 1}\ncandidates: [{a: 2}]": `"a" is used twice`,
	} {
		t.Run(line, func(t *testing.T) { refused(t, write(t, withProgram+line), "sweep.yaml:2: ", want) })
	}
	for text, want := range map[string]string{
		"": "start with program", "- a": "map of keys", "seeds: 2": "nothing to run", "program: [a.js]": "one file",
	} {
		refused(t, write(t, text), "sweep.yaml:1: ", want)
	}
}

func TestProgramThatDoesNotBuild(t *testing.T) {
	refused(t, write(t, "program: a.ts", files{"a.ts": "let a = 1\nlet b: = 2\n"}), "sweep.yaml:1: ", "a.ts:2")
}

func TestNoticesAreCapped(t *testing.T) {
	labels := strings.Repeat(`{"name": "gone.js"}`+"\n", 80)
	s := mustLoad(t, write(t, "candidates: {files: trial.js, labels: l.jsonl}", files{"l.jsonl": labels}))
	equal(t, "notices", len(s.Notices), 51)
	noticed(t, s, "31 more notices")
}

// FuzzLoad checks that a plan which loads survives its manifest and yields its requests.
func FuzzLoad(f *testing.F) {
	f.Add(everyKey, "kd={range:[0,1,0.5]}")
	f.Add(taskSweep, "")
	f.Add("command: node trial.js '${c}' ${args} $${\ncandidates: rows.csv\noutputs: ['*.npy']\nenv: {A: '${params}'}\nagree: {rtol: 1e-9}", "c=3")
	f.Add("command: [cat, '${name}', 1]\ncandidates: {files: attempts}\nfiles: start", "")
	f.Add(withProgram+"candidates: [{a: &x [1]}, {b: *x}]\nscenarios: rows.csv\nseeds: [3]", "c=1,'x'")
	f.Add("candidates: {files: '*.js', labels: [{name: trial.js, by: me}]}\nfiles: [rows.csv]\npass: ok", "seeds=2")
	f.Add(mixedSpace+"seeds: 4\nmetric: m\nsearch: {candidates: 9, halving: {keep: 0.5}, confirm: {top: 2}}", "net.lr={uniform: [0, 1]}")
	f.Add(wandbRandom+"parameters: {a: {parameters: {b: {distribution: q_beta, a: 0.1, q: 0.1}}}, c: {values: [no, 1], probabilities: [0.5, 0.5]}}", "")
	f.Add(wandbGrid+"run_cap: 2\nenv: {A: 1}\ncommand: ${env} python ${program} ${args_json} ${envvar:A}\nparameters: {a: {min: 1, max: 3}}", "a=1,2")
	path := write(f, "", taskFiles, files{"train.py": "import os", "rows.csv": "c\n1\n2\n"})
	f.Fuzz(func(t *testing.T, text, override string) {
		if leavesFolder(text) {
			return
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := sweep.Load(path, slices.DeleteFunc([]string{override}, func(word string) bool { return word == "" })...)
		if err != nil {
			inputtest.WantError(t, input.First(err), ": ")
			inputtest.WantLine(t, strings.ReplaceAll(err.Error(), "\n", " "))
			return
		}
		noticed(t, s)
		stored := sweep.Sweep{Plan: &plan.Plan{Sources: s.Plan.Sources}}
		manifest, err := json.Marshal(s.Plan)
		if err != nil || json.Unmarshal(manifest, stored.Plan) != nil || stored.Plan.Check() != nil {
			t.Fatalf("the manifest does not read back: %s", manifest)
		}
		equal(t, "identity", identity(t, &stored), identity(t, s))
		last := stored.Plan.AllTrials() - 1
		if _, err := stored.Plan.Request(last, record.StageProgram, 0, ""); err != nil || !json.Valid([]byte(stored.Plan.Params(last).JSON())) {
			t.Fatalf("trial %d is malformed: %v", last, err)
		}
	})
}

// leavesFolder reports whether a made-up sweep could name a path outside its folder.
func leavesFolder(text string) bool {
	for i := range len(text) {
		afterName := i > 0 && text[i-1] >= 'a' && text[i-1] <= 'z'
		if text[i] == '\\' || text[i] == 0 || text[i] == '/' && !afterName || strings.HasPrefix(text[i:], "..") {
			return true
		}
	}
	return false
}

func TestAMetricThatSoundsLikeACostGetsANotice(t *testing.T) {
	for _, name := range []string{"cost", "val_loss", "meanError", "RMSE", "{name: settling time, reduce: max}", "latency_ms"} {
		s := mustLoad(t, write(t, withProgram+"metric: "+name))
		equal(t, name, s.Plan.Scoring.Metric.Goal, plan.Maximize)
		noticed(t, s, "sweep.yaml:2: the highest ", "goal: minimize")
	}
	for _, name := range []string{"steps", "terrors", "uptime", "glossary", "{name: time, goal: maximize}", "{name: cost, goal: minimize}"} {
		equal(t, name, mustLoad(t, write(t, withProgram+"metric: "+name)).Notices, nil)
	}
}

func TestEveryMistakeIsReportedOnce(t *testing.T) {
	more := files{"bad.ts": "let b: = 2", "a.csv": "a,b\n1\n"}
	for text, want := range map[string][]string{
		"progam: trial.js\npas: ok\ncontrols: {must_pass: trial.js}": {`1: unknown key "progam"`, `2: unknown key "pas"`},
		"program: bad.ts\nchecker: a.csv\nseeds: 0\nlimits: {time: 1, memory: 1}": {
			"bad.ts:1", "2: a.csv is not a program", "3: seeds cannot", "4: time cannot", "4: memory cannot",
		},
		withProgram + "candidates: a.csv\nparameters:\n  a: [.inf, 1e999]\n  b: []\n  c: 1\nscenarios: {c: 1}\nfiles: [x, y]": {
			"a.csv:2: ", "4: JSON has no", "4: a double", "5: b is an empty", `7: the name "c"`, "8: x: ", "8: y: ",
		},
		withProgram + "parameters: {a: &a [.inf], b: *a}\nencoding: klingon": {"2: JSON has no", "3: encoding cannot"},
		"task: {}\nfresh: program":                 {"needs attempts", "a sandbox of its own"},
		"task: {workdir: a, setup: []}\nmetric: m": {"workdir", "setup", "needs attempts", "only a checker"},
	} {
		_, err := sweep.Load(write(t, text, more))
		inputtest.WantMistakes(t, err, want...)
	}
	text := withProgram
	for i := range 100 {
		text += "zz" + strconv.Itoa(i) + ": 1\n"
	}
	_, err := sweep.Load(write(t, text))
	inputtest.WantMistakes(t, err, append(slices.Repeat([]string{"unknown key"}, 20), "more mistakes are left out")...)
}
