package guest_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestPython(t *testing.T) {
	const hostile = "\"'''\\N{x}\u2028é😀"
	runExamples(t, []host{python}, []example{
		{name: "globals", stdout: hostile + " None a\nb __main__\n", stage: stage{
			main:   "check.py\nprint(params['text'], params['none'], submission, __name__)",
			params: []string{"text", string(record.AppendQuoted(nil, hostile)), "none", "null"}, submission: `"a\nb"`,
		}},
		{name: "nothing else", stdout: "['params']\n",
			stage: stage{main: "trial.py\nprint([n for n in dir() if n[0] != '_'])"}},
		{name: "each other's names", stdout: "6 True\n", stage: stage{
			main:       "trial.py\nfrom __future__ import annotations\nimport pickle\ngain = 2\nprint(control(3), pickle.loads(pickle.dumps(control)) is control)",
			candidates: []string{"a.py\n\ufeff#!/usr/bin/env python3\r\ndef control(x):\r\n    return gain * x"},
		}},
		{name: "files", stdout: "1 2 raw\n", stage: stage{
			main:  "src/trial.py\nimport near, lib.far\nprint(near.n, lib.far.n, open('d/t.txt').read())",
			files: []string{"src/near.py\nn = 1", "lib/far.py\nn = 2", "d/t.txt\nraw", "json.py\nraise SystemExit(9)"},
		}},
		{name: "whole program", stage: stage{candidates: []string{"a.py\nimport sys\nprint(params['name'])\nsys.exit(3)"}}, stdout: "a.py\n", exit: 3},
		{name: "empty candidate", stage: stage{main: "trial.py\nprint(1)", candidates: []string{"a.py\n"}}, stdout: "1\n"},
		{name: "traceback", exit: 1, stderr: []string{
			"Traceback (most recent call last):\n  File \"trial.py\", line 2, in <module>\n    control()\n",
			`File "a.py", line 3, in control`, `File "plant.py", line 2, in step`, "ZeroDivisionError",
		}, stage: stage{
			main: "trial.py\n\ncontrol()", candidates: []string{"a.py\nimport plant\ndef control():\n    plant.step()"},
			files: []string{"plant.py\ndef step():\n    1 / 0"},
		}},
		{name: "open string", exit: 1, stderr: []string{`File "a.py", line 2`, "SyntaxError"},
			stage: stage{main: "trial.py\n'''\nprint(1) # '''", candidates: []string{"a.py\nprint('forged')\n'''"}}},
		{name: "fenced", exit: 1, stderr: []string{"a.py:1:", "Markdown"}, stage: stage{main: "trial.py\nprint(1)", candidates: []string{"a.py\n```python\n```"}}},
		{name: "Latin-1", exit: 1, stderr: []string{"a.py:1:", "UTF-8"}, stage: stage{main: "trial.py\nprint(1)", candidates: []string{"a.py\n# caf\xe9"}}},
		{name: "memory", exit: 1, stderr: []string{"trial.py", "\nMemoryError"}, stage: stage{main: "trial.py\nbytearray(1 << 60)"}},
	})
}

// Every name that the candidate binds here is also one of the program's, which it must not be given in its place.
const pythonScopes = `a.py
x: int
def default(): return (lambda n=n, *rest, k=k: (n, k, rest))()
def closure(n): return lambda: n
def walrus():
    [(n := i) for i in (5,)]
    return n
def counter():
    n = 0
    def step():
        nonlocal n
        n += 1
    step()
    return n
def caught():
    try: 1 / 0
    except ZeroDivisionError as n: return type(n).__name__
def imported():
    import os.path, math as n
    return n.__name__, os.__name__
def made():
    class Box:
        n = "own"
        twice = n * 2
        def get(self): return n
    return Box.twice, Box().get()
def results():
    return default(), closure(4)(), walrus(), counter(), caught(), imported(), made(), [rest for rest in rest], f"{x:>{n}}"
`

func TestPythonNames(t *testing.T) {
	runExamples(t, []host{python}, []example{
		{name: "scopes", stdout: "((2, 3, ()), 4, 5, 1, 'ZeroDivisionError', ('math', 'os'), ('ownown', 2), [7], ' 1')\n", stage: stage{
			main:       "trial.py\nx, n, k, rest, os, i = 1, 2, 3, [7], 0, 0\nprint(results())",
			candidates: []string{pythonScopes},
		}},
		{name: "star imports and built-ins", stdout: "3.0 mine fed a\n", stage: stage{
			main:       "trial.py\nfrom math import *\ndef input(): return 'fed'\nprint(root(9), sorted(), ask(), globals()['ascii_lowercase'][0])",
			candidates: []string{"a.py\nfrom string import *\ndef root(x): return sqrt(x)\ndef sorted(): return 'mine'\ndef ask(): return input()"},
		}},
		{name: "not yet", exit: 1, stderr: []string{"Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    print(gain)\n", "NameError: name 'gain' is not defined"},
			stage: stage{main: "trial.py\ngain = 1", candidates: []string{"a.py\nprint(gain)"}}},
		{name: "named like a standard module", stdout: "__candidate__ 1\n", stage: stage{
			main: "trial.py\nprint(least.__module__, least())", candidates: []string{"subs/heapq.py\nimport heapq\ndef least(): return heapq.heappop([1])"},
		}},
		{name: "in the program's place", stdout: "1 True\n", stage: stage{
			main: "a.py\nprint(n, open(__file__).read().startswith('print'))", candidates: []string{"a.py\nn = 1"},
		}},
		{name: "in a file's place", stdout: "data\n", stage: stage{candidates: []string{"d/a.py\nprint(open('d').read())"}, files: []string{"d\ndata"}}},
		{name: "long expression", stdout: "900\n", stage: stage{
			main: "trial.py\nprint(n)", candidates: []string{"a.py\nn = 0" + strings.Repeat("+1", 900)},
		}},
	})
}

func TestPythonRandom(t *testing.T) {
	draw := func(source, candidate, seed string, kind plan.Math) string {
		s := stage{main: "trial.py\n" + source, params: []string{"kp", candidate}, scenario: []string{"seed", seed}, math: kind}
		return succeeds(t, python, s.request(t))
	}
	const plain = "import random\nprint(random.random())"
	first := draw(plain, "1", "0", plan.MathPortable)
	if want := draw(`import random; print(random.Random('{"seed":0}').random())`, "1", "0", plan.MathNative); first != want {
		t.Errorf("got %q, want %q", first, want)
	}
	if other := draw("import tempfile\nfrom random import random\nprint(random())", "2", "0", plan.MathPortable); other != first {
		t.Errorf("two candidates met %q and %q", first, other)
	}
	if draw(plain, "1", "1", plan.MathPortable) == first || draw(plain, "1", "0", plan.MathNative) == first {
		t.Error("another seed, or native maths, gave the same noise")
	}
	const loaded = "import sys; print('random' in sys.modules)"
	if got, bare := draw(loaded, "1", "0", plan.MathPortable), draw(loaded, "1", "0", plan.MathNative); got != bare {
		t.Errorf("seeding imported random: %s", strings.TrimSpace(got))
	}
}
