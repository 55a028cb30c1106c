package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// RunLocally runs the job in rooms of this process. Its results are those of [Job.Run].
func (j *Job) RunLocally(ctx context.Context, known Providers, configs []providers.Config) (*bundle.Bundle, error) {
	paid := slices.IndexFunc(configs, IsPaid)
	if paid >= 0 && j.Terms.BudgetUSD == nil {
		return nil, fmt.Errorf("the room %s is paid, so the sweep needs a budget; add budget: {usd: N} or pass -budget N", configs[paid].Name)
	}
	if len(j.Terms.Rooms) > 0 {
		sayFast(j.Console, j.Terms.Rooms, configs)
		j.Terms.Rooms = roomNames(configs)
	}
	if j.Plan.Suite == nil { // a suite may be there to test these very engines
		j.hint = &speedHint{console: j.Console, rooms: configs, faster: func() []providers.Config { return known.fastRooms(j.Plan, usableHere) }}
	}
	if paid < 0 {
		rooms := known.Open(ctx, j.Console, configs)
		defer rooms.Close()
		if err := j.mayStart(ctx, known, rooms); err != nil {
			return nil, err
		}
		return j.Run(ctx, rooms.connect)
	}
	// The bundle comes first, since it says what is left of the budget and keeps what the rooms cost to open.
	return j.withBatch(ctx, func(batch *pool.Batch) (*bundle.Bundle, error) {
		rooms := known.openFor(ctx, j.Console, configs, batch)
		defer rooms.Close()
		if err := j.mayStart(ctx, known, rooms); err != nil {
			return nil, errors.Join(err, batch.Close())
		}
		return j.runBatch(ctx, batch, rooms.connect)
	})
}

// mayStart returns an error if the batch is not to start in the rooms that have opened.
func (j *Job) mayStart(ctx context.Context, known Providers, rooms *Rooms) error {
	switch tooFew := known.TooFewRooms(j.Plan, rooms.About); {
	case ctx.Err() != nil:
		return Incomplete.Errorf("interrupted before anything ran")
	case tooFew != nil && (len(rooms.SatOut) == 0 || rooms.NoSandbox != nil):
		return cmp.Or(rooms.NoSandbox, tooFew)
	case tooFew != nil:
		// Go on, so that the bundle records which rooms sat out, but do not wait: no more will come.
		j.Wait = 0
	case j.Precheck != nil:
		return j.Precheck(ctx, j.Plan, rooms)
	}
	return nil
}

func (r *Rooms) connect(record.BatchID) (pool.Queue, func(), error) {
	queue := pool.NewLocal(r.Workers, r.SatOut)
	return queue, queue.Close, nil
}

// TooFewRooms returns an error if the rooms cannot give every copy that the plan asks for.
func (known Providers) TooFewRooms(p *plan.Plan, rooms []record.Room) error {
	shortage := pool.Shortage(p, rooms)
	if shortage == "" {
		return nil
	}
	builtIn := ""
	if names := known.builtInFor(p); slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(rooms, func(room record.Room) bool { return room.Name == name })
	}) {
		builtIn = "name more built-in rooms with -room " + strings.Join(names, ",") + ", or "
	}
	example := "{name: a, provider: bubblewrap}, {name: b, provider: docker, image: IMAGE}"
	if p.Task != nil && p.Task.Image != "" {
		example = fmt.Sprintf("{name: a, provider: docker, image: %q}, {name: b, provider: docker, image: %[1]q}", p.Task.Image)
	}
	return fmt.Errorf("%s\n%spass -rooms FILE with a file such as\n  rooms: [%s]", shortage, builtIn, example)
}
