package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	// leastOverhead stands for that of a room which the batch has never opened. No cloud room's is less.
	leastOverhead = time.Minute
	// longestOpening only keeps a large budget's time in range.
	longestOpening = 24 * time.Hour
)

// OpenWorker is [OpenWorker] for a paid room of this batch. It stops short of leaving the budget unable
// to pay for one run there, and adds to the bundle's cost what it has spent, whether or not the room opens.
// It is called before Run, for one room at a time.
func (b *Batch) OpenWorker(ctx context.Context, open providers.Opener, config providers.Config) (*Worker, error) {
	if b.terms.BudgetUSD == nil {
		return nil, errors.New(needsBudget)
	}
	tooDear := fmt.Errorf("opening the room %s and one run there could take the estimate of $%.4f past the budget of $%g; %s",
		config.Name, b.writer.CostUSD(), *b.terms.BudgetUSD, raiseBudget)
	allowed := b.timeToOpen(config)
	if allowed <= 0 {
		b.tooDear = tooDear.Error()
		return nil, tooDear
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer time.AfterFunc(allowed, func() { stop(tooDear) }).Stop()
	worker, err := OpenWorker(ctx, open, config)
	if err != nil {
		billed := providers.AsFault(err).Billed
		if errors.Is(context.Cause(ctx), tooDear) {
			b.tooDear, err = tooDear.Error(), tooDear
		}
		return nil, errors.Join(err, b.chargeApart(config, billed))
	}
	if err := b.charge(config, worker.room.About, worker.takeOpening(math.MaxInt64)); err != nil {
		return nil, errors.Join(err, worker.Close())
	}
	return worker, nil
}

// timeToOpen is how much of a room's time the budget can pay for, beside the worst case of its cheapest run.
// An opening makes one sandbox at a time, so it is billed no more than it lasts.
func (b *Batch) timeToOpen(config providers.Config) time.Duration {
	traits := record.Traits{OverheadMS: leastOverhead.Milliseconds()}
	if at := b.writer.Tally.Room(config.Name); at >= 0 {
		traits = b.writer.Tally.Rooms()[at].Traits
	}
	run := longestOpening
	for _, stage := range b.writer.Plan.Stages() {
		run = min(run, guest.SandboxTime(b.writer.Plan, stage))
	}
	seconds := (*b.terms.BudgetUSD-b.writer.CostUSD())/config.USDPerSecond - traits.Longest(run).Seconds()
	return time.Duration(min(max(seconds, 0), longestOpening.Seconds()) * float64(time.Second))
}

// charge counts the opening of a room, even one that will sit out. The bundle can charge only a room that it has taken in.
func (b *Batch) charge(config providers.Config, about record.Room, billed time.Duration) error {
	at := b.writer.Tally.Room(about.Name)
	known := at >= 0 && b.writer.Tally.Rooms()[at].USDPerSecond == about.USDPerSecond
	if billed > 0 && !known && b.writer.AddRoom(about, "") != nil {
		return b.chargeApart(config, billed)
	}
	return b.writer.Spend(about.Name, billed)
}

// chargeApart counts an opening that gave the batch no room. A name keeps its tier and engines
// for the whole batch, and these are unknown, so the cost goes to a name that no room can have.
func (b *Batch) chargeApart(config providers.Config, billed time.Duration) error {
	if billed <= 0 {
		return nil
	}
	name := config.Name + " (failed openings)"
	return cmp.Or(b.writer.AddRoom(record.Room{Name: name, USDPerSecond: config.USDPerSecond}, ""), b.writer.Spend(name, billed))
}
