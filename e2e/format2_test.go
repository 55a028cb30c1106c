//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func frozen(name string) string { return filepath.Join(released(".."), "format-2", name) }

func TestFrozenBundlesVerifyAndGiveTheSameExports(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields("command draft wasi study driven reused humaneval test262 harbor lasting regraded proof") {
		t.Run(name, func(t *testing.T) {
			u, location := newUser(t), frozen(name+".jsonl.gz")
			u.verifyReleased(location).Want(0)
			for _, format := range []string{"json", "jsonl"} {
				got := u.Start("report", location, "-format", format).Wait().Want(0).Stdout
				if lost := difference(u.jsonValues(got), u.jsonValues(u.unzip(frozen("outputs.zip"), name+"."+format))); lost != "" {
					t.Errorf("-format %s: %s", format, lost)
				}
			}
			u.Start("report", location, "-o", "site").Wait().Want(0)
		})
	}
}

func TestFrozenProofsStillHold(t *testing.T) {
	u, proof := newUser(t), frozen("proof.jsonl.gz")
	rooms := []string{"-room-pub", frozen("quickjs.pub"), "-room-pub", frozen("goja.pub")}
	u.verifyReleased(proof, slices.Concat(rooms, []string{"-timestamp-ca", frozen("authority.pem"), "-expect", frozen("sweeps/proof.yaml")})...).Want(0)
	u.verifyReleased(frozen("receipt.json"), rooms...).Want(0)
	u.verifyReleased(proof, rooms[:2]...).Want(4, "goja")
	u.verifyReleased(frozen("study.jsonl.gz"), "-expect", frozen("sweeps/study.yaml")).Want(0)
	u.Run("report", proof, "-replay").Want(0, " 0 different")
}

func TestAFrozenStudyResumes(t *testing.T) {
	u := newUser(t)
	u.must(os.CopyFS(u.Path("out"), os.DirFS(frozen("paused"))))
	key, err := os.ReadFile(released("throwaway.key"))
	u.must(err)
	u.Write("key", string(key))
	u.Run("/bin/sh", "-c", `echo '{"candidates": [{"x": 2}]}' | enqueue "$0" -drive -bundle out -key key`, frozen("sweeps/driven.yaml")).Want(0, "resuming")
	u.verifyReleased("out").Want(0, "10 runs of 5 trials")
}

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
