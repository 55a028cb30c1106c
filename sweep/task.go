package sweep

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/plan"
)

// runtimeFolder is where, in the work folder, a request keeps fanseal's own files.
const runtimeFolder = ".fanseal"

func (l *loader) readTask(node *input.Node) error {
	var misplaced error
	switch {
	case l.keys.program != nil:
		misplaced = l.keys.program.Errorf("a sweep has a program or a task, not both; remove one")
	case l.keys.command != nil:
		misplaced = l.keys.command.Errorf("a sweep has a command or a task, not both; remove one")
	case l.keys.outputs != nil:
		misplaced = l.keys.outputs.Errorf("a task has its own outputs; move outputs under task")
	case l.keys.files != nil:
		misplaced = l.keys.files.Errorf("a task has its own files; move files under task")
	}
	task := &plan.Task{Workdir: "/work", SessionMS: 5 * 60 * 1000}
	l.Plan.Task = task
	fields := []input.Field{
		input.Into("image", &task.Image, input.Word),
		input.Into("workdir", &task.Workdir, readWorkdir),
		input.Keep("files", &l.keys.taskFiles),
		input.Into("setup", &task.Setup, input.Each(readCommand)),
		input.Into("outputs", &task.Outputs, distinct(readOutput)),
		input.Into("session_time", &task.SessionMS, input.Milliseconds(plan.MaxTimeMS)),
	}
	if !l.format1 {
		fields = append(fields, input.Into("lasting", &task.Lasting, input.Switch))
	}
	err := node.Fields(fields...)
	l.misspelt = append(l.misspelt, node.Misspelt(fields...)...)
	if limit := l.root.Get("limits").Get("time"); err == nil && limit != nil && l.Plan.Limits.TimeMS > task.SessionMS {
		l.noticef(limit.Place, "a call may take %s, but the whole session ends after %s; raise session_time", l.Plan.Limits.Time(), task.Lifetime())
	}
	return input.Join(misplaced, err)
}

// readWorkdir also refuses the root, since a task's work folder may be mounted.
func readWorkdir(node *input.Node) (string, error) {
	folder, err := attempt.ReadWorkdir(node)
	if folder == "/" {
		return "", node.Want("an absolute path such as /work, and not / itself")
	}
	return folder, err
}

func readCommand(node *input.Node) (string, error) {
	command, err := input.Word(node)
	if err != nil {
		return "", node.Want("a command, in quotes if it holds a colon or starts with a bracket")
	}
	return command, node.Wrap(attempt.Call{Run: command}.Check())
}

func readOutput(node *input.Node) (string, error) {
	written, err := input.Word(node)
	output := glob.Clean(written)
	if err != nil || !isLocal(output) || output == "." || strings.HasSuffix(written, "/") || strings.Contains(output, "*") {
		return "", node.Want("the path of one file inside the work folder, such as answer.txt")
	}
	return output, nil
}

// findTaskFiles finds the work folder's files. If the value is one folder, its
// contents become the work folder. Otherwise files keep their paths from the sweep's folder.
func (l *loader) findTaskFiles(node *input.Node) ([]file, error) {
	files, err := l.findAll(true)(node)
	if info, statErr := os.Stat(l.locate(node.Text)); node.Text != "" && statErr == nil && info.IsDir() {
		for i := range files {
			files[i].name = files[i].Rest
		}
		if errors.Is(err, glob.ErrNothing) {
			return nil, nil // A task may start from an empty folder.
		}
		return files, err
	}
	for _, f := range files {
		switch {
		case !isLocal(f.Path()):
			return nil, f.by.Errorf("%s would lie outside the work folder; list paths below the sweep's folder, or give files one folder and no list", f.Path())
		case !glob.Contains(l.folder, glob.Locate(l.folder, f.Path())):
			return nil, f.by.Errorf("%s leads outside the sweep's folder by a link; put a copy in its place", f.Path())
		}
	}
	return files, err
}

func (l *loader) storeTaskFiles(files []file) error {
	if err := checkNames(files); err != nil {
		return err
	}
	if err := checkTotal(plan.MaxSourceBytes, files); err != nil {
		return err
	}
	all, err := l.readAll(files, plan.MaxSourceBytes)
	for _, f := range all {
		l.Plan.Task.Files = append(l.Plan.Task.Files, plan.Source{Name: f.Name, Digest: l.Plan.Sources.Add(f.Content)})
	}
	return err
}

