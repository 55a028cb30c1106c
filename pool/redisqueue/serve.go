package redisqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"github.com/fanseal/fanseal/pool"
)

// A Worker runs a room's tasks, as a [*pool.Worker] does.
type Worker interface {
	Offer() pool.Offer
	Handle(ctx context.Context, d pool.Delivery) error
}

// ServeOptions tune [Client.Serve].
type ServeOptions struct {
	// Drain is how long running tasks get to finish once the context has ended.
	// They are then stopped, and their harness places them again.
	Drain time.Duration
	// Log may be nil.
	Log *slog.Logger
	// OnBeat, if set, is called after each heartbeat with its error.
	OnBeat func(error)
}

// A server is one worker's side of the queue.
type server struct {
	ServeOptions
	rdb    *redis.Client
	worker Worker
	keys   roomKeys
	id     pool.WorkerID
	slots  int
	about  []byte

	// tasks is the context of every task, and outlives that of Serve.
	tasks    context.Context
	running  sync.WaitGroup
	fetches  singleflight.Group
	fetching chan struct{}

	mu       sync.Mutex
	draining atomic.Bool // set under mu, so that no task starts afterwards
	batches  map[harnessID]*batchTasks
}

// batchTasks are the running tasks of one harness, which are stopped together.
type batchTasks struct {
	ctx   context.Context
	stop  context.CancelFunc
	count int
}

// Serve announces the worker's room and runs its tasks until ctx ends. It then
// takes no more, waits for those that are running, leaves the fleet and returns
// nil. It waits out outages, and reappears in a Redis that has lost its data.
//
// If live workers describe the room differently the error is [ErrOtherRoom].
func (c *Client) Serve(ctx context.Context, worker Worker, options ServeOptions) error {
	offer := worker.Offer()
	about, err := json.Marshal(offer.Room)
	if err != nil {
		return err
	}
	if !roomForm.MatchString(offer.Room.Name) || !plausible(&offer.Room) || len(about) > maxAboutBytes ||
		len(offer.Workers) != 1 || offer.Slots < 1 || offer.Slots > maxWorkerSlots {
		return fmt.Errorf("the room %.80q cannot be announced: its name, description or concurrency is out of range", offer.Room.Name)
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	tasks, stopTasks := context.WithCancel(context.WithoutCancel(ctx))
	defer stopTasks()
	s := &server{
		ServeOptions: options, rdb: c.rdb, worker: worker, keys: roomKeys(offer.Room.Name), id: offer.Workers[0],
		slots: offer.Slots, about: about, tasks: tasks, fetching: make(chan struct{}, maxFetches), batches: map[harnessID]*batchTasks{},
	}
	if joined, err := s.announce(ctx); !joined {
		return err
	}
	defer s.leave(ctx)
	consumer, err := consume(c.rdb, s.keys, s.slots, s.Log, s.process)
	if err != nil {
		return err
	}
	defer consumer.Shutdown()
	s.Log.Info("serving", "slots", s.slots)

	if err = s.keepBeating(ctx); err != nil {
		stopTasks()
	}
	s.drain(consumer.Stop, stopTasks)
	return err
}

// drain takes no more tasks and waits for the running ones. Heartbeats go on meanwhile.
func (s *server) drain(stopConsuming, stopTasks func()) {
	s.mu.Lock()
	s.draining.Store(true)
	s.mu.Unlock()
	s.Log.Info("draining", "at_most", s.Drain)
	defer time.AfterFunc(s.Drain, stopTasks).Stop()

	draining, drained := context.WithCancel(context.WithoutCancel(s.tasks))
	var beating sync.WaitGroup
	beating.Go(func() {
		if s.keepBeating(draining) != nil {
			stopTasks()
		}
	})
	stopConsuming()
	s.running.Wait()
	drained()
	beating.Wait()
}

// process handles one delivery from the queue.
func (s *server) process(kind string, payload []byte) {
	sent, err := openEnvelope(kind, payload)
	if err != nil {
		s.Log.Warn("dropped a task", "reason", err)
	} else if ctx, ok := s.startTask(sent.Harness); ok {
		defer s.endTask(sent.Harness)
		if err := s.worker.Handle(ctx, &delivery{server: s, envelope: sent}); err != nil && ctx.Err() == nil {
			s.Log.Warn("the harness could not be told of a task", "task", sent.Task.ID, "reason", err)
		}
	}
}

func openEnvelope(kind string, payload []byte) (sent envelope, err error) {
	if kind != taskType {
		return sent, fmt.Errorf("its type is %.40q, not %q: another version of fanseal may have sent it", kind, taskType)
	}
	if json.Unmarshal(payload, &sent) != nil || sent.Task == nil || !isID(string(sent.Harness)) || !isID(string(sent.Task.ID)) {
		return sent, errors.New("it cannot be read")
	}
	return sent, nil
}

// startTask registers a running task and returns its context, unless the worker is draining.
func (s *server) startTask(h harnessID) (context.Context, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Load() {
		return nil, false
	}
	batch := s.batches[h]
	if batch == nil {
		batch = new(batchTasks)
		batch.ctx, batch.stop = context.WithCancel(s.tasks)
		s.batches[h] = batch
	}
	batch.count++
	s.running.Add(1)
	return batch.ctx, true
}

func (s *server) endTask(h harnessID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := s.batches[h]
	if batch.count--; batch.count == 0 {
		batch.stop()
		delete(s.batches, h)
	}
	s.running.Done()
}
