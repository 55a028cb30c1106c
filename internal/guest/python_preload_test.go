package guest_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/record"
)

// preloadOf reads a command's files. The first is its script.
func preloadOf(texts ...string) guest.Preload {
	var request record.Request
	for _, file := range files(texts...) {
		request.Files = append(request.Files, record.File{Path: file.Name, Content: record.Bytes(file.Content)})
	}
	return guest.PythonPreload(&request, request.Files[0].Path)
}

var preloadScripts = []struct{ name, source, want string }{
	{"forms", "import a, b.c as d\nfrom e.f import g as h, i\nfrom j import *\nimport a", "a b.c e.f:g,i j:*"},
	{"long lines", "from a import (\n  b,  # why (\n  c,\n)\nimport \\\n  d", "a:b,c d"},
	{"other line ends", "\ufeffimport a\r\nimport \\\r\n b\r# note\ract()\nimport c", "a b"},
	{"strings", "'''\nimport a\n'''\nx = \"\\\" # (\"\nimport b", "b"},
	{"definitions", "N: int = 3\n@dataclass\nclass C(B):\n    n: int\n    def f(self, n=1):\n        import a\n        act()\nimport b", "b"},
	{"a call", "import a\nact()\nimport b", "a"},
	{"a variable of the environment", "import os\nos.environ['N'] = '2'\nimport b", "os"},
	{"a call in a value", "x = [act()]\nimport b", ""},
	{"a call in a default", "def f(n=act()): pass\nimport b", ""},
	{"a call in a string", "x = f'{act()}'\nimport b", ""},
	{"a call in a class", "class C:\n    act()\nimport b", ""},
	{"a decorator", "@act\ndef f(): pass\nimport b", ""},
	{"two statements", "x = 1; act\nimport b", ""},
	{"a condition", "if x:\n    import a", ""},
	{"an attempt", "try:\n    import a\nexcept ImportError:\n    pass", ""},
	{"the script's guard", "if __name__ == '__main__':\n    act()\nimport a", ""},
	{"a relative import", "from . import a\nimport b", ""},
	{"numpy's lazy parts", "import numpy as np\nnp.random.rand(np.fft, np.random, np.max, snp.ma)", "numpy numpy.fft numpy.random"},
	{"another np", "import a as np\nnp.random", "a"},
}

func TestPythonPreloadStopsAtWhatActs(t *testing.T) {
	for _, c := range preloadScripts {
		if got := strings.Join(preloadOf("x.py\n"+c.source).Imports, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPythonPreloadFollowsOwnModules(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a module":            {[]string{"x.py\nimport own, b", "own.py\nimport a, x\nif __name__ == \"__main__\":\n    import c"}, "a b"},
		"one that acts":       {[]string{"x.py\nimport own, b", "own.py\nimport a\nact()"}, "a"},
		"one with no text":    {[]string{"x.py\nimport own, b", "own.py\n"}, ""},
		"a package":           {[]string{"x.py\nimport a, own.part, b", "own/part.py\nimport c"}, "a"},
		"the script's folder": {[]string{"src/x.py\nimport near, far", "src/near.py\nimport a", "far.py\nimport b"}, "a far"},
	} {
		if got := strings.Join(preloadOf(c.files...).Imports, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPythonPreloadFollowsTheRuntime(t *testing.T) {
	for want, s := range map[string]stage{
		"a":   {main: "trial.py\nimport a", params: []string{"text", `",\"b.py\",True)\n"`}},
		"b a": {main: "trial.py\nimport a", candidates: []string{"c.py\nimport b\nif __name__ == '__main__': act()"}},
		"b":   {main: "trial.py\nimport a", candidates: []string{"c.py\nimport b\nact()"}},
		"c":   {candidates: []string{"subs/one.py\nimport own"}, files: []string{"own.py\nimport c"}},
	} {
		if got := strings.Join(guest.PythonPreload(s.request(t), ".fanseal/main.py").Imports, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPythonPreloadNames(t *testing.T) {
	names := preloadOf("x.py\n", "lib/json.py\n", "fast.abi3.so\n", "data/re.csv\n").Names
	slices.Sort(names)
	if got, want := strings.Join(slices.Compact(names), " "), "./ ./data ./fast.abi3.so ./lib ./x.py fast json lib x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A fork server is told the imports, so they must be names and never a module of the job's.
func FuzzPythonPreload(f *testing.F) {
	for _, c := range preloadScripts {
		f.Add(c.source, "import own, x\n"+c.source)
	}
	entry := regexp.MustCompile(`^([\w.]+)(:([\w,]*|\*))?$`)
	f.Fuzz(func(t *testing.T, own, script string) {
		imports := preloadOf("x.py\n"+script, "own.py\n"+own).Imports
		for _, name := range imports {
			found := entry.FindStringSubmatch(name)
			if found == nil {
				t.Fatalf("%q is no import", name)
			}
			if top, _, _ := strings.Cut(found[1], "."); top == "own" || top == "x" {
				t.Fatalf("%q is the job's", name)
			}
		}
		if after := preloadOf("x.py\nact()\n"+script, "own.py\n"+own).Imports; len(after) > 0 {
			t.Fatalf("%q come after a call", after)
		}
	})
}
