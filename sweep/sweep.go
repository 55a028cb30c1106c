// Package sweep reads a sweep file, in YAML or JSON, and expands it into a
// [plan.Plan]. docs/sweep-file.md describes the file.
//
// [Load] reads every file that the sweep names, so a loaded plan never goes back
// to the disk. Its errors read "file:line: what; likely fix".
package sweep

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/internal/table"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Sweep is a plan, and the choices about running it that do not change the plan's digest.
type Sweep struct {
	Plan *plan.Plan
	// Rooms are the only rooms to use. Nil means every room that qualifies.
	Rooms []string
	// BudgetUSD caps the cost of paid rooms. Nil means that there is no budget.
	BudgetUSD *float64
	// Notices tell the user what was merged, skipped or assumed, a line each.
	Notices []string

	// asker is nil unless the sweep is driven.
	asker *asker
	// prepare is nil once the plan is complete.
	prepare func(context.Context, Runner) error
}

// Load reads the sweep file at path and all that it names. Each override is a
// command-line word such as kp=10,20, seeds=3 or kd={range: [0, 1, 0.5]}, and
// replaces the values of a parameter or a scenario axis, or the seeds.
//
// The error lists every mistake that was found, a line each.
func Load(path string, overrides ...string) (*Sweep, error) { return load(path, overrides, false, "") }

// LoadDriven is [Load] for a study whose candidates an outside program chooses; see [Sweep.ReadAsk].
// The plan has no candidates, and the parameters that the file declares are only its search space.
func LoadDriven(path string, overrides ...string) (*Sweep, error) {
	return load(path, overrides, false, plan.Driven)
}

// LoadFormat1 is [Load] as the first release did it, with that release's reading of values, its
// runtime and its scoring. Its plan resumes a format 1 bundle, and gives that bundle's request digests.
// It also has only that release's limits, so it may take gigabytes for a file that [Load] refuses.
func LoadFormat1(path string, overrides ...string) (*Sweep, error) {
	return load(path, overrides, true, "")
}

func load(path string, overrides []string, format1 bool, method plan.Method) (*Sweep, error) {
	l, err := open(path, plan.ModeSweep, format1)
	if err != nil {
		return nil, err
	}
	l.Plan.Runtime, l.search.method = guest.Version, method
	if format1 {
		l.Plan.Runtime, l.Plan.Scoring.Version = 1, plan.ScoringVersion
	}
	if l.wandb = !format1 && isWandb(l.root); l.wandb {
		if err := l.translateWandb(); err != nil {
			return nil, err
		}
	}
	if l.root.Get("suite") != nil && !format1 {
		return l.loadSuite(overrides)
	}
	err = input.Join(l.readKeys(), l.readGrading())
	misfit := l.checkCombination()
	grid, gridErr := l.readGrid(overrides)
	files, filesErr := l.findFiles()
	err = input.Join(err, misfit, gridErr, filesErr, grid.checkNames(len(files.candidates)+len(files.controls) > 0, l.search.confirm != nil))
	// The grid is sized before anything is expanded, read or compiled.
	hasGrid := false
	if gridErr == nil && len(l.misspelt) == 0 && !l.search.misread {
		if tooMany := l.checkSize(grid, len(files.candidates), len(files.controls)); tooMany != nil {
			return nil, input.Join(err, tooMany)
		}
		if gridErr = l.expand(grid); gridErr == nil {
			gridErr = l.planSearch(grid, len(files.candidates), len(files.controls))
		}
		err, hasGrid = input.Join(err, gridErr), gridErr == nil
	}
	if misfit == nil && (l.keys.task == nil || err == nil) && filesErr == nil && !l.misspells("program", "command", "candidates", "task", "suite", "files", "checker_files") {
		namesErr := l.checkEntries(files)
		if err = input.Join(err, namesErr); namesErr == nil && hasGrid {
			l.listParameters(grid, files)
			err = input.Join(err, l.checkPlaceholders())
		}
		if namesErr == nil && (l.keys.command == nil || l.command != nil) {
			err = input.Join(err, l.buildStages(files))
		}
	}
	if err == nil && l.isDriven() {
		l.asker, err = l.newAsker(grid)
	}
	if err != nil {
		return nil, err
	}
	return l.finish()
}

