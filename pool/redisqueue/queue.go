package redisqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	// lead is the [pool.Fleet.Lead]. It covers idlePoll, gatherTime and a busy harness.
	lead = 100 * time.Millisecond
	// searchInterval is how soon a new room is noticed.
	searchInterval = 500 * time.Millisecond
	// shortTimeout bounds a call that will soon be repeated, or that may safely fail.
	shortTimeout = 3 * time.Second
)

// A Queue is the [pool.Queue] of one batch. It must be closed.
type Queue struct {
	client         *Client
	batch          record.BatchID
	name, location string
	id             harnessID

	// Only Poll uses these. serverID names the Redis process.
	recent     recentOffers
	knownRooms []roomKeys
	searched   time.Time
	serverID   string

	epoch atomic.Pointer[string]
	mu    sync.Mutex
	sent  map[roomKeys]*sentTasks

	reports chan []*pool.Report
	// life ends at Close, or with the error that made the queue useless.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

var errClosed = errors.New("the queue is closed")

// Join opens a batch's queue. The name and the location are for [Client.Batches].
//
// If another harness is running the batch the error is [bundle.ErrConflict].
// If that harness has died, Join waits a few seconds to be sure, deletes the
// tasks that it queued and stops those that are running.
func (c *Client) Join(ctx context.Context, batch record.BatchID, name, location string) (*Queue, error) {
	q := &Queue{
		client: c, batch: batch, name: name, location: location, id: harnessID(rand.Text()),
		sent: map[roomKeys]*sentTasks{}, reports: make(chan []*pool.Report),
	}
	q.epoch.Store(new(rand.Text()))
	err := redisconn.Acquire(ctx, func() (int64, error) { return q.takeBatch(ctx, *q.epoch.Load()) })
	if errors.Is(err, redisconn.ErrHeld) {
		return nil, q.conflict()
	} else if err != nil {
		return nil, err
	}
	q.life, q.end = context.WithCancelCause(context.WithoutCancel(ctx))
	q.running.Go(q.watchStranded)
	return q, nil
}

func (q *Queue) conflict() error {
	return fmt.Errorf("the batch %s is running already: %w", q.batch, bundle.ErrConflict)
}

// takeBatch makes this the batch's harness, clears up after the previous one and returns 0.
// If another harness has polled lately, it only returns the time of that poll.
func (q *Queue) takeBatch(ctx context.Context, epoch string) (polledMS int64, err error) {
	reply, err := joinScript.Run(ctx, q.client.rdb, []string{batchKey(q.batch)},
		string(q.id), epoch, q.name, q.location, harnessTimeout.Milliseconds(), batchTTL.Milliseconds()).StringSlice()
	if err != nil {
		return 0, err
	}
	previous, polled := harnessID(reply[0]), reply[1]
	if polled != "0" || previous == q.id || !isID(string(previous)) {
		return strconv.ParseInt(polled, 10, 64)
	}
	rooms, err := q.client.roomsWithKey(ctx, ":tickets:"+string(previous))
	for _, room := range rooms {
		err = errors.Join(err, q.client.clearRoom(ctx, room, previous))
	}
	return 0, err
}

// clearRoom deletes a harness's tickets, answers and queued tasks in a room, and stops its running tasks.
func (c *Client) clearRoom(ctx context.Context, room roomKeys, h harnessID) error {
	pipe := c.rdb.Pipeline()
	tasks := pipe.HKeys(ctx, room.tickets(h))
	pipe.Del(ctx, room.tickets(h), room.answers(h))
	if err := firstError(pipe.Exec(ctx)); err != nil {
		return err
	}
	pipe.Set(ctx, room.stop(h), 1, roomKeyTTL)
	unqueue(ctx, pipe, room, tasks.Val())
	return firstError(pipe.Exec(ctx))
}

// usedRooms lists the rooms that have been sent tasks.
func (q *Queue) usedRooms() []*sentTasks {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Values(q.sent))
}

var runID = regexp.MustCompile(`run_id:\w+`)

// Poll implements [pool.Queue].
func (q *Queue) Poll(ctx context.Context, progress pool.Progress) (pool.Fleet, error) {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	fleet, err := q.poll(ctx, progress)
	if err != nil {
		// The next poll that succeeds will start a grace period.
		q.recent.polled = time.Time{}
		return pool.Fleet{}, err
	}
	fleet.Offers, fleet.Epoch, fleet.Lead = q.recent.update(fleet.Offers, time.Now()), *q.epoch.Load(), lead
	return fleet, nil
}

