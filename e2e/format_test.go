//go:build unix

package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// The files under testdata/format-1 are never made again: every later version must accept them.
func released(name string) string {
	return filepath.Join(clitest.Root(), "e2e", "testdata", "format-1", name)
}

func TestWhatTheFirstReleaseStoredStillOpens(t *testing.T) {
	u := newUser(t)
	node := need.Program(t, "node")
	scored := filepath.Join(clitest.Root(), "scoreboard", "testdata", "format-1")
	for _, location := range []string{scored + "/bundle.jsonl.gz", released("task"), released("live.jsonl.gz"), released("paid.jsonl.gz")} {
		u.Run("report", location, "-verify", "-pub", released("task/harness.pub"), "-pub", scored+"/harness.pub").Want(0)
		u.Run("report", location, "-o", "site").Want(0)

		lines := u.exported(location)
		second := filepath.Join(clitest.Root(), "e2e", "testdata", "verify.mjs")
		u.Run(node, second, "exported.jsonl").Want(0, fmt.Sprint(u.Report(location).Totals.Runs, " runs verified"))
		u.Run(node, second, u.Write("changed.jsonl", strings.Replace(strings.Join(lines, ""), `"stdout":"`, `"stdout":"0`, 1))).Want(1, "AssertionError")
	}
	u.Run("report", released("receipt.json"), "-verify", "-pub", released("task/harness.pub")).Want(0)
	u.Run("report", scored+"/bundle.jsonl.gz", "-replay").Want(0, " 0 different")
}
