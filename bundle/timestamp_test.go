package bundle_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// echo stands for an authority. Reading a bundle does not look inside a response.
func echo(_ context.Context, digest record.Digest) ([]byte, error) { return digest[:], nil }

func TestALateTimestampCannotPassForAnEarlyOne(t *testing.T) {
	batch := sameTwice("unstamped")
	unstamped, _ := bundletest.Write(t, batch)
	batch.Timestamp = echo
	stamped, _ := bundletest.Write(t, batch)
	if plan, seal := stamped.PlanStamp, stamped.SealStamp; record.Digest(plan.Response) != plan.Of || record.Digest(seal.Response) != seal.Of {
		t.Errorf("the writer asked for other digests than the reader wants")
	}
	lines := linesOf(t, stamped)
	line := lines[indexOf(lines, `{"type":"timestamp"`)]
	before := func(text string) func([]string) []string {
		return func(lines []string) []string { return slices.Insert(lines, indexOf(lines, text), line) }
	}
	for _, f := range []forgery{
		{"unstamped", "before any round or run", before(`{"type":"seal"`)},
		{"unstamped", "countersignature on trial 0", before(`{"type":"room"`)},
		{"stamped", "one timestamp", before(`{"type":"room"`)},
		{"stamped", "countersignature on trial 0", func(lines []string) []string {
			at := indexOf(lines, `{"type":"timestamp"`)
			lines[at] = strings.Replace(line, `"response":"`, `"response":"AAAA`, 1)
			return lines
		}},
	} {
		from := stamped
		if f.sample == "unstamped" {
			from = unstamped
		}
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, from))))
		f.check(t, err)
	}
}

func TestARunOfAnyDateCanBeTheFirst(t *testing.T) {
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: bundletest.Plan("early")})
	lines := forgeRuns(t, linesOf(t, b), func(runs []*countersignedLine) {
		zero := time.Time{}.UnixMilli()
		runs[0].receipt.StartedMS, runs[0].receipt.EndedMS = zero, zero
	})
	b, err := readText(t, t.TempDir(), resign(t, lines))
	if need.NoError(t, err); b.FirstRun.IsZero() || b.FirstRun.Year() > 1970 {
		t.Errorf("the first run is dated %s", b.FirstRun)
	}
}

func TestAnEmptyTimestampSealsNothing(t *testing.T) {
	w, err := bundle.Create(t.Context(), bundle.Folder(t.TempDir()), bundletest.Key(t), "batch", bundletest.Plan("empty"), bundle.Terms{})
	need.NoError(t, err)
	err = w.SealStamped(t.Context(), func(context.Context, record.Digest) ([]byte, error) { return nil, nil })
	if need.NoError(t, w.Close(t.Context())); err == nil || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("got %v", err)
	}
}
