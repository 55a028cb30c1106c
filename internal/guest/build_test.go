package guest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestAFaultInTheProgramNamesItsPlaceAndFix(t *testing.T) {
	declared := []string{"ok.js\nexport const a = 1", "bad.js\n\nlet let", "waits.js\nexport const a = await 1", "bad.json\n{\n,}", "far.js\n\n\nimport './gone.js'"}
	for source, want := range map[string][]string{
		"let a = 1\nlet b = (":           {"trial.js:2:", "end of file", "correct the syntax"},
		"function f(x: number) {}":       {"trial.js:1:", "name the file .ts"},
		"```js\n1\n```":                  {"trial.js:1:", "keep only the code"},
		"\xff\xfel\x00":                  {"trial.js:1:", "save it as UTF-8"},
		"\nimport './gone.js'":           {"trial.js:2:", `"./gone.js"`, "list it under files"},
		"import _ from 'lodash'":         {"trial.js:1:", `require("lodash")`},
		"import { b } from './ok.js'; b": {"trial.js:1:", `No matching export in "ok.js" for import "b"`},
		"import './bad.js'":              {"bad.js:2:"},
		"import './far.js'":              {"far.js:3:", `"./gone.js"`},
		"import './waits.js'":            {"waits.js:1:", "async function"},
		"import './bad.json'":            {"bad.json:2:", "correct the JSON"},
		"\nimport('./' + params.name)":   {"trial.js:2:", "computed"},
	} {
		_, err := stage{main: "trial.js\n" + source, files: declared}.build()
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q: got %v, want it to say %q", source, err, part)
			}
		}
	}
}

func TestFileNamesStayInTheWorkFolder(t *testing.T) {
	for _, name := range []string{"../up.csv", "/abs.csv", ".fanseal/main.js"} {
		if _, err := (stage{main: "trial.js\n", files: []string{name + "\n"}}).build(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNothingIsReadFromDisk(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range map[string]string{
		"hidden.js":  `export const word = "from the disk"`,
		"hidden.map": `{"version":3,"sources":["elsewhere"],"mappings":"AAmGA"}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	slashed := filepath.ToSlash(dir)
	for _, source := range []string{
		`import "./hidden.js"`, `import "` + slashed + `/hidden.js"`, `require("./hidden.js")`, `import("./hidden.js")`,
		`require("./hid" + params.x)`, "import(`./hid${params.x}`)", `export {}; module["require"]("." + "/hid" + params.x)`,
	} {
		if _, err := program(source).build(); err == nil {
			t.Errorf("%s builds", source)
		}
	}
	mapped := program("null.x ** 2\n//# sourceMappingURL=file://" + slashed + "/hidden.map")
	runExamples(t, []host{node}, []example{{name: "source map", stage: mapped, exit: 1, stderr: []string{"trial.js:1\n"}}})
}

var compiled = stage{
	main:       "trial.ts\nimport { g } from './lib/plant.js'\nimport t from './t.json'\nconsole.log(control(g) ** t.n, Math.sin(1))",
	candidates: []string{"a.js\nexport const control = Math.tanh", "b.js\nimport './gone.js'"},
	files:      []string{"lib/plant.js\nexport const g = 9.81", "t.json\n{\"n\": 2}"},
}

func TestBuildDependsOnTheSourcesAlone(t *testing.T) {
	first := compiled.plan(t)
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("tsconfig.json", []byte(`{"compilerOptions": {"alwaysStrict": true, "paths": {"*": ["x"]}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if second := compiled.plan(t); !reflect.DeepEqual(first, second) {
		t.Error("a second build, in another folder, differs")
	}
	if first.Program.Template.Kind != record.KindJavaScript {
		t.Error("a stage whose data is all imported should be one script")
	}
	for _, digest := range first.Digests() {
		if _, ok := first.Sources[digest]; !ok {
			t.Errorf("the source %s is not stored", digest.Short())
		}
	}
}

func TestSavedFormsBuildTheSameRequest(t *testing.T) {
	for _, name := range []string{"trial.js", "trial.ts", "trial.py"} {
		const source = "a = 2 ** 3\nb = a\n"
		clean := stage{main: name + "\n" + source}.request(t)
		saved := stage{main: name + "\n\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")}.request(t)
		if clean.Digest() != saved.Digest() {
			t.Errorf("%s with a BOM and CRLF makes another request", name)
		}
	}
}

func TestCandidatesShareAllButTheirOwnText(t *testing.T) {
	size := func(candidates int) (total int) {
		padding := "'" + strings.Repeat("x", 50_000) + "'"
		s := stage{main: "trial.js\ncontrol(2 ** 0.1, " + padding + ")", files: []string{"big.js\nexport const big = " + padding}}
		for i := range candidates {
			s.candidates = append(s.candidates, fmt.Sprintf("c%d.js\nimport { big } from './big.js'\nconst control = (x) => Math.tanh(x) + big[%[1]d]", i))
		}
		p := s.plan(t)
		for _, text := range p.Sources {
			total += len(text)
		}
		for _, entry := range p.Entries {
			for _, part := range entry.Parts {
				total += len(part.Text)
			}
		}
		return total
	}
	if each := (size(21) - size(1)) / 20; each > 1000 {
		t.Errorf("each candidate adds %d bytes", each)
	}
}

// FuzzCandidate checks that no candidate stops a build, or breaks the script around it.
func FuzzCandidate(f *testing.F) {
	for _, seed := range []string{"", "/*", "`${", "})(", "export default 2 ** 3", "import a from './t.json'", "await 1", "#!x", "\xff", "if (a)", "-->", "'use strict'"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, source string, typed bool) {
		name := map[bool]string{false: "a.js", true: "a.ts"}[typed]
		request := stage{main: "trial.js\nprogramRuns()", candidates: []string{name + "\n" + source}, files: []string{"t.json\n1"}}.request(t)
		script := request.Code
		if request.Kind == record.KindProject {
			script = request.Files[len(request.Files)-1].Content
		}
		again := guest.File{Name: "again.js", Content: []byte(script)}
		if _, err := guest.Build(guest.Spec{Language: record.JavaScript, Main: &again, Math: plan.MathNative}, plan.Sources{}); err != nil &&
			!strings.Contains(source, "require") && !strings.Contains(source, "import") {
			t.Errorf("the joined script does not parse: %v", err)
		}
	})
}
