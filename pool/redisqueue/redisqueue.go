// Package redisqueue carries a pool's tasks between machines, over Redis 7 or later.
//
// A harness calls [Client.Join] and a worker [Client.Serve]. Each room has one
// asynq queue, shared by all batches, and for each batch a stream of answers.
// A report is credited to the room whose stream it arrived on, so under the rules
// of [ACL] no room can speak for another.
//
// asynq may deliver a task any number of times. So the harness also issues a
// ticket for each task, which the worker that claims the task uses up.
//
// Redis holds only the work in flight, and may lose all of it. The batch's
// epoch, a random string, then changes, and the harness sends its tasks again.
package redisqueue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

// ErrNoBatch is a batch that no harness is running.
var ErrNoBatch = errors.New("no such batch is running")

// A Client is a connection to a fleet's Redis. It is safe for concurrent use.
type Client struct{ rdb *redis.Client }

// Connect reaches Redis by a URL of one of these forms:
//
//	redis://USER:PASSWORD@HOST:PORT/DB
//	rediss://USER:PASSWORD@HOST:PORT/DB?ca=FILE&cert=FILE&key=FILE
//	redis+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/MASTER/DB (or rediss+sentinel)
//
// The password may be in FANSEAL_REDIS_PASSWORD instead, and that of the
// sentinels in FANSEAL_SENTINEL_PASSWORD. Connect turns go-redis's logging off.
func Connect(ctx context.Context, url string) (*Client, error) {
	rdb, err := redisconn.Dial(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Client{rdb: rdb}, nil
}

// Close closes the connections. Every Queue must be closed first, and Serve must have returned.
func (c *Client) Close() error { return c.rdb.Close() }

// A Batch is the status that a harness last published.
type Batch struct {
	ID             record.BatchID
	Name, Location string
	Progress       pool.Progress
	// Silent is the time since its harness last polled. It is 0 unless the harness seems dead.
	Silent time.Duration
}

// Batches lists the running batches, and for a minute those whose harness has died.
func (c *Client) Batches(ctx context.Context) ([]Batch, error) {
	ids, err := redisconn.Names(ctx, c.rdb, batchPrefix, "")
	if err != nil {
		return nil, err
	}
	pipe := c.rdb.Pipeline()
	entries := make([]*redis.MapStringStringCmd, len(ids))
	for i, id := range ids {
		entries[i] = pipe.HGetAll(ctx, batchKey(record.BatchID(id)))
	}
	now := pipe.Time(ctx)
	if err := firstError(pipe.Exec(ctx)); err != nil {
		return nil, err
	}
	var batches []Batch
	for i, entry := range entries {
		fields := entry.Val()
		polled, err := strconv.ParseInt(fields["polled"], 10, 64)
		if err != nil {
			continue
		}
		batch := Batch{ID: record.BatchID(ids[i]), Name: fields["name"], Location: fields["location"]}
		if json.Unmarshal([]byte(fields["progress"]), &batch.Progress) != nil {
			batch.Progress = pool.Progress{}
		}
		if silent := now.Val().Sub(time.UnixMilli(polled)); silent >= harnessTimeout {
			batch.Silent = silent
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

// Cancel asks a batch's harness to pause it, and returns once the harness has
// left the fleet. It keeps asking until then, so a harness that takes over hears it too.
func (c *Client) Cancel(ctx context.Context, batch record.BatchID) error {
	for asked := false; ; asked = true {
		running, err := cancelScript.Run(ctx, c.rdb, []string{batchKey(batch)}).Bool()
		switch {
		case err != nil:
			return err
		case !running && asked:
			return nil
		case !running:
			return fmt.Errorf("%w: %.40q", ErrNoBatch, batch)
		case !retry.Sleep(ctx, 100*time.Millisecond):
			return ctx.Err()
		}
	}
}
