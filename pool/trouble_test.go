package pool_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// crashesOnTrials makes a room that passes every check of its health, and crashes on every trial.
func crashesOnTrials(_ int, request *record.Request) (string, error) {
	if seedInCode.MatchString(string(request.Code)) {
		return "", fault(providers.Crashed, true)
	}
	return "", nil
}

// wantNoVerdict checks for a pause in which each trial agreed or is incomplete.
func (r *rig) wantNoVerdict(detail string) (*bundle.Bundle, []*bundle.Run) {
	r.t.Helper()
	wantPause(r.t, r.run(r.t.Context()), grade.CauseRoomFault, detail)
	b, runs := r.read()
	if counts := b.Tally.Counts(); counts.Failed+counts.Disagreed > 0 || counts.Incomplete == 0 {
		r.t.Errorf("the counts are %+v", counts)
	}
	return b, runs
}

func TestOneRoomAloneNeverDecides(t *testing.T) {
	inBubble(t, "a sick room is rested, and used again once it is well", func(t *testing.T) {
		r, start := newRig(t, 2000, "x", "y", "z"), time.Now()
		var notices []string
		r.options.Notice = func(text string) { notices = append(notices, text) }
		r.rooms[2].answer = func(seed int, request *record.Request) (string, error) {
			if time.Since(start) < 20*time.Second {
				return crashesOnTrials(seed, request)
			}
			return fmt.Sprint(seed), nil
		}
		b, runs := r.finishAgreed()
		if faults := len(runs) - unanswered(runs, ""); faults < 3 || faults > 15 || b.Usage[2].Runs < 100 || !strings.HasPrefix(notices[0], "resting the room c") {
			t.Errorf("%d faults in its %d runs, with the notices %q", faults, b.Usage[2].Runs, notices)
		}
	})
	inBubble(t, "two sick rooms of four", func(t *testing.T) {
		r := newRig(t, 40, "w", "x", "y", "z")
		r.rooms[0].answer, r.rooms[1].answer = crashesOnTrials, crashesOnTrials
		r.rooms[2].takes, r.rooms[3].takes = 5*time.Second, 5*time.Second
		r.finishAgreed()
	})
	inBubble(t, "one healthy room is too few", func(t *testing.T) {
		r := newRig(t, 40, "x", "y")
		r.rooms[1].answer = crashesOnTrials
		r.wantNoVerdict("the room b keeps failing")
		r.rooms[1].answer = nil
		r.finishAgreed()
	})
	inBubble(t, "a program that crashes one room only gets so many tries", func(t *testing.T) {
		r := newRig(t, 40, "x", "y")
		r.options.Wait = time.Hour
		r.rooms[1].answer = failsOn(fault(providers.Crashed, true), func(seed int) bool { return seed == 4 })
		if b, _ := r.wantNoVerdict("a room fault every time"); b.RunsOf(4) > 25 || b.Tally.Counts().Agreed != 39 {
			t.Errorf("%d runs, with %+v", b.RunsOf(4), b.Tally.Counts())
		}
	})
	inBubble(t, "programs that crash every room rest none", func(t *testing.T) {
		r := newRig(t, 10, "x", "y")
		r.rooms[0].answer, r.rooms[1].answer = crashesOnTrials, crashesOnTrials
		if b, _ := r.finish(); b.Tally.Counts().Failed != 10 || b.Tally.Outcome(9).Cause != grade.CauseCrash || b.Runs != 60 {
			t.Errorf("%d runs, with %+v", b.Runs, b.Tally.Counts())
		}
	})
	inBubble(t, "format 1 keeps its rule", func(t *testing.T) {
		r := newRig(t, 10, "x", "y")
		r.plan.Scoring.Version, r.rooms[1].answer = plan.ScoringVersion, crashesOnTrials
		if b, _ := r.finish(); b.Tally.Counts().Disagreed != 10 {
			t.Errorf("%+v", b.Tally.Counts())
		}
	})
	inBubble(t, "a room that triage names is avoided", func(t *testing.T) {
		r := newRig(t, 400, "x", "x", "x")
		r.rooms[2].answer = func(int, *record.Request) (string, error) { return "wrong", nil }
		if b, _ := r.finish(); b.Tally.Counts().Disagreed == 0 || b.Tally.Counts().Agreed < 360 {
			t.Errorf("%+v", b.Tally.Counts())
		}
	})
}

