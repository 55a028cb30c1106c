//go:build linux

package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// onHost runs the tests' own programs with no sandbox around them.
func onHost(t *testing.T) RunFunc {
	node, python := need.Program(t, "node"), need.Program(t, "/usr/bin/python3", "python3")
	// The names must find these two, whatever version managers are on PATH.
	bin := t.TempDir()
	if err := errors.Join(os.Symlink(node, bin+"/node"), os.Symlink(python, bin+"/python3")); err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context, options Options, job providers.Job) (providers.Answer, error) {
		options.Paths = map[record.Language]string{record.JavaScript: node, record.Python: python}
		launch := New(options)
		payload, err := launch.Payload(job)
		if err != nil {
			return providers.Answer{}, err
		}
		argv := launch.Argv()
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
		cmd.Stdout, cmd.Stderr = launch.Stdout(), launch.Stderr()
		stdin, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			_, _ = stdin.Write(payload)
			_ = cmd.Wait()
		}()
		launch.Wait(ctx, gone, nil)
		<-gone
		return launch.Answer(ctx, Evidence{})
	}
}

func jobFor(language record.Language, source string, limit time.Duration) providers.Job {
	request := &record.Request{Kind: record.KindJavaScript, TimeoutMS: limit.Milliseconds(), Code: record.Bytes(source)}
	if language == record.Python {
		request = &record.Request{
			Kind: record.KindProject, TimeoutMS: limit.Milliseconds(), Steps: []string{"python3 .fanseal/main.py"},
			Files: []record.File{{Path: ".fanseal/main.py", Content: record.Bytes(source)}, {Path: "data/it's", Content: "-%\\\x00\xff"}},
		}
	}
	return providers.Job{Request: request, Language: language, Limits: providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 100_000}}
}

func TestEndings(t *testing.T) {
	cases := []struct {
		name, js, python string
		supervisedOnly   bool
		ending           record.Ending
		code             int
		stdout           string
	}{
		{"bytes", `require("fs").writeSync(1, Buffer.from([45,37,92,0,255]))`, `import os; os.write(1, open("data/it's", "rb").read())`, false, record.EndOK, 0, "-%\\\x00\xff"},
		{"empty stdin", `console.log(require("fs").readFileSync(0).length)`, `import sys; print(len(sys.stdin.read()))`, false, record.EndOK, 0, "0\n"},
		{"throw", `throw new Error("out of memory")`, `raise ValueError("out of memory")`, false, record.EndExit, 1, ""},
		{"exit 137", `process.exit(137)`, `import os; os._exit(137)`, false, record.EndExit, 137, ""},
		{"exit 124", `process.exit(124)`, `raise SystemExit(124)`, false, record.EndExit, 124, ""},
		{"at the limit", `process.stdout.write("x".repeat(1e5))`, `print("x" * 100000, end="")`, false, record.EndOK, 0, strings.Repeat("x", 1e5)},
		{"over the limit", `process.stdout.write("x".repeat(1e5+1))`, `print("x" * 100000)`, false, record.EndOutputLimit, ExitKilled, strings.Repeat("x", 1e5)},
		{"time", `setTimeout(() => {}, 120000)`, `import time; time.sleep(120)`, true, record.EndTimeout, exitTimedOut, ""},
		{"memory", `const a = Buffer.alloc(2e8, 1); setTimeout(() => a, 120000)`, `import time; a = b"x" * 200000000; time.sleep(120)`, true, record.EndMemory, ExitKilled, ""},
	}
	for name, options := range map[string]Options{
		"node":          {Language: record.JavaScript},
		"python":        {Language: record.Python},
		"shell node":    {Language: record.JavaScript, ShellParent: true},
		"shell python":  {Language: record.Python, ShellParent: true},
		"command":       {Language: record.JavaScript, Command: []string{"node", "--no-warnings"}, Supervisor: record.Python},
		"shell command": {Language: record.Python, Command: []string{"python3"}, ShellParent: true},
	} {
		for _, c := range cases {
			if c.supervisedOnly && options.ShellParent {
				continue
			}
			t.Run(name+"/"+c.name, func(t *testing.T) {
				source, limit := c.js, time.Minute
				if options.Language == record.Python {
					source = c.python
				}
				if c.ending == record.EndTimeout {
					limit = 200 * time.Millisecond
				}
				job := jobFor(options.Language, source, limit)
				answer, err := onHost(t)(t.Context(), options, job)
				if err != nil {
					t.Fatal(err)
				}
				if err := answer.Result.Check(job.Request, answer.Ending, job.OutputBytes); err != nil {
					t.Error(err)
				}
				if out := answer.Result.Last(); answer.Ending != c.ending || out.ExitCode != c.code || string(out.Stdout) != c.stdout {
					t.Errorf("got %s, exit %d, stdout %.40q, stderr %.400q", answer.Ending, out.ExitCode, out.Stdout, out.Stderr)
				}
			})
		}
	}
}

