package sweep_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	anyNames = withProgram + "parameters: {c: {value: {z: 1, a: 2}}, opt: {kind: sgd, m: 0.9}}\nscenarios: {wind: [1, 2]}\nseeds: 2"
	declared = withProgram + "parameters: {kp: {uniform: [0, 1]}, opt: {lr: [1, 2], m: 0.9}, c: 7}"
	twoFiles = "candidates: {files: '?.js'}"
	echoes   = "command: echo ${kp} ${opt.lr} ${seed} ${args}\nseeds: 1"
)

func driven(tb testing.TB, text string) *sweep.Sweep {
	tb.Helper()
	s, err := sweep.LoadDriven(write(tb, text, files{"a.js": "", "b.js": ""}))
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func ask(candidates string) []byte { return []byte(`{"candidates": [` + candidates + "]}\n") }

func argv(t *testing.T, s *sweep.Sweep) []string {
	t.Helper()
	return request(t, s, 0, record.StageProgram).Argv
}

func TestLoadDriven(t *testing.T) {
	s := driven(t, declared+"\nmetric: m\nsearch: {method: random, candidates: 9, seed: 4, confirm: {top: 3, seeds: 1}}")
	equal(t, "axes", s.Plan.CandidateAxes, nil)
	equal(t, "dimensions", len(s.Plan.Search.Space), 4)
	s.Plan.Search.Space = nil
	equal(t, "search", *s.Plan.Search, plan.Search{Method: plan.Driven, Seed: 4, Confirm: plan.Confirm{Top: 3, Seeds: []string{"1000"}}})
	noticed(t, s, "search.method is not used", "search.candidates is not used")

	for text, want := range map[string]string{
		withProgram + "metric: m\nseeds: 4\nsearch: {halving: {}}": "halving cannot",
		withProgram + "candidates: [{k: 1}]":                       "this table cannot",
		"command: echo ${kd}\nparameters: {kp: [1, 2]}":            "nothing is named ${kd}",
	} {
		_, err := sweep.LoadDriven(write(t, text))
		inputtest.WantError(t, err, want)
	}
	_, err := mustLoad(t, write(t, withProgram)).ReadAsk(ask(""))
	inputtest.WantError(t, err, "its own candidates")
}

func TestAskedCandidatesAreCompleted(t *testing.T) {
	for _, c := range [][3]string{
		{withProgram, ``, `[]`},
		{withProgram, `{"b": 1E3, "a": {"y": [{"q": -0.50, "p": "NaN"}], "x": 1e-07}}`, `[{"a":{"x":1e-7,"y":[{"p":"NaN","q":-0.5}]},"b":1000.0}]`},
		{anyNames, `{}, {"k": 1, "opt": {"m": 0, "b": 1}}`, `[{"c":{"a":2,"z":1},"opt":{"kind":"sgd","m":0.9}},{"c":{"a":2,"z":1},"opt":{"kind":"sgd","m":0,"b":1},"k":1}]`},
		{declared, `{"opt": {"lr": 5}, "kp": 0.30000000000000004}`, `[{"kp":0.30000000000000004,"opt":{"lr":5,"m":0.9},"c":7}]`},
		{twoFiles, `{"k": 1, "name": "b.js"}`, `[{"name":"b.js","k":1}]`},
		{"candidates: {files: a.js}", `{}`, `[{"name":"a.js"}]`},
	} {
		asked, err := driven(t, c[0]).ReadAsk(ask(c[1]))
		text, _ := json.Marshal(asked)
		equal(t, c[1], err, nil)
		equal(t, c[1], string(text), c[2])
	}
}

func TestAnAskedCandidateFillsTheCommand(t *testing.T) {
	s := driven(t, echoes)
	asked, err := s.ReadAsk(ask(`{"opt": {"lr": 2.0}, "kp": "a b"}`))
	equal(t, "error", err, nil)
	equal(t, "round", s.Plan.AddRound(s.Plan.Ask(asked)), nil)
	equal(t, "argv", argv(t, s), []string{"echo", "a b", "2.0", "0", "--kp=a b", `--opt={"lr":2.0}`, "--seed=0"})
}

func TestAskMistakes(t *testing.T) {
	long := `"` + strings.Repeat("x", 128<<10) + `"`
	for _, c := range [][3]string{
		{withProgram, `{"k": 1}, {"k": NaN}`, "candidates[1]: k is NaN or infinite"},
		{withProgram, `{"k": [-Infinity]}`, "candidates[0]: k is NaN or infinite"},
		{withProgram, `{"k": 1}, {"k": {"a": 1, "a": 2}}`, `candidates[1]: the key "a" is repeated`},
		{withProgram, `{"k": 9007199254740993}`, "candidates[0]: a double cannot hold"},
		{withProgram, `{}`, "candidates[0]: this candidate has no parameters"},
		{withProgram, `{"": 1}`, "has no name"},
		{withProgram, `[1]`, "candidates[0]: this cannot be a list"},
		{withProgram + "pass: ok\nsearch: {confirm: {}}", `{"seed": 1}`, "comes from the seeds"},
		{anyNames, `{"wind": 1}`, "comes from the scenarios"},
		{anyNames, `{"opt": 1}`, "write a map"},
		{declared, `{"kp": 1}`, "opt.lr is missing"},
		{declared, `{"pk": 1, "opt": {"lr": 1}}`, `declares no "pk"; did you mean "kp"?`},
		{declared, `{"kp": 1, "opt": {"lr": 1, "mm": 1}}`, `declares no "opt.mm"; did you mean "m"?`},
		{declared, `{"kp": 1, "opt.lr": 1}`, `give "opt" as a map`},
		{twoFiles, `{"k": 1}`, "pick one"},
		{twoFiles, `{"name": "trial.js"}`, "no candidate file is named"},
		{echoes, `{"kp": 1, "opt": {}}`, "${opt.lr} needs a value"},
		{echoes, `{"kp": 1, "opt": {"lr": 1}, "z": "\u0000"}`, "candidates[0]: z holds a zero byte"},
		{echoes, `{"kp": ` + long + `, "opt": {"lr": 1}}`, "limit of 127KiB"},
	} {
		_, err := driven(t, c[0]).ReadAsk(ask(c[1]))
		inputtest.WantError(t, err, "candidates[", c[2])
	}
	s := driven(t, withProgram)
	for line, want := range map[string]string{
		``: "not JSON", `{"candidates": [`: "not JSON", `[{"k": 1}]`: "no list", `{"Candidates": []}`: "no list", `{"candidates": {"k": 1}}`: "no list",
		`{"candidates": [], "x": 1}`: "other than", `{"candidates": [], "candidates": []}`: "repeated", strings.Repeat(" ", 8<<20+1): "limit of 8MiB",
	} {
		_, err := s.ReadAsk([]byte(line))
		inputtest.WantError(t, err, want)
	}
}

// What is accepted can be added to the plan, and is read as itself when it is asked again.
func FuzzReadAsk(f *testing.F) {
	var sweeps []*sweep.Sweep
	for _, text := range []string{withProgram, anyNames, declared, twoFiles, echoes} {
		sweeps = append(sweeps, driven(f, text))
	}
	f.Add(ask(`{"kp": 3, "opt": {"lr": 1e-3}}, {"opt": {"lr": 0}, "kp": [null, {"b": 1, "a": "\n"}]}`))
	f.Add(ask(`{"name": "a.js", "k": -0.0}, {"name": "b.js", "j": 1}`))
	f.Add(ask(`{"k": NaN}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, s := range sweeps {
			asked, err := s.ReadAsk(line)
			if err != nil {
				inputtest.WantLine(t, err.Error())
				continue
			}
			var texts []string
			for _, params := range asked {
				texts = append(texts, params.JSON())
			}
			again, err := s.ReadAsk(ask(strings.Join(texts, ",")))
			equal(t, "error when asked again", err, nil)
			equal(t, "asked again", again, asked)
			if p := *s.Plan; len(asked) > 0 {
				equal(t, "round", p.AddRound(p.Ask(asked)), nil)
			}
		}
	})
}
