package redisqueue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	// lead covers an idle worker's poll, the gathering of answers and a busy harness.
	lead = 100 * time.Millisecond
	// searchInterval is how soon a new room is noticed.
	searchInterval = 500 * time.Millisecond
	// briefTime bounds a call that is soon made again, or can be done without.
	briefTime = 3 * time.Second
)

// A Queue is the [pool.Queue] of one batch. It must be closed.
type Queue struct {
	client         *Client
	batch          record.BatchID
	name, location string
	handle         handle

	// These belong to Poll. server names the Redis process.
	roll     roll
	known    []roomKeys
	searched time.Time
	server   string

	mu    sync.Mutex
	epoch string
	lanes map[roomKeys]*lane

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
// If that harness has died, Join waits a few seconds to be sure, voids the
// tasks that it queued and stops those that are running.
func (c *Client) Join(ctx context.Context, batch record.BatchID, name, location string) (*Queue, error) {
	q := &Queue{
		client: c, batch: batch, name: name, location: location, handle: newHandle(), epoch: rand.Text(),
		lanes: map[roomKeys]*lane{}, reports: make(chan []*pool.Report),
	}
	for first := ""; ; {
		polled, err := q.take(ctx, q.epoch)
		switch {
		case err != nil:
			return nil, err
		case polled == "":
			q.life, q.end = context.WithCancelCause(context.WithoutCancel(ctx))
			q.running.Go(q.watchStranded)
			return q, nil
		case first != "" && polled != first:
			return nil, q.conflict()
		case !redisconn.Sleep(ctx, 100*time.Millisecond):
			return nil, ctx.Err()
		}
		first = polled
	}
}

func (q *Queue) conflict() error {
	return fmt.Errorf("the batch %s is running already: %w", q.batch, bundle.ErrConflict)
}

// take makes the batch this handle's under the epoch, or returns when its live holder last polled.
func (q *Queue) take(ctx context.Context, epoch string) (polled string, err error) {
	reply, err := takeScript.Run(ctx, q.client.rdb, []string{batchKey(q.batch)},
		string(q.handle), epoch, q.name, q.location, harnessSilence.Milliseconds(), batchLife.Milliseconds()).StringSlice()
	if err != nil {
		return "", err
	}
	holder, polled := handle(reply[0]), reply[1]
	if polled != "" || holder == q.handle || !isID(string(holder)) {
		return polled, nil
	}
	names, err := redisconn.Names(ctx, q.client.rdb, roomPrefix, ":tickets:"+string(holder))
	for _, name := range names {
		if roomForm.MatchString(name) {
			err = errors.Join(err, q.client.void(ctx, roomKeys(name), holder))
		}
	}
	return "", err
}

// void removes all that a handle has in a room, and stops its running tasks.
func (c *Client) void(ctx context.Context, room roomKeys, h handle) error {
	pipe := c.rdb.Pipeline()
	tasks := pipe.HKeys(ctx, room.tickets(h))
	pipe.Del(ctx, room.tickets(h), room.answers(h))
	if err := settle(pipe.Exec(ctx)); err != nil {
		return err
	}
	pipe.Set(ctx, room.stop(h), 1, roomKeyLife)
	unqueue(ctx, pipe, room, tasks.Val())
	return settle(pipe.Exec(ctx))
}

func (q *Queue) allLanes() []*lane {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Values(q.lanes))
}

func (q *Queue) currentEpoch() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.epoch
}

var runID = regexp.MustCompile(`run_id:\w+`)

// Poll implements [pool.Queue].
func (q *Queue) Poll(ctx context.Context, progress pool.Progress) (pool.Fleet, error) {
	ctx, cancel := context.WithTimeout(ctx, briefTime)
	defer cancel()
	fleet, err := q.poll(ctx, progress)
	if err != nil {
		q.roll.seen = time.Time{}
		return pool.Fleet{}, err
	}
	fleet.Offers, fleet.Epoch, fleet.Lead = q.roll.call(fleet.Offers, time.Now()), q.currentEpoch(), lead
	return fleet, nil
}

