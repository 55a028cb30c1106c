//go:build linux

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// commandSweep writes a shell script and the sweep that runs it, whose further lines are given.
func (u user) commandSweep(script string, lines ...string) string {
	testbed.Bubblewrap(u.TB)
	u.Write("run.sh", script)
	return u.Write("sweep.yaml", "command: [sh, run.sh, \"${k}\"]\n"+strings.Join(lines, "\n")+"\n")
}

// drawn is a shell's number of 24 digits that no two runs share.
const drawn = `$(od -An -N8 -tu1 /dev/urandom | xargs printf %03d)`

func TestAToleranceHoldsInGradingVerifyingAndReplaying(t *testing.T) {
	u := newUser(t)
	script := `echo took ` + drawn + `; echo '{"m": 1, "near": [NaN, {"x": 1.0000000'` + drawn + `}], '"id": "'$([ $1 = near ] || echo ` + drawn + `)'"}'`
	u.Run("enqueue", u.commandSweep(script, "parameters: {k: [near, far]}", "metric: m", "agree: {rtol: 1e-7}"), "-bundle", "out").Want(1)
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 1, Approximate: 1, Disagreed: 1})
	u.Run("report", "out", "-verify").Want(0)
	u.Run("report", "out", "-replay").Want(0, "2 the same, 0 different, 2 of trials that the bundle shows as disagreed")

	u.Write("wider.jsonl", strings.Replace(strings.Join(u.exported("out"), ""), `"rtol":1e-7`, `"rtol":0.1`, 1))
	u.Run("report", "wider.jsonl", "-verify").Want(4, "line 1")
}

func TestReplayFindsWhatADraftCouldNot(t *testing.T) {
	u := newUser(t)
	sweep := u.commandSweep(`echo '{"m": 1, "id": 1'`+drawn+`}`, "parameters: {k: [1]}", "metric: m", "agree: {copies: 1, compare: metrics}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 1, Unchecked: 1})
	u.Run("report", "out", "-replay").Want(1, `the metric "id" is`)
}

func TestOutputsAreSignedAndChecked(t *testing.T) {
	u := newUser(t)
	u.Write("check.py", `print('{"m": %s}' % open("outputs/out/k.txt").read())`)
	script := `mkdir out; echo same bytes | tr a-z A-Z >out/a.txt; echo $1.00000` + drawn + ` >out/k.txt; : >out/empty`
	sweep := u.commandSweep(script, "parameters: {k: [1, 2]}", "outputs: out", "checker: check.py", "metric: m", "agree: {atol: 1e-5}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2, Approximate: 2})
	u.Run("report", "out", "-replay").Want(0, "8 the same")
	u.Run("report", "out", "-replay", "-trial", "1").Want(0, "it submits other bytes, so they were checked")
	u.Run("report", u.Write("receipt.json", u.Run("report", "out", "-receipt", "1").Want(0).Stdout), "-verify").Want(0)

	lines := strings.Join(u.exported("out"), "")
	if stored := strings.Count(lines, "SAME BYTES"); stored != 1 {
		t.Errorf("equal outputs are stored %d times", stored)
	}
	for i, changed := range []string{"SAME BYTEZ\\n", ""} {
		forged := strings.Replace(lines, "SAME BYTES\\n", changed, 1)
		u.Run("report", u.Write(fmt.Sprint(i, ".jsonl"), forged), "-verify").Want(4, "out/a.txt")
	}
}

func TestAnArgparseScriptWithSwitchesListsAndAFolder(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	u.Write("fit.py", `import argparse, os
p = argparse.ArgumentParser()
p.add_argument("--scale", action="store_true")
p.add_argument("--dims", type=int, nargs="+")
a = p.parse_args()
open("figs/new.txt", "w").write(str(os.listdir("figs")))
print('{"m": %d}' % (sum(a.dims) * (10 if a.scale else 1)))`)
	u.Write("figs/stale.txt", "an earlier run's")
	rest := "\noutputs: figs\nparameters: {scale: [false, true], dims: [[1, 2]]}\nmetric: m\n"
	u.Run("enqueue", u.Write("sweep.yaml", "command: python3 fit.py ${args}"+rest), "-dry-run").Want(0, "write ${flags}", "trial 0 runs python3 fit.py '--scale=false'")
	u.Run("enqueue", u.Write("sweep.yaml", "command: python3 fit.py ${flags}"+rest), "-debug", "0").Want(1, "only what the sweep lists in files")
	u.Run("enqueue", u.Write("sweep.yaml", "command: python3 fit.py ${flags}\nfiles: figs"+rest), "-bundle", "out").Want(0, "m 30", "m 3\n")
	u.Run("report", "out", "-extract", "got").Want(0, "2 files")
}

func TestReplayDoesNotBlameABundleForAMissingPackage(t *testing.T) {
	u, stranger := newUser(t), user{clitest.NewUser(t)}
	testbed.Bubblewrap(t)
	u.install(u.newVenv("/tmp"), "plant.py", "")
	u.Write("trial.py", "import plant")
	u.Run("enqueue", u.Write("sweep.yaml", "program: trial.py"), "-bundle", "out").Want(0)
	stranger.Run("report", u.Path("out"), "-replay").Want(3, "cannot replay", "trial.py:1", "no module plant")
}
