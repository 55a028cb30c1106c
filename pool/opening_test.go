package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestOpeningAndSmokeTestsAreInTheBudget(t *testing.T) {
	inBubble(t, "opening a room counts each time, and a spent budget opens none", func(t *testing.T) {
		r := paidRig(t, 70)
		r.plan.Seeds, r.opensPaid, r.rooms[1].smokeBill = bundletest.Numbers(80), true, 3*time.Second
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "the next paid run")
		if b, _ := r.read(); b.CostUSD() != 3+63 || r.rooms[1].runs != 63 {
			t.Errorf("it spent $%g, in %d runs", b.CostUSD(), r.rooms[1].runs)
		}
		r.rooms[1].smoke = func(context.Context) error { t.Error("the room was opened"); return nil }
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "opening the room b and one run there could take the estimate of $66.0000 past the budget of $70")
		*r.terms.BudgetUSD, r.rooms[1].smoke = 100, nil
		if b, _ := r.finishAgreed(); b.CostUSD() != 3+3+80 {
			t.Errorf("it spent $%g", b.CostUSD())
		}
	})
	inBubble(t, "so does each opening that fails, until the budget allows no more", func(t *testing.T) {
		r := paidRig(t, 90)
		r.opensPaid, r.rooms[1].smoke = true, func(context.Context) error {
			return &providers.FaultError{Kind: providers.Broken, Billed: 10 * time.Second, Err: errors.New("no node")}
		}
		for range 3 {
			wantPause(t, r.run(t.Context()), grade.CauseRoomFault, "no node")
		}
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "estimate of $30.0000")
		*r.terms.BudgetUSD, r.rooms[1].smoke = 200, nil
		if b, _ := r.finishAgreed(); b.CostUSD() != 30+40 || b.Usage[b.Tally.Room("b (failed openings)")].CostUSD != 30 {
			t.Errorf("it spent $%g", b.CostUSD())
		}
	})
	inBubble(t, "an opening is stopped when it would leave too little for a run", func(t *testing.T) {
		r, start := paidRig(t, 100), time.Now()
		r.opensPaid, r.rooms[1].smoke = true, func(ctx context.Context) error {
			<-ctx.Done()
			return &providers.FaultError{Kind: providers.Cancelled, Billed: time.Since(start), Err: ctx.Err()}
		}
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "opening the room b")
		if b, _ := r.read(); b.CostUSD() != 100-60-5 {
			t.Errorf("it spent $%g", b.CostUSD())
		}
	})
	inBubble(t, "copies: all does not go on without a room that the budget kept shut", func(t *testing.T) {
		r := newRig(t, 2, "x", "y", "z")
		r.opensPaid, r.plan.Agree.Copies, r.rooms[2].price, r.terms.BudgetUSD = true, plan.AllCopies, 1, new(1.0)
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "opening the room c")
		*r.terms.BudgetUSD = 1000
		if b, _ := r.finishAgreed(); b.Runs != 6 {
			t.Errorf("it made %d runs", b.Runs)
		}
	})
	inBubble(t, "opening a room counts though it is unfit", func(t *testing.T) {
		r := newRig(t, 2, "x", "y", "z")
		r.rooms[0].tier, r.rooms[1].tier, r.plan.MinIsolation = record.VM, record.VM, record.VM
		r.opensPaid, r.rooms[2].price, r.rooms[2].smokeBill, r.terms.BudgetUSD = true, 1, 3*time.Second, new(100.0)
		if b, _ := r.finishAgreed(); b.CostUSD() != 3 || len(b.SatOut) != 1 {
			t.Errorf("it spent $%g, and these sat out: %v", b.CostUSD(), b.SatOut)
		}
	})
	inBubble(t, "a smoke test after a crash is made only where money is reserved for it", func(t *testing.T) {
		r := paidRig(t, 20)
		r.plan.Seeds, r.rooms[1].slots, r.rooms[1].smokeBill = r.plan.Seeds[:1], 1, 3*time.Second
		r.rooms[1].answer = func(seed int, _ *record.Request) (string, error) {
			if r.rooms[1].runs <= 2 {
				return "", fault(providers.Crashed, true)
			}
			return fmt.Sprint(seed), nil
		}
		wantPause(t, r.run(t.Context()), grade.CauseBudget, "budget of $20")
		if b, runs := r.read(); b.CostUSD() != 3+1 || unanswered(runs, record.StatusRoomFault) != 1 {
			t.Errorf("it spent $%g, with %d room faults", b.CostUSD(), unanswered(runs, record.StatusRoomFault))
		}
		r.rooms[1].runs, *r.terms.BudgetUSD = 0, 100
		if b, runs := r.finishAgreed(); b.CostUSD() != 4+3+1+(1+3)+1 || unanswered(runs, record.StatusCrashed) != 1 {
			t.Errorf("it spent $%g, with %d crashes", b.CostUSD(), unanswered(runs, record.StatusCrashed))
		}
	})
}

// A billedDelivery is one task as a fleet's queue would hand it over. It keeps the bills.
type billedDelivery struct {
	plan  *plan.Plan
	bills []int64
}

func (d *billedDelivery) Task() *pool.Task {
	recipe := d.plan.Recipe(0, record.StageProgram, 0, "")
	return &pool.Task{Needs: d.plan.Needs(record.StageProgram), Limits: d.plan.Limits, Recipes: []plan.Recipe{recipe}}
}

func (d *billedDelivery) Claim(context.Context) (bool, error) { return true, nil }

func (d *billedDelivery) Source(_ context.Context, digest record.Digest) (record.Bytes, error) {
	return d.plan.Sources[digest], nil
}

func (d *billedDelivery) Report(_ context.Context, report *pool.Report) error {
	d.bills = append(d.bills, report.BilledMS)
	return nil
}

func TestAFleetsWorkerBillsItsOpeningOnceAndWithinReservations(t *testing.T) {
	inBubble(t, "runs of 1 s, reservations of 5 s and an opening of 6 s", func(t *testing.T) {
		r := paidRig(t, 0)
		r.rooms[1].smokeBill = 6 * time.Second
		open := func(context.Context, providers.Config) (providers.Room, error) { return r.rooms[1], nil }
		worker, err := pool.OpenWorker(t.Context(), open, providers.Config{Name: "paid", USDPerSecond: 1})
		need.NoError(t, err)
		d := &billedDelivery{plan: r.plan}
		for range 3 {
			need.NoError(t, worker.Handle(t.Context(), d))
		}
		if need.NoError(t, worker.Close()); !slices.Equal(d.bills, []int64{5000, 3000, 1000}) {
			t.Errorf("the bills are %v", d.bills)
		}
	})
}
