// Package replay sends a bundle's stored requests to an auditor's own rooms and
// compares the answers. It is the only check that does not trust the key's holder.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An Outcome says how a replayed run compares.
type Outcome int

// The outcomes.
const (
	Same Outcome = iota
	Different
	// Disputed is a run of a stage whose stored copies differ among themselves.
	Disputed
	// Unanswered is a run that the auditor's room could not make.
	Unanswered
	// Declined is a suite's trial that the auditor's room cannot run.
	Declined
)

// A Comparison is one stage of one trial in one of the auditor's rooms.
type Comparison struct {
	Trial   int
	Stage   record.Stage
	Room    string
	Outcome Outcome
	// Remark explains the outcome. Stored and Replayed describe the two answers.
	Remark, Stored, Replayed string
	// Stderr is that of all the replayed calls, and what is known of a crash.
	Stderr string
}

// Options say what to replay, and where.
type Options struct {
	// Workers each get every request that they qualify for.
	Workers []*pool.Worker
	// Trials chooses the trials. If it is nil all are replayed.
	Trials func(trial int) bool
	// BudgetUSD caps what paid rooms may cost.
	BudgetUSD float64
}

// Sample chooses n of the trials that have runs, by a seed.
func Sample(b *bundle.Bundle, n int, seed string) func(trial int) bool {
	var trials []int
	for trial := range b.Trials() {
		if b.RunsOf(trial) > 0 {
			trials = append(trials, trial)
		}
	}
	rand.New(rand.NewChaCha8(record.Sum([]byte(seed)))).Shuffle(len(trials), func(i, j int) {
		trials[i], trials[j] = trials[j], trials[i]
	})
	trials = trials[:min(n, len(trials))]
	slices.Sort(trials)
	return func(trial int) bool {
		_, chosen := slices.BinarySearch(trials, trial)
		return chosen
	}
}

// maxTries is how often a run is made in a room that faults on it.
const maxTries = 3

type replayer struct {
	stored []record.Room
	plan   *plan.Plan
	// checkers are the workers that can run the checker.
	checkers []*pool.Worker
	// mu guards the budget that is left, the count of reservations, and the calls of report.
	mu       sync.Mutex
	leftUSD  float64
	reserved int
	refunded sync.Cond
	report   func(Comparison)
}

// Run replays the chosen trials and reports each comparison, one at a time.
func Run(ctx context.Context, b *bundle.Bundle, options Options, report func(Comparison)) error {
	workers, slots := map[record.Stage][]*pool.Worker{}, 0
	for _, stage := range b.Plan.Stages() {
		var reasons []string
		for _, worker := range options.Workers {
			offer := worker.Offer()
			if reason := offer.Room.Lacks(b.Plan.Needs(stage)); reason != "" {
				reasons = append(reasons, offer.Room.Name+": "+reason)
				continue
			}
			workers[stage], slots = append(workers[stage], worker), slots+offer.Slots
		}
		if len(workers[stage]) == 0 {
			return fmt.Errorf("none of your rooms can run the %s (%s); pass -rooms FILE", stage, strings.Join(reasons, "; "))
		}
	}

	r := &replayer{stored: b.Tally.Rooms(), plan: b.Plan, checkers: workers[record.StageChecker], leftUSD: options.BudgetUSD, report: report}
	r.refunded.L = &r.mu
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * slots)
	whole := func(run *bundle.Run) *bundle.Run { return run }
	err := bundle.ByTrial(ctx, b, options.Trials, whole, func(trial int, runs []*bundle.Run) error {
		stages := map[record.Stage]*storedStage{}
		for _, stage := range b.Plan.Stages() {
			var err error
			if stages[stage], err = readStage(ctx, b, trial, stage, runs); err != nil {
				return err
			}
		}
		for _, stage := range b.Plan.Stages() {
			for _, worker := range workers[stage] {
				if stored := stages[stage]; stored != nil {
					group.Go(func() error { return r.replay(ctx, worker, stored, stages[record.StageChecker]) })
				}
			}
		}
		return ctx.Err()
	})
	return errors.Join(err, group.Wait())
}

// run makes a stage's requests in one room. It returns how they compare, and the last report.
func (r *replayer) run(ctx context.Context, worker *pool.Worker, stored *storedStage) (comparison Comparison, last *pool.Report, err error) {
	room := worker.Offer().Room
	comparison = Comparison{Trial: stored.trial, Stage: stored.stage, Room: room.Name, Outcome: Unanswered, Remark: "the budget is spent"}
	worst := room.Cost(room.Longest(stored.task.Limits.Time()))
	for try := 0; try < maxTries && comparison.Outcome == Unanswered && r.reserve(worst); try++ {
		var reports []*pool.Report
		var billed time.Duration
		err := cli.RunOnce(ctx, worker, stored.task, r.plan.Sources, func(report *pool.Report) {
			reports, last, billed = append(reports, report), report, time.Duration(report.BilledMS)*time.Millisecond
		})
		if r.refund(worst - room.Cost(billed)); err != nil {
			return comparison, nil, err
		}
		if last.Failure != nil && last.Failure.Kind == providers.Declined {
			comparison.Outcome, comparison.Remark = Declined, "the room cannot run it: "+last.Failure.Message
			break
		}
		stored.compare(reports, &comparison)
	}
	return comparison, last, nil
}

// checkAfresh judges a submission that differs from the stored ones as grading by metrics would: by what the checker makes of it.
func (r *replayer) checkAfresh(ctx context.Context, first Comparison, submitted *record.Result, checker storedStage) (Comparison, error) {
	recipe, usable := r.plan.CheckerRecipe(first.Trial, submitted)
	if !usable {
		return first, nil
	}
	task := *checker.task
	checker.task, task.Recipes = &task, []plan.Recipe{recipe}
	checked, _, err := r.run(ctx, r.checkers[first.Trial%len(r.checkers)], &checker)
	checked.Stage, checked.Room, checked.Stderr = first.Stage, first.Room, first.Stderr+checked.Stderr
	checked.Remark = "it submits other bytes, so they were checked: " + checked.Remark
	return checked, err
}

func (r *replayer) replay(ctx context.Context, worker *pool.Worker, stored, checker *storedStage) error {
	comparison, last, err := r.run(ctx, worker, stored)
	if comparison.Outcome == Different && r.plan.Agree.Compare == plan.CompareMetrics && checker != nil && checker != stored && last.Ending == record.EndOK {
		comparison, err = r.checkAfresh(ctx, comparison, last.Result, *checker)
	}
	if err != nil {
		return err
	}
	room := worker.Offer().Room
	if comparison.Outcome == Different && !slices.ContainsFunc(r.stored, func(was record.Room) bool { return was.Environment == room.Environment }) {
		comparison.Remark += "; this room's engine, image or packages are not those of any room in the bundle"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report(comparison)
	return nil
}

// reserve takes a run's highest possible cost from the budget. If too little is left it
// waits for the other runs' refunds, and reports false if those are not enough.
func (r *replayer) reserve(usd float64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for usd > 0 && usd > r.leftUSD {
		if r.reserved == 0 {
			return false
		}
		r.refunded.Wait()
	}
	r.leftUSD, r.reserved = r.leftUSD-usd, r.reserved+1
	return true
}

func (r *replayer) refund(refundUSD float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftUSD, r.reserved = r.leftUSD+refundUSD, r.reserved-1
	r.refunded.Broadcast()
}
