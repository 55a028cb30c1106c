package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// runCommandCases needs nothing in the sandbox but sh and its usual tools.
func runCommandCases(t *testing.T, room providers.Room, options Options) {
	for _, c := range []testCase{
		{name: "arguments", run: arguments},
		{name: "cannot_start", run: cannotStart},
		{name: "command_limits", run: commandLimits},
		{name: "outputs", run: outputs},
		{name: "outputs_at_limit", run: outputsAtLimit},
		{name: "large_files", run: largeFiles},
		{name: "traces", run: commandTraces},
	} {
		Case(t, c.name, options.Omit, func(t *testing.T) { c.run(&tester{T: t, room: room, language: record.Command, options: options}) })
	}
}

func (t *tester) command(argv ...string) providers.Job {
	return providers.Job{
		Language: record.Command, Limits: providers.Limits{MemoryBytes: t.options.MemoryBytes, OutputBytes: outputBytes},
		Request: &record.Request{Protocol: record.Protocol, TimeoutMS: ample.Milliseconds(), Kind: record.KindProject, Steps: []string{"exec"}, Argv: argv},
	}
}

// shell returns a command that runs a script, and keeps these outputs.
func (t *tester) shell(script string, outputs ...string) providers.Job {
	job := t.command("sh", "-c", script)
	job.Request.Outputs = outputs
	return job
}

