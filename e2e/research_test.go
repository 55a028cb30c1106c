//go:build unix

package e2e_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// newLocalUser returns a user whose machine can run the local rooms.
func newLocalUser(t *testing.T) user {
	t.Helper()
	u := newUser(t)
	testbed.Bubblewrap(t)
	return u
}

func newScientist(t *testing.T) user {
	t.Helper()
	u := newLocalUser(t)
	u.activate(need.Env(t, "FANSEAL_TEST_VENV", "a Python with numpy, scipy and gymnasium"))
	return u
}

func TestThePendulumExample(t *testing.T) {
	u := newScientist(t)
	u.Run("enqueue", clitest.Example("python-ode", "sweep.yaml"), "damping=1,4", "angle=2.5", "-bundle", "out").Want(0, "damping=4")
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2})
	if best := u.Report("out").Candidates[0]; best.Params.Text("damping") != "4" || best.Passed != 1 {
		t.Errorf("the best candidate is %+v", best)
	}
	u.Run("report", "out", "-extract", "kept").Want(0)
	first, second := u.Read("kept/0/trajectory.npy"), u.Read("kept/1/trajectory.npy")
	if !strings.HasPrefix(first, "\x93NUMPY") || !strings.Contains(first, "(3, 501)") || len(second) != len(first) || first == second {
		t.Errorf("the trajectories begin %.100q and %.100q", first, second)
	}
}

func TestAGymnasiumSweep(t *testing.T) {
	u := newScientist(t)
	u.writeAll(`-- sweep.yaml --
program: trial.py
parameters: {kd: [-1, 1]}
seeds: 1
pass: balanced
limits: {time: 2m}
-- trial.py --
import json
import gymnasium

env = gymnasium.make("CartPole-v1")
state, _ = env.reset(seed=params["seed"])
for step in range(100):
    state, _, fell, _, _ = env.step(int(state[2] + params["kd"] * state[3] > 0))
    if fell:
        break
print(json.dumps({"balanced": not fell}))
`)
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2})
	if ranked := u.Report("out").Candidates; ranked[0].Params.Text("kd") != "1" || ranked[0].Passed != 1 || ranked[1].Passed != 0 {
		t.Errorf("the ranking is %+v", ranked)
	}
}

func TestAnArgparseScriptGetsEachValueAsOneArgument(t *testing.T) {
	u := newLocalUser(t)
	u.writeAll(`-- sweep.yaml --
command: python3 train.py ${args} ${note}
parameters: {k: [7], note: ["a b; $(false) ${k}"]}
-- train.py --
import argparse, json

parser = argparse.ArgumentParser()
parser.add_argument("--k", type=int)
parser.add_argument("--note")
parser.add_argument("again")
print(json.dumps(vars(parser.parse_args())))
`)
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0)
	const note = "a b; $(false) ${k}"
	if got := u.Trials("out")[0].Metrics; got.Text("k") != "7" || got.Text("note") != note || got.Text("again") != note {
		t.Errorf("the script got %s", got)
	}
	u.Run("enqueue", "sweep.yaml", "-debug", "0").Want(0, "argv: python3 train.py '--k=7' '--note="+note+"' '"+note+"'")
}
