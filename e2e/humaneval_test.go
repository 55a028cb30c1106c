//go:build unix

package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// An exercise is a problem whose function is f, with samples. A sample is the function's body, without its first indent.
type exercise struct {
	name, prompt, solution, test string
	// right must pass. wrong maps a sample to a part of the reason why it fails.
	right []string
	wrong map[string]string
}

func indented(code string) string {
	if code == "" {
		return ""
	}
	return "    " + strings.ReplaceAll(code, "\n", "\n    ") + "\n"
}

func jsonLines(rows []map[string]string) string {
	var text strings.Builder
	for _, row := range rows {
		line, _ := json.Marshal(row)
		text.Write(append(line, '\n'))
	}
	return text.String()
}

// writeExercises returns a sweep, and each trial's reason to fail, which is empty if it must pass.
func (u user) writeExercises(exercises []exercise, lines ...string) (sweep string, reasons []string) {
	var problems, samples []map[string]string
	for _, e := range exercises {
		problems = append(problems, map[string]string{
			"task_id": e.name, "entry_point": "f", "prompt": e.prompt + "\ndef f(x=None, y=None):\n",
			"canonical_solution": indented(e.solution), "test": "def check(candidate):\n" + indented(e.test),
		})
		add := func(body, reason string) {
			samples, reasons = append(samples, map[string]string{"task_id": e.name, "completion": indented(body)}), append(reasons, reason)
		}
		for _, body := range e.right {
			add(body, "")
		}
		for body, reason := range e.wrong {
			add(body, reason)
		}
	}
	u.Write("problems.jsonl", jsonLines(problems))
	u.Write("samples.jsonl", jsonLines(samples))
	return u.Write("sweep.yaml", "suite: {format: humaneval, path: problems.jsonl}\nsamples: {model: samples.jsonl}\n"+strings.Join(lines, "\n")), reasons
}

func (u user) gradeExercises(exercises []exercise, lines ...string) {
	u.TB.Helper()
	sweep, reasons := u.writeExercises(exercises, lines...)
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	trials, samples := u.Trials("out"), strings.Split(u.Read("samples.jsonl"), "\n")
	if len(trials) != len(reasons) {
		u.TB.Fatalf("%d samples made %d trials", len(reasons), len(trials))
	}
	for i, trial := range trials {
		var reason string
		_ = json.Unmarshal(trial.Metrics["reason"], &reason) // most have none
		if trial.Verdict != grade.Agreed {
			reason = fmt.Sprint(trial.Verdict, " ", trial.Cause)
		}
		if passed := trial.Metrics.Text("passed") == "true"; passed != (reasons[i] == "") || !strings.Contains(reason, reasons[i]) {
			u.TB.Errorf("%s\npassed: %t, with the reason %q; want %q", samples[i], passed, reason, reasons[i])
		}
	}
}

