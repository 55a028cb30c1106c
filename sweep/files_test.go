package sweep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

func beside(path, name string) string {
	return filepath.Join(filepath.Dir(path), filepath.FromSlash(name))
}

func names(sources []plan.Source) string {
	var all []string
	for _, source := range sources {
		all = append(all, source.Name)
	}
	return strings.Join(all, " ")
}

func entryNames(s *sweep.Sweep) string {
	var sources []plan.Source
	for _, entry := range s.Plan.Entries {
		sources = append(sources, entry.Source)
	}
	return names(sources)
}

// sent returns all that a stage of any trial is sent.
func sent(t *testing.T, p *plan.Plan, stage record.Stage) string {
	t.Helper()
	var all strings.Builder
	for trial := range p.AllTrials() {
		for call := range p.Calls(trial, stage) {
			request, err := p.Request(trial, stage, call, `""`)
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintln(&all, request.Code, request.Files, request.Steps)
		}
	}
	return all.String()
}

func TestCandidateNames(t *testing.T) {
	tree := files{
		"subs/b.js": "", "subs/Z.js": "", "subs/a10.ts": "", "subs/._b.js": "", "subs/e\u0301.js": "", "subs/old/b.js": "",
		"runs/m1/main.js": "", "runs/m2/main.js": "", "runs/m2/extra.js": "",
	}
	for list, want := range map[string]string{
		`"subs/*"`:                     "Z.js a10.ts b.js é.js",
		"[subs/b.js, 'subs/[Zb].js']":  "Z.js b.js",
		`"runs/*/*.js"`:                "extra.js m1/main.js m2/main.js",
		"runs":                         "extra.js m1/main.js m2/main.js",
		"[subs/old/b.js, ./subs/b.js]": "subs/b.js subs/old/b.js",
	} {
		equal(t, list, entryNames(mustLoad(t, write(t, "candidates: {files: "+list+"}", tree))), want)
	}
}

func TestCandidatesCrossParametersAndControlsComeLast(t *testing.T) {
	const text = withProgram + "candidates: {files: 'c/*.js'}\npass: ok\ncontrols: {must_pass: [c/b.js], must_fail: a.js}\n"
	tree := files{"c/a.js": "", "c/b.js": "", "a.js": "// zero"}
	s := mustLoad(t, write(t, text+"parameters: {k: [1, 2]}", tree))
	equal(t, "trials", trials(s), `{"name":"a.js","k":1} {"name":"a.js","k":2} {"name":"b.js","k":1} {"name":"b.js","k":2} `+
		`{"name":"a.js","k":1} {"name":"b.js","k":1}`)
	zero, good := s.Plan.Controls[0], s.Plan.Controls[1]
	equal(t, "controls", []any{zero.MustPass, good.MustPass, zero.Digest}, []any{false, true, record.Sum([]byte("// zero"))})

	refused(t, write(t, text+"scenarios: {name: x}", tree), "sweep.yaml:5: ", `"name" is used twice`)
	refused(t, write(t, strings.Replace(text, ": a.js", ": c/b.js", 1), tree), "sweep.yaml:4: ", "both pass and fail")
	equal(t, "without files", trials(mustLoad(t, write(t, withProgram+"parameters: {name: x, seed: 1}"))), `{"name":"x","seed":1}`)
}

func TestBrokenCandidatesStillLoad(t *testing.T) {
	tree := files{"c/empty.js": "", "c/fenced.js": "```js\nlet a\n```", "c/imports.js": "import '../check.js'", "c/binary.js": "\xff\x00", "check.js": "'hidden'.length"}
	s := mustLoad(t, write(t, withProgram+"candidates: {files: c}\nchecker: check.js", tree))
	equal(t, "entries", entryNames(s), "binary.js empty.js fenced.js imports.js")
	if strings.Contains(sent(t, s.Plan, record.StageProgram), "'hidden'") {
		t.Error("an import fetched the checker")
	}
}

