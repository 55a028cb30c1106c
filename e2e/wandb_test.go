//go:build unix

package e2e_test

import (
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestTheWandbExample(t *testing.T) {
	u := newLocalUser(t)
	u.Run("enqueue", clitest.Example("wandb", "sweep.yaml"), "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 12, Agreed: 12})
	// The script's own defaults would give every candidate a loss above 1.
	ranked := u.Report("out").Candidates
	if best, worst := *ranked[0].Metric, *ranked[11].Metric; best > 0.05 || worst < 0.5 {
		t.Errorf("the losses are from %v to %v", best, worst)
	}
	u.Run("report", "out", "-verify").Want(0, "24 runs")
}

func TestAWandbScriptGetsPythonsSpellingsAndItsOwnModules(t *testing.T) {
	u := newLocalUser(t)
	u.writeAll(`-- sweeps/grid.yaml --
program: train.py
method: grid
pass: ok
parameters:
  flag: {values: [yes, false]}
  net: {parameters: {sizes: {value: [1, null]}, act: {value: "it's true"}}}
-- train.py --
import argparse, ast, json
from checks import net

parser = argparse.ArgumentParser()
parser.add_argument("--flag", choices=["True", "False"], required=True)
parser.add_argument("--net", type=ast.literal_eval)
print(json.dumps({"ok": parser.parse_args().net == net.WANTED}))
-- checks/net.py --
from words import ACT
WANTED = {"sizes": [1, None], "act": ACT}
-- words.py --
ACT = "it's true"
`)
	u.Run("enqueue", "sweeps/grid.yaml", "-bundle", "out").Want(0, "from the current folder")
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2})
	if ranked := u.Report("out").Candidates; ranked[0].Passed != 1 || ranked[1].Passed != 1 {
		t.Errorf("the ranking is %+v", ranked)
	}
}
