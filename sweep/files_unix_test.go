//go:build unix

package sweep_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep"
)

// linked adds a symbolic link beside a sweep, and returns the sweep's path.
func linked(t *testing.T, path, name, target string) string {
	t.Helper()
	if err := os.Symlink(target, beside(path, name)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPipeWhereAFileIsExpected(t *testing.T) {
	for text, pipe := range map[string]string{
		"program: p.js":                   "p.js",
		withProgram + "candidates: p.csv": "p.csv",
		withProgram + "files: '*.txt'":    "p.txt",
	} {
		path := write(t, text)
		if err := unix.Mkfifo(beside(path, pipe), 0o600); err != nil {
			t.Fatal(err)
		}
		refused(t, path, "sweep.yaml:", pipe+" is a pipe")
		refused(t, beside(path, pipe), "is a pipe")
	}
}

func TestLinksStayInTheDeclaredFolder(t *testing.T) {
	path := linked(t, linked(t, write(t, taskSweep, taskFiles), "start/copy", "logs"), "start/same.txt", "logs/a.log")
	equal(t, "files", names(mustLoad(t, path).Plan.Task.Files), ".env copy/a.log logs/a.log same.txt")
	for target, want := range map[string]string{
		"../trial.js": "leads outside", "../attempts": "leads outside", ".": "a folder that holds it", "gone": "leads nowhere",
	} {
		refused(t, linked(t, write(t, taskSweep, taskFiles), "start/link", target), "sweep.yaml:2: start/link is a link", want)
	}
	refused(t, linked(t, write(t, "candidates: {files: c/*.js}", files{"c/a.js": ""}), "c/b.js", "../trial.js"), "c/b.js is a link that leads outside")

	outside := write(t, "")
	listed := "task: {files: [link]}\ncandidates: {files: attempts}"
	refused(t, linked(t, write(t, listed, taskFiles), "link", outside), "sweep.yaml:1: ", "by a link")
}

func TestLinkDoesNotDisguiseTheChecker(t *testing.T) {
	refused(t, linked(t, write(t, withChecker+"files: data.json", secrets), "data.json", "answers.json"), "data.json belongs to the checker")

	path := write(t, taskSweep, taskFiles)
	if err := os.Link(beside(path, "check.py"), beside(path, "start/hint.txt")); err != nil {
		t.Fatal(err)
	}
	equal(t, "files", names(mustLoad(t, path).Plan.Task.Files), ".env logs/a.log")
}

// A live session that cannot list the checker's files cannot keep them from the agent.
func TestLiveNeedsToKnowTheCheckersFiles(t *testing.T) {
	_, err := sweep.LoadLive(linked(t, write(t, "task: {files: start}\nchecker_files: start/logs", taskFiles), "start/logs/0", "gone"))
	inputtest.WantMistakes(t, err, "sweep.yaml:1: ", "sweep.yaml:2: start/logs/0 is a link that leads nowhere")
}
