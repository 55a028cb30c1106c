package page

import (
	"github.com/fanseal/fanseal/sweep/plan"
)

const maxListedFiles = 40

// A listedFile is all that the page shows of a program's file.
type listedFile struct {
	plan.Source
	Size int64
}

// ProgramFiles lists the first of the files that are declared for the program.
func (l *layout) ProgramFiles() (files []listedFile) {
	program := l.Plan.Program
	for _, source := range head(program.Files, l.limit(maxListedFiles)) {
		file := listedFile{source, int64(len(l.Plan.Sources[source.Digest]))}
		// A large file is among the sources only in pieces.
		for _, template := range program.Template.Files {
			if template.Digest == source.Digest {
				file.Size = template.Size
			}
		}
		files = append(files, file)
	}
	return files
}
