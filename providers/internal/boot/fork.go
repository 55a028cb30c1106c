package boot

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Fork describes a job that a copy of a waiting Python can run, in place of a new one.
type Fork struct {
	// Interpreter and Main start the job's command line. Without Main, it runs the language's runner.
	Interpreter, Main string
	guest.Preload
	// Env holds the job's variables, which the interpreter must start with.
	Env []string
	// Script is run by sh to prepare the work folder. If it is empty, the runner does that.
	Script string
	// args are the rest of the command line, less the runner's token.
	args []string
}

// librarySetting matches the variables that a fork server may be given. Others could make it load a user's code, or differ for each run.
var librarySetting = regexp.MustCompile(`^(?:[A-Z]+_NUM_THREADS=\d+|MPLBACKEND=[A-Za-z]+)$`)

// ForkOf returns nil unless the job is a Python program, or a command that gives Python one of the job's files.
func ForkOf(job providers.Job, paths map[record.Language]string) *Fork {
	main, files, err := contents(job)
	if err != nil || slices.ContainsFunc(job.Request.Env, func(pair string) bool { return !librarySetting.MatchString(pair) }) {
		return nil
	}
	fork, argv := Fork{Env: job.Request.Env}, job.Request.Argv
	if len(argv) > 0 && strings.Contains(argv[0], "/") && slices.ContainsFunc(files, func(file record.File) bool {
		return file.Path == path.Clean(argv[0]) && file.Executable && strings.HasPrefix(string(file.Content), "#!/usr/bin/env python3\n")
	}) {
		argv = append([]string{"python3"}, argv...) // as the kernel and env would
	}
	switch {
	case job.Language == record.Python:
		if fork.Interpreter = paths[record.Python]; needsScript(job) {
			fork.args = []string{main}
		}
	case job.Language == record.Command && len(argv) > 1 && (argv[0] == "python3" || argv[0] == "python") && !strings.HasPrefix(argv[1], "-") &&
		slices.ContainsFunc(files, func(file record.File) bool { return file.Path == path.Clean(argv[1]) }):
		fork.Interpreter, fork.Main, fork.args, main = argv[0], argv[1], argv[2:], argv[1]
	default:
		return nil
	}
	if fork.Preload = guest.PythonPreload(job.Request, main); needsScript(job) {
		fork.Script = readScript
	}
	return &fork
}

// ForkArgs returns the token of the launch's marks, and the arguments for the fork's script or runner.
func (l *Launch) ForkArgs(fork *Fork) (token string, args []string) {
	if fork.Main == "" {
		return l.token, append(slices.Clone(fork.args), l.token)
	}
	return l.token, fork.args
}

// Forked says that the sandbox has such a copy, and does not run [Launch.Argv]. Call it before [Launch.Payload].
func (l *Launch) Forked() { l.forked = true }
