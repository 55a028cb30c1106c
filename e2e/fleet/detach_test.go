//go:build unix

package fleet_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func (s *site) startHarness(prefix string, args ...string) *clitest.Process {
	s.TB.Helper()
	return s.keep(s.Start("worker", append([]string{"-redis", s.redis.URL(), "-harness", "-bundles", prefix}, args...)...))
}

// detach submits from a machine that has no key and no bucket credentials.
func (s *site) detach(args ...string) clitest.Result {
	s.TB.Helper()
	return s.keep(s.workers.Start("enqueue", append([]string{"-redis", s.url, "-detach", "-wait", "5m"}, args...)...)).Wait()
}

func line(result clitest.Result, start string) string {
	_, rest, _ := strings.Cut(result.Stdout, start)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func TestAnotherHarnessWorkerTakesOver(t *testing.T) {
	s := newBucketSite(t)
	gate := s.serveGated("quickjs")
	first := s.startHarness(s.s3.URL)
	accepted := s.detach(cartpole).Want(0)
	s.bundle = line(accepted, "bundle: ")
	if report := s.Report(s.bundle); string(report.Batch) != line(accepted, "batch ") || !strings.HasPrefix(s.bundle, s.s3.URL+"/cartpole-") {
		t.Fatalf("the bundle holds the batch %s, after\n%s", report.Batch, accepted.Stdout)
	}
	gate.await()
	s.awaitStored()

	second := s.startHarness(s.s3.URL)
	second.Await("taking detached batches")
	first.Stop(os.Kill)
	second.Await("resumed=true")
	third := s.startHarness(s.s3.URL)
	second.Stop(syscall.SIGTERM).Want(0, "handed over")
	third.Await("resumed=true")
	gate.open()
	s.awaitStatus("sealed")
	s.wantCartpole()
}

func TestAHarnessWorkerFindsItsBatchesWhenRedisIsLost(t *testing.T) {
	s := newSite(t)
	prefix := s.Path("bundles")
	stranger := filepath.Join(prefix, "stranger")
	s.Run("enqueue", "-keygen", "stranger.key").Want(0)
	s.enqueue(cartpole, "-bundle", stranger, "-key", "stranger.key", "-wait", "0s").Wait().Want(3)
	harness := s.startHarness(prefix, "-wait", "5m")
	small := s.sweepOf("small", upTo(3))
	cancelled := line(s.detach(small, "-bundle", "cancelled").Want(0), "batch ")
	s.detach(small, "-bundle", "cancelled").Want(2, "running already")
	s.enqueue("-cancel", cancelled).Wait().Want(0)
	s.awaitStatus("paused: the batch was cancelled")
	s.detach(cartpole, "-bundle", "lost").Want(0)

	// Nothing but the prefix remembers the batches.
	harness.Stop(os.Kill)
	s.redis.Stop()
	s.redis.Start()
	harness = s.startHarness(prefix, "-wait", "5m")
	harness.Await("left a paused batch alone")
	harness.Await("resumed=true")

	// This one is left while the harness worker is up, and found after the next loss.
	s.enqueue(small, "-bundle", filepath.Join(prefix, "left"), "-wait", "0s").Wait().Want(3)
	s.must(s.redis.Client.FlushAll(t.Context()).Err())
	s.serve("quickjs", "goja")
	s.until("both batches are sealed", func() bool { return strings.Count(s.status(), "sealed") == 2 })
	s.bundle = filepath.Join(prefix, "lost")
	s.wantCartpole()
	if s.Report(filepath.Join(prefix, "cancelled")).Totals.Runs+s.Report(stranger).Totals.Runs > 0 {
		t.Error("a cancelled batch, or one of another key, was run")
	}

	s.detach(cartpole, "-bundle", "cancelled").Want(2, "another plan")
	s.detach(small, "-bundle", "cancelled").Want(0, "batch "+cancelled)
	s.until("the cancelled batch is sealed too", func() bool { return strings.Count(s.status(), "sealed") == 3 })
	s.detach(small, "-bundle", "cancelled").Want(2, "sealed")
	s.detach(cartpole, "-bundle", "stranger").Want(2, "another key")
}

func TestAHarnessWorkerWritesOnlyUnderItsPrefix(t *testing.T) {
	s := newSite(t)
	s.detach(cartpole, "-wait", "0s").Want(3, "worker -harness")
	outside, prefix := t.TempDir(), t.TempDir()
	s.must(os.Symlink(outside, filepath.Join(prefix, "link")))
	s.startHarness(prefix)
	for _, name := range []string{"../up", outside, "s3://bucket/prefix", "a/b", ".."} {
		s.detach(cartpole, "-bundle", name).Want(2, "not a path or a URL")
	}
	s.detach(cartpole, "-bundle", "link").Want(2, "not a plain folder")
	if entries, err := os.ReadDir(outside); err != nil || len(entries) > 0 {
		t.Errorf("outside the prefix there is %v, %v", entries, err)
	}
}

func TestAHarnessWorkerWarnsOfAnUnlikeOne(t *testing.T) {
	const warning = "a different -key or -bundles"
	s := newSite(t)
	s.startHarness(s.Path("bundles"))
	s.awaitStatus("HARNESS KEY")
	alike := s.startHarness(s.Path("bundles"))
	if alike.Await("taking detached batches"); strings.Contains(alike.Output(), warning) {
		t.Error(alike.Output())
	}
	s.startHarness(s.Path("elsewhere")).Await(warning)
}

func TestAHarnessWorkerRefusesAStoreThatIgnoresConditions(t *testing.T) {
	s := newBucketSite(t)
	s.s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method != http.MethodPut {
			store.ServeHTTP(w, r)
		}
	})
	s.startHarness(s.s3.URL).Wait().Want(2, "ignores conditional writes")
}
