package pool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func after(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(d, cancel)
	return ctx
}

// failsOn makes a room fail on the chosen seeds, and print the others.
func failsOn(err error, chosen func(seed int) bool) func(int, *record.Request) (string, error) {
	return func(seed int, _ *record.Request) (string, error) {
		if chosen(seed) {
			return "", err
		}
		return fmt.Sprint(seed), nil
	}
}

func always(int) bool { return true }

func TestRoomFaults(t *testing.T) {
	inBubble(t, "a failing room is rested and the work moves on", func(t *testing.T) {
		r := newRig(t, 200, "x", "y", "z")
		r.rooms[2].answer = failsOn(fault(providers.Broken, true), always)
		_, runs := r.finishAgreed()
		if n := unanswered(runs, record.StatusRoomFault); n != r.rooms[2].runs || n == 0 || n > 15 {
			t.Errorf("%d faults are stored, of %d", n, r.rooms[2].runs)
		}
	})
	inBubble(t, "many failing rooms cost no trial", func(t *testing.T) {
		r := newRig(t, 20, "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l")
		for _, room := range r.rooms[2:] {
			room.answer, room.takes = failsOn(fault(providers.Broken, true), always), time.Millisecond
		}
		r.finishAgreed()
	})
	inBubble(t, "one of four scored, unranked, and a resume mends it", func(t *testing.T) {
		r := newRig(t, 4, "x", "y")
		r.rooms[1].answer = failsOn(fault(providers.Broken, true), func(seed int) bool { return seed > 0 })
		wantPause(t, r.run(t.Context()), grade.CauseRoomFault, "the fake room is broken")
		b, _ := r.read()
		if s := b.Tally.Standings()[0]; s.Scored != 1 || s.Rank != 0 || b.Tally.Outcome(3).Cause != grade.CauseRoomFault || r.rooms[1].runs < 7 {
			t.Errorf("%+v after %d tries", s, r.rooms[1].runs)
		}
		r.rooms[1].answer = nil
		if r.finishAgreed(); r.rooms[0].runs != 4 {
			t.Errorf("the sound room made %d runs", r.rooms[0].runs)
		}
	})
	inBubble(t, "a room that is down for a while costs no trial", func(t *testing.T) {
		r := newRig(t, 200, "x", "y")
		time.AfterFunc(time.Second, func() { r.rooms[1].setDown(true) })
		time.AfterFunc(20*time.Second, func() { r.rooms[1].setDown(false) })
		r.finishAgreed()
	})
	inBubble(t, "a full provider is a wait, however long", func(t *testing.T) {
		r := newRig(t, 3, "x", "y")
		start := time.Now()
		full := &providers.FaultError{Kind: providers.Busy, RetryAfter: time.Minute, Err: errors.New("quota")}
		r.rooms[1].answer = failsOn(full, func(int) bool { return time.Since(start) < 10*time.Minute })
		if b, _ := r.finishAgreed(); b.Runs != 6 || r.rooms[1].runs > 40 {
			t.Errorf("%d runs stored, after %d tries", b.Runs, r.rooms[1].runs)
		}
	})
	inBubble(t, "a wrong credential makes the room sit out", func(t *testing.T) {
		r := newRig(t, 50, "x", "y", "z")
		r.rooms[2].answer = failsOn(fault(providers.Unusable, false), always)
		if b, _ := r.finishAgreed(); len(b.SatOut) != 1 || !strings.Contains(b.SatOut[0].Reason, "unusable") || r.rooms[2].runs > 3 {
			t.Errorf("sat out: %v, after %d tries", b.SatOut, r.rooms[2].runs)
		}
	})
	inBubble(t, "a trial that takes sandboxes down is a crash", func(t *testing.T) {
		r := newRig(t, 10, "x", "y")
		for _, room := range r.rooms {
			room.answer = failsOn(fault(providers.Crashed, true), func(seed int) bool { return seed == 4 })
		}
		if b, _ := r.finish(); b.Tally.Outcome(4).Cause != grade.CauseCrash || b.Tally.Counts().Agreed != 9 {
			t.Errorf("%+v, with %+v", b.Tally.Outcome(4), b.Tally.Counts())
		}
	})
}

