package sweep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Each starts a W&B file, so that what follows is on line 3.
const (
	wandbGrid   = "program: train.py\nmethod: grid\n"
	wandbRandom = "program: train.py\nmethod: random\n"
	wandbBayes  = "program: train.py\nmethod: bayes\n"
)

func TestWandbMacros(t *testing.T) {
	const start = wandbGrid + "env: {DATA: /d}\nparameters: {a: {value: yes}, b: {value: false}, c: {parameters: {d: {value: [null, 'true']}}}}\n"
	for command, want := range map[string]string{
		"": `python3 train.py --a=True --b=False --c={"d":[None,"true"]}`,
		"${env} ${interpreter} ${program} ${args_no_boolean_flags}": `python3 train.py --a --c={"d":[None,"true"]}`,
		"python -u ${program} ${args_no_hyphens}":                   `python -u train.py a=True b=False c={"d":[None,"true"]}`,
		"echo ${args_no_equals}":                                    `echo --a True --b False --c {"d":[None,"true"]}`,
		"echo ${args_append_hydra} ${args_override_hydra}":          `echo +a=True +b=False +c={"d":[None,"true"]} ++a=True ++b=False ++c={"d":[None,"true"]}`,
		"echo ${args_json} ${args_json_file}":                       `echo {"a":true,"b":false,"c":{"d":[null,"true"]}} .fanseal/params.json`,
		"echo ${envvar:DATA} -d${envvar:DATA}/x out=${a} ${c.d} 3":  `echo /d -d/d/x out=${a} [null,"true"] 3`,
	} {
		text := start
		if command != "" {
			text += "command:\n  - " + strings.ReplaceAll(command, " ", "\n  - ")
		}
		equal(t, command, strings.Join(argv(t, mustLoad(t, writeCommand(t, text))), " "), want)
	}
}

func TestAWandbProgramTakesWhatItImports(t *testing.T) {
	path := write(t, "program: src/run.py\nmethod: grid\ncommand: torchrun --nproc 2 ${program}", files{
		"src/run.py": "import os, util\nfrom pkg.deep import x\nimport wandb, data", "src/util.py": "import more, run", "src/more.py": "", "src/other.py": "",
		"src/pkg/__init__.py": "", "src/pkg/deep/x.py": "import last", "src/last.py": "", "src/data/a.csv": "", "src/wandb/run-1/code.py": "",
	})
	s := mustLoad(t, path)
	equal(t, "files", listing(request(t, s, 0, record.StageProgram)), "src/run.py src/last.py src/more.py src/pkg/__init__.py src/pkg/deep/x.py src/util.py")
	noticed(t, s, "into the sandbox and the bundle: src/last.py", "uses wandb")

	refused(t, write(t, wandbGrid+"checker: check.py", files{"train.py": "import check", "check.py": ""}), "check.py belongs to the checker")
}

func TestAWandbProgramMayBeInTheCurrentFolder(t *testing.T) {
	folder := inputtest.Write(t, files{"sweeps/a.yaml": wandbGrid + "files: data.csv", "train.py": "", "data.csv": ""})
	_, err := sweep.Load(filepath.Join(folder, "sweeps", "a.yaml"))
	inputtest.WantMistakes(t, err, "train.py: file does not exist", "data.csv: file does not exist")
	t.Chdir(folder)
	s := mustLoad(t, "sweeps/a.yaml")
	equal(t, "files", listing(request(t, s, 0, record.StageProgram)), "train.py data.csv")
	noticed(t, s, "from the current folder")
}

