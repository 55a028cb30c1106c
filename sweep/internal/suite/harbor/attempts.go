package harbor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An attemptFile has a name below its entrant's folder, which is all that a plan may know of its place.
type attemptFile struct{ name, onDisk string }

// findAttempts returns each entrant's files by task.
func (r *reader) findAttempts(folders []taskFolder) ([]map[string][]attemptFile, error) {
	var names []string
	for _, folder := range folders {
		names = append(names, folder.name)
	}
	slices.Sort(names)
	all := make([]map[string][]attemptFile, len(r.Samples))
	return all, input.Visit(r.Samples, func(entrant int, top suite.Path) (err error) {
		if !r.Plan.Suite.Entrants[entrant].Reference && len(names) > 0 {
			all[entrant], err = r.findOwn(top, names)
		}
		return top.By.Wrap(err)
	})
}

func (r *reader) findOwn(top suite.Path, tasks []string) (map[string][]attemptFile, error) {
	const layout = "TASK/NAME.sh or TASK/NAME.jsonl"
	if info, err := os.Stat(top.OnDisk); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name a folder that holds %s, or write solution", top.Shown, layout)
	}
	found := map[string][]attemptFile{}
	err := walk(top, func(name string, entry fs.DirEntry) error {
		name, onDisk := input.Printable(name), filepath.Join(top.OnDisk, name)
		folder, extension := path.Dir(name), strings.ToLower(path.Ext(name))
		switch _, known := slices.BinarySearch(tasks, folder); {
		case entry.IsDir():
			return nil
		case extension != ".sh" && extension != ".jsonl":
			if known {
				r.Noticef(top.By.Place, "%s is no sample, since its name does not end in .sh or .jsonl", path.Join(top.Shown, name))
			}
			return nil
		case folder == "." && !known:
			return fmt.Errorf("%s is not in a task's folder; put attempts in %s", path.Join(top.Shown, name), layout)
		case !known:
			fix := "put attempts in " + layout + ", with a task such as " + input.Quote(tasks[0])
			if near := input.Nearest(folder, tasks); near != "" {
				fix = "did you mean " + input.Quote(near) + "?"
			}
			return fmt.Errorf("%s: %s has no task %s; %s", path.Join(top.Shown, name), r.Path.Shown, input.Quote(folder), fix)
		}
		found[folder] = append(found[folder], attemptFile{name, onDisk})
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s has no attempts; put them in %s", top.Shown, layout)
	}
	return found, err
}

// readSolution returns the task's own solution as written, and as Harbor's oracle runs it.
func (t *task) readSolution() (written []byte, calls []plan.Template, err error) {
	files, err := t.readFolder("solution")
	if err != nil {
		return nil, nil, err
	}
	script := find(files, "solve.sh")
	if script < 0 {
		return nil, nil, errors.New("it has no solution/solve.sh")
	}
	written = fmt.Appendf(nil, "%s\n--- files\n%s", files[script].Content, describe("solution", files))
	env, err := t.Solution.Env.pairs()
	run := t.attemptCall(t.logged("bash -c /solution/solve.sh", "oracle.txt"))
	if run.Env = append(run.Env, env...); err == nil {
		err = checkCall(run)
	}
	return written, []plan.Template{t.deliver("/solution", files, "solve.sh"), run, t.lastWords()}, err
}

// readAttempt returns a script or a list of calls. Either becomes one call, so that the task's time limit bounds all of it.
func (t *task) readAttempt(f attemptFile) (written []byte, calls []plan.Template, err error) {
	if written, err = input.ReadFile(f.onDisk, f.name, plan.MaxSourceBytes); err != nil || len(written) == 0 {
		return nil, nil, err
	}
	t.stored += int64(len(written))
	const script, log = "attempt.sh", "attempt.txt"
	if strings.EqualFold(path.Ext(f.name), ".sh") {
		if bytes.HasSuffix(written, []byte("\r\n")) {
			t.Noticef(t.Path.By.Place, "%s has Windows line ends, which bash takes as part of each command; save it with LF", f.name)
		}
		run := t.attemptCall(t.logged("bash -c "+agentFolder+"/"+script, log))
		return written, []plan.Template{t.deliver(agentFolder, []taskfiles.File{{Name: script, Content: written}}, script), run, t.lastWords()}, nil
	}
	lines, err := attempt.Parse(f.name, written, false)
	var files []taskfiles.File
	stage := func(content string) string {
		files = append(files, taskfiles.File{Name: fmt.Sprintf("input-%d", len(files)), Content: []byte(content)})
		return agentFolder + "/" + files[len(files)-1].Name
	}
	run := t.attemptCall()
	for _, line := range lines {
		command := "bash -c " + posix.Quote(line.Run)
		switch {
		case line.Write != "":
			command = fmt.Sprintf("mkdir -p -- %s && cat %s >%s", posix.Quote(path.Dir(line.Write)), stage(string(line.Content)), posix.Quote(line.Write))
		case line.Read != "":
			command = "cat -- " + posix.Quote(line.Read)
		case len(command) > attempt.MaxCommandBytes/2:
			command = "bash " + stage(line.Run)
		}
		run.Steps = append(run.Steps, t.logged(command, log))
	}
	if len(files) > 0 {
		calls = append(calls, t.deliver(agentFolder, files, ""))
	}
	if len(lines) > 0 {
		calls = append(calls, run, t.lastWords())
	}
	return written, calls, err
}

func (t *task) attemptCall(steps ...string) plan.Template {
	return plan.Template{
		Kind: record.KindProject, User: t.Agent.User.name, TimeMS: t.attemptMS(), Steps: steps, Env: []string{"DEBIAN_FRONTEND=noninteractive"},
	}
}

// logged returns a step that runs a command and shows the end of its output. The step succeeds,
// so that the next one runs, and no amount of output stops it or a service that it leaves running.
func (t *task) logged(command, log string) string {
	return fmt.Sprintf(`log=%s/%s; rm -f $log; true >$log && true >$log.running || log=/dev/null; { %s; } >$log 2>&1; code=$?; rm -f $log.running; `+
		`tail -c %d $log; [ $code = 0 ] || echo "exit code $code" >&2`, agentFolder, log, command, t.shownBytes())
}

// lastWords returns the call that shows the output of a command that was stopped, and so could not show its own.
func (t *task) lastWords() plan.Template {
	call := chore(fmt.Sprintf(`for mark in %s/*.running; do [ ! -f "${mark%%.*}" ] || tail -c %d "${mark%%.*}"; done`, agentFolder, t.shownBytes()))
	call.User = t.Agent.User.name
	return call
}

// shownBytes is how much of a command's output is kept.
func (t *task) shownBytes() int64 { return min(t.Plan.Limits.OutputBytes/2, 16<<10) }

// failing returns a first call that fails with a reason.
func failing(first plan.Template, reason error) *plan.Template {
	first.Steps = []string{`printf '%s\n' ` + posix.Quote(input.Printable(reason.Error())) + " >&2; exit 1"}
	return &first
}