func TestBadAnswersAreNeverSignedAsResults(t *testing.T) {
	forged := func(r *pool.Report) {
		r.Result.Stdout = "forged"
		r.Record.Result = r.Result.Digest()
	}
	for name, corrupt := range map[string]func(*pool.Report){
		"another request": func(r *pool.Report) { r.Record.Request[0]++ },
		"another result":  func(r *pool.Report) { r.Record.Result[0]++ },
		"another tier":    func(r *pool.Report) { r.Record.Isolation = record.VM },
		"another room":    func(r *pool.Report) { r.Room += "-impostor" },
		"another ending":  func(r *pool.Report) { r.Ending = record.EndTimeout },
		"another call":    func(r *pool.Report) { r.Call = 7 },
		"no end":          func(r *pool.Report) { r.Done = false },
		"wild times":      func(r *pool.Report) { r.Record.StartedMS, r.Record.EndedMS = 1, math.MaxInt64 },
		"garbage":         func(r *pool.Report) { *r = pool.Report{Room: r.Room, Task: r.Task, BilledMS: -5} },
		"a wild failure":  func(r *pool.Report) { r.Failure = &pool.Failure{Kind: "?", Ran: true, Message: "\xff\x00"} },
		"oversized": func(r *pool.Report) {
			r.Result.Stderr = record.Bytes(strings.Repeat("x", 2<<20))
			r.Record.Result = r.Result.Digest()
		},
	} {
		inBubble(t, name, func(t *testing.T) {
			r, left := newRig(t, 5, "x", "y"), 2
			r.queue.onReport = func(report *pool.Report) []*pool.Report {
				if report.Done && left > 0 {
					left--
					forged(report)
					corrupt(report)
				}
				return []*pool.Report{report}
			}
			if _, runs := r.finishAgreed(); len(runs) != 12 || unanswered(runs, "") != 10 {
				t.Errorf("%d runs, of which %d answered", len(runs), unanswered(runs, ""))
			}
		})
	}
}

func TestTheQueueIsDisposable(t *testing.T) {
	inBubble(t, "every report comes twice", func(t *testing.T) {
		r := newRig(t, 20, "x", "y")
		r.queue.onReport = func(report *pool.Report) []*pool.Report { return []*pool.Report{report, report} }
		if b, _ := r.finishAgreed(); b.Runs != 40 {
			t.Errorf("%d runs", b.Runs)
		}
	})
	inBubble(t, "a late answer is stored, and a mismatch in it stands", func(t *testing.T) {
		r := newRig(t, 4000, "x", "y")
		r.plan.Limits.TimeMS, r.rooms[0].takes = 100, 100*time.Millisecond
		start, held := time.Now(), []*pool.Report(nil)
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			switch {
			case report.Done && held == nil:
				report.Result.Stdout = "late and different"
				report.Record.Result, held = report.Result.Digest(), []*pool.Report{report}
				return nil
			case time.Since(start) > 150*time.Second && len(held) > 0:
				defer func() { held = held[:0] }()
				return []*pool.Report{held[0], report}
			}
			return []*pool.Report{report}
		}
		if b, runs := r.finish(); b.Tally.Counts().Disagreed != 1 || unanswered(runs, record.StatusLost) != 1 {
			t.Errorf("%+v, with %d lost", b.Tally.Counts(), unanswered(runs, record.StatusLost))
		}
	})
	inBubble(t, "a worker goes, and its work moves within seconds", func(t *testing.T) {
		r, start := newRig(t, 4, "x", "y", "z"), time.Now()
		r.rooms[2].takes = time.Hour
		r.rooms[0].takes, r.rooms[1].takes = 0, 0
		r.queue.onFleet = func(fleet *pool.Fleet) error {
			if time.Since(start) > time.Second {
				fleet.Offers = fleet.Offers[:2]
			}
			return nil
		}
		if _, runs := r.finishAgreed(); time.Since(start) > 5*time.Second || unanswered(runs, record.StatusLost) != 2 {
			t.Errorf("it took %v, with %d lost", time.Since(start), unanswered(runs, record.StatusLost))
		}
	})
	inBubble(t, "it is away for a while, and comes back empty", func(t *testing.T) {
		r, start := newRig(t, 100, "x", "y"), time.Now()
		away := func() bool { return time.Since(start) > time.Second && time.Since(start) < 10*time.Second }
		r.queue.onReport = func(report *pool.Report) []*pool.Report {
			if away() {
				return nil
			}
			return []*pool.Report{report}
		}
		r.queue.onFleet = func(fleet *pool.Fleet) error {
			if fleet.Epoch = fmt.Sprint(time.Since(start) > time.Second); away() {
				return errors.New("connection refused")
			}
			return nil
		}
		if r.finishAgreed(); time.Since(start) > 20*time.Second {
			t.Errorf("it took %v", time.Since(start))
		}
	})
}

func TestTheStore(t *testing.T) {
	inBubble(t, "dispatch pauses while it is away", func(t *testing.T) {
		r, start := newRig(t, 200, "x", "y"), time.Now()
		r.store.refuse = func(n int) error {
			if n > 1 && time.Since(start) < 2*time.Minute {
				return bundle.ErrUnavailable
			}
			return nil
		}
		var during atomic.Int64
		r.options.Progress = func(p pool.Progress) {
			if strings.Contains(p.Waiting, "store") {
				during.Store(int64(p.Runs))
			}
		}
		if r.finishAgreed(); during.Load() == 0 || during.Load() > 100 {
			t.Errorf("%d runs were made before it came back", during.Load())
		}
	})
	// A failed write leaves what a kill at that moment would.
	for failAt := range 7 {
		inBubble(t, fmt.Sprint("write ", failAt, " fails, and the batch resumes"), func(t *testing.T) {
			r := newRig(t, 100, "x", "y")
			bundletest.AddChecker(r.plan)
			full := errors.New("no space left")
			r.store.refuse = func(n int) error {
				if n >= failAt {
					return full
				}
				return nil
			}
			if err := r.run(t.Context()); !errors.Is(err, full) {
				t.Fatalf("got %v", err)
			}
			r.store.refuse = nil
			if b, _ := r.finishAgreed(); b.Runs != 400 {
				t.Errorf("%d runs", b.Runs)
			}
		})
	}
}

