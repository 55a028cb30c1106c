// Package harbor reads Harbor's task folders, which Terminal-Bench 2 also uses.
// Each trial is a session: the task's sandbox starts, the attempt runs, and then the tests arrive.
// docs/harbor.md has the rules.
package harbor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format is a folder of tasks, or one task.
var Format = suite.Format{Name: "harbor", HasSamples: true, Keys: []string{"build"}, Read: read}

const (
	// The limits of a task that sets none, unless the sweep has its own. Harbor has none then.
	defaultTime   = time.Hour
	defaultMemory = 2 << 30

	// maxSearched bounds the files and folders that are looked at in search of tasks.
	maxSearched = 1_000_000

	configFile  = "task.toml"
	olderConfig = "task.yaml"
	migrate     = "Terminal-Bench's older layout, with task.yaml; convert it with: harbor task migrate -i OLD -o NEW"
)

type reader struct {
	*suite.Builder
	// build prefers a task's Dockerfile to its docker_image.
	build bool
	// stored counts the bytes that the plan has been given.
	stored int64
}

func read(b *suite.Builder) error {
	r := &reader{Builder: b}
	if node := b.Sweep.Get("suite").Get("build"); node != nil {
		var err error
		if r.build, err = input.Switch(node); err != nil {
			return err
		}
	}
	r.setRules()
	folders, err := findTasks(b.Path)
	if err != nil {
		return b.Path.By.Wrap(err)
	}
	attempts, err := r.findAttempts(folders)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !b.Wants(folder.name) {
			continue
		}
		r.addTask(folder, attempts)
		if r.stored > plan.MaxTotalSourceBytes {
			return b.Path.By.Errorf("the tasks and attempts come to more than the limit of %s; choose fewer with include", input.FormatSize(plan.MaxTotalSourceBytes))
		}
	}
	return nil
}

func (r *reader) setRules() {
	p, limits := r.Plan, r.Sweep.Get("limits")
	p.Task, p.Scoring.Pass = &plan.Task{Workdir: "/", System: true, SessionMS: choreMS}, "passed"
	if r.Sweep.Get("agree").Get("compare") == nil {
		p.Agree.Compare = plan.CompareMetrics
	}
	if limits.Get("time") == nil {
		p.Limits.TimeMS = defaultTime.Milliseconds()
	}
	if limits.Get("memory") == nil {
		p.Limits.MemoryBytes = defaultMemory
	}
}

// addTask adds a task with its trials. One that cannot be read or served is added with the reason.
func (r *reader) addTask(folder taskFolder, attempts []map[string][]attemptFile) {
	t := &task{reader: r, name: folder.name}
	problem, err := t.read(folder)
	if t.folder != nil {
		defer t.folder.Close()
	}
	if err != nil {
		problem = plan.Problem{Unsupported: input.Printable(err.Error())}
	}
	index := r.AddProblem(folder.name, t.written, problem)
	r.Plan.Task.SessionMS = max(r.Plan.Task.SessionMS, problem.SessionMS)
	for entrant, about := range r.Plan.Suite.Entrants {
		add := func(written []byte, calls []plan.Template, err error) {
			entry := plan.Entry{Place: plan.Place{Problem: index, Entrant: entrant}}
			switch {
			case problem.Unsupported != "":
			case err != nil:
				r.Noticef(r.Samples[entrant].By.Place, "an attempt at %s cannot be read, and will fail: %v", folder.name, err)
				entry.First, written = failing(problem.Before[0], err), append(written, err.Error()...)
			default:
				entry.Calls = calls
			}
			r.AddTrial(written, entry)
		}
		switch {
		case !about.Reference:
			for _, file := range attempts[entrant][folder.name] {
				add(t.readAttempt(file))
			}
		case problem.Unsupported != "":
			add(nil, nil, nil)
		case t.folder.Has("solution"):
			add(t.readSolution())
		}
	}
}

type taskFolder struct {
	name, onDisk string
	// older is set for a task in Terminal-Bench's first layout.
	older bool
}

// findTasks returns the tasks in or below a folder, by name. A link is followed only if it leads straight to a task.
func findTasks(top suite.Path) ([]taskFolder, error) {
	if info, err := os.Stat(top.OnDisk); err != nil {
		return nil, input.FileError(top.OnDisk, top.Shown, err)
	} else if !info.IsDir() {
		return nil, errors.New(top.Shown + " is a file; name a task's folder, or a folder of tasks")
	}
	var found []taskFolder
	older := 0
	err := walk(top, func(name string, entry fs.DirEntry) error {
		if entry.Type().IsRegular() {
			return nil
		}
		folder := taskFolder{name: input.Printable(name), onDisk: filepath.Join(top.OnDisk, name)}
		switch {
		case exists(folder.onDisk, configFile):
		case exists(folder.onDisk, olderConfig):
			folder.older = true
			older++
		default:
			return nil
		}
		if absolute, err := filepath.Abs(top.OnDisk); name == "." && err == nil {
			folder.name = input.Printable(filepath.Base(absolute))
		}
		if found = append(found, folder); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err == nil && older > 0 && older == len(found) {
		err = errors.New(top.Shown + " has " + migrate)
	}
	return found, err
}

func exists(folder, name string) bool {
	_, err := os.Lstat(filepath.Join(folder, name))
	return err == nil
}

// walk visits a folder and all below it in order, apart from hidden names.
func walk(top suite.Path, visit func(name string, entry fs.DirEntry) error) error {
	seen := 0
	return fs.WalkDir(os.DirFS(top.OnDisk), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		switch seen++; {
		case err != nil:
			return input.FileError(filepath.Join(top.OnDisk, name), input.Printable(path.Join(top.Shown, name)), err)
		case seen > maxSearched:
			return errors.New(top.Shown + " holds more than the limit of a million files and folders; name a folder further down")
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden:
			return nil
		}
		return visit(name, entry)
	})
}
