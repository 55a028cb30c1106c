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
		{name: "one namespace", stdout: "6 True\n", stage: stage{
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
