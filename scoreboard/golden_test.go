package scoreboard_test

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"regexp"
	"testing"
	"testing/synctest"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

var update = flag.Bool("update", false, "rewrite testdata/pages.json")

// A goldenPage says what a version of the renderer makes of a fixture's bundle.
type goldenPage struct {
	Renderer string        `json:"renderer"`
	Bundle   record.Digest `json:"bundle"`
	Page     record.Digest `json:"page"`
}

// A published page is checked by rendering it again, so new bytes under an old
// version would make honest pages look forged. Not even -update allows that.
func TestPagesChangeOnlyWithTheRenderer(t *testing.T) {
	const path = "testdata/pages.json"
	old, now := map[string]goldenPage{}, map[string]goldenPage{}
	if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		must(t, errors.Join(err, json.Unmarshal(text, &old)))
	}
	for name, batch := range fixtures {
		synctest.Test(t, func(t *testing.T) {
			b := write(t, batch())
			text := render(t, page, b)
			// The page of a site holds the hash of each of its other files.
			must(t, scoreboard.Site(t.Context(), b, scoreboard.Options{}, func(name string, content []byte) error {
				if name == "index.html" {
					text += string(content)
				}
				return nil
			}))
			now[name] = goldenPage{regexp.MustCompile(`content="renderer (\d+)`).FindStringSubmatch(text)[1], b.Head, record.Sum([]byte(text))}
		})
		switch was, is := old[name], now[name]; {
		case was == is:
		case was.Renderer == is.Renderer && was.Bundle == is.Bundle:
			t.Errorf("the page of %s changed: raise rendererVersion in internal/page/page.go, then run this test with -update", name)
		case !*update:
			t.Errorf("the renderer's version or the bundle of %s changed: run this test with -update", name)
		}
	}
	if *update && !t.Failed() {
		text, err := json.MarshalIndent(now, "", "  ")
		must(t, errors.Join(err, os.WriteFile(path, append(text, '\n'), 0o644)))
	}
}

// The files in testdata/format-1 are never made again: every later version must accept them.
func TestFormat1(t *testing.T) {
	const dir = "testdata/format-1/"
	b, err := bundle.Read(t.Context(), bundle.InFile(dir+"bundle.jsonl.gz"), nil)
	must(t, err)
	key, err := record.LoadPublicKey(dir + "harness.pub")
	must(t, err)
	if counts := b.Tally.Counts(); !b.Sealed || b.Key.ID() != key.ID() || b.Plan.Checker == nil || counts.Agreed != 4 || counts.Disagreed != 2 || counts.Failed != 2 {
		t.Errorf("sealed %t by %s, with %+v", b.Sealed, b.Key.ID().Short(), counts)
	}
	published, err := os.ReadFile(dir + "index.html")
	must(t, err)
	if err := scoreboard.CheckPage(t.Context(), b, published); !errors.Is(err, scoreboard.ErrOtherRenderer) {
		must(t, err)
	}
}