func TestEveryShellTellsAKillFromAnExit(t *testing.T) {
	for _, shell := range []string{"dash", "bash", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			bin := t.TempDir()
			need.NoError(t, os.Symlink(need.Program(t, shell), bin+"/sh"))
			t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
			for source, crashes := range map[string]bool{"os._exit(137)": false, "os.kill(os.getpid(), 9)": true, "os.kill(os.getpid(), 15)": true} {
				answer, err := onHost(t)(t.Context(), Options{Language: record.Python, ShellParent: true}, jobFor(record.Python, "import os; "+source, time.Minute))
				if crashed := err != nil && providers.AsFault(err).Kind == providers.Crashed; crashed != crashes || !crashes && answer.Result.Last().ExitCode != 137 {
					t.Errorf("%s: got %+v and %v", source, answer, err)
				}
			}
		})
	}
}

func command(argv ...string) providers.Job {
	request := &record.Request{Kind: record.KindProject, TimeoutMS: time.Minute.Milliseconds(), Steps: []string{"exec"}, Argv: argv}
	return providers.Job{Request: request, Language: record.Command, Limits: providers.Limits{OutputBytes: 1 << 20}}
}

var commandOptions = Options{Language: record.Command, Script: true, ShellParent: true}

func TestEveryShellRunsACommand(t *testing.T) {
	const odd = "'\"$(false)\n\\\x01\x7f\x81\xff"
	data := strings.Repeat("\x00\xff\n", 100_000)
	for _, shell := range []string{"dash", "bash", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			bin := t.TempDir()
			need.NoError(t, os.Symlink(need.Program(t, shell), bin+"/sh"))
			t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
			run := onHost(t)
			for program, want := range map[string]string{
				"-d/ok": "0 " + odd + odd, "ok": "0 " + odd + odd, "./a": "126 ./a: not an executable", "a": "127 a: not found on PATH: write ./a",
				"./none": "127 ./none: not found", "./dos": "127 ./dos: the sandbox has no /bin/sh\r", "./mac": "126 ./mac: a program for another",
			} {
				job := command(program, odd)
				job.Request.Env, job.Request.Outputs = []string{"PATH=./-d", "program=" + odd}, []string{"a", "b"}
				job.Request.Files = []record.File{
					{Path: "a", Content: record.Bytes(data)},
					{Path: "b", Content: record.Bytes(data[1:])},
					{Path: "-d/ok", Content: "#!/bin/sh\nprintf %s \"$1$program\" >&2", Executable: true},
					{Path: "dos", Content: "#!/bin/sh\r\n", Executable: true},
					{Path: "mac", Content: "\xcf\xfa\xed\xfe\x0c\x00", Executable: true},
				}
				answer, err := run(t.Context(), commandOptions, job)
				out, files := answer.Result.Last(), answer.Result.Artifacts
				if got := fmt.Sprint(out.ExitCode, " ", string(out.Stderr)); err != nil || !strings.HasPrefix(got, want) {
					t.Errorf("%s: want %q, got %q and %v", program, want, got, err)
				} else if out.ExitCode == 0 && !slices.Equal(files, []record.File{record.HashedFile("a", []byte(data)), record.HashedFile("b", []byte(data[1:]))}) {
					t.Errorf("%s: the outputs are %.20v", program, files)
				}
			}
		})
	}
}

func TestMissingCommandRunsNothing(t *testing.T) {
	options := Options{Language: record.JavaScript, Command: []string{"no-such-engine"}}
	_, err := onHost(t)(t.Context(), options, jobFor(record.JavaScript, "1", time.Minute))
	if err == nil {
		t.Fatal("no error")
	}
	if fault := providers.AsFault(err); fault.Kind != providers.Broken || fault.Ran || !strings.Contains(err.Error(), "no-such-engine: not found") {
		t.Errorf("got %+v", fault)
	}
}

func TestEveryProbeSeesTheSame(t *testing.T) {
	run := onHost(t)
	var first Facts
	for missing := range 3 {
		tries := 0
		facts, err := Probe(t.Context(), func(ctx context.Context, options Options, job providers.Job) (providers.Answer, error) {
			if tries++; tries <= missing {
				return providers.Answer{}, os.ErrNotExist
			}
			return run(ctx, options, job)
		})
		if err != nil {
			t.Fatal(err)
		}
		facts.Banner = "" // the host's log moves on
		if missing == 0 {
			first = facts
		}
		if !reflect.DeepEqual(facts, first) || facts.Versions[record.JavaScript] == "" || facts.Versions[record.Python] == "" || !facts.Shell || !strings.HasPrefix(facts.Kernel, "Linux") {
			t.Errorf("probe %d saw %+v, and the first %+v", missing, facts, first)
		}
	}
}

func TestTheRunnerLoadsNoCryptoAndLeavesNoModulesGlobal(t *testing.T) {
	const script = `console.log(process.moduleLoadList.includes("NativeModule crypto"), typeof fs, typeof os, typeof module)`
	answer, err := onHost(t)(t.Context(), Options{Language: record.JavaScript, ShellParent: true}, jobFor(record.JavaScript, script, time.Minute))
	if want := "false undefined undefined undefined\n"; err != nil || string(answer.Result.Stdout) != want {
		t.Errorf("want %q, got %+v and %v", want, answer, err)
	}
}
