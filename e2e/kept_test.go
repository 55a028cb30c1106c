//go:build unix

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestOneSandboxServesOnlyOneProgram(t *testing.T) {
	u := newUser(t)
	first := testbed.Docker(t, testbed.Runc)
	first.Concurrency = 1
	// Each run fails if an earlier one's files are still there.
	const litter = "import json\nfor name in ('left', '/tmp/left'):\n    open(name, 'x').close()\n"
	u.Write("submissions/double.py", litter+"print(params['seed'] * 2)")
	u.Write("submissions/square.py", litter+"print(params['seed'] ** 2)")
	u.Write("check.py", litter+"print(json.dumps({'value': int(submission)}))")
	u.Write("sweep.yaml", "candidates: {files: submissions}\nchecker: check.py\nseeds: 3\nfresh: program\n")
	u.Run("enqueue", "sweep.yaml", "-rooms", u.rooms(nil, first, renamed(first, "second")), "-bundle", "out").Want(0)
	u.Run("report", "out", "-verify").Want(0, "fresh: program")

	candidates := map[int]string{}
	for number, trial := range u.Trials("out") {
		if candidates[number] = trial.Params.Text("name"); trial.Verdict != grade.Agreed {
			t.Errorf("trial %d is %s: %s", number, trial.Verdict, trial.Cause)
		}
	}
	_, runs := u.read()
	served, reused := map[string]string{}, map[string]bool{}
	for _, run := range runs {
		sandbox, code := conformance.Sandbox(run.Instance), fmt.Sprint(candidates[run.Trial], "'s ", run.Stage)
		earlier, used := served[sandbox]
		if used && earlier != code {
			t.Errorf("the sandbox %s ran %s and %s", sandbox, earlier, code)
		}
		served[sandbox], reused[code] = code, reused[code] || used
	}
	if len(reused) != 4 {
		t.Errorf("want runs of two programs and of their checks, got %v", reused)
	}
	for code, was := range reused {
		if !was {
			t.Errorf("no sandbox ran %s twice", code)
		}
	}
}
