package guest

import (
	"fmt"
	"regexp"
	"strings"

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

// buildPython ships each source as a file for the runtime to compile, since only
// Python can tell whether it parses. The candidate's first line is its name.
func buildPython(spec *Spec, sources plan.Sources, built Built) error {
	var files []plan.FileTemplate
	mainName, hasCandidate := "", "False"
	if spec.Main != nil {
		text, err := cleanSource(*spec.Main)
		if err != nil {
			return err
		}
		main := partList{sources: sources}
		main.stored(text)
		mainName, files = spec.Main.Name, append(files, plan.FileTemplate{Path: runtimeFolder + "/program", Parts: main.parts})
	}
	if len(spec.Candidates) > 0 {
		hasCandidate = "True"
		files = append(files, plan.FileTemplate{Path: runtimeFolder + "/candidate", Parts: []plan.Part{{Slot: plan.SlotCandidate}}})
	}
	for i, file := range spec.Candidates {
		text, err := cleanSource(file)
		if err != nil {
			text = fmt.Sprintf("raise SystemExit(%s)\n", quote(err.Error()))
		}
		entry := partList{sources: sources}
		entry.text(quoteName(file.Name) + "\n")
		entry.stored(text)
		built.Entries[i].Parts = entry.parts
	}

	start := partList{sources: sources}
	start.stored(lineEnds.Replace(script("python/main.py")))
	start.text("\n\nrun(")
	start.arguments(spec)
	start.text(fmt.Sprintf(",%s,%s)\n", quoteName(mainName), hasCandidate))
	files = append([]plan.FileTemplate{{Path: runtimeFolder + "/main.py", Parts: start.parts}}, files...)
	built.Stage.Template = project(built.Stage, "python3", files...)
	return nil
}

// quoteName quotes a file name, which unlike a source may be any bytes.
func quoteName(name string) string { return quote(strings.ToValidUTF8(name, "\ufffd")) }
