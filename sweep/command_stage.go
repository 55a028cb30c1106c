package sweep

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/engine/wasi"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/executable"
	"github.com/fanseal/fanseal/sweep/plan"
)

// buildCommand builds a first stage that is a command or a module, and returns its entries.
func (l *loader) buildCommand(f *fileList) ([]plan.Entry, error) {
	entries := slices.Concat(f.candidates, f.controls)
	if len(f.controls) > 0 && len(f.candidates) == 0 {
		return nil, l.keys.controls.Errorf(`a control takes a candidate file's place, and there are none; add candidates: {files: "submissions/*"}`)
	}
	for _, list := range [][]file{f.candidates, f.controls} {
		if err := checkNames(slices.Concat(f.program, f.shared, f.folders, list)); err != nil {
			return nil, err
		}
	}
	if err := sortByName(f.shared); err != nil {
		return nil, err
	}
	declared := slices.Concat(f.program, f.shared)
	files, err := l.readAll(declared, l.fileLimit())
	if err != nil {
		return nil, err
	}
	candidates, err := l.readAll(entries, plan.MaxSourceBytes)
	if err != nil {
		return nil, err
	}

	stage := &plan.Stage{Language: record.Command, Template: plan.Template{Kind: record.KindProject, Steps: []string{"exec"}, Folders: namesOf(f.folders)}}
	template := &stage.Template
	for _, word := range l.command {
		template.Argv = append(template.Argv, word.Text)
	}
	if first := path.Clean(template.Argv[0]); isModule(first) || first == "${name}" && len(entries) > 0 && isModule(entries[0].name) {
		stage.Language, template.Argv[0] = record.WASI, first
	}
	if err := l.checkPrograms(stage.Language, files, candidates, entries); err != nil {
		return nil, err
	}
	l.noticeUndeclared(f, files)

	for i, next := range files {
		source, written := l.Plan.Sources.AddFile(next.Name, next.Content, next.Executable)
		if template.Files = append(template.Files, written); i < len(f.program) {
			stage.Main = source
		} else {
			stage.Files = append(stage.Files, source)
		}
	}
	built := make([]plan.Entry, len(candidates))
	for i, next := range candidates {
		built[i].Source, _ = l.Plan.Sources.AddFile(next.Name, next.Content, next.Executable)
	}
	if len(built) > 0 {
		template.Files = append(template.Files, plan.FileTemplate{})
	}
	l.Plan.Program = stage
	return built, nil
}

// checkPrograms checks each file that the first word can stand for. A bad candidate only fails its own trials.
func (l *loader) checkPrograms(language record.Language, files, candidates []guest.File, entries []file) error {
	first := l.command[0]
	check := func(program guest.File) error {
		if language == record.WASI {
			return checkModule(program)
		}
		return executable.Check(program.OnDisk, program.Content, program.Executable)
	}
	switch {
	case l.isList(first.Text):
		return first.Errorf("the command names no program; put one before ${args}")
	case first.Text == "${name}" && len(entries) > 0 && language == record.Command:
		return first.Errorf("a candidate would be looked for among the room's programs; write ./${name}, or name its interpreter first")
	case path.Clean(first.Text) == "${name}" && len(entries) > 0:
		return input.Visit(candidates, func(i int, candidate guest.File) error {
			if isModule(candidate.Name) != (language == record.WASI) {
				return entries[i].by.Errorf("only one of %s and %s is a module; keep each stage to one kind of program", entries[0].Path(), entries[i].Path())
			}
			if err := check(candidate); err != nil {
				l.noticef(entries[i].by.Place, "a candidate will fail: %v", err)
			}
			return nil
		})
	}
	return input.Visit(l.forms(first.Text), func(_ int, form string) error {
		if language == record.Command && (path.IsAbs(form) || !strings.Contains(form, "/")) {
			return nil
		}
		at := slices.IndexFunc(files, func(f guest.File) bool { return f.Name == path.Clean(form) })
		if at < 0 {
			return first.Errorf("the command can start with %s, which is not in the work folder; add it to files", input.Quote(form))
		}
		return first.Wrap(check(files[at]))
	})
}

func checkModule(module guest.File) error {
	if err := wasi.Check(module.Content); err != nil {
		return fmt.Errorf("%s: %w", module.OnDisk, err)
	}
	return nil
}
