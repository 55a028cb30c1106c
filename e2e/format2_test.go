//go:build unix

package e2e_test

import (
	"strings"
	"testing"
)

func TestFormat2IsAsItsPageDescribesIt(t *testing.T) {
	u := newUser(t)
	u.Write("in/a.js", "const a = 1")
	sweep := u.sweep("console.log(Math.random())", "candidates: {files: in/*.js}", `scenarios: {x: [-0.0, 10.0, -10.05], y: [[-2.0, "2.0,"]]}`)
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
	lines := u.exported("out")
	if !strings.Contains(lines[0], `"format":2`) {
		t.Errorf("the first line starts %.80s", lines[0])
	}
	u.Write("receipt.json", u.Run("report", "out", "-receipt", "0").Want(0, `"format":2`).Stdout)
	u.Run("report", "receipt.json", "-verify").Want(0)
}
