//go:build unix

package fleet_test

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/grade"
)

func (s *site) wantCounts(want grade.Counts) {
	s.TB.Helper()
	got := s.Report(s.bundle).Totals.Counts
	if got.CrossEngine = 0; got != want {
		s.TB.Errorf("the totals are %+v, want %+v", got, want)
	}
}

func TestASickRoomFailsNoTrial(t *testing.T) {
	s := newSite(t)
	s.standIn(standIn{name: "sick", slots: 2, sick: true}, nil)
	s.serve("quickjs")
	sweep := s.sweepOf("sick", "[1]", "seeds: 40")
	s.enqueue(sweep, "-bundle", s.bundle, "-wait", "2s").Wait().Want(3, "resting the room sick")
	s.wantCounts(grade.Counts{Trials: 40, Incomplete: 40})

	s.serve("goja")
	s.enqueue(sweep, "-bundle", s.bundle).Wait().Want(0)
	s.wantCounts(grade.Counts{Trials: 40, Agreed: 40})
	s.Run("report", s.bundle, "-verify").Want(0)
}

func TestAWorkerIsKilledThreeTimes(t *testing.T) {
	s := newSite(t)
	s.standIn(standIn{name: "steady", slots: 1}, nil)
	run := s.enqueue(s.sweepOf("killed", "["+endless+"]"), "-bundle", s.bundle, "-wait", "5m")
	for range 3 {
		worker := s.startStandIn(standIn{name: "unlucky", slots: 1})
		worker.Await(endless)
		worker.Stop(os.Kill)
	}
	s.standIn(standIn{name: "unlucky", slots: 1}, nil)
	run.Wait().Want(0)
	s.wantCounts(grade.Counts{Trials: 1, Agreed: 1})
}

func TestAWorkerComesBackAsAnotherProvider(t *testing.T) {
	s := newSite(t)
	s.serve("quickjs")
	worker := s.startStandIn(standIn{name: "goja", slots: 1})
	run := s.enqueue(s.sweepOf("changed", "["+endless+"]"), "-bundle", s.bundle, "-wait", "5m")
	worker.Await(endless)
	worker.Stop(os.Kill)
	s.startWorker(s.redis.URL(), "goja")
	run.Await("the room goja sits out: the batch already has a room")
	s.standIn(standIn{name: "spare", slots: 1}, nil)
	run.Wait().Want(0)
	s.wantCounts(grade.Counts{Trials: 1, Agreed: 1})
}