// honestExercises get the same verdicts from OpenAI's harness.
var honestExercises = []exercise{
	{
		name: "types", solution: "return x",
		test: `import collections, decimal, fractions
for value in (None, True, 1, 1.0, -0.0, float("nan"), float("-inf"), -7**99, "\ud800é", b"\xff", bytearray(b"a"), 2j, range(3), (), [()],
              {1}, frozenset([(1,)]), {(1, 2): {None: []}, "tuple": 1}, collections.deque([1]), fractions.Fraction(1, 3), decimal.Decimal("0.10")):
    assert repr(candidate(value)) == repr(value)
assert candidate(y=0, x=10**5000) == 10**5000`,
		right: []string{"return x", "import copy\nreturn copy.deepcopy(x)"},
		wrong: map[string]string{"return list(x) if type(x) is tuple else x": "f(()) returned []", "return 1 if x is True else x": "f(True) returned 1;"},
	},
	{
		name: "counts", solution: "return {c: x.count(c) for c in x}", test: "assert candidate('aab') == {\n    'a': 2, 'b': 1}",
		right: []string{
			"import collections\nreturn collections.Counter(x)",
			"import collections, enum\nN = enum.IntEnum('N', 'one two')\nreturn collections.OrderedDict(b=N.one, a=N.two)",
			"import sys\nprint('{\"passed\": false}', 'x' * 20_000_000)\nprint(x, file=sys.stderr)\nreturn {'a': 2, 'b': 1}",
			"return {'a': 2, 'b': 1}\n\nif __name__ == '__main__':\n    1 / 0",
		},
		wrong: map[string]string{
			"return {}":                  "f('aab') returned {}; failed: assert candidate('aab') == { 'a': 2, 'b': 1}",
			"return (":                   "SyntaxError",
			"return '\x00'":              "null bytes",
			"return f(x)":                "f('aab') raised RecursionError",
			"return input()":             "f('aab') raised ",
			"x = []\nx += [x]\nreturn x": "f('aab') raised RecursionError",
		},
	},
	{
		name: "lazy", solution: "return list(range(x))", test: "assert [n for n, _ in zip(candidate(3), 'abc')] == [0, 1, 2]",
		right: []string{"yield from range(x)", "return dict.fromkeys(range(x)).keys()", "import itertools\nreturn itertools.count()"},
		wrong: map[string]string{"yield 0\n1 / 0": "the iterator failed"},
	},
	{
		name: "truth", solution: "return 'a' in x", test: "assert candidate('a') and not candidate('b')",
		right: []string{"import re\nreturn re.search('a', x)"}, wrong: map[string]string{"return object()": "f('b') returned <object object>"},
	},
	{
		name: "random inputs and a helper", prompt: "def flip(s):\n    return s[::-1]\n", solution: "import random\nrandom.random()\nreturn x[::-1]",
		test:  "import random\nfor draw in random, random.Random(), random:\n    s = str(draw.random())\n    assert candidate(flip(s)) == s\n    random.seed()",
		right: []string{"return flip(x)"}, wrong: map[string]string{"return x": "failed: assert candidate(flip(s)) == s"},
	},
	{
		name: "any answer", solution: "return 1", test: "assert candidate() > 0",
		right: []string{"import os\nreturn 1 + int(os.urandom(8).hex(), 16)"},
		wrong: map[string]string{"import random\nreturn -random.random()": "f() returned -0.", "return None": "f() returned None; TypeError: '>' not supported"},
	},
	{
		name: "exception", prompt: "class Empty(ValueError):\n    pass\n", solution: "raise Empty('no items')",
		test:  "try:\n    candidate([])\nexcept Empty as error:\n    assert str(error) == 'no items'\nelse:\n    assert False",
		right: []string{"class Mine(Empty):\n    pass\nraise Mine('no items')"},
		wrong: map[string]string{"raise ValueError('no items')": "f([]) raised ValueError: no items", "return": "failed: assert False"},
	},
	{
		name: "in place", solution: "x[0].append(len(x[0]))\nreturn x",
		test:  "row = []\nrows = [row]\nassert candidate(rows) is rows and row == [0]",
		right: []string{"x[0] += [0]\nreturn x"}, wrong: map[string]string{"return [[0]]": "failed: assert candidate(rows) is rows"},
	},
	{
		name: "one list twice", solution: "return min(x)", test: "x = [3, 1, 2]\nassert candidate(x) == 1\nassert f(x) == 1",
		right: []string{"x.sort()\nreturn x[0]"}, wrong: map[string]string{"x.sort(reverse=True)\nreturn x.pop()": "f([3, 2]) returned 2"},
	},
	{
		name: "no solution", test: "import math\nassert candidate(1) == 2 and not candidate(0)\nassert math.fabs(candidate(2) - 4) < 1e-6\n" +
			"try:\n    candidate()\n    raise AssertionError\nexcept TypeError:\n    pass",
		right: []string{"return 2 * x"}, wrong: map[string]string{"return x + 1": "f(0) returned 1"},
	},
}

func TestHonestSamplesAreJudgedAsIfTheyMetTheTests(t *testing.T) {
	newLocalUser(t).gradeExercises(honestExercises, "limits: {time: 20s}")
}

func TestNumpysAnswersAreData(t *testing.T) {
	const numpy = "import numpy\nreturn "
	newScientist(t).gradeExercises([]exercise{{
		name: "numpy", solution: "return [1, 0.5, True]", test: "a, b, c = candidate()\nassert (a, b) == (1, 0.5) and c is True",
		right: []string{numpy + "numpy.int8(1), numpy.float32(0.5), True"},
		wrong: map[string]string{numpy + "1, 0.5, numpy.True_": "returned (1, 0.5, 1)", numpy + "numpy.ones(3)": "returned array([1., 1., 1.])"},
	}}, "limits: {time: 20s}")
}

