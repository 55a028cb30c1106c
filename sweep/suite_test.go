package sweep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/sweep"
)

const withSuite = "suite: {format: humaneval, path: problems.jsonl%s}\n"

// suiteFiles has the problems set/0 to set/2. The entrant a has two samples of each, and b one of set/1.
func suiteFiles() files {
	var problems, samples strings.Builder
	for i := range 3 {
		fmt.Fprintf(&problems, `{"task_id": "set/%d", "prompt": "def f():\n", "entry_point": "f", "canonical_solution": "  return 1\n", `+
			`"test": "def check(f):\n  assert f() == 1\n"}`+"\n", i)
		fmt.Fprintf(&samples, strings.Repeat(`{"task_id": "set/%[1]d", "completion": "  return 1\n"}`+"\n", 2), 2-i)
	}
	return files{"problems.jsonl": problems.String(), "a.jsonl": samples.String(), "b.jsonl": `{"task_id": "set/1", "completion": "  return 2"}`}
}

func loadSuite(t *testing.T, keys, rest string) *sweep.Sweep {
	t.Helper()
	return mustLoad(t, write(t, fmt.Sprintf(withSuite, keys)+rest, suiteFiles()))
}

func TestASuitesTrialsGoByProblemAndThenEntrant(t *testing.T) {
	s := loadSuite(t, ", exclude: set/0", "samples: {b: b.jsonl, a: a.jsonl}\npass_at: [1, 2]")
	var names []string
	for _, entry := range s.Plan.Entries {
		names = append(names, entry.Name)
	}
	equal(t, "the trials", strings.Join(names, ", "), "set/1 b #0, set/1 a #0, set/1 a #1, set/2 a #0, set/2 a #1")
	equal(t, "params", s.Plan.Params(2).JSON(), `{"name":"set/1 a #1","problem":"set/1","entrant":"a","sample":1}`)
	noticed(t, s, "b has no sample for 1 of 2 problems, such as set/2", "b will have no pass@2", "set/1 has 1")
}

func TestIncludeTakesNamesPatternsAndFolders(t *testing.T) {
	for keys, want := range map[string]int{"": 3, ", include: set": 3, `, include: [set/0, "set/[02]"]`: 2, `, include: "**", exclude: "*/1"`: 2} {
		s := loadSuite(t, keys, "")
		equal(t, keys, s.Plan.Trials(), want)
		equal(t, "the entrant", fmt.Sprint(s.Plan.Suite.Entrants, s.Plan.Suite.PassAt), "[{solution true}] [1]")
	}
	noticed(t, loadSuite(t, ", exclude: other", ""), `"other" excludes no problem`)
}

func TestASuitesIdentityIsWhatWasAsked(t *testing.T) {
	const usual = "samples: {a: a.jsonl, b: b.jsonl}\n"
	first := identity(t, loadSuite(t, "", usual))
	equal(t, "under another name", identity(t, loadSuite(t, "", usual+"name: other")), first)
	for _, other := range [][2]string{{", exclude: set/0", usual}, {"", usual + "pass_at: 2"}, {"", "samples: {b: a.jsonl, a: b.jsonl}"}} {
		if identity(t, loadSuite(t, other[0], other[1])) == first {
			t.Errorf("%q would resume the first", other)
		}
	}
}

func TestMistakesInASuite(t *testing.T) {
	plain := fmt.Sprintf(withSuite, "")
	for text, want := range map[string][]string{
		"suite: problems.jsonl":                               {"sweep.yaml:1", "{format: humaneval"},
		"suite: {format: HumanEval, path: problems.jsonl}":    {"humaneval"},
		"suite: {path: problems.jsonl}":                       {"no format", "test262"},
		"suite: {format: humaneval}":                          {"no path"},
		"suite: {format: test262, path: .}\npass_at: 1":       {"sweep.yaml:2", "no entrants"},
		fmt.Sprintf(withSuite, ", include: sets"):             {`"sets" matches no problem`, `"set/2"`},
		fmt.Sprintf(withSuite, ", exclude: set"):              {"leaves no problem"},
		fmt.Sprintf(withSuite, `, include: "set/["`):          {"pattern"},
		plain + "seeds: 3":                                    {"sweep.yaml:2", "remove seeds"},
		plain + "samples: a.jsonl":                            {"sweep.yaml:2", "each entrant's name"},
		plain + "pass_at: [1, 1]":                             {"different whole numbers"},
		plain + "pass@k: [1]":                                 {"did you mean pass_at"},
		plain + "pass_at: 0":                                  {"from 1 to"},
		withProgram + "samples: {a: a.jsonl}":                 {"sweep.yaml:2", "belongs to a suite"},
		"suit: {format: humaneval, path: x}\nsamples: {a: b}": {"suite"},
	} {
		refused(t, write(t, text, suiteFiles()), want...)
	}
}
