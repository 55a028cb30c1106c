package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/fanseal/fanseal/providers"
)

// idleTime is how long a warm sandbox waits for a job.
const idleTime = 20 * time.Second

// A warmSet holds one language's warm sandboxes, oldest first. They have the limits of its last job.
type warmSet struct {
	memoryBytes int64
	limit       time.Duration
	instances   []*instance
}

// warmCount is how many sandboxes to keep warm for each language that has had a job.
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
	set := r.warm[order.Options.Language]
	if set == nil || set.memoryBytes != order.MemoryBytes || set.limit != order.Limit {
		r.drop(set, nil)
		set = &warmSet{memoryBytes: order.MemoryBytes, limit: order.Limit}
		r.warm[order.Options.Language] = set
	}
	if len(set.instances) > 0 {
		taken, set.instances = set.instances[0], set.instances[1:]
		taken.expiry.Stop()
	}
	order.Idle = idleTime
	// Two at most for each job, so that a lone job does not start a full set.
	for range min(2, r.maxWarm-len(set.instances)) {
		in := r.start(context.Background(), order)
		in.expiry = time.AfterFunc(idleTime, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.drop(set, in)
		})
		set.instances = append(set.instances, in)
	}
	return taken
}

// drop destroys one of a set's sandboxes in the background, or all of them if only is nil. The caller holds the lock.
func (r *Room) drop(set *warmSet, only *instance) {
	if set == nil {
		return
	}
	set.instances = slices.DeleteFunc(set.instances, func(in *instance) bool {
		if only != nil && in != only {
			return false
		}
		in.expiry.Stop()
		r.work.Go(func() { _, _ = r.destroy(in) }) // Close reports a failure
		return true
	})
}

func (r *Room) dropAllWarm() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, set := range r.warm {
		r.drop(set, nil)
	}
}
