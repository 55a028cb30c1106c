package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/posix"
	"github.com/fanseal/fanseal/record"
)

// scriptName is the file of a javascript request, where the engine needs one.
const scriptName = "main.js"

// Check returns a [providers.Refused] fault for a job that no launch can run.
// Providers call it before they make a sandbox.
func Check(job providers.Job) error {
	if _, _, err := contents(job.Request); err != nil {
		return &providers.FaultError{Kind: providers.Refused, Err: fmt.Errorf("the room refuses the job: %w", err)}
	}
	if job.Language == record.Shell {
		return &providers.FaultError{Kind: providers.Refused, Err: errors.New("shell commands run only in a session")}
	}
	return nil
}

// contents returns the script's path and the files to write.
func contents(request *record.Request) (main string, files []record.File, err error) {
	if request.Kind == record.KindJavaScript {
		return scriptName, []record.File{{Path: scriptName, Content: request.Code}}, nil
	}
	if len(request.Steps) != 1 || strings.TrimSpace(request.Steps[0]) == "" || len(request.Artifacts) > 0 {
		return "", nil, errors.New("outside a session a project has one step and no artifacts")
	}
	for _, file := range request.Files {
		if !insideWork(file.Path) {
			return "", nil, fmt.Errorf("%.80q is not a path inside the work folder", file.Path)
		}
	}
	words := strings.Fields(request.Steps[0])
	main = words[len(words)-1]
	if !insideWork(main) {
		return "", nil, fmt.Errorf("%.80q is not a path inside the work folder", main)
	}
	return main, request.Files, nil
}

func insideWork(name string) bool {
	return fs.ValidPath(path.Clean(name)) && path.Clean(name) != "." && !strings.ContainsRune(name, 0)
}

// Payload gives the launch its job, and returns what to write to the command's
// stdin. It is called once. Its error is that of [Check].
//
// A payload is a series of fields, each after its length in eight hex digits. A
// supervisor reads the time limit, the longest time by the clock, the limits on
// memory and output, and one field more, which it hands to the
// runner. The runner reads the script's path (empty for a javascript request),
// the number of files, and each one's path and content.
func (l *Launch) Payload(job providers.Job) ([]byte, error) {
	main, files, err := contents(job.Request)
	if err != nil {
		return nil, Check(job)
	}
	l.mu.Lock()
	l.request, l.stdout.kept.Limit, l.stderr.kept.Limit = job.Request, job.OutputBytes, job.OutputBytes
	l.mu.Unlock()
	var body []byte
	if len(l.options.Command) > 0 {
		body = l.shellScript(main, files)
	} else {
		if job.Request.Kind == record.KindJavaScript {
			main = ""
		}
		body = appendFields(nil, main, strconv.Itoa(len(files)))
		for _, file := range files {
			body = appendFields(body, file.Path, string(file.Content))
		}
	}
	if l.options.ShellParent {
		return body, nil
	}
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	return appendFields(nil, decimal(job.Request.TimeoutMS), decimal(l.longest().Milliseconds()),
		decimal(job.MemoryBytes), decimal(job.OutputBytes), string(body)), nil
}

func appendFields(dst []byte, fields ...string) []byte {
	for _, field := range fields {
		dst = append(fmt.Appendf(dst, "%08x", len(field)), field...)
	}
	return dst
}

// shellScript does the runner's work for a custom command. The braces make sh
// read all of it before it runs any.
func (l *Launch) shellScript(main string, files []record.File) []byte {
	script := []byte("{\nset -e\nwork=${TMPDIR:-/tmp}/work\n" +
		"mkdir \"$work\" 2>/dev/null || { work=$work-" + l.token + "; mkdir \"$work\"; }\ncd \"$work\"\n")
	for _, file := range files {
		if dir := path.Dir(file.Path); dir != "." {
			script = fmt.Appendf(script, "mkdir -p %s\n", posix.Quote("./"+dir))
		}
		script = fmt.Appendf(script, "printf %s >%s\n", posix.Format(string(file.Content)), posix.Quote("./"+file.Path))
	}
	start := posix.Format(mark.Prefix(l.token) + "start\n")
	return fmt.Appendf(script, "command -v %s >/dev/null || { echo %s >&2; exit 127; }\nprintf %s\nprintf %[3]s >&2\nexec %s %s </dev/null\n}\n",
		posix.Quote(l.options.Command[0]), posix.Quote(l.options.Command[0]+": not found"), start,
		posix.Quote(l.options.Command...), posix.Quote("./"+main))
}
