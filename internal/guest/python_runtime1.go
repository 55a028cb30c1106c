package guest

import (
	"fmt"

	"github.com/fanseal/fanseal/sweep/plan"
)

// This file and python/runtime1 are runtime 1, which resumes format 1 bundles. Its requests are fixed to the byte.

// buildPython1 ships each source as a file for the runtime to compile, since only
// Python can tell whether it parses. The candidate's first line is its name.
func buildPython1(spec *Spec, sources plan.Sources, built Built) error {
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
	start.stored(lineEnds.Replace(script("python/runtime1/main.py")))
	start.text("\n\nrun(")
	start.arguments(spec)
	start.text(fmt.Sprintf(",%s,%s)\n", quoteName(mainName), hasCandidate))
	files = append([]plan.FileTemplate{{Path: runtimeFolder + "/main.py", Parts: start.parts}}, files...)
	built.Stage.Template = project(spec, sources, built.Stage, "python3", files...)
	return nil
}
