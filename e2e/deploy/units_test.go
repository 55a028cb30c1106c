//go:build linux

package deploy_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

const harnessUnit = "fanseal-harness.service"

func workerUnit(room string) string { return "fanseal-worker@" + room + ".service" }

// analyze runs systemd-analyze on a system that has only the units and their command.
func analyze(t *testing.T, logLevel string, args ...string) clitest.Result {
	t.Helper()
	program, u := need.Program(t, "systemd-analyze"), clitest.NewUser(t)
	need.NoError(t, os.CopyFS(u.Path("etc/systemd/system"), os.DirFS(shipped("systemd"))))
	need.NoError(t, os.Chmod(u.Write("opt/fanseal/worker", ""), 0o700))
	u.Write("etc/systemd/system/sysinit.target", "[Unit]\nDefaultDependencies=no\n")
	u.Env = append(u.Env, "SYSTEMD_LOG_LEVEL="+logLevel)
	return u.Run(program, append(args, "--root="+u.Dir)...)
}

func TestSystemdUnderstandsTheUnits(t *testing.T) {
	// A setting that it does not know is only a warning.
	if warnings := analyze(t, "info", "verify", harnessUnit, workerUnit("quickjs")).Want(0).Stderr; warnings != "" {
		t.Error(warnings)
	}
}

func TestEachUnitHasAUserOfItsOwn(t *testing.T) {
	settings := analyze(t, "debug", "verify", harnessUnit, workerUnit("quickjs"), workerUnit("goja"), workerUnit("harness")).Want(0).Stdout
	for _, setting := range []string{"User", "Group"} {
		names := regexp.MustCompile(`\t`+setting+`: \S+`).FindAllString(settings, -1)
		if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) != 4 {
			t.Errorf("four units have %q", names)
		}
	}
}

func TestTheUnitsAreConfined(t *testing.T) {
	// The exposure is out of 100, and DynamicUser alone scores 84.
	for unit, exposure := range map[string]string{harnessUnit: "20", workerUnit("quickjs"): "40"} {
		analyze(t, "info", "security", "--offline=true", "--threshold="+exposure, unit).Want(0, "Overall exposure")
	}
}