// readAttempts returns an entry for each candidate and then each control. A
// candidate that cannot be read becomes an attempt that fails.
func (l *loader) readAttempts(candidates, controls []file) ([]plan.Entry, error) {
	var entries []plan.Entry
	bytesLeft, parsed, lasting := plan.MaxManifestBytes, map[record.Digest][]plan.Template{}, attempt.NewReader(l.Plan.Sources)
	for i, f := range slices.Concat(candidates, controls) {
		entry, err := l.readAttempt(f, parsed, lasting)
		switch {
		case err != nil && i >= len(candidates):
			return nil, f.by.Errorf("a control cannot be read: %w", err)
		case err != nil:
			l.noticef(f.by.Place, "an attempt cannot be read, and will fail: %w", err)
			entry.First = failingCall(input.Printable(err.Error()))
			entry.First.Sandbox = l.Plan.Task.FirstCall().Sandbox
		}
		for _, call := range entry.Calls {
			bytesLeft -= leastBytes(call)
		}
		if bytesLeft < 0 {
			return nil, planTooLarge(f.by.Place)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// leastBytes is no more than a call takes in the manifest.
func leastBytes(call plan.Template) int {
	size := len(`{"kind":"project","steps":[""]},`)
	for _, text := range slices.Concat(call.Steps, call.Artifacts) {
		size += len(text)
	}
	for _, file := range call.Files {
		size += len(`{"path":,"parts":[]}`) + len(file.Path)
	}
	return size
}

// readAttempt keeps the file's local path out of its errors, since they reach the bundle.
// Equal files share their calls, through parsed.
func (l *loader) readAttempt(f file, parsed map[record.Digest][]plan.Template, lasting *attempt.Reader) (plan.Entry, error) {
	content, err := input.ReadFile(glob.Locate(l.folder, f.Path()), f.name, plan.MaxSourceBytes)
	if err != nil {
		// The error is stored as the content, so that the plan differs from one with an empty attempt.
		return plan.Entry{Source: plan.Source{Name: f.name, Digest: l.Plan.Sources.Add([]byte(err.Error()))}}, err
	}
	entry := plan.Entry{Source: plan.Source{Name: f.name, Digest: l.Plan.Sources.Add(content)}}
	if entry.Calls = parsed[entry.Digest]; entry.Calls != nil {
		return entry, nil
	}
	if l.Plan.Task.Lasting {
		var opening attempt.Opening
		opening, entry.Calls, err = lasting.Parse(f.name, content, filepath.Dir(glob.Locate(l.folder, f.Path())))
		entry.First = l.openAs(opening, lasting)
		return entry, err
	}
	calls, err := attempt.Parse(f.name, content, l.format1)
	for _, call := range calls {
		entry.Calls = append(entry.Calls, attempt.Store(call.Template(), l.Plan.Sources))
	}
	parsed[entry.Digest] = entry.Calls
	return entry, err
}

// openAs returns the task's first call in the sandbox that an attempt names, or nil if it names none. What the task states wins.
func (l *loader) openAs(opening attempt.Opening, from *attempt.Reader) *plan.Template {
	const buildMS = 10 * 60 * 1000
	if opening == (attempt.Opening{}) {
		return nil
	}
	task := l.Plan.Task
	first := task.FirstCall()
	ownImage := task.Image == "" && (opening.Image != "" || opening.Context.Size > 0)
	if ownImage {
		task.System, first.Sandbox.Image, first.Sandbox.BuildMS = true, opening.Image, buildMS
	}
	if ownImage && opening.Context.Size > 0 {
		first.Sandbox.Context, first.Files = opening.Context.Path, append(first.Files, from.StoreContext(opening.Context))
	}
	// With no folder named, an image has its own.
	if l.root.Get("task").Get("workdir") == nil && (opening.Workdir != "" || ownImage && len(task.Files) == 0) {
		first.Sandbox.Workdir = opening.Workdir
	}
	return &first
}

// failingCall prints the reason and exits 1. The reason is a file, so no shell reads it.
func failingCall(reason string) *plan.Template {
	const name = "unreadable-attempt.txt"
	return &plan.Template{
		Kind:  record.KindProject,
		Files: []plan.FileTemplate{{Path: name, Parts: []plan.Part{{Text: record.Bytes(reason + "\n")}}}},
		Steps: []string{"cat " + name + " >&2; exit 1"},
	}
}
