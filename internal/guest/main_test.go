package guest_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/providers/quickjs"
	"github.com/fanseal/fanseal/providers/wasm"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const ample = 10 * time.Minute

// A host runs a request and returns what it printed.
type host struct {
	name string
	run  func(testing.TB, *record.Request) record.Output
}

var (
	quickJS  = room("quickjs", quickjs.Open)
	node     = command("node")
	python   = command("python3")
	hosts    = []host{quickJS, room("goja", goja.Open), room("wasm", wasm.Open), node}
	openings sync.Map
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	// Further engines, such as "deno run;bun;qjs --std", join every test of JavaScript.
	for line := range strings.SplitSeq(os.Getenv("FANSEAL_TEST_ENGINES"), ";") {
		if words := strings.Fields(line); len(words) > 0 {
			hosts = append(hosts, command(words...))
		}
	}
	code := m.Run()
	for opened := range openings.Range {
		if err := opened.(providers.Room).Close(); err != nil {
			code = 1
		}
	}
	os.Exit(code)
}

func room(name string, opener providers.Opener) host {
	open := sync.OnceValues(func() (providers.Room, error) {
		return opener(context.Background(), providers.Config{Name: name, Provider: name, Concurrency: 1})
	})
	var turn sync.Mutex
	return host{name, func(tb testing.TB, request *record.Request) record.Output {
		tb.Helper()
		turn.Lock()
		defer turn.Unlock()
		opened, err := open()
		if err != nil && name == "wasm" {
			need.Missing(tb, err.Error())
		} else if err != nil {
			tb.Fatal(err)
		}
		openings.Store(opened, true)
		limits := providers.Limits{MemoryBytes: 1 << 30, OutputBytes: plan.MaxOutputBytes}
		answer, err := opened.Run(tb.Context(), providers.Job{Request: request, Language: record.JavaScript, Limits: limits})
		if err != nil {
			tb.Fatal(err)
		}
		return answer.Result.Last()
	}}
}

// command runs a request's script as a file, in a work folder, with no sandbox.
func command(words ...string) host {
	return host{filepath.Base(words[0]), func(tb testing.TB, request *record.Request) record.Output {
		tb.Helper()
		dir, script := tb.TempDir(), "main.js"
		files := []record.File{{Path: script, Content: request.Code}}
		if request.Kind == record.KindProject {
			files, script = request.Files, strings.Fields(request.Steps[0])[1]
		}
		for _, file := range files {
			path := filepath.Join(dir, file.Path)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.Content), 0o600)); err != nil {
				tb.Fatal(err)
			}
		}
		cmd := exec.CommandContext(tb.Context(), need.Program(tb, words[0]), append(words[1:len(words):len(words)], script)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C", "PYTHONHASHSEED=0")
		return outputOf(tb, cmd)
	}}
}

func outputOf(tb testing.TB, cmd *exec.Cmd) record.Output {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		tb.Fatal(err)
	}
	return record.Output{ExitCode: cmd.ProcessState.ExitCode(), Stdout: record.Bytes(stdout.String()), Stderr: record.Bytes(stderr.String())}
}

// A stage is a test's sweep. A file is its name, a line end, and its content.
type stage struct {
	main       string
	candidates []string
	files      []string
	// params and scenario are names and JSON values in turn.
	params, scenario []string
	submission       string
	math             plan.Math
	runtime          int
}

func files(texts ...string) (all []guest.File) {
	for _, text := range texts {
		name, content, _ := strings.Cut(text, "\n")
		all = append(all, guest.File{Name: name, Content: []byte(content)})
	}
	return all
}

func testdata(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return name + "\n" + string(content)
}

func axes(pairs []string) (all []plan.Axis) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, plan.Axis{Columns: []plan.Column{{Name: pairs[i], Values: []string{pairs[i+1]}}}})
	}
	return all
}

func (s stage) build() (*plan.Plan, error) {
	spec := guest.Spec{Candidates: files(s.candidates...), Files: files(s.files...), Checker: s.submission != "", Math: s.math, Runtime: s.runtime}
	if s.main != "" {
		spec.Main = &files(s.main)[0]
		spec.Language = guest.LanguageOf(spec.Main.Name)
	} else {
		spec.Language = guest.LanguageOf(spec.Candidates[0].Name)
	}
	p := &plan.Plan{
		CandidateAxes: axes(s.params), ScenarioAxes: axes(s.scenario),
		Limits: plan.Limits{TimeMS: ample.Milliseconds()}, Sources: plan.Sources{},
	}
	built, err := guest.Build(spec, p.Sources)
	p.Program, p.Entries = built.Stage, built.Entries
	return p, err
}

func (s stage) plan(tb testing.TB) *plan.Plan {
	tb.Helper()
	p, err := s.build()
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// request returns the request of the stage's first candidate.
func (s stage) request(tb testing.TB) *record.Request {
	tb.Helper()
	return requestOf(tb, s.plan(tb), 0, s.submission)
}

func requestOf(tb testing.TB, p *plan.Plan, trial int, submission string) *record.Request {
	tb.Helper()
	request, err := p.Request(trial, record.StageProgram, 0, submission)
	if err != nil {
		tb.Fatal(err)
	}
	return request
}

// An example is a stage and what it must do in every host.
type example struct {
	name string
	stage
	stdout string
	exit   int
	// stderr lists what must appear there, in order.
	stderr []string
}

func (e example) check(t *testing.T, out record.Output) {
	t.Helper()
	if string(out.Stdout) != e.stdout || out.ExitCode != e.exit {
		t.Errorf("exit %d and stdout:\n%.2000s\nwant exit %d and:\n%.2000s\nstderr: %.2000s", out.ExitCode, out.Stdout, e.exit, e.stdout, out.Stderr)
	}
	rest := string(out.Stderr)
	for _, want := range e.stderr {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("stderr lacks %q, or has it out of order:\n%.2000s", want, out.Stderr)
		}
	}
}

func runExamples(t *testing.T, in []host, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			request := e.request(t)
			for _, h := range in {
				t.Run(h.name, func(t *testing.T) { e.check(t, h.run(t, request)) })
			}
		})
	}
}

func program(source string) stage { return stage{main: "trial.js\n" + source} }

// succeeds returns the stdout of a run that must exit 0.
func succeeds(tb testing.TB, h host, request *record.Request) string {
	tb.Helper()
	out := h.run(tb, request)
	if out.ExitCode != 0 || out.TimedOut {
		tb.Fatalf("%s: exit %d: %.2000s", h.name, out.ExitCode, out.Stderr)
	}
	return string(out.Stdout)
}
