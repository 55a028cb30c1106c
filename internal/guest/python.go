package guest

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var python = &Language{
	Name:       record.Python,
	Extensions: []string{".py"},
	build:      buildPython,
	Smoke:      "print(6 * 7)",
	Wait:       "import time; time.sleep(%d / 1000)",

	Interpreter:   "python3",
	Engine:        "cpython",
	VersionKey:    "python",
	RunArgs:       []string{"-c", inline("exec", "run.py")},
	SuperviseArgs: []string{"-I", "-S", "-c", inline("exec", "supervise.py")},
	LocateArgs:    []string{"-I", "-c", `import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\n')`},
	// One thread keeps numpy's sums in one order.
	Env:         []string{"PYTHONHASHSEED=0", "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"},
	OutOfMemory: regexp.MustCompile(`(?m)^[\w.]*MemoryError\b.*\n?\z`),
}

// codingLine matches a source that names its own encoding, in one of its first two lines.
var codingLine = regexp.MustCompile(`\A(?:[ \t\f]*(?:#.*)?\n)?[ \t\f]*#.*coding[:=]`)

// buildPython ships each source as a file for the runtime to compile, since only
// Python can tell whether it parses. The candidate's first line is its path.
func buildPython(spec *Spec, sources plan.Sources, built Built) error {
	if spec.Runtime == 1 {
		return buildPython1(spec, sources, built)
	}
	stored := func(path, text string) plan.FileTemplate {
		list := partList{sources: sources}
		list.stored(text)
		return plan.FileTemplate{Path: path, Parts: list.parts}
	}
	taken := takenPaths(spec)
	helpers := newHelperCheck(spec, taken)
	read := func(file File) (string, error) {
		text, err := pythonSource(file)
		return text, cmp.Or(err, helpers.check(file, text))
	}
	var files []plan.FileTemplate
	modules, program, hasCandidate := []string{"__init__"}, "", "False"
	if spec.Main != nil {
		text, err := read(*spec.Main)
		if err != nil {
			return err
		}
		noticeArguments(spec, text)
		program = strings.ToValidUTF8(spec.Main.Name, "\ufffd")
		files = append(files, stored(program, text))
	}
	if len(spec.Candidates) > 0 {
		hasCandidate = "True"
		files = append(files, plan.FileTemplate{Path: runtimeFolder + "/candidate", Parts: []plan.Part{{Slot: plan.SlotCandidate}}})
		if spec.Main != nil {
			modules = append(modules, "candidate", "names")
		}
	}
	for _, module := range modules {
		name := "/_fanseal/" + module + ".py"
		files = append(files, stored(runtimeFolder+name, script("python"+name)))
	}

	var firstErr error
	for i, file := range spec.Candidates {
		text, err := read(file)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			text = fmt.Sprintf("raise SystemExit(%s)\n", quote(err.Error()))
		}
		entry := partList{sources: sources}
		entry.text(quoteName(freePath(file, taken)) + "\n")
		entry.stored(text)
		built.Entries[i].Parts = entry.parts
	}
	if firstErr != nil {
		spec.notice("a candidate will fail: %v", firstErr)
	}

	start := partList{sources: sources}
	start.text(`__import__("_fanseal").run(globals(),`)
	start.arguments(spec)
	start.text(fmt.Sprintf(",%s,%s)\n", quote(program), hasCandidate))
	files = append([]plan.FileTemplate{{Path: runtimeFolder + "/main.py", Parts: start.parts}}, files...)
	built.Stage.Template = project(spec, sources, built.Stage, "python3", files...)
	return nil
}

// pythonSource is [cleanSource], but leaves it to Python to decode a source that names its encoding.
func pythonSource(file File) (string, error) {
	if text := lineEnds.Replace(string(file.Content)); codingLine.MatchString(text) && !utf8.ValidString(text) {
		return text, nil
	}
	return cleanSource(file)
}

// takenPaths maps each path that a stage fills to whether it is a file, and not a folder.
func takenPaths(spec *Spec) map[string]bool {
	taken := map[string]bool{runtimeFolder: true}
	files := spec.Files
	if spec.Main != nil {
		files = append([]File{*spec.Main}, files...)
	}
	for _, file := range files {
		for name := file.Name; name != "." && name != "/"; name = path.Dir(name) {
			taken[name] = name == file.Name
		}
	}
	return taken
}

// freePath returns where a candidate is written. One from outside the sweep's folder may find its place taken.
func freePath(candidate File, taken map[string]bool) string {
	wanted := candidate.place()
	_, clashes := taken[wanted]
	for folder := path.Dir(wanted); folder != "." && folder != "/"; folder = path.Dir(folder) {
		clashes = clashes || taken[folder]
	}
	if clashes {
		return runtimeFolder + "/apart/" + path.Base(wanted)
	}
	return wanted
}

// quoteName quotes a file name, which unlike a source may be any bytes.
func quoteName(name string) string { return quote(strings.ToValidUTF8(name, "\ufffd")) }
