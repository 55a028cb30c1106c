package boot

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

//go:embed runner.sh
var runnerSh string

// readScript reads a script after its length, and leaves the rest of stdin to it.
// Without dd a script still runs, if nothing follows it.
const readScript = `read -r size || exit; command -v dd >/dev/null || exec sh -s; eval "$(dd bs="$size" count=1 iflag=fullblock 2>/dev/null)"`

// needsScript reports whether a job asks for more than an interpreter's runner does.
func needsScript(job providers.Job) bool {
	return job.Language == record.Command || len(job.Request.Env)+len(job.Request.Outputs) > 0 || LargeBytes(job) > 0
}

// A script is the shell runner's input: lines, and then the contents that they take from stdin.
type script struct{ text, contents []byte }

// call adds a command. Its words reach it as they are.
func (s *script) call(command string, words ...string) {
	s.text = fmt.Appendf(s.text, "%s %s || exit\n", command, posix.Quote(words...))
}

// callForAll is call for any number of paths.
func (s *script) callForAll(command string, paths []string) {
	slices.Sort(paths)
	for some := range slices.Chunk(slices.Compact(paths), 200) {
		s.call(command, some...)
	}
}

// write adds a file. The shell's own printf saves a process for each, but is slow for many bytes.
func (s *script) write(name string, content record.Bytes) {
	const smallFile, smallScript = 2 << 10, 256 << 10
	if len(content) <= smallFile || len(s.text)+len(content) <= smallScript {
		s.text = fmt.Appendf(s.text, "printf %s >%s || no_space\n", posix.Format(string(content)), posix.Quote(name))
		return
	}
	s.call("take", fmt.Sprint(len(content)), name)
	s.contents = append(s.contents, content...)
}

// script returns the shell runner's payload.
func (l *Launch) script(job providers.Job, main string, files []record.File) []byte {
	// The braces make sh read all of it before it runs any.
	s := &script{text: []byte("{\n" + runnerSh)}
	s.call("enter", l.token)
	l.writeFiles(s, files, job.Request.Folders)
	if len(job.Request.Outputs) > 0 {
		s.call("need", "chmod", "find", "grep", "head", "wc")
		s.text = fmt.Appendf(s.text, `printf 'token=%%s work=${TMPDIR:-/tmp}/%%s\n%%s' "$token" "${work##*/}" %s >"${TMPDIR:-/tmp}/.$token" || no_space`+"\n",
			posix.Quote(collector(job)))
	}
	l.startProgram(s, job, main)
	s.text = append(s.text, "}\n"...)
	return slices.Concat(fmt.Appendln(nil, len(s.text)), s.text, s.contents)
}

func (l *Launch) writeFiles(s *script, files []record.File, empty []string) {
	var folders, executables []string
	for _, folder := range empty {
		folders = append(folders, "./"+folder)
	}
	for _, file := range files {
		if folder := path.Dir(file.Path); folder != "." {
			folders = append(folders, "./"+folder)
		}
	}
	s.callForAll("mkdir -p", folders)
	for _, file := range files {
		if file.Apart() {
			l.linkLarge(s, file)
			continue
		}
		if s.write("./"+file.Path, file.Content); file.Executable {
			executables = append(executables, "./"+file.Path)
		}
	}
	s.callForAll("chmod 755", executables)
}

// startProgram ends the script. What fails before the start mark is the room's fault, and after it the program's.
func (l *Launch) startProgram(s *script, job providers.Job, main string) {
	o, argv := &l.options, job.Request.Argv
	if l.forked {
		s.call("start")
		return
	}
	if job.Language == record.Command {
		s.call("start")
		search := `"$PATH"`
		for _, pair := range job.Request.Env {
			if value, found := strings.CutPrefix(pair, "PATH="); found {
				search = posix.Quote(value)
			}
		}
		s.text = fmt.Appendf(s.text, "locate %s %s\ncheck\n", posix.Quote(argv[0]), search)
	} else {
		if argv = append(slices.Clone(o.Command), "./"+main); len(o.Command) == 0 {
			argv = append(o.runner(guest.Lookup(o.Language), job.MemoryBytes), main, l.token)
		}
		s.text = fmt.Appendf(s.text, "need %s\nlocate %[1]s \"$PATH\"\nstart\n", posix.Quote(argv[0]))
	}
	// A command keeps its own name, unless exec would take that for an option.
	if name := argv[0]; job.Language == record.Command && !strings.HasPrefix(name, "-") {
		s.call("set --", argv...)
	} else {
		s.text = append(s.text, `case $program in -*) program=./$program ;; esac`+"\n"...)
		s.call(`set -- "$program"`, argv[1:]...)
	}
	if len(job.Request.Env) > 0 {
		s.call("export", job.Request.Env...)
	}
	s.text = append(s.text, `exec "$@" </dev/null`+"\n"...)
}