func TestLabels(t *testing.T) {
	tree := files{
		"c/a.js": "", "c/b.js": "", "c/c.js": "",
		"c/labels.jsonl": `{"model": "big", "name": "b.js", "temp": 0.50}` + "\n" + `{"name": "c/a.js", "model": "small"}` + "\n" + `{"name": "x.js"}`,
		"labels.csv":     "name;model;temp\nb.js;big;0,5\na.js;small;\nx.js;;\n",
	}
	for labels, pattern := range map[string]string{"c/labels.jsonl": "c/*", "labels.csv": "c/*.js"} {
		s := mustLoad(t, write(t, "candidates: {files: "+pattern+", labels: "+labels+"}", tree))
		var got []string
		for _, entry := range s.Plan.Entries {
			got = append(got, plan.Params(entry.Labels).JSON())
		}
		equal(t, labels, got, []string{`{"model":"small"}`, `{"model":"big","temp":0.5}`, `{}`})
		equal(t, "params", trials(s), `{"name":"a.js"} {"name":"b.js"} {"name":"c.js"}`)
		noticed(t, s, `no candidate file is named "x.js"`, "c.js has no labels")
	}
	const text = "candidates: {files: trial.js, labels: l.csv}"
	refused(t, write(t, text, files{"l.csv": "file,model\ntrial.js,a"}), "l.csv:2: ", "no name")
	refused(t, write(t, text, files{"l.csv": "name,model\ntrial.js,a\ntrial.js,b"}), "l.csv:3: ", "on line 2 already")
}

func TestSandboxNames(t *testing.T) {
	tree := files{
		"in/src/main.js": "import {g} from './plant.js'", "in/src/plant.js": "export let g", "in/data/a.csv": "", "in/data/deep/b.csv": "",
		"lib/util.js": "", "lib/a.txt": "", "sets/a.txt": "",
	}
	path := func(list string) string {
		return beside(write(t, "", tree, files{"in/s.yaml": "program: src/main.js\nfiles: " + list}), "in/s.yaml")
	}
	stage := mustLoad(t, path("[src/*.js, data, ../lib/util.js, ../sets, ../lib/*.txt]")).Plan.Program
	equal(t, "main", stage.Main.Name, "src/main.js")
	equal(t, "files", names(stage.Files), "data/a.csv data/deep/b.csv lib/a.txt sets/a.txt src/plant.js util.js")
	refused(t, path("[../lib/a.txt, ../sets/a.txt]"), "s.yaml:2: ", `would both be known as "a.txt"`)
	refused(t, write(t, withProgram+"files: .fanseal", files{".fanseal/x": ""}), "sweep.yaml:2: ", "keeps for itself")
}

func TestLanguages(t *testing.T) {
	tree := files{"a.py": "", "c/a.js": "", "c/README.md": "", "t/a.jsonl": ""}
	p := mustLoad(t, write(t, withProgram+"checker: a.py", tree)).Plan
	equal(t, "stages", []record.Language{p.Program.Language, p.Checker.Language}, []record.Language{record.JavaScript, record.Python})
	for line, want := range map[string]string{
		"files: a.py":                          "a.py is python and trial.js is javascript",
		"candidates: {files: a.py}":            "one language",
		"checker_files: a.py\nchecker: c/a.js": "one language",
		"candidates: {files: c/*}":             "c/README.md is not a program; narrow the pattern",
		"candidates: {files: t/*}":             "needs a task",
	} {
		refused(t, write(t, withProgram+line, tree), "sweep.yaml:2: ", want)
	}
}

var secrets = files{"check.js": "console.log('secret checker')", "answers.json": `"secret answers"`, "a.js": "", "notes.txt": ""}

const withChecker = withProgram + "checker: check.js\nchecker_files: [answers.json]\npass: ok\n"

