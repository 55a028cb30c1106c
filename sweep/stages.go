package sweep

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/executable"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/plan"
)

// buildStages reads the files into the plan's stages, entries and controls.
func (l *loader) buildStages(f *fileList) error {
	if err := checkTotal(l.fileLimit(), f.program, f.shared, f.checker, f.checkerFiles, f.controls, f.candidates); err != nil {
		return err
	}
	entries, err := l.buildFirstStage(f)
	if f.checker != nil {
		built, checkerErr := l.buildStage(guest.Spec{Checker: true}, f.checker, nil, f.checkerFiles, f.checkerFolders)
		l.Plan.Checker, err = built.Stage, input.Join(err, checkerErr)
	}
	if err != nil {
		return err
	}
	if err := l.equipStages(f); err != nil {
		return err
	}
	for i, found := range slices.Concat(f.candidates, f.controls) {
		// An absolute path would tell of the machine.
		if !l.format1 && !filepath.IsAbs(filepath.FromSlash(found.Path())) {
			entries[i].Path = norm.NFC.String(found.Path())
		}
	}
	if count := len(f.candidates); count > 0 {
		l.Plan.Entries = entries[:count:count]
	}
	for i, control := range f.controls {
		l.Plan.Controls = append(l.Plan.Controls, plan.Control{Entry: entries[len(f.candidates)+i], MustPass: control.mustPass})
	}
	if f.labelRows == nil {
		return nil
	}
	return l.addLabels(f.labelRows, f.candidates)
}

// checkEntries names and orders the candidate files and the controls.
func (l *loader) checkEntries(f *fileList) error {
	switch node := l.keys.candidates; {
	case node.Get("files") != nil && len(f.candidates) == 0:
		return node.Get("files").Errorf("every file that matches has another role; put the candidates in a folder of their own")
	case l.keys.controls != nil && len(f.controls) == 0:
		return l.keys.controls.Errorf("there are no controls here; add must_pass or must_fail, with candidate files")
	}
	good := indexOf(slices.DeleteFunc(slices.Clone(f.controls), func(control file) bool { return !control.mustPass }))
	for _, control := range f.controls {
		if !control.mustPass && good.has(control) {
			return control.by.Errorf("%s must both pass and fail; keep it in one list", control.Path())
		}
	}
	if err := nameEntries(f.candidates); err != nil {
		return err
	}
	return nameEntries(f.controls)
}

// buildFirstStage returns an entry for each candidate file and then each control.
func (l *loader) buildFirstStage(f *fileList) ([]plan.Entry, error) {
	if l.command != nil {
		return l.buildCommand(f)
	}
	if l.Plan.Task == nil {
		built, err := l.buildStage(guest.Spec{}, f.program, slices.Concat(f.candidates, f.controls), f.shared, f.folders)
		l.Plan.Program = built.Stage
		return built.Entries, err
	}
	if err := l.storeTaskFiles(f.shared); err != nil {
		return nil, err
	}
	return l.readAttempts(f.candidates, f.controls)
}

func (l *loader) buildStage(spec guest.Spec, main, entries, helpers, folders []file) (built guest.Built, err error) {
	programs := slices.Concat(main, entries)
	first := programs[0]
	spec.Math, spec.Runtime, spec.Language = l.Plan.Math, l.Plan.Runtime, guest.LanguageOf(first.name)
	for i, next := range slices.Concat(programs, helpers) {
		switch language := guest.LanguageOf(next.name); {
		case language == "" && i < len(programs):
			return built, l.notAProgram(next, spec.Checker)
		case i >= len(programs) && spec.Language == record.Python && !l.format1:
			// To Python, a script in another language is data.
		case language != "" && language != spec.Language:
			return built, next.by.Errorf("%s is %s and %s is %s; keep each stage to one language", next.Path(), language, first.Path(), spec.Language)
		}
	}
	if err := checkNames(slices.Concat(main, helpers, folders)); err != nil {
		return built, err
	}
	if err := sortByName(helpers); err != nil {
		return built, err
	}
	all, err := l.readAll(programs, plan.MaxSourceBytes)
	if err != nil {
		return built, err
	}
	if spec.Files, err = l.readAll(helpers, l.fileLimit()); err != nil {
		return built, err
	}
	if len(main) > 0 {
		spec.Main = &all[0]
	}
	spec.Candidates, spec.Folders = all[len(main):], namesOf(folders)
	spec.Notice = func(text string) { l.noticef(first.by.Place, "%s", text) }
	spec.Exists = func(path string) bool {
		info, err := os.Stat(glob.Locate(l.folder, path))
		return err == nil && !info.IsDir()
	}
	if built, err = guest.Build(spec, l.Plan.Sources); err != nil {
		return built, first.by.Errorf("%w", err)
	}
	return built, nil
}

func (l *loader) notAProgram(f file, isChecker bool) error {
	var endings []string
	for _, language := range guest.Languages {
		endings = append(endings, language.Extensions...)
	}
	fix := "its name must end in " + plain.List(endings, "or")
	if !f.Named {
		fix = "narrow the pattern to " + plain.List(endings, "or") + " files"
	}
	switch {
	case strings.HasSuffix(f.name, ".jsonl"):
		fix = "a recorded attempt needs a task"
	case l.format1:
	case isModule(f.name) && isChecker:
		return f.by.Errorf("a module such as %s cannot be a checker; write the checker in Python or JavaScript", f.Path())
	case isModule(f.name):
		return f.by.Errorf("%s is a module, and the stage is not; keep each stage to one language, or write a command that reads ${name}", f.Path())
	case f.by == l.keys.program:
		fix = "its name must end in " + plain.List(append(endings, ".wasm"), "or") + ", and any other runs as command: " + localPath(f.Path()) + " ${args}"
		if slices.Contains([]string{".c", ".cc", ".cpp", ".f90", ".go", ".rs"}, filepath.Ext(f.name)) {
			fix = "compile it, and name the binary as in command: ./sim ${args}, or the module as in program: sim.wasm"
		}
	case !isChecker:
		fix += ", or add a command that takes ${name}"
	}
	return f.by.Errorf("%s is not a program; %s", f.Path(), fix)
}

// checkNames refuses files that cannot share one sandbox with each other and the runtime.
func checkNames(files []file) error {
	for _, f := range files {
		if top, _, _ := strings.Cut(f.name, "/"); top == runtimeFolder {
			return f.by.Errorf("%s would lie in %s, which the sandbox keeps for itself; rename it", f.Path(), runtimeFolder)
		}
	}
	return sortByName(files)
}

// localPath spells a path so that a command does not take it for one of the room's programs.
func localPath(clean string) string {
	if isLocal(clean) {
		return "./" + clean
	}
	return clean
}

// fileLimit bounds each of a stage's declared files.
func (l *loader) fileLimit() int64 {
	if l.format1 {
		return plan.MaxSourceBytes
	}
	return 512 << 20
}

func (l *loader) readAll(files []file, limit int64) ([]guest.File, error) {
	all := make([]guest.File, len(files))
	for i, f := range files {
		content, err := input.ReadFile(glob.Locate(l.folder, f.Path()), f.Path(), limit)
		if err != nil {
			return nil, f.by.Wrap(err)
		}
		all[i] = guest.File{Name: f.name, Content: content, Path: sandboxName(f.Match), OnDisk: f.Path()}
		// Windows has no executable bit, so there the content decides.
		all[i].Executable = !l.format1 && (f.Info.Mode()&0o100 != 0 ||
			runtime.GOOS == "windows" && executable.Check("", content, true) == nil)
	}
	return all, nil
}