func (q *Queue) poll(ctx context.Context, progress pool.Progress) (pool.Fleet, error) {
	if err := q.search(ctx); err != nil {
		return pool.Fleet{}, err
	}
	pipe := q.client.rdb.Pipeline()
	state := pollScript.Eval(ctx, pipe, []string{batchKey(q.batch)}, string(q.id), *q.epoch.Load(), redisconn.JSON{Value: progress}, batchTTL.Milliseconds())
	offers := askOffers(ctx, pipe, q.knownRooms)
	for _, sent := range q.usedRooms() {
		pipe.PExpire(ctx, sent.keys.tickets(q.id), roomKeyTTL)
		pipe.PExpire(ctx, sent.keys.answers(q.id), roomKeyTTL)
	}
	info := pipe.Info(ctx, "server")
	commands, err := pipe.Exec(ctx)
	if state.Val() != "" && !redisconn.Outage(err) {
		// Some services forbid INFO, so the last command may fail.
		err = firstError(commands[:len(commands)-1], nil)
	}
	if err != nil {
		return pool.Fleet{}, err
	}

	// A restart from a snapshot, or a failover, may have lost any of the latest writes.
	serverID := runID.FindString(info.Val())
	switch {
	case state.Val() == "taken":
		return pool.Fleet{}, q.yield()
	case state.Val() == "lost" || q.serverID != "" && serverID != q.serverID:
		err = q.newEpoch(ctx)
	}
	if err == nil {
		q.serverID = serverID
	}
	return pool.Fleet{Offers: offers(), Cancelled: state.Val() == "cancelled"}, err
}

// yield ends the queue, because another harness has taken the batch.
func (q *Queue) yield() error {
	err := q.conflict()
	q.end(err)
	return err
}

// search refreshes the rooms that Poll asks about: those in Redis, and those in the last poll.
func (q *Queue) search(ctx context.Context) error {
	if time.Since(q.searched) < searchInterval {
		return nil
	}
	rooms, err := q.client.roomsWithKey(ctx, aboutSuffix)
	if err != nil {
		return err
	}
	for _, offer := range q.recent.offers {
		rooms = append(rooms, roomKeys(offer.Room.Name))
	}
	slices.Sort(rooms)
	q.knownRooms, q.searched = slices.Compact(rooms), time.Now()
	return nil
}

// newEpoch starts afresh after Redis has lost data. A surviving ticket may have been used already, so all are deleted.
func (q *Queue) newEpoch(ctx context.Context) error {
	epoch := rand.Text()
	if polled, err := q.takeBatch(ctx, epoch); err != nil {
		return err
	} else if polled != 0 {
		return q.yield()
	}
	pipe := q.client.rdb.Pipeline()
	for _, sent := range q.usedRooms() {
		pipe.Del(ctx, sent.keys.tickets(q.id))
		sent.forgetAll()
	}
	if err := firstError(pipe.Exec(ctx)); err != nil {
		return err
	}
	q.recent.startGrace(time.Now())
	q.epoch.Store(&epoch)
	return nil
}

// Receive implements [pool.Queue].
func (q *Queue) Receive(ctx context.Context) ([]*pool.Report, error) {
	select {
	case reports := <-q.reports:
		return reports, nil
	case <-q.life.Done():
		return nil, context.Cause(q.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Cancel implements [pool.Queue]. Workers hear of it at their next heartbeat.
func (q *Queue) Cancel(ctx context.Context) error {
	return q.pipeline(ctx, func(pipe redis.Pipeliner) {
		for _, sent := range q.usedRooms() {
			pipe.Set(ctx, sent.keys.stop(q.id), 1, roomKeyTTL)
		}
	})
}

// pipeline sends commands that are safe to repeat, waiting out an outage.
func (q *Queue) pipeline(ctx context.Context, fill func(redis.Pipeliner)) error {
	return redisconn.Retry(ctx, func() error {
		pipe := q.client.rdb.Pipeline()
		fill(pipe)
		return firstError(pipe.Exec(ctx))
	})
}

// Close stops the batch's tasks and removes its keys. If Redis cannot be
// reached, Close neither waits nor fails: the keys expire.
func (q *Queue) Close() error {
	q.end(errClosed)
	ctx, cancel := context.WithTimeout(context.Background(), shortTimeout)
	defer cancel()
	rooms, pipe := q.usedRooms(), q.client.rdb.Pipeline()
	for _, sent := range rooms {
		// Any entry wakes the room's reader.
		post(ctx, pipe, sent.keys.answers(q.id), "closed", "")
	}
	err := firstError(pipe.Exec(ctx))
	q.running.Wait()
	for _, sent := range rooms {
		if err == nil {
			err = q.client.clearRoom(ctx, sent.keys, q.id)
		}
	}
	if err == nil {
		err = releaseScript.Run(ctx, q.client.rdb, []string{batchKey(q.batch)}, string(q.id)).Err()
	}
	if redisconn.Outage(err) {
		return nil
	}
	return err
}
