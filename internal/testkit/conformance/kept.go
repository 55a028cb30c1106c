package conformance

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A sharing room makes every job a shared one, in a process of its own. Those that name no code have the same.
type sharing struct{ providers.Room }

func (s sharing) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if job.Code.IsZero() {
		job.Code, job.Shared, job.WantsNode = record.Sum([]byte(job.Language)), true, true
	}
	return s.Room.Run(ctx, job)
}

// Sandbox returns the part of an instance that a kept sandbox's runs have in common.
func Sandbox(instance string) string {
	sandbox, _, _ := strings.Cut(instance, "/")
	return sandbox
}

// RunKept tests a room that keeps a sandbox for shared jobs, and that offers Python and commands.
// With FANSEAL_TEST_SHARED set it repeats the whole suite too, one case after another in the same sandboxes.
func RunKept(t *testing.T, room providers.Room) {
	if os.Getenv("FANSEAL_TEST_SHARED") != "" {
		t.Run("suite", func(t *testing.T) { Run(t, sharing{room}) })
	}
	for _, c := range []testCase{
		{name: "reused", run: reused},
		{name: "kept_apart", run: keptApart},
		{name: "meddling", run: meddling},
		{name: "shared_outputs", run: sharedOutputs},
		{name: "changed_large_file", run: changedLargeFile},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.run(&tester{T: t, room: room, language: record.Python, options: Options{MemoryBytes: 256 << 20}})
		})
	}
}

func newCode() record.Digest { return record.Sum([]byte(rand.Text())) }

// share runs a shared job that must exit, and returns its sandbox and its stdout.
func (t *tester) share(code record.Digest, job providers.Job) (sandbox string, stdout record.Bytes) {
	t.Helper()
	job.Code, job.Shared = code, true
	answer := t.run(job)
	if answer.Ending != record.EndOK && answer.Ending != record.EndExit || answer.Result.Last().Stderr != "" {
		t.Fatalf("got %s", Describe(answer))
	}
	return Sandbox(answer.Instance), answer.Result.Last().Stdout
}

// reused expects files and processes to be cleared away, and not to cost the sandbox.
func reused(t *tester) {
	code := newCode()
	first, clean := t.share(code, t.job("kept", "litter"))
	for _, way := range []string{"fails", "looks"} {
		if sandbox, seen := t.share(code, t.job("kept", way)); sandbox != first || seen != clean {
			t.Errorf("the first run saw %q in %s, and a later one %q in %s", clean, first, seen, sandbox)
		}
	}
}

func sharedOutputs(t *tester) {
	t.room, t.language = sharing{t.room}, record.Command
	outputs(t)
}

func keptApart(t *tester) {
	job, code := t.command("true"), newCode()
	first, _ := t.share(code, job)
	other, _ := t.share(newCode(), job)
	job.Code = code
	if unshared := Sandbox(t.run(job).Instance); other == first || unshared == first || unshared == other {
		t.Errorf("one code ran in %s, another in %s, and an unshared job in %s", first, other, unshared)
	}
}

// meddling does what no wipe undoes. Each run must find what the first did, in whichever sandbox.
func meddling(t *tester) {
	code, last := newCode(), "shared_memory"
	_, clean := t.share(code, t.job("kept", last))
	for _, way := range []string{"folders", "port", "limits", "priority", "stdin", "looks"} {
		if _, seen := t.share(code, t.job("kept", way)); seen != clean {
			t.Errorf("the first run saw %q, and the one after %s saw %q", clean, last, seen)
		}
		last = way
	}
}

// LargeFile gives a job the large file "big", which holds the text.
func LargeFile(t *testing.T, job *providers.Job, text string) {
	folder, err := os.MkdirTemp("", "fanseal-large-")
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, os.RemoveAll(folder)) })
	need.NoError(t, os.Chmod(folder, 0o755))
	need.NoError(t, os.WriteFile(filepath.Join(folder, "big"), []byte(text), 0o644))
	job.LargeFiles = folder
	job.Request.Files = append(job.Request.Files, record.File{Path: "big", Digest: record.Sum([]byte(text)), Size: int64(len(text))})
}

// changedLargeFile puts the file's size, mode and time back as they were.
func changedLargeFile(t *tester) {
	job, code := t.shell(`cat big; exec 2>/dev/null; touch -r big was; chmod u+w big; echo dirty >big; chmod u-w big; touch -r was big`), newCode()
	LargeFile(t.T, &job, "clean\n")
	for range 2 {
		if _, seen := t.share(code, job); seen != "clean\n" {
			t.Errorf("the large file holds %q", seen)
		}
	}
}
