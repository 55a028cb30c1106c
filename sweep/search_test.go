package sweep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const mixedSpace = withProgram + `parameters:
  kp: {uniform: [1, 50]}
  net: {lr: {log_uniform: [1e-5, 1]}, depth: {int_uniform: [1, 8]}}
  mode: [a, 2.0]
`

// Old bundles are reused by their values, so a sample may never change.
func TestASampleIsFixed(t *testing.T) {
	for method, want := range map[string]string{
		"halton": `{"kp":10.1314,"net":{"lr":0.0674498,"depth":7},"mode":"a"} {"kp":34.6314,"net":{"lr":0.00145316,"depth":5},"mode":2.0}`,
		"random": `{"kp":32.8321,"net":{"lr":0.058448,"depth":2},"mode":2.0} {"kp":20.7562,"net":{"lr":0.00256319,"depth":2},"mode":"a"}`,
	} {
		equal(t, method, trials(mustLoad(t, write(t, mixedSpace+"search: {candidates: 2, method: "+method+"}"))), want)
	}
}

func TestASampleGrowsAtItsEnd(t *testing.T) {
	for _, method := range []string{"halton", "random"} {
		sample := func(space string, count, seed int) string {
			return trials(mustLoad(t, write(t, fmt.Sprintf("%ssearch: {method: %s, candidates: %d, seed: %d}", space, method, count, seed))))
		}
		small := sample(mixedSpace, 20, 0)
		equal(t, "a larger sample starts with it", strings.HasPrefix(sample(mixedSpace, 50, 0), small+" "), true)
		equal(t, "another seed repeats it", sample(mixedSpace, 20, 1) == small, false)
		withConstant := sample(strings.Replace(mixedSpace, "  kp:", "  c: 7\n  kp:", 1), 20, 0)
		equal(t, "with a constant", withConstant, strings.ReplaceAll(small, `{"kp"`, `{"c":7,"kp"`))
	}
}

func TestTheSpaceIsDescribed(t *testing.T) {
	s := mustLoad(t, write(t, mixedSpace+"  c: {range: [1, 2, 1]}\nsearch: {seed: 3}"), "kp={uniform: [1, 9]}", "net.depth=4")
	equal(t, "candidates", s.Plan.Candidates(), 64)
	equal(t, "search", *s.Plan.Search, plan.Search{Method: plan.Halton, Seed: 3, Space: []plan.Dimension{
		{Path: []string{"kp"}, Distribution: "uniform", Arguments: []float64{1, 9}},
		{Path: []string{"net", "lr"}, Distribution: "log_uniform", Arguments: []float64{1e-5, 1}},
		{Path: []string{"net", "depth"}, Distribution: "choice", Values: []string{"4"}},
		{Path: []string{"mode"}, Distribution: "choice", Values: []string{`"a"`, "2.0"}},
		{Path: []string{"c"}, Distribution: "choice", Values: []string{"1", "2"}},
	}})
}

func TestASampleIsCrossedAndItsRepeatsRunOnce(t *testing.T) {
	s := mustLoad(t, write(t, withProgram+"candidates: [{r: 1}, {r: 2}]\nparameters: {n: {int_uniform: [1, 3]}}\nsearch: {candidates: 30}"))
	equal(t, "candidates", s.Plan.Candidates(), 6)
	noticed(t, s, "sweep.yaml:3: ", "3 of 30 kept")
}

func TestRungs(t *testing.T) {
	for _, c := range []struct {
		candidates, seeds int
		halving, want     string
	}{
		{256, 16, "{first: 1, keep: 0.25}", "[{256 1} {64 4} {16 16}]"},
		{256, 20, "{}", "[{256 1} {64 4} {16 16} {4 20}]"},
		{81, 27, "{keep: 0.333}", "[{81 1} {27 3} {9 9} {3 27}]"},
		{100, 3, "{keep: 0.07}", "[{100 1} {7 3}]"}, // As doubles, 100 * 0.07 is above 7.
		{10, 4, "{first: 2, keep: 0.9}", "[{10 2} {9 3} {9 4}]"},
		{3, 100, "{}", "[{3 1} {1 100}]"},
		{5, 9, "{keep: 1e-300}", "[{5 1} {1 9}]"},
	} {
		text := fmt.Sprintf("%smetric: m\nparameters: {k: {range: [1, %d, 1]}}\nseeds: %d\nsearch: {halving: %s}", withProgram, c.candidates, c.seeds, c.halving)
		equal(t, c.halving, fmt.Sprint(mustLoad(t, write(t, text)).Plan.Search.Halving), c.want)
	}
	s := mustLoad(t, write(t, "candidates: {files: '?.js'}\npass: ok\nparameters: {k: [1, 2, 3]}\nseeds: 2\nsearch: {halving: {keep: 0.5}}", files{"a.js": "", "b.js": ""}))
	equal(t, "with files", fmt.Sprint(s.Plan.Search.Halving), "[{6 1} {3 2}]")
}

func TestConfirmHasFreshSeeds(t *testing.T) {
	for seeds, want := range map[string]string{"": "1000 1001 1002", "seeds: [1001, 1e3, 5]": "1002 1003 1004", "seeds: 1001": "1001 1002 1003"} {
		s := mustLoad(t, write(t, withProgram+"pass: ok\nparameters: {k: [1, 2]}\nsearch: {confirm: {seeds: 3}}\n"+seeds))
		equal(t, seeds, *s.Plan.Search, plan.Search{Confirm: plan.Confirm{Top: 2, Seeds: strings.Fields(want)}})
	}
	noticed(t, mustLoad(t, write(t, "command: echo ${args}\npass: ok\nsearch: {confirm: {}}")), "sweep.yaml:3: only the last round has a seed")
}

