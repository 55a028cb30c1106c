//go:build unix

package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/wasitest"
)

// cCartpole builds the C example by the first line of one of its sweeps, and runs that sweep with no rooms file.
func (u user) cCartpole(sweep string) clitest.Report {
	u.copyExample("c-cartpole")
	line, _, _ := strings.Cut(u.Read(sweep), "\n")
	u.Run("/bin/sh", "-c", strings.TrimPrefix(line, "# Build first: ")).Want(0)
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	if !slices.ContainsFunc(u.Trials("out"), func(trial clitest.Trial) bool { return trial.Metrics.Text("fingerprint") == "3c41a33f" }) {
		u.TB.Error("no trial has the published fingerprint 3c41a33f")
	}
	return u.WantCartpole("out")
}

func TestCartpoleInCAsWASI(t *testing.T) {
	u := newUser(t)
	wasitest.Build(t, "int main(void) {}")
	if report := u.cCartpole("sweep.yaml"); report.Totals.CrossEngine != 256 {
		t.Errorf("the totals are %+v, want every trial on both engines", report.Totals)
	}
}

func TestCartpoleInCAsANativeBinary(t *testing.T) {
	u := newUser(t)
	need.Program(t, "bwrap")
	need.Program(t, "cc")
	u.cCartpole("native.yaml")
}