func TestOneNoticeCountsWhatAPatternLeavesOut(t *testing.T) {
	class := files{"subs/a/main.js": "", "subs/b/main.js": "", "subs/c/main.js": "", "subs/c/util.js": "", "late/d.js": "", "late/helper.js": ""}
	s := mustLoad(t, write(t, "candidates: {files: [subs/*/main.js, late/d.js]}\nfiles: [subs, late]", class))
	equal(t, "notices", len(s.Notices), 2)
	noticed(t, s, `sweep.yaml:2: 3 files, such as subs/a/main.js, are left out of "subs", since each is a candidate`)
	noticed(t, s, `sweep.yaml:2: late/d.js is left out of "late", since it is a candidate`)
}

func TestCheckersFilesNeverReachACandidate(t *testing.T) {
	const one, both = "check.js is left out", "2 files, such as answers.json, are left out"
	for line, notice := range map[string]string{
		`candidates: {files: "*.js"}`: one, `files: ["*.js*", "*.txt"]`: both, "files: .": both, `controls: {must_fail: "[ac]*.js"}`: one,
	} {
		s := mustLoad(t, write(t, withChecker+line, secrets))
		noticed(t, s, "sweep.yaml:5: "+notice, "the checker's")
		if strings.Contains(sent(t, s.Plan, record.StageProgram), "secret ") {
			t.Errorf("%s sends a secret to the first stage", line)
		}
		if checker := sent(t, s.Plan, record.StageChecker); !strings.Contains(checker, "secret checker") || !strings.Contains(checker, "secret answers") {
			t.Errorf("%s keeps the checker from its own files", line)
		}
	}
	for _, line := range []string{"files: [answers.json]", "files: ['*', x/../check.js]", "candidates: {files: [a.js, check.js]}", "controls: {must_pass: check.js}"} {
		refused(t, write(t, withChecker+line, secrets), "sweep.yaml:5: ", "belongs to the checker")
	}
	refused(t, write(t, withProgram+"checker: trial.js"), "sweep.yaml:1: ", "belongs to the checker")
}

func TestCandidatesNeverReachEachOther(t *testing.T) {
	tree := files{"c/a.js": "", "c/plant.js": "", "c/map.txt": "", "c/gold.js": ""}
	s := mustLoad(t, write(t, "candidates: {files: 'c/[ap]*.js'}\nfiles: [c, c/plant.js]\npass: ok\ncontrols: {must_pass: c/gold.js}", tree))
	equal(t, "entries", entryNames(s), "a.js")
	equal(t, "files", names(s.Plan.Program.Files), "c/map.txt c/plant.js")
}

// grow makes a sparse file of the given size.
func grow(t *testing.T, path string, size int64) {
	t.Helper()
	if err := os.Truncate(path, size); err != nil {
		t.Fatal(err)
	}
}

func TestLargeFilesAreRefusedUnread(t *testing.T) {
	for name, limit := range map[string]string{"trial.js": "16MiB", "sweep.yaml": "8MiB", "rows.csv": "64MiB"} {
		path := write(t, withProgram+"candidates: rows.csv", files{"rows.csv": "a\n1"})
		grow(t, beside(path, name), 1e9)
		refusedEarly(t, path, name+" is larger than the limit of "+limit)
	}
	data := files{}
	for i := range 65 {
		data[fmt.Sprint("data/", i)] = ""
	}
	path := write(t, withProgram+"files: data", data)
	for name := range data {
		grow(t, beside(path, name), plan.MaxSourceBytes)
	}
	refusedEarly(t, path, "sweep.yaml:2: ", "limit of 1GiB")
}

func TestFolderWhereAFileIsExpected(t *testing.T) {
	tree := files{"a.js/x": "", "a.csv/x": ""}
	refused(t, write(t, "program: a.js", tree), "sweep.yaml:1: a.js is a folder")
	refused(t, write(t, withProgram+"scenarios: a.csv", tree), "sweep.yaml:2: a.csv is a folder")
	refused(t, t.TempDir(), "is a folder; name a file")
}