// LoadLive reads the same file for a live agent. It takes the name, task,
// limits, min_isolation, rooms and budget, and loads nothing that grades. The
// work folder starts exactly as it does under [Load]. With an empty path the
// task is an empty work folder, whose files and processes last.
func LoadLive(path string) (*Sweep, error) {
	if path == "" {
		p := defaultPlan("live", plan.ModeLive)
		p.Task = &plan.Task{Workdir: "/work", SessionMS: plan.MaxTimeMS, Lasting: true}
		p.Limits = plan.Limits{TimeMS: plan.MaxTimeMS, MemoryBytes: 2 << 30, OutputBytes: plan.MaxOutputBytes}
		return &Sweep{Plan: p}, nil
	}
	l, err := open(path, plan.ModeLive, false)
	if err != nil {
		return nil, err
	}
	err = l.readKeys()
	if l.keys.task == nil && !l.misspells("task") {
		return nil, input.Join(err, l.root.Errorf("a live session needs a task; add task: with the work folder's files"))
	}
	files, filesErr := l.findFiles()
	if err := input.Join(err, filesErr); err != nil {
		return nil, err
	}
	if err := l.storeTaskFiles(files.shared); err != nil {
		return nil, err
	}
	return l.finish()
}

// A loader builds a Sweep from its file.
type loader struct {
	Sweep
	// folder is where paths start: the sweep's base, or else the folder of its file.
	folder string
	root   *input.Node
	keys   keys
	search search
	commandLine
	outputs []string
	// misspelt has the keys that the file's unknown keys were probably meant to be.
	misspelt []string
	finder   glob.Finder
	tables   table.Reader
	// unsaid counts the notices that there was no room for.
	unsaid int
	// format1 asks for the first release's reading, right or wrong.
	format1 bool
	// wandb is set for a sweep file of Weights & Biases.
	wandb bool
}

func open(path string, mode plan.Mode, format1 bool) (*loader, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (guest.LanguageOf(path) != "" || isModule(path)) {
		return nil, input.Place{File: path}.Errorf("this is a program; name a sweep file that has the line program: %s", filepath.Base(path))
	}
	if _, err := os.Stat(filepath.Join(path, "sweep.yaml")); err == nil {
		return nil, input.Place{File: path}.Errorf("this is a folder; name %s", filepath.Join(path, "sweep.yaml"))
	}
	root, notices, err := input.LoadAs(path, format1)
	if err != nil && !format1 {
		err = explainBraces(path, err)
	}
	if err != nil {
		return nil, err
	}
	if root.Kind != input.Map {
		return nil, root.Errorf("a sweep is a map of keys; start with program: trial.js")
	}
	l := &loader{folder: filepath.Dir(path), root: root, format1: format1}
	if base := root.Get("base"); base != nil && !format1 {
		if base.Kind != input.String {
			return nil, base.Want("a folder")
		}
		l.folder = glob.Locate(l.folder, base.Text)
		if info, err := os.Stat(l.folder); err != nil || !info.IsDir() {
			return nil, base.Errorf("base: there is no folder %s; name the one from which the sweep's paths start", input.Quote(base.Text))
		}
	}
	l.finder, l.tables = glob.Finder{Folder: l.folder, Format1: format1}, table.Reader{Format1: format1}
	l.Plan, l.Notices = defaultPlan(defaultName(path), mode), notices
	return l, nil
}

// defaultName is the file's name, or its folder's when that is just "sweep".
func defaultName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if absolute, err := filepath.Abs(path); err == nil && (name == "" || strings.EqualFold(name, "sweep")) {
		name = filepath.Base(filepath.Dir(absolute))
	}
	if name == string(filepath.Separator) {
		return "sweep"
	}
	return input.Printable(name)
}

const mostNotices = 50

func (l *loader) noticef(at input.Place, format string, args ...any) {
	if len(l.Notices) > mostNotices {
		l.unsaid++
		return
	}
	l.Notices = append(l.Notices, at.Noticef(format, args...))
}

func (l *loader) finish() (*Sweep, error) {
	if err := l.Plan.Check(); err != nil {
		return nil, l.root.Wrap(err)
	}
	var stored int64
	for _, source := range l.Plan.Sources {
		stored += int64(len(source))
	}
	if stored > plan.MaxTotalSourceBytes {
		return nil, tooManyBytes(l.root.Place)
	}
	manifest, err := json.Marshal(l.Plan)
	if err != nil {
		return nil, l.root.Wrap(err)
	}
	if len(manifest) > plan.MaxManifestBytes {
		return nil, planTooLarge(l.root.Place)
	}
	loaded := l.Sweep
	if more := len(loaded.Notices) + l.unsaid - mostNotices; more > 1 {
		loaded.Notices = append(loaded.Notices[:mostNotices], input.Place{File: l.root.File}.Noticef("%d more notices are left out", more))
	}
	return &loaded, nil
}

func tooManyBytes(at input.Place) error {
	return at.Errorf("the sweep's files come to more than the limit of %s; split the sweep, or put large data in the room's image",
		input.FormatSize(plan.MaxTotalSourceBytes))
}

func planTooLarge(at input.Place) error {
	return at.Errorf("the plan's values and calls come to more than the limit of %s; cross shorter axes, move large values to files, or split the sweep",
		input.FormatSize(plan.MaxManifestBytes))
}
