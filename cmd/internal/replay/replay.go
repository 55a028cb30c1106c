// Package replay sends a bundle's stored requests to an auditor's own rooms and
// compares the answers. It is the one check that does not trust the key's holder.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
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
	// Outcomes is the number of outcomes.
	Outcomes
)

// A Comparison is one stage of one trial in one of the auditor's rooms.
type Comparison struct {
	Trial   int
	Stage   record.Stage
	Room    string
	Outcome Outcome
	// Remark explains the outcome. Stored and Replayed describe the two answers.
	Remark, Stored, Replayed string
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

type replayer struct {
	*bundle.Bundle
	// mu guards the budget that is left, the count of reservations, and the calls of report.
	mu       sync.Mutex
	leftUSD  float64
	reserved int
	settled  sync.Cond
	report   func(Comparison)
}

// Run replays the chosen trials and reports each comparison, one at a time.
func Run(ctx context.Context, b *bundle.Bundle, options Options, report func(Comparison)) error {
	fit, slots := map[record.Stage][]*pool.Worker{}, 0
	for _, stage := range b.Plan.Stages() {
		var reasons []string
		for _, worker := range options.Workers {
			offer := worker.Offer()
			if reason := offer.Room.Lacks(b.Plan.Needs(stage)); reason != "" {
				reasons = append(reasons, offer.Room.Name+": "+reason)
				continue
			}
			fit[stage], slots = append(fit[stage], worker), slots+offer.Slots
		}
		if len(fit[stage]) == 0 {
			return fmt.Errorf("none of your rooms can run the %s (%s); pass -rooms FILE", stage, strings.Join(reasons, "; "))
		}
	}

	r := &replayer{Bundle: b, leftUSD: options.BudgetUSD, report: report}
	r.settled.L = &r.mu
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * slots)
	whole := func(run *bundle.Run) *bundle.Run { return run }
	err := bundle.ByTrial(ctx, b, options.Trials, whole, func(trial int, runs []*bundle.Run) error {
		for _, stage := range b.Plan.Stages() {
			claim, err := claimOf(b, trial, stage, runs)
			if err != nil || claim == nil {
				return err
			}
			for _, worker := range fit[stage] {
				group.Go(func() error { return r.replay(ctx, worker, claim) })
			}
		}
		return ctx.Err()
	})
	return errors.Join(err, group.Wait())
}

func (r *replayer) replay(ctx context.Context, worker *pool.Worker, c *claim) error {
	room := worker.Offer().Room
	comparison := Comparison{Trial: c.trial, Stage: c.stage, Room: room.Name, Outcome: Unanswered, Remark: "the budget is spent"}
	worst := room.Cost(room.Longest(c.task.Limits.Time()))
	if r.reserve(worst) {
		d := &delivery{task: c.task}
		err := worker.Handle(ctx, d)
		if r.settle(worst - room.Cost(d.billed())); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		c.compare(d.reports, &comparison)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report(comparison)
	return nil
}

// reserve takes a run's worst case from the budget, once the running ones have given back enough.
func (r *replayer) reserve(usd float64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for usd > 0 && usd > r.leftUSD {
		if r.reserved == 0 {
			return false
		}
		r.settled.Wait()
	}
	r.leftUSD, r.reserved = r.leftUSD-usd, r.reserved+1
	return true
}

func (r *replayer) settle(refundUSD float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftUSD, r.reserved = r.leftUSD+refundUSD, r.reserved-1
	r.settled.Broadcast()
}
