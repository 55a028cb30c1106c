package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// scriptName is the file of a javascript request, where the engine needs one.
const scriptName = "main.js"

// Check returns a [providers.Refused] fault for a job that no launch can run in
// a sandbox with these facts. Providers call it before they make one.
func (f Facts) Check(job providers.Job) error {
	_, _, err := contents(job)
	switch {
	case err != nil:
		return err
	case job.Language == record.Shell:
		return &providers.FaultError{Kind: providers.Refused, Err: errors.New("shell commands run only in a session")}
	case needsScript(job) && !f.Shell:
		return refusal("env, outputs and large files need sh and its usual tools in the sandbox: use an image that has them")
	}
	return nil
}

func refusal(format string, args ...any) error {
	return &providers.FaultError{Kind: providers.Refused, Err: fmt.Errorf("the room refuses the job: "+format, args...)}
}

// contents returns the script's path, which a command lacks, and the files to write.
func contents(job providers.Job) (main string, files []record.File, err error) {
	request := job.Request
	switch {
	case (job.Language == record.Command) != (len(request.Argv) > 0):
		return "", nil, refusal("a command, and nothing else, has a list of arguments")
	case request.Kind == record.KindJavaScript:
		return scriptName, []record.File{{Path: scriptName, Content: request.Code}}, nil
	case len(request.Steps) != 1 || strings.TrimSpace(request.Steps[0]) == "" || len(request.Artifacts) > 0:
		return "", nil, refusal("outside a session a project has one step and no artifacts")
	case strings.ContainsRune(strings.Join(slices.Concat(request.Argv, request.Env), ""), 0):
		return "", nil, refusal("no argument or variable can hold a zero byte")
	case slices.ContainsFunc(request.Env, func(pair string) bool { return !posix.Assignment.MatchString(pair) }):
		return "", nil, refusal("a variable's name holds only letters, digits and _, and begins with no digit")
	case LargeBytes(job) > 0 && job.LargeFiles == "":
		return "", nil, refusal("it names no folder for its large files")
	}
	paths := slices.Clone(request.Folders)
	for _, file := range request.Files {
		paths = append(paths, file.Path)
	}
	if job.Language != record.Command {
		words := strings.Fields(request.Steps[0])
		main = words[len(words)-1]
		paths = append(paths, main)
	}
	for _, name := range paths {
		if !insideWork(name) {
			return "", nil, refusal("%.80q is not a path inside the work folder", name)
		}
	}
	return main, request.Files, nil
}

func insideWork(name string) bool {
	return fs.ValidPath(path.Clean(name)) && path.Clean(name) != "." && !strings.ContainsRune(name, 0)
}

// Payload gives the launch its job, and returns what to write to the command's
// stdin. It is called once. Its error is that of [Facts.Check].
//
// A payload is a series of fields, each after its length in eight hex digits. A
// supervisor reads the time limit, the longest time by the clock, the limits on
// memory and output, and one field more, which it hands to the
// runner. An interpreter's runner reads the script's path (empty for a javascript request),
// the number of entries, and each one's path, kind and content. The shell's reads a [script].
func (l *Launch) Payload(job providers.Job) ([]byte, error) {
	main, files, err := contents(job)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.request, l.stdout.kept.Limit, l.stderr.kept.Limit = job.Request, job.OutputBytes, job.OutputBytes
	l.stdout.echo, l.stderr.echo = job.Stdout, job.Stderr
	l.stdout.files.Limit = job.OutputBytes + listBytes
	l.mu.Unlock()
	if l.server != nil {
		return appendFields(nil, string(job.Request.Code)), nil
	}
	var body []byte
	if l.options.scripted() {
		body = l.script(job, main, files)
	} else {
		if job.Request.Kind == record.KindJavaScript {
			main = ""
		}
		body = appendFields(nil, main, strconv.Itoa(len(files)+len(job.Request.Folders)))
		for _, folder := range job.Request.Folders {
			body = appendFields(body, folder, "folder", "")
		}
		for _, file := range files {
			kind := "file"
			if file.Executable {
				kind = "executable"
			}
			body = appendFields(body, file.Path, kind, string(file.Content))
		}
	}
	if l.options.ShellParent {
		return append(l.header, body...), nil
	}
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	return appendFields(l.header, decimal(job.Request.TimeoutMS), decimal(l.longest().Milliseconds()),
		decimal(job.MemoryBytes), decimal(job.OutputBytes), string(body)), nil
}

func appendFields(dst []byte, fields ...string) []byte {
	for _, field := range fields {
		dst = append(fmt.Appendf(dst, "%08x", len(field)), field...)
	}
	return dst
}
