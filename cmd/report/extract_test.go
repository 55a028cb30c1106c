//go:build unix

package main

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// keptFiles has two trials whose worse copy is in the room right, a mismatch and a failure.
func keptFiles(t *testing.T) string {
	t.Helper()
	p := bt.Plan("files")
	bt.MakeCommand(p, []string{"./sim"}, "out")
	p.CandidateAxes = []plan.Axis{bt.Axis("n", bt.Numbers(4)...)}
	p.Scoring.Metric = plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
	p.Agree.Compare, p.Agree.ATol = plan.CompareMetrics, 1
	_, dir := bt.Write(t, bt.Batch{Plan: p, Rooms: []record.Room{bt.CommandRoom("left", "v8"), bt.CommandRoom("right", "v8")}, Answer: func(ask bt.Ask) bt.Answer {
		answer := bt.Answer{Stdout: `{"cost":1}`, Outputs: map[string]string{"out/deep/room": ask.Room, "out/empty": ""}}
		if ask.Room == "right" {
			answer.Stdout = []string{`{"cost":2}`, `{"cost":2}`, `{"cost":9}`, ""}[ask.Trial]
		}
		if ask.Trial == 3 {
			answer.Ending = record.EndExit
		}
		return answer
	}})
	return dir
}

func report(t *testing.T, args ...string) (string, error) {
	var said strings.Builder
	err := run(t.Context(), &cli.Console{Name: "report", Out: &said, Err: &said}, args)
	return said.String(), err
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	need.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode()&0o111 != 0 {
			t.Errorf("%s is executable, or: %v", path, err)
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		got[path] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExtract(t *testing.T) {
	location, dir := keptFiles(t), filepath.Join(t.TempDir(), "new")
	if _, err := report(t, location, "-extract", dir, "-trial", "3"); err == nil || !strings.Contains(err.Error(), "nothing to extract") {
		t.Errorf("a failed trial: %v", err)
	}
	// Trial 1's bytes are stored with trial 0.
	_, err := report(t, location, "-extract", dir, "-trial", "1")
	need.NoError(t, err)
	wantFiles(t, dir, map[string]string{"1/out/deep/room": "right", "1/out/empty": ""})

	said, err := report(t, location, "-extract", dir)
	need.NoError(t, err)
	if !strings.Contains(said, "trial 2 is a mismatch, so its files are those of the first copy that succeeded, in left") || !strings.Contains(said, "6 files of 3 trials") {
		t.Error(said)
	}
	wantFiles(t, dir, map[string]string{
		"0/out/deep/room": "right", "0/out/empty": "", "1/out/deep/room": "right", "1/out/empty": "", "2/out/deep/room": "left", "2/out/empty": "",
	})
}

func TestExtractATask(t *testing.T) {
	p := bt.Plan("task")
	bt.MakeTask(p, "answer.txt")
	p.Entries = []plan.Entry{bt.Attempt(p, "a.jsonl", "./solve")}
	_, location := bt.Write(t, bt.Batch{Plan: p, Answer: func(bt.Ask) bt.Answer { return bt.Answer{File: "42"} }})
	dir := t.TempDir()
	_, err := report(t, location, "-extract", dir)
	need.NoError(t, err)
	wantFiles(t, dir, map[string]string{"0/answer.txt": "42"})

	// A bundle's signer chooses the names.
	p.Task.Outputs = []string{"../../escaped"}
	_, location = bt.Write(t, bt.Batch{Plan: p, Answer: func(bt.Ask) bt.Answer { return bt.Answer{File: "42"} }})
	outer := t.TempDir()
	if _, err := report(t, location, "-extract", filepath.Join(outer, "inner")); err == nil {
		t.Error("a name that leads outside was accepted")
	}
	wantFiles(t, outer, nil)
}

func TestExtractFollowsNoLinkAndReplacesNothing(t *testing.T) {
	location := keptFiles(t)
	for _, c := range []struct{ at, target string }{
		{"0", "../outside"}, {"0/out", "../../outside"}, {"0/out", "../inside"},
		{"0/out/deep/room", "../../../../outside/new"}, {"0/out/deep/room", "../../../inside/new"}, {"0/out/deep/room", ""},
	} {
		outer := t.TempDir()
		dir := filepath.Join(outer, "dir")
		at := filepath.Join(dir, c.at)
		for _, folder := range []string{filepath.Dir(at), filepath.Join(dir, "inside"), filepath.Join(outer, "outside")} {
			need.NoError(t, os.MkdirAll(folder, 0o700))
		}
		want := map[string]string{}
		if c.target == "" {
			want["dir/"+c.at] = "mine"
			need.NoError(t, os.WriteFile(at, []byte("mine"), 0o600))
		} else {
			need.NoError(t, os.Symlink(c.target, at))
		}
		if _, err := report(t, location, "-extract", dir, "-trial", "0"); err == nil || !strings.Contains(err.Error(), "move it away") {
			t.Errorf("%+v: %v", c, err)
		}
		// The other file may have been written first, if nothing is in its way.
		if strings.HasSuffix(c.at, "room") {
			need.NoError(t, os.RemoveAll(filepath.Join(dir, "0/out/empty")))
		}
		wantFiles(t, outer, want)
	}
}