func (q *Queue) poll(ctx context.Context, progress pool.Progress) (pool.Fleet, error) {
	text, err := json.Marshal(progress)
	if err == nil {
		err = q.search(ctx)
	}
	if err != nil {
		return pool.Fleet{}, err
	}
	pipe := q.client.rdb.Pipeline()
	standing := holdScript.Eval(ctx, pipe, []string{batchKey(q.batch)}, string(q.handle), q.currentEpoch(), text, batchLife.Milliseconds())
	offers := askOffers(ctx, pipe, q.known)
	for _, l := range q.allLanes() {
		pipe.PExpire(ctx, l.keys.tickets(q.handle), roomKeyLife)
		pipe.PExpire(ctx, l.keys.answers(q.handle), roomKeyLife)
	}
	info := pipe.Info(ctx, "server")
	commands, err := pipe.Exec(ctx)
	if standing.Val() != "" && !redisconn.Outage(err) {
		// Some services forbid INFO, so the last command's refusal is let pass.
		err = settle(commands[:len(commands)-1], nil)
	}
	if err != nil {
		return pool.Fleet{}, err
	}

	// A restart from a snapshot, or a failover, may have lost any of the latest writes.
	server := runID.FindString(info.Val())
	switch {
	case standing.Val() == "taken":
		return pool.Fleet{}, q.supersede()
	case standing.Val() == "lost" || q.server != "" && server != q.server:
		err = q.newEpoch(ctx)
	}
	if err == nil {
		q.server = server
	}
	return pool.Fleet{Offers: offers(), Cancelled: standing.Val() == "cancelled"}, err
}

func (q *Queue) supersede() error {
	err := q.conflict()
	q.end(err)
	return err
}

// search looks for new rooms, and keeps asking after those that were lately on offer.
func (q *Queue) search(ctx context.Context) error {
	if time.Since(q.searched) < searchInterval {
		return nil
	}
	rooms, err := q.client.findRooms(ctx)
	if err != nil {
		return err
	}
	for _, offer := range q.roll.last {
		rooms = append(rooms, roomKeys(offer.Room.Name))
	}
	slices.Sort(rooms)
	q.known, q.searched = slices.Compact(rooms), time.Now()
	return nil
}

// newEpoch starts afresh after a loss. Tickets that survived it may have been used, so they go too.
func (q *Queue) newEpoch(ctx context.Context) error {
	epoch := rand.Text()
	if polled, err := q.take(ctx, epoch); err != nil {
		return err
	} else if polled != "" {
		return q.supersede()
	}
	pipe := q.client.rdb.Pipeline()
	for _, l := range q.allLanes() {
		pipe.Del(ctx, l.keys.tickets(q.handle))
		l.forgetAll()
	}
	if err := settle(pipe.Exec(ctx)); err != nil {
		return err
	}
	q.roll.excuse(time.Now())
	q.mu.Lock()
	defer q.mu.Unlock()
	q.epoch = epoch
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
	return q.pipeline(ctx, func(pipe redis.Pipeliner) error {
		for _, l := range q.allLanes() {
			pipe.Set(ctx, l.keys.stop(q.handle), 1, roomKeyLife)
		}
		return nil
	})
}

// pipeline sends commands that are safe to repeat, waiting out an outage.
func (q *Queue) pipeline(ctx context.Context, fill func(redis.Pipeliner) error) error {
	var errFill error
	err := redisconn.Retry(ctx, func() error {
		pipe := q.client.rdb.Pipeline()
		if errFill = fill(pipe); errFill == nil {
			return settle(pipe.Exec(ctx))
		}
		return nil // no outage, so not worth another try
	})
	return errors.Join(errFill, err)
}

// Close stops the batch's tasks and removes its keys. It does not wait for a
// Redis that is away, nor call that an error: the keys expire.
func (q *Queue) Close() error {
	q.end(errClosed)
	ctx, cancel := context.WithTimeout(context.Background(), briefTime)
	defer cancel()
	lanes, pipe := q.allLanes(), q.client.rdb.Pipeline()
	for _, l := range lanes {
		// Any entry wakes the lane's reader.
		post(ctx, pipe, l.keys.answers(q.handle), "closed", "")
	}
	err := settle(pipe.Exec(ctx))
	q.running.Wait()
	for _, l := range lanes {
		if err == nil {
			err = q.client.void(ctx, l.keys, q.handle)
		}
	}
	if err == nil {
		err = releaseScript.Run(ctx, q.client.rdb, []string{batchKey(q.batch)}, string(q.handle)).Err()
	}
	if redisconn.Outage(err) {
		return nil
	}
	return err
}
