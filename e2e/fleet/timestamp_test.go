//go:build unix

package fleet_test

import (
	"strings"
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
