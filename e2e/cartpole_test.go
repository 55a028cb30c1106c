//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestTheMainJob(t *testing.T) {
	u := newUser(t)
	u.needWasm()
	printed := u.Run("fanout-cartpole").Want(0, "scoreboard:").Stdout
	page := regexp.MustCompile(`scoreboard: (\S+)`).FindStringSubmatch(printed)[1]
	location := filepath.Join(filepath.Dir(page), "bundle")

	report := u.WantCartpole(location, "-page", page)
	if report.Totals.CrossEngine != 256 || report.Totals.Runs != 512 || len(report.Rooms) != 3 {
		t.Errorf("the totals are %+v in the rooms %+v, want 512 runs across engines in three rooms", report.Totals, report.Rooms)
	}
	var got []string
	for _, trial := range u.Trials(location) {
		p, m := trial.Params, trial.Metrics
		got = append(got, fmt.Sprint([]string{p.Text("kp"), p.Text("kd"), p.Text("theta0"), m.Text("steps"), m.Text("fingerprint")}))
	}
	for _, published := range []string{"[5 1 0.05 201 3c41a33f]", "[5 0 0.3 62 ab3833f8]", "[5 5 0.2 138 73fedf72]"} {
		if !slices.Contains(got, published) {
			t.Errorf("no trial has the published fingerprint %s", published)
		}
	}

	u.Run("fanout-cartpole", "-verify").Want(0, "512 runs", "to the byte")
	u.edit(page, "All 256 trials", "All 255 trials")
	u.Run("fanout-cartpole", "-verify").Want(4, "index.html", "line")
}

func TestTheMainJobWithNothingInstalled(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "PATH=", "XDG_CACHE_HOME="+t.TempDir())
	u.Run("fanout-cartpole").Want(0, "the room wasm sits out", "only its static charts")
	u.Run("fanout-cartpole", "-verify").Want(0)
}

// ordinaryCartpole writes the example as people write maths.
func (u user) ordinaryCartpole() {
	u.copyExample("fanout-cartpole")
	text := u.Read("trial.js")
	text = regexp.MustCompile(`const sin = .*`).ReplaceAllString(text, "const sin = Math.sin(theta);")
	u.Write("trial.js", regexp.MustCompile(`const cos = .*`).ReplaceAllString(text, "const cos = Math.cos(theta);"))
	u.edit("trial.js", "Math.max(-maxForce, Math.min(maxForce, kp * theta + kd * omega + x + v))",
		"maxForce * Math.tanh((kp * theta + kd * omega + x + v + theta ** 3) / maxForce)")
}

func TestOrdinaryMathsAgreesUnderPortableMaths(t *testing.T) {
	u := newUser(t)
	u.ordinaryCartpole()
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 256, Agreed: 256, CrossEngine: 256})
}

func TestOrdinaryMathsSplitsByEngineUnderNativeMaths(t *testing.T) {
	u := newUser(t)
	u.ordinaryCartpole()
	u.Write("sweep.yaml", u.Read("sweep.yaml")+"math: native\n")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(1, "trials disagreed")
	trials := slices.DeleteFunc(u.Trials("out"), func(trial clitest.Trial) bool { return trial.Verdict == grade.Agreed })
	for _, trial := range trials {
		if trial.Verdict != grade.Disagreed || trial.Cause != grade.CauseEngine {
			t.Errorf("trial %d is %s for the cause %s, want a mismatch by engine", trial.Trial, trial.Verdict, trial.Cause)
		}
	}
	t.Logf("%d of 256 trials differ", len(trials))
	u.Run("report", "out", "-show", fmt.Sprint(trials[0].Trial)).Want(0, "fingerprint", "-replay")
	u.Run("report", "out", "-verify").Want(0)
}

func TestThePublishedCellsAreTheSharedOnes(t *testing.T) {
	shared, err := os.ReadFile(filepath.Join(clitest.Root(), "..", "shared", "data", "cartpole-expected.csv"))
	if err != nil {
		t.Skipf("the published figures are not beside this checkout: %v", err)
	}
	if ours, err := os.ReadFile(clitest.Example("fanout-cartpole", "expected.csv")); err != nil || string(ours) != string(shared) {
		t.Errorf("expected.csv is not the published table (%v)", err)
	}
}
