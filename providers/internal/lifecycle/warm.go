package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// idleTime is how long a warm or kept sandbox waits for a job.
const idleTime = 20 * time.Second

// A kind is what jobs must share, beside their limits, to use the same warm sandbox.
type kind struct {
	language   record.Language
	script     bool
	largeFiles string
}

func (o *Order) kind() kind { return kind{o.Options.Language, o.Options.Script, o.LargeFiles} }

// warmCount is how many sandboxes to keep warm for each kind that has had a job.
func warmCount(config providers.Config) int {
	const most = 4
	switch {
	case config.USDPerSecond > 0: // no record would account for the wait
		return 0
	case config.Warm != nil:
		return *config.Warm
	}
	return min(max(config.Concurrency, 1), most)
}

// takeWarm returns a warm sandbox that suits the order, or nil, and starts others for the jobs to come.
func (r *Room) takeWarm(order Order) (taken *instance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.maxWarm == 0 || r.life.Err() != nil {
		return nil
	}
	key := order.kind()
	r.dropWarm(key, func(in *instance) bool {
		return in.order.MemoryBytes != order.MemoryBytes || in.order.Limit != order.Limit
	})
	if warm := r.warm[key]; len(warm) > 0 {
		taken, r.warm[key] = warm[0], warm[1:]
		taken.expiry.Stop()
	}
	order.Idle = idleTime
	// Two at most for each job, so that a lone job does not start a full set.
	for range min(2, r.maxWarm-len(r.warm[key])) {
		in := r.start(context.Background(), order)
		in.expiry = time.AfterFunc(idleTime, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.dropWarm(key, func(other *instance) bool { return other == in })
		})
		r.warm[key] = append(r.warm[key], in)
	}
	return taken
}

// dropWarm destroys the unwanted sandboxes of one kind in the background. The caller holds the lock.
func (r *Room) dropWarm(key kind, unwanted func(*instance) bool) {
	r.warm[key] = slices.DeleteFunc(r.warm[key], func(in *instance) bool {
		if !unwanted(in) {
			return false
		}
		in.expiry.Stop()
		r.work.Go(func() { _, _ = r.destroy(in) }) // Close reports a failure
		return true
	})
}

func (r *Room) dropAllWaiting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropKept(func(*instance) bool { return true })
	for key := range r.warm {
		r.dropWarm(key, func(*instance) bool { return true })
	}
}
