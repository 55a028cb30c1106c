package live_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/bubblewrap"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sealed(t *testing.T, store bundle.Store) (b *bundle.Bundle, runs []*bundle.Run) {
	t.Helper()
	b, err := bundle.Read(t.Context(), bundle.InStore(store), func(_ *bundle.Bundle, run *bundle.Run) { runs = append(runs, run) })
	if must(t, err); !b.Sealed {
		t.Error("the bundle is not sealed")
	}
	return b, runs
}

func begin(t *testing.T, store bundle.Store, edits ...func(*live.Config)) *live.Recorder {
	t.Helper()
	task, err := sweep.LoadLive("../examples/agent-task/sweep.yaml")
	must(t, err)
	config := live.Config{Plan: task.Plan, Open: bubblewrap.Open, Room: testbed.Bubblewrap(t), Store: store, Key: bundletest.Key(t)}
	for _, edit := range edits {
		edit(&config)
	}
	recorder, err := live.Begin(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, recorder.Close(context.Background())) })
	return recorder
}

func TestTheExample(t *testing.T) {
	testbed.Bubblewrap(t)
	store := bundle.Folder(t.TempDir())
	attempt, err := solve(t.Context(), store, bundletest.Key(t))
	must(t, err)
	if _, runs := sealed(t, store); len(runs) != 4 || strings.Count(string(attempt), "\n") != 2 || runs[3].Answer.Artifacts[0].Content != runs[1].Answer.Last().Stdout {
		t.Errorf("%d runs left the attempt %s", len(runs), attempt)
	}
}

func TestSessionsSideBySideShareNothing(t *testing.T) {
	store := bundle.Folder(t.TempDir())
	recorder := begin(t, store)
	var agents sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		agents.Go(func() {
			session, err := recorder.Open(t.Context())
			if err != nil {
				t.Error(err)
				return
			}
			_, errRun := session.Run(t.Context(), "printf "+name+" >> names")
			if names, err := session.Read(t.Context(), "names"); errors.Join(errRun, err) != nil || string(names) != name {
				t.Errorf("%s found %q (%v, %v)", name, names, errRun, err)
			}
		})
	}
	agents.Wait()
	must(t, recorder.Close(t.Context()))
	if b, _ := sealed(t, store); b.Trials() != 3 {
		t.Errorf("the bundle has %d sessions", b.Trials())
	}
	if _, err := recorder.Open(t.Context()); !errors.Is(err, live.ErrClosed) {
		t.Errorf("a closed recorder gave %v", err)
	}
}

func TestACallCutShortIsUnansweredAndEndsTheSession(t *testing.T) {
	store := bundle.Folder(t.TempDir())
	recorder := begin(t, store)
	session, err := recorder.Open(t.Context())
	must(t, err)
	short, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, errCut := session.Run(short, "sleep 60")
	if _, errNext := session.Run(t.Context(), "true"); !errors.Is(errCut, live.ErrClosed) || !errors.Is(errNext, live.ErrClosed) {
		t.Errorf("the calls gave %v and %v", errCut, errNext)
	}
	must(t, recorder.Close(t.Context()))
	if _, runs := sealed(t, store); len(runs) != 2 || runs[1].Unanswered != record.StatusCancelled {
		t.Errorf("the bundle has %d runs, and the last is %+v", len(runs), runs[len(runs)-1].Record)
	}
}

// A watchedRoom calls a function as each of its sessions is closed.
type watchedRoom struct {
	providers.SessionRoom
	closing func()
}

type watchedSession struct {
	providers.Session
	room *watchedRoom
}

func (r *watchedRoom) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	session, err := r.SessionRoom.OpenSession(ctx, spec)
	return watchedSession{session, r}, err
}

func (s watchedSession) Close() error {
	s.room.closing()
	return s.Session.Close()
}

func TestASessionThatOpensDuringCloseIsClosedToo(t *testing.T) {
	store, room := bundle.Folder(t.TempDir()), &watchedRoom{closing: func() {}}
	recorder := begin(t, store, func(c *live.Config) {
		c.Open = func(ctx context.Context, config providers.Config) (providers.Room, error) {
			opened, err := bubblewrap.Open(ctx, config)
			room.SessionRoom, _ = opened.(providers.SessionRoom)
			return room, err
		}
	})
	_, err := recorder.Open(t.Context())
	must(t, err)
	room.closing = func() {
		room.closing = func() {}
		_, err := recorder.Open(t.Context())
		must(t, err)
	}
	must(t, recorder.Close(t.Context()))
	if b, _ := sealed(t, store); b.Trials() != 2 {
		t.Errorf("the bundle has %d sessions", b.Trials())
	}
}

func TestACancelledOpenGivesBackItsReservation(t *testing.T) {
	store := bundle.Folder(t.TempDir())
	var lifetime time.Duration
	recorder := begin(t, store, func(c *live.Config) {
		c.Room.USDPerSecond, c.BudgetUSD, lifetime = 1, new(1e6), c.Plan.Task.Lifetime()
	})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := recorder.Open(cancelled); err == nil {
		t.Error("the session was opened")
	}
	must(t, recorder.Close(t.Context()))
	if b, _ := sealed(t, store); b.CostUSD() >= lifetime.Seconds() {
		t.Errorf("no sandbox was started, and the cost is $%g", b.CostUSD())
	}
}