func TestResumeRefusesWhatIsNotTheSameBatch(t *testing.T) {
	inBubble(t, "another plan, another key, a sealed bundle", func(t *testing.T) {
		r := newRig(t, 100, "x", "y")
		wantPause(t, r.run(after(t, time.Second)), grade.CauseCancelled, "")
		r.plan.Limits.TimeMS++
		if err := r.run(t.Context()); !errors.Is(err, pool.ErrOtherPlan) {
			t.Errorf("another plan: %v", err)
		}
		r.plan.Limits.TimeMS--
		other, err := record.GenerateKey()
		if _, refusal := pool.Resume(t.Context(), &r.store, other); err != nil || !errors.Is(refusal, bundle.ErrOtherKey) {
			t.Errorf("another key: %v, %v", err, refusal)
		}
		r.plan.Name = "renamed"
		r.finishAgreed()
		if err := r.run(t.Context()); !errors.Is(err, bundle.ErrSealed) {
			t.Errorf("a sealed bundle: %v", err)
		}
	})
}

func taskRig(t *testing.T, engines ...record.Engine) *rig {
	r := newRig(t, 3, engines...)
	bundletest.MakeTask(r.plan, "answer.txt")
	bundletest.AddChecker(r.plan)
	r.plan.Entries = []plan.Entry{bundletest.Attempt(r.plan, "a.jsonl", "one", "two", "three")}
	return r
}

func TestSessions(t *testing.T) {
	inBubble(t, "a broken chain is kept, and the attempt starts again", func(t *testing.T) {
		r, broken := taskRig(t, "x", "y"), false
		r.rooms[0].answer = func(_ int, request *record.Request) (string, error) {
			if slices.Contains(request.Steps, "two") && !broken {
				broken = true
				return "", fault(providers.Broken, true)
			}
			return "same", nil
		}
		r.rooms[1].answer = func(int, *record.Request) (string, error) { return "same", nil }
		b, runs := r.finishAgreed()
		cut := runs[slices.IndexFunc(runs, func(run *bundle.Run) bool { return run.Answer == nil })]
		if cut.Sequence != 3 || b.Usage[0].Wasted != 3 || b.Runs != 3*(2*5+2)+3 {
			t.Errorf("it broke at call %d; %d of %d runs were wasted", cut.Sequence, b.Usage[0].Wasted, b.Runs)
		}
	})
	inBubble(t, "the session's own limit is the attempt's failure", func(t *testing.T) {
		r := taskRig(t, "x", "y")
		r.plan.Task.SessionMS = 120
		if b, _ := r.finish(); b.Tally.Outcome(0).Cause != grade.CauseTimeout {
			t.Errorf("%+v", b.Tally.Outcome(0))
		}
	})
}

func TestSeededStormsEndWithEveryTrialCountedOnce(t *testing.T) {
	for seed := range uint64(12) {
		inBubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t, 40, "x", "y", "z")
			if bundletest.AddChecker(r.plan); seed%2 == 1 {
				r = taskRig(t, "x", "y", "z")
			}
			if seed%4 >= 2 {
				r.withKeys("ABC")
			}
			kinds := []providers.FaultKind{providers.Broken, providers.Busy, providers.Cancelled}
			for i, room := range r.rooms {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				room.answer = func(int, *record.Request) (string, error) {
					if random.IntN(12) == 0 {
						return "", fault(kinds[random.IntN(len(kinds))], random.IntN(2) == 0)
					}
					return "same", nil
				}
			}
			mail, interrupts := rand.New(rand.NewPCG(seed, 8)), rand.New(rand.NewPCG(seed, 9))
			r.queue.onReport = func(report *pool.Report) []*pool.Report {
				return slices.Repeat([]*pool.Report{report}, []int{0, 2, 1}[min(mail.IntN(40), 2)])
			}
			for tries := 0; r.run(after(t, time.Duration(interrupts.IntN(3000))*time.Millisecond)) != nil; tries++ {
				if r.read(); tries == 200 {
					t.Fatal("it never finished")
				}
			}
			if b, _ := r.read(); !b.Sealed || b.Tally.Counts().Agreed != r.plan.Trials() {
				t.Errorf("%+v", b.Tally.Counts())
			}
		})
	}
}
