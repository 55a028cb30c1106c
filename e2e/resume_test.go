//go:build unix

package e2e_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
)

// stuckBatch returns the arguments of a batch that cannot finish, since its last trial never ends in goja.
func (u user) stuckBatch(flags ...string) []string {
	sweep := u.sweep(`if (params.n === 40 && [2, 1].sort((a, b) => a > b)[0] === 2) for (;;);
		console.log(JSON.stringify({ square: params.n * params.n }))`,
		"name: stuck", "parameters: {n: {range: [1, 40, 1]}}", "metric: {name: square, goal: maximize}", "limits: {time: 1h}")
	return append([]string{sweep, "-rooms", u.rooms([]string{"quickjs", "goja"})}, flags...)
}

func TestKilledAtAnyMomentItResumesToTheSameStandings(t *testing.T) {
	u := newUser(t)
	random := rand.New(rand.NewPCG(1, 2))
	kills, stored := 0, 0
	// The moments range from before the key exists to after the first segments.
	for longest := 20 * time.Millisecond; ; longest *= 2 {
		process := u.Start("enqueue", cartpole, "-bundle", "out")
		time.Sleep(longest/2 + time.Duration(random.Int64N(int64(longest/2))))
		if result := process.Stop(syscall.SIGKILL); result.Code != -1 {
			result.Want(0)
			break
		}
		kills++
		if len(u.segments("out")) == 0 {
			continue
		}
		b, _ := u.read()
		if b.Runs < stored {
			t.Fatalf("%d runs were stored, and %d are left", stored, b.Runs)
		}
		if stored = b.Runs; b.Sealed {
			break
		}
	}
	t.Logf("killed %d times, the last with %d runs stored", kills, stored)
	if report := u.WantCartpole("out"); report.Totals.Runs != 512 {
		t.Errorf("%d runs are stored, want 512", report.Totals.Runs)
	}
}

func TestInterruptStoresWhatIsFinishedAndSaysHowToResume(t *testing.T) {
	u := newUser(t)
	process := u.Start("enqueue", u.stuckBatch()...)
	process.Await("into fanseal-stuck-")
	location := regexp.MustCompile(`fanseal-stuck-\w+`).FindString(process.Output())
	u.awaitRuns(location, 1)
	u.Run("enqueue", "sweep.yaml", "-bundle", location).Want(2, "another harness is writing")
	_, command, _ := strings.Cut(process.Stop(os.Interrupt).Want(3).Stderr, "resume with: enqueue ")

	u.Run("report", location, "-verify").Want(4, "intact, unsealed")
	u.Run("report", location, "-format", "markdown").Want(3, "Red", "unfinished")
	u.Run("report", location).Want(0, "unfinished")
	if outcome := u.outcomes(location, "n")["40"]; outcome != "incomplete cancelled" {
		t.Errorf("the last trial is %s", outcome)
	}

	u.Run("enqueue", "-keygen", "other").Want(0)
	u.Run("enqueue", "sweep.yaml", "-bundle", location, "-key", "other").Want(2, "another key")
	u.edit("trial.js", "40", "41")
	u.Run("enqueue", "sweep.yaml", "-bundle", location).Want(2, "another plan")
	u.edit("trial.js", "41", "40")

	u.rooms([]string{"quickjs"}, providers.Config{Name: "second", Provider: "quickjs"})
	u.Run("enqueue", strings.Fields(command)...).Want(0, "resuming")
	u.Run("report", location, "-verify").Want(0)
	u.Run("enqueue", strings.Fields(command)...).Want(2, "sealed")
}

func TestDamageInTheMiddleIsNotResumed(t *testing.T) {
	u := newUser(t)
	process := u.Start("enqueue", u.stuckBatch("-bundle", "out")...)
	u.awaitRuns("out", 1)
	process.Stop(os.Interrupt).Want(3)
	u.must(os.Truncate(u.segments("out")[1], 200))
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(4, "cannot be resumed", "00000002")
}

func TestAFullDiskLeavesABundleThatResumes(t *testing.T) {
	u := newUser(t)
	unshare := need.Program(t, "unshare")
	const mount = "mkdir -p disk && mount -t tmpfs -o size=32k tmpfs disk"
	if probe := u.Run(unshare, "-Urm", "sh", "-c", mount); probe.Code != 0 {
		need.Missing(t, "a small disk cannot be mounted here: "+probe.Stderr)
	}
	u.Run(unshare, "-Urm", "sh", "-c", mount+` && { enqueue "$0" -bundle disk/out; code=$?; cp -r disk/out out; exit $code; }`, cartpole).
		Want(3, "the disk is full", "resume with")
	if b, err := bundle.Read(t.Context(), bundle.InStore(bundle.Folder(u.Path("out"))), nil); err != nil || b.Sealed {
		t.Fatalf("what was left is sealed or damaged: %v", err)
	}
	u.Run("enqueue", cartpole, "-bundle", "out").Want(0, "resuming")
	u.WantCartpole("out")
}

func TestAResumeAfterAnEditSaysWhatDiffers(t *testing.T) {
	u := newUser(t)
	args := u.stuckBatch("-bundle", "out")
	process := u.Start("enqueue", args...)
	process.Await("into out")
	process.Stop(os.Interrupt).Want(3)
	for _, edit := range []struct{ file, old, with, says string }{
		{"trial.js", "40", "41", "the program trial.js was edited"},
		{"sweep.yaml", "40, 1]", "41, 1]", "the parameter n had 40 values, and has 41"},
		{"sweep.yaml", "time: 1h", "time: 2h", "limits.time was 1h0m0s, and is 2h0m0s"},
		{"sweep.yaml", "maximize", "minimize", "metric.goal was maximize, and is minimize"},
	} {
		u.edit(edit.file, edit.old, edit.with)
		u.Run("enqueue", args...).Want(2, "another plan: "+edit.says+"; undo the change")
		u.edit(edit.file, edit.with, edit.old)
	}
}