func TestWandbDistributions(t *testing.T) {
	for form, want := range map[string]string{
		"min: 1, max: 1_000":                                        "int_uniform [1 1000] 0 []",
		"min: 0, max: 1.0":                                          "uniform [0 1] 0 []",
		"min: 1e-5, max: 1":                                         "uniform [1e-05 1] 0 []",
		"distribution: uniform, min: 0, max: 1":                     "uniform [0 1] 0 []",
		"distribution: q_uniform, min: 0, max: 9":                   "uniform [0 9] 1 []",
		"distribution: log_uniform, min: -1, max: 0":                "log_uniform [0.3679 1] 0 []",
		"distribution: q_log_uniform, min: 0, max: 2, q: 0.5":       "log_uniform [1 7.389] 0.5 []",
		"distribution: inv_log_uniform, min: 0, max: 2":             "log_uniform [0.1353 1] 0 []",
		"distribution: log_uniform_values, min: 1, max: 2":          "log_uniform [1 2] 0 []",
		"distribution: inv_log_uniform_values, min: 1, max: 2":      "log_uniform [1 2] 0 []",
		"distribution: q_log_uniform_values, min: 8, max: 64, q: 8": "log_uniform [8 64] 8 []",
		"distribution: normal":                                      "normal [0 1] 0 []",
		"distribution: q_normal, mu: -5, sigma: 2, q: 2":            "normal [-5 2] 2 []",
		"distribution: log_normal, mu: 1":                           "log_normal [1 1] 0 []",
		"distribution: q_log_normal, sigma: 3":                      "log_normal [0 3] 1 []",
		"distribution: beta, b: 5":                                  "beta [1 5] 0 []",
		"distribution: q_beta, a: 2, q: 0.1":                        "beta [2 1] 0.1 []",
		"distribution: constant, value: [1]":                        "choice [] 0 [[1]]",
		"distribution: categorical, values: [off, 'on', '(3)']":     `choice [] 0 [false "on" "(3)"]`,
		"values: [1, 2], probabilities: [0.25, 0.75]":               "choice [0.25 0.75] 0 [1 2]",
	} {
		s := mustLoad(t, writeCommand(t, wandbRandom+"run_cap: 3\nparameters: {x: {"+form+"}, y: {min: 0, max: 0.5}}"))
		d := s.Plan.Search.Space[0]
		equal(t, form, fmt.Sprintf("%s %.4g %v %v", d.Distribution, d.Arguments, d.Step, d.Values), want)
		equal(t, form+": candidates", s.Plan.Candidates(), 3)
	}
}

func TestWandbGrids(t *testing.T) {
	for text, want := range map[string]string{
		"parameters: {x: {min: 1, max: 3}}":                                        `{"x":1} {"x":2} {"x":3}`,
		"parameters: {x: {distribution: q_uniform, min: 0, max: 0.3, q: 0.1}}":     `{"x":0.0} {"x":0.1} {"x":0.2}`,
		"parameters: {x: {distribution: q_uniform, min: 1, max: 6, q: 2}}":         `{"x":1} {"x":3} {"x":5}`,
		"run_cap: 9\nparameters:\n  x:\n    values:\n    - (1, 2)":                 `{"x":"(1, 2)"}`,
		"run_cap: 3\nparameters: {x: {min: 1, max: 9999}, y: {min: 1, max: 9999}}": `{"x":1,"y":1} {"x":1,"y":2} {"x":1,"y":3}`,
	} {
		s := mustLoad(t, writeCommand(t, wandbGrid+text))
		equal(t, text, trials(s), want)
		equal(t, "search", s.Plan.Search, nil)
	}
}

func TestWandbNamesWhatItDoesNotHonour(t *testing.T) {
	const varies = "\nparameters: {x: {values: [1, 2, 3]}}"
	for text, want := range map[string]string{
		wandbGrid + "early_terminate: {type: hyperband}":           ":3: early_terminate is not used",
		wandbGrid + "entity: me":                                   ":3: entity is not used",
		wandbGrid + "job: a/b/c":                                   ":3: job is not used",
		wandbGrid + "metric: {name: a, goal: maximize, target: 1}": ":3: target is not used",
		wandbGrid + "metric: {name: a}":                            ":3: the lowest a wins",
		wandbGrid + "run_cap: 2" + varies:                          ":3: the grid has more points than run_cap",
		wandbGrid + "command: echo --x=${x}":                       ":3: \"--x=${x}\" is passed as it is",
		wandbRandom + varies:                                       ":2: W&B would search without end",
		wandbRandom + "parameters: {x: {distribution: log_uniform, min: 1e-4, max: 0.1}}": "from 1 to 1.105; for values, write log_uniform_values",
	} {
		noticed(t, mustLoad(t, writeCommand(t, text)), want)
	}
}

