package scoreboard_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
)

var outputs = map[string]output{
	"json": scoreboard.JSON, "jsonl": scoreboard.JSONL, "csv": scoreboard.CSV, "summary": summary, "show": show(0), "page": page,
}

func TestNoOutputHoldsControlCharacters(t *testing.T) {
	b := write(t, hostile())
	all := map[string]output{"mismatch": show(3), "bad output": show(5), "failure": show(7), "control": show(16)}
	for name, out := range outputs {
		all[name] = out
	}
	for name, out := range all {
		if text := render(t, out, b); plain.Block(text) != text || !strings.Contains(text, `\u202e`) {
			t.Errorf("%s does not show the hostile text as escapes: %.2000q", name, text)
		}
	}
}

// countingStore counts how often the bundle is read.
type countingStore struct {
	bundle.Folder
	reads int
}

func (s *countingStore) List(ctx context.Context, folder string) ([]string, error) {
	s.reads++
	return s.Folder.List(ctx, folder)
}

func TestOutputsAreTheSameFromAnExportAndReadTheRunsOnce(t *testing.T) {
	for fixture, batch := range fixtures {
		_, dir := bt.Write(t, batch())
		store := &countingStore{Folder: bundle.Folder(dir)}
		inFolder, err := bundle.Read(t.Context(), bundle.InStore(store), nil)
		must(t, err)
		var exported strings.Builder
		must(t, inFolder.Export(t.Context(), &exported))
		file := filepath.Join(t.TempDir(), "elsewhere.jsonl")
		must(t, os.WriteFile(file, []byte(exported.String()), 0o600))
		inFile, err := bundle.Read(t.Context(), bundle.InFile(file), nil)
		must(t, err)
		for name, out := range outputs {
			store.reads = 0
			// Locating a difference in files that other runs stored takes one more.
			if render(t, out, inFolder) != render(t, out, inFile) || store.reads > 1+strings.Count(fixture+" "+name, "command page") {
				t.Errorf("the %s of %s differs by place, or took %d passes", name, fixture, store.reads)
			}
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestErrorsAreReported(t *testing.T) {
	b := write(t, grid())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, out := range outputs {
		if err := out(t.Context(), fullDisk{}, b); !errors.Is(err, errFull) {
			t.Errorf("%s on a full disk: %v", name, err)
		}
		if err := out(cancelled, io.Discard, b); name != "summary" && !errors.Is(err, context.Canceled) {
			t.Errorf("%s when cancelled: %v", name, err)
		}
	}
}