func TestSearchMistakes(t *testing.T) {
	const ranked = "\nmetric: m\nparameters: {k: [1, 2]}"
	for text, want := range map[string]string{
		"parameters: {k: {uniform: [0, 1]}}":                            "add search:",
		"parameters: {k: {uniform: [1, 1]}}\nsearch: {}":                "not below",
		"parameters: {k: {uniform: [0, a]}}\nsearch: {}":                "a number",
		"parameters: {k: {uniform: 3}}\nsearch: {}":                     "[low, high]",
		"parameters: {k: {log_uniform: [-5, -1]}}\nsearch: {}":          "not exponents",
		"parameters: {k: {int_uniform: [0, 0.5]}}\nsearch: {}":          "whole numbers",
		"parameters: {k: {loguniform: [1, 2]}}\nsearch: {}":             `did you mean "log_uniform"?`,
		"scenarios: {k: {uniform: [0, 1]}}":                             "only parameters are sampled",
		"search: {method: random}\nparameters: {k: 1}":                  "nothing to sample",
		"search: {method: grid}" + ranked:                               "needs no method",
		"search: {method: bayes}" + ranked:                              "fanseal.optuna",
		"search: {}" + ranked:                                           "asks for nothing",
		"search: {seed: 1, confirm: {}}" + ranked:                       "draws nothing",
		"search: {halving: {}}" + ranked:                                "needs several",
		"search: {halving: {first: 4}}\nseeds: 4" + ranked:              "lower first",
		"search: {halving: {keep: 4}}\nseeds: 4" + ranked:               "the share",
		"search: {halving: {}}\nseeds: 4":                               "halving needs a ranking",
		"search: {confirm: {}}":                                         "confirm needs a ranking",
		"scenarios: {seed: 1}\nsearch: {confirm: {}}" + ranked:          "comes from search.confirm",
		"search: {confirm: {seeds: 5000000}}" + ranked:                  "lower top or seeds",
		"search: {candidates: 1000000}\nseeds: 11" + ranked:             "11000000 trials",
		"parameters: {k: {lr: [1, 2]}}":                                 "{parameters: {lr: ...}}",
		"parameters: {k: {low: 1, high: 2}}":                            "{uniform: [...]}",
		"parameters: {k: {parameters: [1]}}":                            "a map such as",
		"scenarios: {k: {a: 1, b: 2}}\nparameters: {k: {c: 1, d: [2]}}": `"k" is used twice`,
	} {
		_, err := sweep.Load(write(t, withProgram+text))
		inputtest.WantError(t, err, "sweep.yaml:2: ", want)
	}
}

func TestNestedParameters(t *testing.T) {
	const want = `{"opt":{"lr":1,"adam":{"b":3}},"k":0} {"opt":{"lr":1,"adam":{"b":4}},"k":0} ` +
		`{"opt":{"lr":2,"adam":{"b":3}},"k":0} {"opt":{"lr":2,"adam":{"b":4}},"k":0}`
	for _, opt := range []string{"{lr: [1, 2], adam: {b: {values: [3, 4]}}}", "{parameters: {lr: {range: [1, 2, 1]}, adam: {parameters: {b: [3, 4]}}}}"} {
		for _, key := range []string{"parameters", "scenarios"} {
			equal(t, opt, trials(mustLoad(t, write(t, withProgram+key+": {opt: "+opt+", k: 0}"))), want)
		}
	}
	path := write(t, withProgram+"parameters: {opt: {lr: 1, m: 2}, opt.m: 3}")
	for override, want := range map[string]string{
		"opt.lr=5,6":       `{"opt":{"lr":5,"m":2},"opt.m":3} {"opt":{"lr":6,"m":2},"opt.m":3}`,
		"opt.m=5":          `{"opt":{"lr":1,"m":2},"opt.m":5}`,
		"opt=sgd":          `{"opt":"sgd","opt.m":3}`,
		"opt={a: 1, b: 2}": `{"opt":{"a":1,"b":2},"opt.m":3}`,
	} {
		equal(t, override, trials(mustLoad(t, path, override)), want)
	}
	_, err := sweep.Load(path, "opt.rl=1")
	inputtest.WantError(t, err, `did you mean "opt.lr"?`)
}

func TestNestedPlaceholders(t *testing.T) {
	s := mustLoad(t, write(t, "command: echo ${opt.lr} ${opt.kind}\nparameters: {opt: {lr: 1e-7, kind: sgd}}"))
	equal(t, "argv", argv(t, s), []string{"echo", "1e-7", "sgd"})
	equal(t, "notices", s.Notices, nil)
	refused(t, write(t, "command: echo ${opt.kidn}\nparameters: {opt: {lr: 1, kind: sgd}}"), `in opt, did you mean "kind"?`)
	refused(t, write(t, "command: echo ${opt.lr}\nparameters: {opt: [{lr: 1}, {}]}"), "sweep.yaml:2: ", "has no opt.lr")
}

func TestNestedProductIsBounded(t *testing.T) {
	refusedEarly(t, write(t, withProgram+"parameters: {o: {a: {range: [1, 9999, 1]}, b: {range: [1, 9999, 1]}}}"), "limit of 10000000")
}

func TestFormat1HasNoSearchAndNoNesting(t *testing.T) {
	for _, text := range []string{"search: {}", "method: grid", "parameters: {k: {uniform: [0, 1]}}", "parameters: {k: {parameters: {a: 1}}}"} {
		_, err := sweep.LoadFormat1(write(t, withProgram+text))
		inputtest.WantError(t, err, "unknown key")
	}
}
