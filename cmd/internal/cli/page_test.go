package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestAPageReplacesItsOwnFilesAndTheyAreChecked(t *testing.T) {
	t.Setenv("FANSEAL_OFFLINE", "1")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p := bt.Plan("paused")
	p.CandidateAxes = []plan.Axis{bt.Axis("n", bt.Numbers(3)...)}
	b, dir := bt.Write(t, bt.Batch{Plan: p, Pause: grade.CauseCancelled, PauseAfter: 2})
	other, _ := bt.Write(t, bt.Batch{Plan: bt.Plan("other")})
	folder := filepath.Join(dir, scoreboard.DetailsFolder)
	write := func(b *bundle.Bundle) []string {
		t.Helper()
		_, err := WritePage(t.Context(), &Console{Out: io.Discard, Err: io.Discard}, b, dir, scoreboard.Options{})
		must(err)
		files, err := filepath.Glob(filepath.Join(folder, "*"))
		must(err)
		return files
	}
	own := write(b)
	if others := write(other); len(own) == 0 || slices.Equal(others, own) {
		t.Fatalf("two batches have the details %q and %q", own, others)
	}
	users := filepath.Join(folder, "notes.js")
	must(os.WriteFile(users, nil, 0o600))
	if got := write(b); !slices.Equal(got, append(own, users)) {
		t.Errorf("the folder has %q, want %q and the user's file", got, own)
	}

	b, err := Read(t.Context(), bundle.InStore(bundle.Folder(dir)), dir, Trust{})
	must(err)
	resumed, err := bundle.Resume(t.Context(), bundle.Folder(dir), bt.Key(t), nil)
	must(err)
	must(resumed.Close(t.Context()))

	path, charts := filepath.Join(dir, PageName), filepath.Join(dir, scoreboard.ChartsFile)
	page, err := os.ReadFile(path)
	must(err)
	must(os.RemoveAll(charts))
	must(checkPage(t.Context(), b, path, page))
	must(os.Remove(own[0]))
	must(os.WriteFile(own[1], []byte("changed"), 0o600))
	must(os.WriteFile(charts, []byte("changed"), 0o600))
	said := fmt.Sprint(checkPage(t.Context(), b, path, page))
	for _, want := range []string{filepath.Base(own[0]) + " is missing", filepath.Base(own[1]) + " is not", scoreboard.ChartsFile + " is not"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from: %s", want, said)
		}
	}
}
