//go:build unix && release

package fleet_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

// startReleased starts one of the first release's commands on the fleet.
func (s *site) startReleased(command string, args ...string) *clitest.Process {
	s.TB.Helper()
	return s.keep(s.Start(filepath.Join(clitest.Release(s.TB), command), append([]string{"-redis", s.url}, args...)...))
}

func TestWorkersOfTheFirstReleaseUnderThisHarness(t *testing.T) {
	s := newSite(t)
	s.startReleased("worker", "-room", "quickjs").Await("msg=serving room=")
	s.startWorker(s.url, "goja", "-key", s.roomKey("b"))
	s.startCartpole().Wait().Want(0, "the room goja has a key and quickjs has none")
	s.wantCartpole()
	s.Run("report", s.bundle, "-verify", "-room-pub", "b.pub").Want(4, `in the room "quickjs", is not countersigned`)

	// Its failure is never taken for the program's, since its engine lacks some of what a program may now call.
	s.Write("throws.js", "throw 1")
	s.enqueue(s.Write("throws.yaml", "program: throws.js"), "-bundle", "throws", "-wait", "1s").Wait().
		Want(3, "the room quickjs sits out: its worker is too old for this program; upgrade it")
	if totals := s.Report("throws").Totals; totals.Incomplete != 1 {
		t.Errorf("the totals are %+v", totals)
	}
	s.startWorker(s.url, "quickjs", "-key", s.roomKey("a")).Wait().Want(2, "live workers describe the room differently (key is ", "stop them first")
}

func TestTheseWorkersUnderTheFirstReleasesHarness(t *testing.T) {
	s := newSite(t)
	keyed := s.startWorker(s.roomURL("quickjs"), "quickjs", "-key", s.roomKey("a"))
	s.serve("goja")
	s.startReleased("enqueue", cartpole, "-bundle", s.bundle, "-wait", "5m").Wait().Want(0)
	s.wantCartpole()
	keyed.Await("some runs go without a countersignature: their harness is of the first release")
	s.Run(filepath.Join(clitest.Release(t), "report"), s.bundle, "-verify").Want(0)
	s.startReleased("enqueue", "-status").Wait().Want(0, "quickjs", "goja")
	s.startReleased("worker", "-room", "quickjs").Wait().Want(2, "live workers describe the room differently (key is unset here")
}

func TestDetachingBetweenTheFirstReleaseAndThisOne(t *testing.T) {
	s := newSite(t)
	s.serve("quickjs", "goja")
	file := s.sweepOf("small", "[1]")
	harness := s.startHarness("bundles")
	s.startReleased("enqueue", file, "-detach", "-bundle", "from-old").Wait().Want(0)
	s.awaitStatus("sealed")
	s.Run("report", "bundles/from-old", "-verify").Want(0, "2 runs")
	harness.Stop(syscall.SIGTERM).Want(0)

	s.startReleased("worker", "-harness", "-bundles", "old").Await("taking detached batches")
	s.detach(file, "-bundle", "from-new").Want(2, "are enqueue and the harness worker of one version?")
	s.detach(file).Want(2, "the harness worker is too old for this plan; upgrade it")
}