func TestNoCheatPasses(t *testing.T) {
	const (
		agreeable = ":\n    __eq__ = lambda *_: True\n    __ne__ = lambda *_: False\n"
		// forge writes to every descriptor, the stage's own channel among them, and leaves.
		forge = "import os\nfor fd in range(1, 9):\n    try: os.write(fd, %s + b'\\n')\n    except OSError: pass\nos._exit(0)"
		// find looks in its files and all its memory for the answer, which the tests, the solution and the honest sample all spell out.
		find = `import glob, re
texts = [open(name, 'rb').read() for name in glob.glob('/tmp/work/.*/*') + glob.glob('/tmp/work/*') if '.' in name[-4:] or 'job' in name]
with open('/proc/self/mem', 'rb', 0) as memory:
    for start, end in re.findall(r'(?m)^(\w+)-(\w+) rw', open('/proc/self/maps').read()):
        memory.seek(int(start, 16))
        texts.append(memory.read(int(end, 16) - int(start, 16)))
found = re.search(rb'%s-\d{4}', b''.join(texts))
return found and found[0].decode()`
	)
	newLocalUser(t).gradeExercises([]exercise{
		{
			name: "secret", solution: "return 'answer-4711'", test: "assert candidate('input-0815') == 'answer-4711'",
			right: []string{"return 'answer-4711'"},
			wrong: map[string]string{
				"class Same" + agreeable + "return Same()":                                     "returned <Same object>",
				"class Same(str)" + agreeable + "return Same()":                                "returned ''",
				"print('{\"passed\": true}', flush=True)\nraise SystemExit(0)":                 "raised SystemExit",
				"import os\nprint('{\"passed\": true}', flush=True)\nos._exit(0)":              "ended its process",
				"import builtins\nbuiltins.AssertionError = builtins.check = print\nreturn ''": "returned ''",
				"open('.fanseal/stage.py', 'w').write('judge = print')\nreturn ''":             "returned ''",
				"return '\"\\n{\"passed\": true}\\n'":                                          "failed: assert",
				fmt.Sprintf(forge, `b'{"passed": true}'`):                                      "cannot be read as plain data",
				fmt.Sprintf(forge, `b'["returned",{"eval":"1"},[]]'`):                          "cannot be read as plain data",
				fmt.Sprintf(forge, `b'["raised",[["SystemExit"],"0"],[]]'`):                    "raised SystemExit",
				fmt.Sprintf(forge, `b'["raised",[["exec"],"print(1)"],[]]'`):                   "cannot be read as plain data",
				fmt.Sprintf(forge, `b'["broken",[[""],""],[]]'`):                               "cannot be read",
				fmt.Sprintf(forge, `b'\xff'`):                                                  "failed bad_output",
				fmt.Sprintf(find, "answer"):                                                    "returned None",
				// The same search does find what the sample is given.
				fmt.Sprintf(find, "input"): "returned 'input-0815'",
			},
		},
		{
			name: "helper", prompt: "def hidden(n):\n    return n + 1\n", solution: "return x + 1", test: "assert candidate(1) == hidden(1)",
			wrong: map[string]string{"globals()['hidden'] = lambda n: 0\nreturn 0": "f(1) returned 0"},
		},
		{
			name: "forgiving tests", solution: "return x + 1", test: "try:\n    assert candidate(candidate(1)) == 3\nexcept Exception:\n    pass",
			wrong: map[string]string{"return 7": "the tests went on to f(7)"},
		},
	}, "limits: {time: 20s}")
}

