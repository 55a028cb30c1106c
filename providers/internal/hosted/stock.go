package hosted

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// idleTime is how long a sandbox that was started ahead waits for a job.
const idleTime = 20 * time.Second

// A unit is one sandbox, from the moment it is asked for.
type unit struct {
	launch      *boot.Launch
	memoryBytes int64
	asked       time.Time
	// expiry is set on a unit that is started ahead.
	expiry *time.Timer

	// made is closed once the rest is set.
	made    chan struct{}
	sandbox *Sandbox
	err     error

	destroyed sync.Once
}

// await waits for the sandbox to be made. Its error is a fault in which nothing ran.
func (u *unit) await(ctx context.Context) error {
	select {
	case <-u.made:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return &providers.FaultError{Kind: providers.Cancelled, Err: context.Cause(ctx)}
	}
	if _, isFault := errors.AsType[*providers.FaultError](u.err); u.err != nil && !isFault {
		return &providers.FaultError{Kind: providers.Broken, Err: u.err}
	}
	return u.err
}

func (u *unit) gone() bool {
	select {
	case <-u.sandbox.Gone:
		return true
	default:
		return false
	}
}

// A stock starts and destroys sandboxes in the background, and holds the unused ones.
type stock struct {
	host Host
	// warm is how many to hold for each language that has had a job.
	warm int
	work sync.WaitGroup
	// disposals bounds the sandboxes that wait to be destroyed, so that they cannot pile up.
	disposals chan struct{}

	mu      sync.Mutex
	shelves map[record.Language]*shelf
	closed  bool
	failure error
}

// A shelf holds unused sandboxes, oldest first, for the limits of the last job.
type shelf struct {
	memoryBytes, timeoutMS int64
	units                  []*unit
}

func newStock(host Host, concurrency int) *stock {
	return &stock{host: host, shelves: map[record.Language]*shelf{}, disposals: make(chan struct{}, max(concurrency, 1)+1)}
}

// start is not cancelled with its caller: a half-made sandbox could not be destroyed.
func (s *stock) start(launch *boot.Launch, spec Spec) *unit {
	u := &unit{launch: launch, memoryBytes: spec.MemoryBytes, asked: time.Now(), made: make(chan struct{})}
	s.work.Go(func() {
		defer close(u.made)
		ctx, cancel := context.WithTimeout(context.Background(), MakeTime)
		defer cancel()
		u.sandbox, u.err = s.host.Start(ctx, spec)
	})
	return u
}

func (s *stock) startNow(ctx context.Context, launch *boot.Launch, spec Spec) (*unit, error) {
	if ctx.Err() != nil {
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: context.Cause(ctx)}
	}
	u := s.start(launch, spec)
	if err := u.await(ctx); err != nil {
		s.discard(u)
		return nil, err
	}
	return u, nil
}

// take returns an unused sandbox that suits the job, or nil, and fills the shelf again.
func (s *stock) take(job providers.Job, plan func() (*boot.Launch, Spec)) (taken *unit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warm == 0 || s.closed {
		return nil
	}
	sh := s.shelves[job.Language]
	if sh == nil || sh.memoryBytes != job.MemoryBytes || sh.timeoutMS != job.Request.TimeoutMS {
		s.clear(sh)
		sh = &shelf{memoryBytes: job.MemoryBytes, timeoutMS: job.Request.TimeoutMS}
		s.shelves[job.Language] = sh
	}
	if len(sh.units) > 0 {
		taken, sh.units = sh.units[0], sh.units[1:]
		taken.expiry.Stop()
	}
	// Two at most for each job, so that a lone job does not pay for a full shelf.
	for range min(2, s.warm-len(sh.units)) {
		u := s.start(plan())
		u.expiry = time.AfterFunc(idleTime, func() { s.expire(sh, u) })
		sh.units = append(sh.units, u)
	}
	return taken
}

func (s *stock) expire(sh *shelf, u *unit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(sh.units, u); at >= 0 {
		sh.units = slices.Delete(sh.units, at, at+1)
		s.work.Go(func() { s.destroy(u) })
	}
}

// clear is called with the lock held.
func (s *stock) clear(sh *shelf) {
	if sh == nil {
		return
	}
	for _, u := range sh.units {
		u.expiry.Stop()
		s.work.Go(func() { s.destroy(u) })
	}
	sh.units = nil
}

// discard destroys a sandbox in the background, or at once if too many are waiting for that.
func (s *stock) discard(u *unit) {
	select {
	case s.disposals <- struct{}{}:
		s.work.Go(func() {
			s.destroy(u)
			<-s.disposals
		})
	default:
		s.destroy(u)
	}
}

func (s *stock) destroy(u *unit) {
	<-u.made
	if u.err != nil {
		return
	}
	u.destroyed.Do(func() {
		if err := u.sandbox.Destroy(); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.failure = err
		}
	})
}

// close returns the last failure to destroy a sandbox.
func (s *stock) close() error {
	s.mu.Lock()
	s.closed = true
	for _, sh := range s.shelves {
		s.clear(sh)
	}
	s.mu.Unlock()
	s.work.Wait()
	return s.failure
}
