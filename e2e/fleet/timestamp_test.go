//go:build unix

package fleet_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/tsatest"
)

func TestAHarnessWorkerTimestampsIntoABucket(t *testing.T) {
	s, authority := newBucketSite(t), tsatest.New(t)
	s.startWorker(s.url, "quickjs", "-key", s.roomKey("a"))
	s.startWorker(s.url, "goja", "-key", s.roomKey("b"))
	file := s.sweepOf("stamped", "[1]")
	s.detach(file, "-timestamp", authority.URL).Want(2, "give -timestamp to worker -harness")

	authority.Left.Store(0)
	harness := s.startHarness(s.s3.URL, "-timestamp", authority.URL, "-wait", "10m")
	s.detach(file, "-bundle", "bundle").Want(0)
	harness.Await("waiting up to 10m0s for the timestamp authority")
	authority.Left.Store(2)
	s.awaitStatus("sealed")
	s.Run("report", s.bundle, "-verify", "-timestamp-ca", authority.RootFile, "-room-pub", "a.pub", "-room-pub", "b.pub", "-expect", file).
		Want(0, "so their runs came after it", "the seal existed by", "its plan is that of")
	if strings.Contains(harness.Output(), tsatest.Password) {
		t.Errorf("the password shows in\n%s", harness.Output())
	}
}

func TestAHarnessWorkerWithNoAuthorityLeavesAStampedBatchAlone(t *testing.T) {
	s, authority := newSite(t), tsatest.New(t)
	file := s.sweepOf("stamped", "[1]")
	s.enqueue(file, "-bundle", "bundles/stamped", "-timestamp", authority.URL, "-wait", "0s").Wait().Want(3, "gave up waiting: the program needs 2 rooms")
	s.serve("quickjs", "goja")

	harness := s.startHarness("bundles")
	s.awaitStatus("failed: its plan has a timestamp, so its seal needs one too")
	s.until("the harness worker has let the bundle go", func() bool { return len(s.redis.Keys("fanseal:lease:*")) == 0 })
	s.detach(file, "-bundle", "stamped").Want(2, "its plan has a timestamp", "give -timestamp URL to worker -harness")
	harness.Stop(syscall.SIGTERM).Want(0)
	if report := s.Report("bundles/stamped"); report.Sealed || report.Totals.Runs > 0 {
		t.Fatalf("it went on: %+v", report.Totals)
	}

	s.startHarness("bundles", "-timestamp", authority.URL)
	s.awaitStatus("sealed")
	s.Run("report", "bundles/stamped", "-verify", "-timestamp-ca", authority.RootFile).Want(0, "the seal existed by")
}