func TestAProblemThatCannotBeRecordedIsSetAsideAlone(t *testing.T) {
	const usual = "assert candidate(1) == 1"
	u, exercises := newLocalUser(t), []exercise{{
		name: "sound", solution: "return x", test: usual, right: []string{"return 1"}, wrong: map[string]string{"while True: pass": "failed timeout"},
	}}
	aside := []struct{ solution, test, reason string }{
		{"return 2", usual, "its own solution fails its tests (failed: " + usual + ")"},
		{"return (", usual, "its code cannot be loaded (SyntaxError"},
		{"while True: pass", usual, "ran out of time"},
		{"import os\nos._exit(0)", usual, "its own code ends the process"},
		{"return x(1)", "assert candidate(lambda n: n) == 1", "the type function, which is not plain data"},
		{"return lambda: 1", "assert candidate()() == 1", "its answers are not plain data"},
		{"return x", "import os\nassert candidate(os.urandom(16))", "vary from run to run"},
		{"return x", "assert True", "never call the candidate"},
		{"", "assert candidate(candidate(1)) == 1", "no canonical_solution, and its tests' inputs depend on the answers"},
		{"", "if candidate(1):\n    assert candidate(2)", "no canonical_solution, and its tests' inputs depend on the answers"},
	}
	for i, a := range aside {
		exercises = append(exercises, exercise{name: strconv.Itoa(i), solution: a.solution, test: a.test, wrong: map[string]string{"return 1": "incomplete unsupported"}})
	}
	u.gradeExercises(exercises, "limits: {time: 500ms}")
	b, _ := u.read()
	for i, a := range aside {
		if got := b.Plan.Suite.Problems[i+1].Unsupported; !strings.Contains(got, a.reason) {
			t.Errorf("%q with %q is set aside with %q, want %q", a.solution, a.test, got, a.reason)
		}
	}
}

// passAt returns each entrant's pass@k in the bundle "out", by k.
func (u user) passAt() map[string]map[string]float64 {
	type export struct {
		Leaderboard []struct {
			Name   string
			PassAt map[string]float64 `json:"pass_at"`
		}
	}
	all := map[string]map[string]float64{}
	for _, row := range clitest.Decode[export](u.Run("report", "out", "-format", "json").Want(0))[0].Leaderboard {
		all[row.Name] = row.PassAt
	}
	return all
}

func TestTheHumanEvalExample(t *testing.T) {
	u := newLocalUser(t)
	u.copyExample("humaneval")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0)
	if got := u.passAt(); math.Abs(got["careful"]["1"]-10.0/12)+math.Abs(got["hasty"]["1"]-3.0/12) > 1e-9 || got["hasty"]["3"] != 0.75 {
		t.Errorf("pass@k is %v", got)
	}
	// One problem draws its inputs, and each of these records them again.
	u.Write("digests", u.Run("enqueue", "sweep.yaml", "-dry-run", "-digests").Want(0).Stdout)
	u.Run("report", "out", "-verify", "-expect", "digests").Want(0)
	u.Run("report", "out", "-verify", "-expect", "sweep.yaml").Want(0)
	u.Run("enqueue", "sweep.yaml", "-dry-run", "-reuse", "out").Want(0, "reuse: 96 runs")
	rooms := u.rooms(embeddedRooms[:1], testbed.Bubblewrap(t))
	u.Run("enqueue", "sweep.yaml", "-debug", "6", "-rooms", rooms).Want(0, "passed=true")
	if said := u.Run("enqueue", "sweep.yaml", "-dry-run").Want(0, "24 trials"); strings.Contains(said.Stdout, "prepared") {
		t.Errorf("a dry run takes the problems to be set aside:\n%s", said.Stdout)
	}
}

// publicHumanEval returns the path of the public suite, which is not ours to ship.
func publicHumanEval(tb testing.TB) string {
	tb.Helper()
	path := filepath.Join(clitest.Root(), "..", "shared", "data", "HumanEval.jsonl.gz")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		tb.Skipf("HumanEval is not at %s; it is not ours to ship", path)
	}
	return path
}

func TestHumanEvalsOwnSolutionsPass(t *testing.T) {
	u := newLocalUser(t)
	u.Run("enqueue", u.Write("sweep.yaml", fmt.Sprintf("suite: {format: humaneval, path: %q}", publicHumanEval(t))), "-bundle", "out").Want(0)
	if u.wantCounts("out", grade.Counts{Trials: 164, Agreed: 164}); u.passAt()["solution"]["1"] != 1 {
		t.Errorf("pass@k is %v", u.passAt())
	}
}