func executable(path, content string) record.File {
	file := record.HashedFile(path, []byte(content))
	file.Executable = true
	return file
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

// keeps runs a job that must succeed with exactly these outputs.
func (t *tester) keeps(job providers.Job, want ...record.File) record.Output {
	t.Helper()
	answer := t.run(job)
	if got := answer.Result.Artifacts; answer.Ending != record.EndOK || !slices.Equal(got, want) {
		t.Fatalf("the outputs are %.40v, want %.40v; %s", got, want, Describe(answer))
	}
	return answer.Result.Last()
}

func arguments(t *tester) {
	values := []string{"a b; $(false) ${k}", "two\nlines\n", `'"\`, "", "-n", "*", "{MiB}", "\x01\x7f\x81\xff\u00e9"}
	// The shell has a cd of its own.
	job := t.command(append([]string{"cd"}, values...)...)
	job.Request.Files = []record.File{executable("my bin/cd", "#!/bin/sh\n"+`printf '[%s]' "$@" "$VALUE" "$TZ" "$LANG"; cat; echo aside >&2`)}
	job.Request.Env = []string{"PATH=my bin:/usr/bin:/bin", "VALUE=" + strings.Join(values, "="), "TZ=mine"}
	want := "[" + strings.Join(append(values, strings.Join(values, "="), "mine", "C.UTF-8"), "][") + "]"
	if out := t.expect(job, record.EndOK); string(out.Stdout) != want || out.Stderr != "aside\n" {
		t.Errorf("want %q, got %+v", want, out)
	}
}

func cannotStart(t *tester) {
	for _, c := range []struct {
		program, says string
		code          int
	}{
		{"-missing", "-missing: not found", 127},
		{"./vax", "another kind of machine", 126},
	} {
		job := t.command(c.program)
		job.Request.Files = []record.File{executable("vax", "\x7fELF\x02\x01\x01"+strings.Repeat("\x00", 9)+"\x02\x00\x4b\x00\n")}
		if out := t.expect(job, record.EndExit); out.ExitCode != c.code || !strings.Contains(string(out.Stderr), c.says) {
			t.Errorf("%s: want exit code %d and %q, got %+v", c.program, c.code, c.says, out)
		}
	}
}

func commandLimits(t *tester) {
	// The sandbox's own processes have this name too.
	job := t.command("sleep", "1000")
	job.Request.TimeoutMS = 200
	t.expect(job, record.EndTimeout)
	t.expect(t.command("tail", "/dev/zero"), record.EndMemory)
	t.expect(t.shell("touch kept; cat /dev/zero", "kept"), record.EndOutputLimit)
	t.expect(t.shell("touch kept; exit 137", "kept"), record.EndExit)
	_, err := t.room.Run(t.Context(), t.shell("kill -9 $$", "kept"))
	_ = t.fault(err, providers.Crashed)
}

func outputs(t *tester) {
	data := noise(3 << 20)
	job := t.shell(`mkdir -p out/deep other .fanseal; cp in out/deep/copy; head -c 5000000 /dev/zero >other/big.txt
		: >.empty.txt; printf a >'-a [b].txt'; chmod 0 ./-a* out/deep; printf x | tee .fanseal/x.txt 'back\slash.txt' 'new
line.txt' >/dev/null; ln -s ../in out/link; ln -s ../other out/folder; mkfifo out/fifo
		sleep 1000 & while :; do echo; sleep 0.01; done &`, "*.txt", "out", "**/x.txt", "out/deep/*")
	job.Request.Files, job.OutputBytes = []record.File{record.HashedFile("in", data)}, 4<<20
	t.keeps(job, record.HashedFile("-a [b].txt", []byte("a")), record.HashedFile(".empty.txt", nil), record.HashedFile("out/deep/copy", data))
	t.keeps(t.shell("true", "**"))
}

func outputsAtLimit(t *tester) {
	// Stdout has a limit of its own.
	fill := fmt.Sprintf("head -c %d /dev/zero | tee a; ", outputBytes)
	t.keeps(t.shell(fill, "*"), record.HashedFile("a", make([]byte, outputBytes)))
	many := fmt.Sprintf("i=0; while [ $i -le %d ]; do : >$i; i=$((i + 1)); done", record.MaxOutputFiles)
	for _, script := range []string{fill + "echo >b", many} {
		if answer := t.run(t.shell(script, "*")); !answer.Result.ArtifactsTruncated {
			t.Errorf("%s: want too many outputs, got %s", script, Describe(answer))
		}
	}
}

// largeFiles alternates between jobs whose files differ, so that a warm sandbox is tempted to show the wrong ones.
func largeFiles(t *tester) {
	const script = `tail -c 6 data/big; wc -c <data/big; (echo >>data/big) 2>/dev/null || echo read-only`
	var jobs []providers.Job
	var wants []string
	for name, size := range map[string]int{"first": 17 << 20, "other": 0} {
		content := append(make([]byte, size), name+"\n"...)
		folder, err := os.MkdirTemp("", "fanseal-large-")
		need.NoError(t, err)
		t.Cleanup(func() { need.NoError(t, os.RemoveAll(folder)) })
		need.NoError(t, os.Chmod(folder, 0o755))
		need.NoError(t, os.Mkdir(filepath.Join(folder, "data"), 0o755))
		need.NoError(t, os.WriteFile(filepath.Join(folder, "data", "big"), content, 0o644))
		job := t.shell(script, "data")
		job.LargeFiles, job.Request.Files = folder, []record.File{{Path: "data/big", Digest: record.Sum(content), Size: int64(len(content))}}
		jobs, wants = append(jobs, job), append(wants, fmt.Sprintf("%s\n%d\nread-only\n", name, len(content)))
	}
	for _, i := range []int{0, 1, 0} {
		if out := t.keeps(jobs[i]); string(out.Stdout) != wants[i] {
			t.Errorf("want %q, got %+v", wants[i], out)
		}
	}
	t.prints(t.shell("echo * /.fanseal-files/*"), "* /.fanseal-files/*\n")
}

// workFolder gives an interpreter's program all that a command can have.
func workFolder(t *tester) {
	job := t.job("folder", "", guest.File{Name: "plain"})
	job.Request.Folders = []string{"empty/inside"}
	job.Request.Files = append(job.Request.Files, executable("tool", ""))
	t.prints(job, "tool UTC\n")

	job.Request.Env, job.Request.Outputs = []string{"TZ=a=b c", "PATH=/nowhere", "TMPDIR=/nowhere"}, []string{"empty"}
	if engines := t.room.Traits().Engines; engines[record.Command] == "" {
		_, err := t.room.Run(t.Context(), job)
		_ = t.fault(err, providers.Refused)
	} else if out := t.keeps(job, record.HashedFile("empty/inside/kept", []byte("\x00\xff"))); out.Stdout != "tool a=b c\n" {
		t.Errorf("got %+v", out)
	}
}
