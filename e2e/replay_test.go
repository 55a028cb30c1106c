//go:build unix

package e2e_test

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/sweep"
)

func TestReplayAgreesWithAnHonestBundle(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	u.Run("report", "out", "-replay").Want(0, "replayed 4 runs: 4 the same")
	u.Run("report", "out", "-replay", "-sample", "1", "-room", "goja").Want(0, "sampling with -seed", "replayed 1 run: 1 the same")
	// The budget has room for one run's worst case at a time.
	paid := u.Write("paid.yaml", "rooms: [{name: paid, provider: goja, usd_per_second: 1}]")
	u.Run("report", "out", "-replay", "-rooms", paid, "-budget", "25").Want(0, "2 the same")
	u.Run("report", "out", "-replay", "-rooms", paid, "-budget", "1").Want(3, "the budget is spent")
	u.Run("report", "out", "-replay", "-trial", "2").Want(2, "no trial 2")
}

// The key's holder can sign runs that never happened. They verify, and only a replay tells.
func TestReplayExposesInventedRuns(t *testing.T) {
	u := newUser(t)
	loaded, err := sweep.Load(u.sweep(`console.log("honest " + params.seed)`, "seeds: 3"))
	u.must(err)
	_, forged := bundletest.Write(t, bundletest.Batch{Plan: loaded.Plan, Answer: func(ask bundletest.Ask) bundletest.Answer {
		if ask.Trial == 1 {
			return bundletest.Answer{Stdout: "invented\n"}
		}
		return bundletest.Answer{Stdout: "honest " + ask.Param("seed") + "\n"}
	}})
	u.Run("report", forged, "-verify", "-pub", forged+"/harness.pub").Want(0)
	u.Run("report", forged, "-replay").Want(1, "trial 1", "invented", "honest 1", "4 the same, 2 different")
}