func TestKillsFromOutsideAreNeverAVerdict(t *testing.T) {
	killed := func(t *testing.T, trials int, takes time.Duration) *rig {
		r := newRig(t, trials, "x", "y")
		for _, room := range r.rooms {
			room.killsEvery, room.takes = time.Second, takes
		}
		return r
	}
	inBubble(t, "short runs get through between them", func(t *testing.T) {
		if _, runs := killed(t, 200, 300*time.Millisecond).finishAgreed(); unanswered(runs, record.StatusRoomFault) == 0 {
			t.Error("nothing was killed")
		}
	})
	inBubble(t, "long runs never do", func(t *testing.T) {
		killed(t, 1, 3*time.Second).wantNoVerdict("a program that only waits fails there too")
	})
	inBubble(t, "rooms that are never idle together", func(t *testing.T) {
		r := killed(t, 1, time.Minute)
		r.rooms[0].killsEvery, r.rooms[1].killsEvery, r.options.Wait = 20*time.Second, 23*time.Second, time.Hour
		r.wantNoVerdict("a room fault every time")
	})
	inBubble(t, "every worker is killed, again and again", func(t *testing.T) {
		r, start := newRig(t, 1, "x", "y"), time.Now()
		life := func() pool.WorkerID { return pool.WorkerID(fmt.Sprint(int(time.Since(start).Seconds()) / 10)) }
		r.queue.onFleet = func(fleet *pool.Fleet) error {
			for i := range fleet.Offers {
				fleet.Offers[i].Workers = []pool.WorkerID{life()}
			}
			return nil
		}
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			if report.Claimed == "" {
				return nil
			}
			report.Claimed = life()
			return []*pool.Report{report}
		}
		if _, runs := r.wantNoVerdict("its worker went away"); unanswered(runs, record.StatusLost) != 7 {
			t.Errorf("%d of %d runs were lost, want the first two and five alone", unanswered(runs, record.StatusLost), len(runs))
		}
	})
}

func TestAWorkerThatComesBackAsAnotherRoomIsRefused(t *testing.T) {
	inBubble(t, "while it holds tasks", func(t *testing.T) {
		r, start := newRig(t, 20, "x", "y", "z"), time.Now()
		r.rooms[2].takes = time.Hour
		r.queue.onFleet = func(fleet *pool.Fleet) error {
			if time.Since(start) > time.Second {
				fleet.Offers[2].Room.Provider, fleet.Offers[2].Workers = "another", []pool.WorkerID{"new"}
			}
			return nil
		}
		if b, runs := r.finishAgreed(); len(b.SatOut) != 1 || !strings.Contains(b.SatOut[0].Reason, "another provider") || unanswered(runs, record.StatusLost) != 2 {
			t.Errorf("sat out: %v, with %d lost", b.SatOut, unanswered(runs, record.StatusLost))
		}
	})
	inBubble(t, "and answers on another engine before its offer is seen", func(t *testing.T) {
		r := newRig(t, 20, "x", "y", "z")
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			if report.Room == "c" && report.Done {
				report.Engine = "another"
			}
			return []*pool.Report{report}
		}
		_, runs := r.finishAgreed()
		if slices.ContainsFunc(runs, func(run *bundle.Run) bool { return run.Room == "c" && run.Answer != nil }) || unanswered(runs, record.StatusRejected) == 0 {
			t.Error("its answers were signed as the room's")
		}
	})
}

func TestAWorkerOfTheFirstReleaseFailsNoTrialOfALaterRuntime(t *testing.T) {
	inBubble(t, "it sits out", func(t *testing.T) {
		r := newRig(t, 20, "x", "y", "z")
		r.plan.Runtime, r.rooms[2].embedded = 2, true
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			if report.Room == "c" && report.Result != nil {
				report.Result.ExitCode = 1
				report.Engine, report.Ending, report.Record.Result = "", record.EndExit, report.Result.Digest()
			}
			return []*pool.Report{report}
		}
		if b, _ := r.finishAgreed(); len(b.SatOut) != 1 || !strings.Contains(b.SatOut[0].Reason, "upgrade it") {
			t.Errorf("sat out: %v", b.SatOut)
		}
	})
}

func TestACandidateThatWantsNodeWaitsForItsRooms(t *testing.T) {
	inBubble(t, "and runs in no other", func(t *testing.T) {
		r, start := newRig(t, 100, "w", "x", "y", "z"), time.Now()
		source := plan.Source{Name: "a.js", Digest: r.plan.Sources.Add([]byte("a"))}
		r.plan.Entries = []plan.Entry{{Source: source, WantsNode: true}, {Source: source}}
		r.rooms[0].embedded, r.rooms[1].embedded = true, true
		r.queue.onFleet = func(fleet *pool.Fleet) error {
			if time.Since(start) > time.Second {
				fleet.Offers = fleet.Offers[:3]
			}
			return nil
		}
		r.wantNoVerdict("some candidates need node, and the batch lacks d")
		r.queue.onFleet = nil
		_, runs := r.finishAgreed()
		embedded := func(run *bundle.Run) bool { return run.Room < "c" }
		if count(runs, embedded) == 0 || count(runs, func(run *bundle.Run) bool { return embedded(run) && run.Trial < 100 }) > 0 {
			t.Error("the embedded rooms ran the wrong candidate")
		}
	})
}
