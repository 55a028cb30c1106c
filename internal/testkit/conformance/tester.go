package conformance

import (
	"embed"
	"fmt"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

//go:embed programs
var programs embed.FS

const (
	// ample is the time limit of a program that should end by itself, on a loaded machine.
	// A program that must not end by itself sleeps for longer.
	ample       = 3 * time.Minute
	outputBytes = 64 << 10
	// slots is how many runs the room takes at once.
	slots = 2
)

// A tester runs one case in one room and language.
type tester struct {
	*testing.T
	room     providers.Room
	language record.Language
	options  Options
	// module holds the programs for WASI.
	module record.File
}

// job builds the named program, which sees arg as the string ARG.
func (t *tester) job(name string, arg any, files ...guest.File) providers.Job {
	t.Helper()
	if t.language == record.WASI {
		return t.moduleJob(name, arg, files)
	}
	define := "ARG = " + string(record.AppendQuoted(nil, fmt.Sprint(arg)))
	var request *record.Request
	var err error
	if t.language != record.JavaScript {
		request, err = guest.Request(t.language, define+"\n"+t.source(name+guest.Lookup(t.language).Extensions[0]), ample, files...)
	} else if bare, missing := programs.ReadFile("programs/" + name + ".bare.js"); missing == nil {
		request = bareRequest("const "+define+";\n"+t.source("prelude.js")+string(bare), files)
	} else {
		request, err = guest.Request(t.language, "const "+define+";\n"+t.source(name+".js"), ample, files...)
	}
	if err != nil {
		t.Fatalf("building %s: %v", name, err)
	}
	limits := providers.Limits{MemoryBytes: t.options.MemoryBytes, OutputBytes: outputBytes}
	return providers.Job{Request: request, Language: t.language, Limits: limits}
}

func (t *tester) source(file string) string {
	t.Helper()
	text, err := programs.ReadFile("programs/" + file)
	need.NoError(t, err)
	return string(text)
}

func bareRequest(code string, files []guest.File) *record.Request {
	request := &record.Request{Protocol: record.Protocol, TimeoutMS: ample.Milliseconds()}
	if len(files) == 0 {
		request.Kind, request.Code = record.KindJavaScript, record.Bytes(code)
		return request
	}
	const main = ".fanseal/main.js"
	request.Kind, request.Steps = record.KindProject, []string{"node " + main}
	request.Files = []record.File{{Path: main, Content: record.Bytes(code)}}
	for _, file := range files {
		request.Files = append(request.Files, record.File{Path: file.Name, Content: record.Bytes(file.Content)})
	}
	return request
}

// answer runs a job and checks what every answer must satisfy.
func (t *tester) answer(job providers.Job) (providers.Answer, error) {
	answer, err := t.room.Run(t.Context(), job)
	switch {
	case err != nil:
		return answer, fmt.Errorf("a %s fault in place of an answer: %w", providers.AsFault(err).Kind, err)
	case answer.Instance == "":
		return answer, fmt.Errorf("the answer names no instance: %s", Describe(answer))
	case answer.Environment == "" && t.room.Traits().Environment == "":
		return answer, fmt.Errorf("neither the room nor the answer names an environment: %s", Describe(answer))
	}
	return answer, answer.Result.Check(job.Request, answer.Ending, job.OutputBytes)
}

func (t *tester) run(job providers.Job) providers.Answer {
	t.Helper()
	answer, err := t.answer(job)
	need.NoError(t, err)
	return answer
}

// expect runs a job that must end in the given way.
func (t *tester) expect(job providers.Job, want record.Ending) record.Output {
	t.Helper()
	answer := t.run(job)
	if answer.Ending != want {
		t.Fatalf("want ending %s, got %s", want, Describe(answer))
	}
	return answer.Result.Last()
}

// prints runs a job that must succeed with exactly this stdout.
func (t *tester) prints(job providers.Job, want string) {
	t.Helper()
	if got := t.expect(job, record.EndOK).Stdout; string(got) != want {
		t.Fatalf("stdout is %.300q, want %.300q", got, want)
	}
}

// stillWorks checks that the case did the room no harm.
func (t *tester) stillWorks() {
	t.Helper()
	t.prints(t.job("echo", "again"), "again\n")
}

// Describe sums up an answer for a test's failure.
func Describe(answer providers.Answer) string {
	out := answer.Result.Last()
	return fmt.Sprintf("ending %s, detail %q, exit code %d, stdout %.300q, stderr %.600q",
		answer.Ending, answer.Result.OutcomeDetail, out.ExitCode, out.Stdout, out.Stderr)
}
