package bubblewrap

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A pythonRoom runs one job at a time, forked or fresh.
type pythonRoom struct {
	*hosted.Room
	servers *servers
	notices *bytes.Buffer
}

func openPython(t *testing.T, venv string) pythonRoom {
	t.Helper()
	config, notices := testbed.Bubblewrap(t), new(bytes.Buffer)
	config.Languages, config.Warm, config.Notices = []record.Language{record.Python, record.Command}, new(0), notices
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
	room, h, err := openRoom(t.Context(), config)
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, room.Close()) })
	return pythonRoom{room, h.servers, notices}
}

// newVenv installs libraries, given by their names and sources. It lies in /tmp, over which each run mounts its own.
func newVenv(t *testing.T, libraries map[string]string) string {
	t.Helper()
	venv, err := os.MkdirTemp("/tmp", "fanseal-venv-")
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, os.RemoveAll(venv)) })
	need.NoError(t, exec.Command(need.Program(t, "/usr/bin/python3"), "-m", "venv", "--without-pip", venv).Run())
	packages, err := filepath.Glob(venv + "/lib/*/site-packages")
	if err != nil || len(packages) == 0 {
		t.Fatal(packages, err)
	}
	for name, source := range libraries {
		need.NoError(t, os.WriteFile(filepath.Join(packages[0], name+".py"), []byte(source), 0o644))
	}
	need.NoError(t, exec.Command("chmod", "-R", "a+rX", venv).Run())
	return venv
}

func isForked(answer providers.Answer) bool { return strings.HasPrefix(answer.Instance, "bwrap-fork-") }

func (r pythonRoom) run(t *testing.T, job providers.Job, wantForked bool) providers.Answer {
	t.Helper()
	answer, err := r.Run(t.Context(), job)
	need.NoError(t, err)
	if isForked(answer) != wantForked {
		t.Fatalf("the job ran in %s, and gave %+v; the notices are %q", answer.Instance, answer.Result, r.notices)
	}
	return answer
}

// prints returns the stdout of a forked run that must succeed.
func (r pythonRoom) prints(t *testing.T, job providers.Job) string {
	t.Helper()
	answer := r.run(t, job, true)
	if answer.Ending != record.EndOK {
		t.Fatalf("it ended with %s: %+v", answer.Ending, answer.Result)
	}
	return string(answer.Result.Last().Stdout)
}

// asFresh runs a job in the usual way and then with no fork server, and returns the answer that both must give.
func (r pythonRoom) asFresh(t *testing.T, job providers.Job, wantForked bool) providers.Answer {
	t.Helper()
	usual, forks := r.run(t, job, wantForked), r.Forks
	r.Forks = nil
	defer func() { r.Forks = forks }()
	if fresh := r.run(t, job, false); usual.Ending != fresh.Ending || usual.Result.Digest() != fresh.Result.Digest() {
		t.Errorf("it gave %s: %+v\nand fresh %s: %+v", usual.Ending, usual.Result, fresh.Ending, fresh.Result)
	}
	return usual
}

// pythonProgram is the job for "program: x.py". Each further file is its name, a line end, and its content.
func pythonProgram(t *testing.T, source string, files ...string) providers.Job {
	t.Helper()
	return programWith(t, plan.MathNative, source, files...)
}

// programWith is pythonProgram with a choice of maths. The portable kind seeds the module random.
func programWith(t *testing.T, math plan.Math, source string, files ...string) providers.Job {
	t.Helper()
	spec := guest.Spec{Language: guest.LanguageOf("x.py"), Math: math, Main: &guest.File{Name: "x.py", Content: []byte(source)}}
	for _, file := range files {
		name, content, _ := strings.Cut(file, "\n")
		spec.Files = append(spec.Files, guest.File{Name: name, Content: []byte(content)})
	}
	p := &plan.Plan{Limits: plan.Limits{TimeMS: hostedtest.Ample.Milliseconds()}, Sources: plan.Sources{}}
	built, err := guest.Build(spec, p.Sources)
	need.NoError(t, err)
	p.Program, p.Entries = built.Stage, built.Entries
	request, err := p.Request(0, record.StageProgram, 0, "")
	need.NoError(t, err)
	return providers.Job{Request: request, Language: record.Python, Limits: hostedtest.Limits}
}

// pythonCommand is like pythonProgram, for "command: [python3, x.py]" with some arguments.
func pythonCommand(_ *testing.T, source string, files ...string) providers.Job {
	request := hostedtest.Step("python3 x.py")
	request.Argv = []string{"python3", "x.py", "-n", "", "é 1"}
	for _, file := range append([]string{"x.py\n" + source}, files...) {
		name, content, _ := strings.Cut(file, "\n")
		request.Files = append(request.Files, record.File{Path: name, Content: record.Bytes(content)})
	}
	return providers.Job{Request: request, Language: record.Command, Limits: hostedtest.Limits}
}

// inBothForms runs a test for a program and for a command, which start and end in different ways.
func inBothForms(t *testing.T, name, source string, files []string, test func(*testing.T, providers.Job)) {
	t.Helper()
	t.Run(name+"/program", func(t *testing.T) { test(t, pythonProgram(t, source, files...)) })
	t.Run(name+"/command", func(t *testing.T) { test(t, pythonCommand(t, source, files...)) })
}
