package pool_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// newOutputsRig has a program that writes a file, and a checker that scores it.
func newOutputsRig(t *testing.T, trials int, engines ...record.Engine) *rig {
	r := newRig(t, trials, engines...)
	bundletest.AddChecker(r.plan)
	r.plan.Program.Template = plan.Template{Kind: record.KindProject, Steps: []string{"program"}, Outputs: []string{"*"}}
	r.plan.Checker.Template = plan.Template{Kind: record.KindProject, Steps: []string{"checker"}}
	r.plan.Scoring.Metric = plan.Metric{Name: "m", Goal: plan.Minimize, Reduce: plan.Mean}
	return r
}

// writes makes a room's program write the text, and its checker score the text that it is given.
func (r *fakeRoom) writes(text string) {
	r.takes = 0
	r.job = func(job providers.Job) (providers.Answer, error) {
		if files := job.Request.Files; job.Request.Steps[0] == "checker" && files[0].Path == "outputs/x" {
			return answerOf(job.Request, `{"m":`+files[0].Content+`}`), nil
		}
		answer := answerOf(job.Request, "")
		answer.Result.Artifacts = []record.File{record.HashedFile("x", []byte(text))}
		return answer, nil
	}
}

func TestEachCopysSubmissionIsChecked(t *testing.T) {
	for last, want := range map[string]grade.Outcome{
		"1":   {Verdict: grade.Agreed, Score: grade.Score{Passed: true, Value: 1.25}, CrossEngine: true, Approximate: true},
		"1.5": {Verdict: grade.Agreed, Score: grade.Score{Passed: true, Value: 1.5}, CrossEngine: true, Approximate: true},
		"1.6": {Verdict: grade.Disagreed, Cause: grade.CauseUnknown},
	} {
		r := newOutputsRig(t, 5, "quickjs", "goja", "v8")
		r.plan.Agree = plan.Agree{Copies: 3, DifferBy: plan.ByRoom, Compare: plan.CompareMetrics, ATol: 0.5}
		for i, text := range []string{"1", "1.25", last} {
			r.rooms[i].writes(text)
		}
		b, runs := r.finish()
		want.Stage = record.StageChecker
		for trial := range 5 {
			if got := b.Tally.Outcome(trial); got != want || len(runs) != 30 {
				t.Errorf("with %s, trial %d is %+v after %d runs in all", last, trial, got, len(runs))
			}
		}
	}
}

func TestEqualOutputsAreStoredOnceAndReachAResumedChecker(t *testing.T) {
	r := newOutputsRig(t, 6, "quickjs", "goja")
	r.options.Wait = 0
	for _, room := range r.rooms {
		room.writes("42")
		program := room.job
		room.job = func(job providers.Job) (providers.Answer, error) {
			if job.Request.Steps[0] == "checker" {
				return providers.Answer{}, fault(providers.Broken, false)
			}
			return program(job)
		}
	}
	if _, paused := errors.AsType[*pool.PausedError](r.run(t.Context())); !paused {
		t.Fatal("the batch did not pause")
	}
	r.options.Wait = time.Minute
	for _, room := range r.rooms {
		room.writes("42")
	}
	b, runs := r.finishAgreed()
	stored := count(runs, func(run *bundle.Run) bool {
		return run.Answer != nil && len(run.Answer.Artifacts) > 0 && !run.Answer.Artifacts[0].Apart()
	})
	if best := b.Tally.Standings()[0]; best.Metric != 42 || stored != 1 {
		t.Errorf("the score is %v, and the output is stored %d times", best.Metric, stored)
	}
	receipts, err := b.Receipts(t.Context(), 5)
	if err == nil {
		_, runs, err = bundle.ReadReceipts(receipts)
	}
	if err != nil || count(runs, func(run *bundle.Run) bool {
		return run.Stage == record.StageProgram && run.Answer.Artifacts[0].Content == "42"
	}) != 2 {
		t.Errorf("a trial's receipts lack its outputs: %v", err)
	}
}

func TestALargeFileIsFetchedOnceAndKeptFromTheOtherStage(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r := newOutputsRig(t, 6, "quickjs", "goja")
	for _, stage := range []*plan.Stage{r.plan.Program, r.plan.Checker} {
		name := stage.Template.Steps[0]
		source, file := r.plan.Sources.AddFile("data/"+name, append(bytes.Repeat([]byte{1}, plan.MaxSourceBytes), name...), false)
		stage.Files, stage.Template.Files = []plan.Source{source}, []plan.FileTemplate{file}
	}
	folders := []map[string]bool{{}, {}}
	for i, room := range r.rooms {
		room.takes, room.job = 0, func(job providers.Job) (providers.Answer, error) {
			found, _ := filepath.Glob(filepath.Join(job.LargeFiles, "*", "*"))
			name := job.Request.Steps[0]
			if info, err := os.Stat(filepath.Join(job.LargeFiles, "data", name)); err != nil || len(found) != 1 || info.Size() != job.Request.Files[0].Size {
				t.Errorf("the %s finds %v: %v", name, found, err)
			}
			folders[i][job.LargeFiles] = true
			return answerOf(job.Request, `{"m":1}`), nil
		}
	}
	r.finishAgreed()
	if left, _ := os.ReadDir(os.TempDir()); len(folders[0]) != 2 || len(folders[1]) != 2 || len(left) > 0 {
		t.Errorf("the rooms used the folders %v, and left %v", folders, left)
	}
}
