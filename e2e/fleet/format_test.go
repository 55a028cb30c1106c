//go:build unix

package fleet_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func TestAFormat1BatchGoesOnAsFormat1(t *testing.T) {
	s := newSite(t)
	s.Run("enqueue", "-keygen", "key").Want(0)
	key, err := record.LoadKey(s.Path("key"))
	s.must(err)
	// Only format 1 reads this override, as two strings.
	file, override := s.sweepOf("old", "[1]"), "x=range(1,5)"
	old, err := sweep.LoadFormat1(file, override)
	s.must(err)
	for _, name := range []string{"here", "on-the-fleet", "bundles/detached"} {
		writer, err := bundle.Create(t.Context(), bundle.Folder(s.Path(name)), key, record.NewBatchID(), old.Plan, bundle.Terms{})
		s.must(err)
		s.must(writer.Pause(grade.CauseCancelled))
		s.must(writer.Close(t.Context()))
	}
	s.serve("quickjs", "goja")
	s.startHarness("bundles", "-key", "key").Await("left a paused batch alone")

	s.Run("enqueue", file, override, "-bundle", "here", "-key", "key").Want(0, "resuming")
	s.enqueue(file, override, "-bundle", "on-the-fleet", "-key", "key").Wait().Want(0, "resuming")
	s.until("the harness worker has let the bundle go", func() bool { return len(s.redis.Keys("fanseal:lease:*")) == 0 })
	s.detach(file, override, "-bundle", "detached").Want(0)
	s.awaitStatus("sealed")
	for _, name := range []string{"here", "on-the-fleet", "bundles/detached"} {
		digests := s.Run("enqueue", file, override, "-dry-run", "-digests", "-bundle", name).Want(0).Stdout
		s.Run("report", name, "-verify", "-pub", "key.pub", "-expect", s.Write("digests", digests)).Want(0, "4 runs")
	}

	// A new bundle is never begun by the old rules.
	s.detach(file, override, "-bundle", "new").Want(2, "range")
	if _, err := os.Stat(s.Path("bundles/new")); err == nil || strings.Contains(s.status(), "/new") {
		t.Error("a batch was begun")
	}
}

func TestTheDigestsOfAFormat1BundleInABucket(t *testing.T) {
	s := newBucketSite(t)
	stored := filepath.Join(clitest.Root(), "e2e", "testdata", "format-1")
	segment, err := os.ReadFile(filepath.Join(stored, "interrupted", "segments", "00000001.jsonl.gz"))
	s.must(err)
	s.s3.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		switch {
		case r.Method != http.MethodGet:
			t.Errorf("the dry run sent a %s", r.Method)
		case r.URL.Query().Has("list-type"):
			fmt.Fprintf(w, "<ListBucketResult><Contents><Key>%s00000001.jsonl.gz</Key></Contents></ListBucketResult>", r.URL.Query().Get("prefix"))
		default:
			fmt.Fprint(w, string(segment))
		}
	})
	digests := func(old string) string {
		return s.Run("enqueue", filepath.Join(stored, "sweeps", "interrupted", "sweep.yaml"), "-dry-run", "-digests", "-bundle", old).Want(0).Stdout
	}
	if digests(s.bundle) != digests(filepath.Join(stored, "interrupted")) {
		t.Error("the bucket gives other digests than the folder")
	}
}
