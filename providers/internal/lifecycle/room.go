package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// OpenTimeout is how long an opening room waits for a backend that is full.
const OpenTimeout = 2 * time.Minute

// A Room implements [providers.SessionRoom] once [Room.Offer] has been called.
// Its exported fields may change only while it opens.
type Room struct {
	Profile
	Backend Backend
	Config  providers.Config
	// Facts are what the backend found inside its first sandbox.
	Facts boot.Facts

	traits record.Traits
	pace   pace
	// strays maps each stray's name to the latest time at which it could appear.
	strays sync.Map
	// life ends when the room closes, and work is what the room then waits for.
	life  context.Context
	work  sync.WaitGroup
	close func() error
	// discards bounds the sandboxes being destroyed in the background.
	discards chan struct{}

	mu sync.Mutex
	// warm holds the warm sandboxes of each kind, oldest first. They have the limits of its last job.
	warm    map[kind][]*instance
	maxWarm int
	// kept holds the used sandboxes that wait for more of their code, oldest first.
	kept []*instance
	// owed is kept sandboxes' time that is yet to be billed.
	owed, slowestDestroy time.Duration
	// lived is the time of the sandboxes that have been destroyed.
	lived time.Duration
	// lastFailure is the last failure to destroy a local sandbox.
	lastFailure error
}

// New returns a room that owns the backend.
func New(backend Backend, config providers.Config, profile Profile) *Room {
	life, end := context.WithCancel(context.Background())
	r := &Room{
		Profile: profile, Backend: backend, Config: config, life: life,
		discards: make(chan struct{}, max(config.Concurrency, 1)+1), warm: map[kind][]*instance{},
	}
	if profile.CreatesPerSecond != 0 {
		r.pace.interval = time.Duration(float64(time.Second) / profile.CreatesPerSecond)
	}
	r.close = sync.OnceValue(func() error {
		end()
		r.dropAllWaiting()
		r.work.Wait()
		return r.Cleaned(errors.Join(r.lastFailure, r.reapStrays(), backend.Disconnect()))
	})
	return r
}

// ProbeIn sets [Room.Facts] to what probe finds in a new sandbox. It waits for a backend that is full.
func (r *Room) ProbeIn(ctx context.Context, order Order, probe func(context.Context, Sandbox) (boot.Facts, error)) error {
	return whenFree(ctx, func() error {
		_, err := r.Use(ctx, order, func(ctx context.Context, sandbox Sandbox) (_ providers.Answer, err error) {
			r.Facts, err = probe(ctx, sandbox)
			return providers.Answer{}, err
		})
		return err
	})
}

// whenFree repeats a step of the opening while it meets a busy fault, for up to [OpenTimeout].
func whenFree(ctx context.Context, step func() error) error {
	return retry.Policy{Deadline: time.Now().Add(OpenTimeout)}.Do(ctx, step, func(err error) (time.Duration, bool) {
		fault := providers.AsFault(err)
		return fault.RetryAfter, fault.Kind == providers.Busy
	})
}

// Offer completes the room's traits, and opens it for jobs.
func (r *Room) Offer(traits record.Traits) {
	overhead := r.StartTime + r.Slack + r.DestroyTime
	if r.Local {
		r.maxWarm = warmCount(r.Config)
	}
	if r.maxWarm > 0 {
		overhead += idleTime
	}
	traits.Projects, traits.OverheadMS = true, overhead.Milliseconds()
	r.traits = traits
	if r.ReapEvery > 0 {
		r.work.Go(r.keepReaping)
	}
}

// Traits implements [providers.Room].
func (r *Room) Traits() record.Traits { return r.traits }

// Billed returns the time of all the sandboxes that have ended. Just after opening, it is what examining the room cost.
func (r *Room) Billed() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lived
}

// Abandon closes a room whose opening failed with err, and returns that with the bill for its sandboxes.
func (r *Room) Abandon(err error) error {
	fault := *providers.AsFault(err)
	fault.Err = r.Cleaned(errors.Join(err, r.Close()))
	fault.Billed = r.Billed()
	return &fault
}

// Close implements [providers.Room]. It waits for the sandboxes that are being destroyed.
func (r *Room) Close() error { return r.close() }
