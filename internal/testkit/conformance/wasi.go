package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/wasitest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// beyondWASI are the cases about what a module lacks: a runtime, processes, signals and real sleep.
var beyondWASI = []string{
	"unhandled_rejection", "catastrophic_regexp", "work_folder", "fork_loop", "children_over_the_limit", "child_left_behind", "idlers", "killed",
}

func runModuleCases(t *testing.T, room providers.Room, options Options) {
	source, err := programs.ReadFile("programs/wasi.c")
	need.NoError(t, err)
	module := record.HashedFile("bin/all.wasm", wasitest.Build(t, string(source)))
	for _, c := range slices.Concat(cases, []testCase{
		{name: "arguments", run: moduleArguments},
		{name: "trap", run: trap},
		{name: "cannot_start", run: moduleCannotStart},
		{name: "clock_and_noise", run: clockAndNoise},
		{name: "file_system", run: fileSystem},
		{name: "outputs", run: moduleOutputs},
		{name: "large_files", run: moduleLargeFiles},
	}) {
		if c.only == "" && !slices.Contains(beyondWASI, c.name) {
			Case(t, c.name, options.Omit, func(t *testing.T) {
				c.run(&tester{T: t, room: room, language: record.WASI, options: options, module: module})
			})
		}
	}
}

func (t *tester) moduleJob(name string, arg any, files []guest.File) providers.Job {
	request := &record.Request{
		Protocol: record.Protocol, TimeoutMS: ample.Milliseconds(), Kind: record.KindProject, Steps: []string{"exec"},
		Argv: []string{t.module.Path, name}, Files: []record.File{t.module, {Path: ".arg", Content: record.Bytes(fmt.Sprint(arg))}},
	}
	for _, file := range files {
		request.Files = append(request.Files, record.HashedFile(file.Name, file.Content))
	}
	return providers.Job{Request: request, Language: record.WASI, Limits: providers.Limits{MemoryBytes: t.options.MemoryBytes, OutputBytes: outputBytes}}
}

func moduleArguments(t *tester) {
	job := t.job("environment", "")
	job.Request.Argv = append(job.Request.Argv, "a b; $(false) ${k}", "", "two\nlines \u00e9")
	job.Request.Env = []string{"Z=a=b", "NODE_OPTIONS=--no-such-option", "EMPTY="}
	t.prints(job, "[a b; $(false) ${k}][][two\nlines \u00e9]<Z=a=b><NODE_OPTIONS=--no-such-option><EMPTY=>listed\n")
}

func trap(t *tester) {
	if out := t.expect(t.job("trap", ""), record.EndExit); out.ExitCode != 134 || out.Stdout != "before\n" || !strings.Contains(string(out.Stderr), "out of bounds") {
		t.Errorf("want exit code 134, the output so far and the reason; got %+v", out)
	}
}

func moduleCannotStart(t *tester) {
	job := t.job("echo", "")
	job.MemoryBytes = 1 << 20 // less than the module begins with
	t.expect(job, record.EndMemory)

	job = t.job("echo", "")
	job.Request.Files[0] = record.HashedFile(t.module.Path, []byte(t.module.Content[:1000]))
	if out := t.expect(job, record.EndExit); out.ExitCode != 126 || !strings.HasPrefix(string(out.Stderr), "bin/all.wasm cannot run: ") {
		t.Errorf("want exit code 126 and the reason; got %+v", out)
	}
	job.Request.Argv[0] = "missing.wasm"
	_, err := t.room.Run(t.Context(), job)
	_ = t.fault(err, providers.Refused)
}

func clockAndNoise(t *tester) {
	// The bytes are those of openssl enc -aes-256-ctr on zeros, with the seed's SHA-256 for its key.
	for seed, bytes := range map[string]string{"a": "3ea02d42ae653a06bafc3a023e2e16bba878ca2c", "b": "6020a89258b8efeee13626afaa7a0203d80c5235"} {
		job := t.job("noise", "")
		job.Request.Env = []string{"FANSEAL_NOISE=" + seed}
		t.prints(job, "946684800.000001000\n3600.000002000\n946692000.000001000\n"+bytes+"\n")
	}
}

func fileSystem(t *tester) {
	job := t.job("files", "", guest.File{Name: "given", Content: []byte("012345678")})
	job.Request.Folders = []string{"empty/inside"}
	for range 2 { // the second run must not see what the first wrote
		t.prints(job, "305832000021\n0061626364\n./ ../ .arg bin/ empty/ given \n./ ../ m z \n")
	}
}

func moduleOutputs(t *tester) {
	run := func(files, size, code int) record.Result {
		job := t.job("outputs", fmt.Sprint(files, size, code))
		job.Request.Outputs = []string{"out"}
		return t.run(job).Result
	}
	half := make([]byte, outputBytes/2)
	if got := run(2, len(half), 0).Artifacts; !slices.Equal(got, []record.File{record.HashedFile("out/0", half), record.HashedFile("out/1", half)}) {
		t.Errorf("the outputs are %.40v", got)
	}
	if got := run(1, 1, 3); got.Last().ExitCode != 3 || len(got.Artifacts) > 0 {
		t.Errorf("a failure gave %+v", got)
	}
	for _, got := range []record.Result{run(2, len(half)+1, 0), run(record.MaxOutputFiles+1, 0, 0)} {
		if !got.ArtifactsTruncated || got.Last().ExitCode != 0 {
			t.Errorf("want a success with too many outputs, got %.40v", got)
		}
	}
}

// moduleLargeFiles leaves the module apart too, and gives it less memory than the data would take.
func moduleLargeFiles(t *tester) {
	for _, name := range []string{"first\n", "other\n"} {
		job := t.job("large", "", guest.File{Name: "data/big", Content: append(make([]byte, 17<<20), name...)})
		job.Request.Outputs, job.MemoryBytes = []string{"data"}, 4<<20
		var err error
		job.LargeFiles, err = os.MkdirTemp("", "fanseal-large-")
		need.NoError(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(job.LargeFiles) }) // Windows keeps a file that an idle child has open
		need.NoError(t, os.Chmod(job.LargeFiles, 0o755))
		for _, file := range []*record.File{&job.Request.Files[0], &job.Request.Files[2]} {
			path := filepath.Join(job.LargeFiles, file.Path)
			need.NoError(t, os.Mkdir(filepath.Dir(path), 0o755))
			need.NoError(t, os.WriteFile(path, []byte(file.Content), 0o644))
			file.Content = ""
		}
		t.prints(job, "17825798 "+name)
	}
}