func TestWandbTakesOurKeys(t *testing.T) {
	s := mustLoad(t, writeCommand(t, wandbRandom+"run_cap: 8\nmetric: {name: a}\nparameters: {x: {value: 1}}\nseeds: 2\nsearch: {seed: 1, halving: {}}"), "x={min: 0.0, max: 1}")
	equal(t, "goal", s.Plan.Scoring.Metric.Goal, plan.Minimize)
	equal(t, "rungs", fmt.Sprint(s.Plan.Search.Halving), "[{8 1} {2 2}]")
	equal(t, "last word", argv(t, s)[3], "--seed=0")
}

func TestBayesIsDriven(t *testing.T) {
	path := writeCommand(t, wandbBayes+"run_cap: 30\nparameters: {x: {min: 1, max: 3}, y: {value: true}}")
	refused(t, path, "sweep.yaml:2: ", "python -m fanseal.optuna "+path)
	s, err := sweep.LoadDriven(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "notices", s.Notices, nil)
	equal(t, "run_cap", s.Plan.Search.Candidates, 30)
	asked, err := s.ReadAsk(ask(`{"x": 2}`))
	equal(t, "error", err, nil)
	equal(t, "round", s.Plan.AddRound(s.Plan.Ask(asked)), nil)
	equal(t, "argv", argv(t, s), []string{"python3", "train.py", "--x=2", "--y=True"})
}

func TestWandbMistakes(t *testing.T) {
	t.Setenv("DATA", os.TempDir())
	x := func(form string) string { return wandbRandom + "parameters: {x: {" + form + "}}" }
	for text, want := range map[string]string{
		"method: grid\njob: a/b/c":                                                   ":2: job names code that W&B Launch keeps",
		"program: train.py\nrun_cap: 3":                                              "needs a method",
		"program: train.py\nmethod: halton":                                          "move it under search",
		"program: train.py\nmethod: custom":                                          "enqueue -drive",
		"program: train.py\nmethod: randm":                                           `did you mean "random"?`,
		"program: trial.js\nmethod: random":                                          "search: {method: random}",
		"method: grid\ncommand: python ${program}":                                   "add program:",
		wandbGrid + "command: echo ${envvar:DATA}":                                   ":3: no variable of this machine is passed on",
		wandbGrid + "command: echo ${arg}":                                           `:3: nothing is named ${arg}; did you mean "args"?`,
		wandbGrid + "command: ${args_json}":                                          "names no program",
		wandbGrid + "run_caps: 3":                                                    `did you mean "run_cap"?`,
		wandbGrid + "search: {candidates: 3}":                                        "remove search.candidates",
		wandbGrid + "parameters: {x: {min: 0.0, max: 1}}":                            "change the method to random",
		wandbGrid + "parameters: {x: {min: 0, max: 1e9, distribution: int_uniform}}": "limit of 10000000",
		wandbGrid + "command: echo ${args_json}\nparameters: {x: " + strings.Repeat("x", 1<<17) + "}": "limit of 127KiB",
		x("min: 1"):               "both min and max",
		x("min: 2, max: 1"):       "not below",
		x("min: 1, max: 2, q: 1"): `unknown key "q"`,
		x("distribution: loguniform, min: 1, max: 2"):     `did you mean "log_uniform"?`,
		x("distribution: log_uniform, min: 1, max: 1000"): "log_uniform_values",
		x("distribution: log_normal, mu: 1000"):           "a double cannot hold what was drawn",
		x("distribution: categorical"):                    "has no values",
		x("values: [1, 2], probabilities: [1]"):           "2 values, and 1 probabilities",
		x("values: [1, 2], probabilities: [0.5, 0.6]"):    "come to 1.1",
	} {
		refused(t, writeCommand(t, text), want)
	}
}
