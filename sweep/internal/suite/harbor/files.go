package harbor

import (
	"fmt"
	"path"
	"slices"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// maxConfigBytes is low because parsing takes time as the square of a table's keys.
	maxConfigBytes = 128 << 10
	pieceBytes     = 4 << 20
)

// readFolder returns the files of a folder that is copied into a sandbox.
func (t *task) readFolder(top string) ([]taskfiles.File, error) {
	return t.folder.Files(top, ".harborignore")
}

// describe lists files with their digests, so that a plan changes when one of them does.
func describe(top string, files []taskfiles.File) (text []byte) {
	for _, f := range files {
		text = fmt.Appendf(text, "%s %s %q\n", record.Sum(f.Content), f.Mode, path.Join(top, f.Name))
	}
	return text
}

// store keeps content among the plan's sources, in pieces, and returns it as a call's file.
func (r *reader) store(name string, content []byte) plan.FileTemplate {
	stored := plan.FileTemplate{Path: name, Parts: []plan.Part{}}
	for piece := range slices.Chunk(content, pieceBytes) {
		before := len(r.Plan.Sources)
		stored.Parts = append(stored.Parts, plan.Part{Source: r.Plan.Sources.Add(piece)})
		if len(r.Plan.Sources) > before {
			r.stored += int64(len(piece))
		}
	}
	return stored
}

// deliver returns the call that copies files into a sandbox's folder. It makes the named script executable.
func (r *reader) deliver(folder string, files []taskfiles.File, script string) plan.Template {
	call := chore()
	var folders, programs []string
	for _, f := range files {
		name := path.Join(folder, f.Name)
		if f.Mode.IsDir() {
			folders = append(folders, name)
			continue
		}
		call.Files = append(call.Files, r.store(name, f.Content))
		if f.Mode == taskfiles.ExecutableMode || f.Name == script {
			programs = append(programs, name)
		}
	}
	const namesInStep = 25 // A command holds 128 KiB, and a path 4.
	for some := range slices.Chunk(folders, namesInStep) {
		call.Steps = append(call.Steps, "mkdir -p -- "+posix.Quote(some...))
	}
	for some := range slices.Chunk(programs, namesInStep) {
		call.Steps = append(call.Steps, "chmod +x -- "+posix.Quote(some...))
	}
	return call
}

func find(files []taskfiles.File, name string) int {
	return slices.IndexFunc(files, func(f taskfiles.File) bool { return f.Name == name && f.Mode.IsRegular() })
}
