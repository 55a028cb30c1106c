package page

import (
	"slices"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const maxListedFiles = 40

// A listedFile is all that the page shows of a program's file.
type listedFile struct {
	plan.Source
	Size int64
}

// programFiles lists the first of the files that are declared for the program. A command's own is among them.
func (l *layout) programFiles() (files []listedFile) {
	program := l.Plan.Program
	if program == nil {
		return nil
	}
	sources := program.Files
	if len(program.Template.Argv) > 0 && !program.Main.Digest.IsZero() {
		sources = slices.Concat([]plan.Source{program.Main}, sources)
	}
	for _, source := range head(sources, l.limit(maxListedFiles)) {
		file := listedFile{source, int64(len(l.Plan.Sources[source.Digest]))}
		// A large file is among the sources only in pieces.
		for _, template := range program.Template.Files {
			if template.Digest == source.Digest {
				file.Size = template.Size
			}
		}
		files = append(files, file)
	}
	l.omit(len(files), len(sources), "program file")
	return files
}

// Math returns the plan's maths, unless no stage is in JavaScript.
func (l *layout) Math() plan.Math {
	if slices.ContainsFunc(l.Plan.Stages(), func(stage record.Stage) bool { return l.Plan.Needs(stage).Language == record.JavaScript }) {
		return l.Plan.Math
	}
	return ""
}
