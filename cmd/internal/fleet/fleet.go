// Package fleet is what the commands do with Redis around the queue itself:
// a worker's logs and metrics, the fleet's status, and detached batches with
// the harness workers that run them.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
)

// ErrRefused marks an error that comes from the user's input, so that trying again is no use.
var ErrRefused = errors.New("refused")

// A refusalError is an [ErrRefused] in its own words.
type refusalError struct{ error }

func (r refusalError) Unwrap() []error { return []error{r.error, ErrRefused} }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// These keys are out of every room's reach.
const (
	// harnessPrefix and an ID name a live harness worker.
	harnessPrefix = "fanseal:harness:"
	// submissionPrefix and an ID name a plan on its way to one, and replyPrefix its answer.
	submissionPrefix = "fanseal:submission:"
	replyPrefix      = "fanseal:reply:"
	leasePrefix      = "fanseal:lease:"
	// duePrefix names the unfinished batches under one prefix and key.
	duePrefix = "fanseal:due:"
	// endingPrefix and a batch name how a detached batch last stopped.
	endingPrefix = "fanseal:ending:"
)

// A Client is a connection to a fleet.
type Client struct {
	queue *redisqueue.Client
	rdb   *redis.Client
	// address has no password in it.
	address string
}

// Connect reaches a fleet's Redis by a URL that [redisqueue.Connect] takes.
func Connect(ctx context.Context, url string) (*Client, error) {
	queue, err := redisqueue.Connect(ctx, url)
	if errors.Is(err, redisconn.ErrURL) {
		return nil, refusalError{err}
	} else if err != nil {
		return nil, err
	}
	rdb, err := redisconn.Dial(ctx, url)
	if err != nil {
		return nil, errors.Join(err, queue.Close())
	}
	return &Client{queue: queue, rdb: rdb, address: Redact(url)}, nil
}

// Redact returns a Redis URL without its user, password and options.
func Redact(url string) string { return redisconn.Redact(url) }

// ACL returns the rules for a Redis user that can only serve the room, or "" if no room can have that name.
func ACL(room string) string { return redisqueue.ACL(room) }

// Close closes the connections.
func (c *Client) Close() error { return errors.Join(c.queue.Close(), c.rdb.Close()) }

// explain says what a refused command means.
func explain(err error) error {
	if redis.HasErrorPrefix(err, "NOPERM") {
		return refuse("this Redis user may not do that, and a room's user can only serve its room: %w", err)
	}
	return err
}

// Rooms lists the rooms on offer.
func (c *Client) Rooms(ctx context.Context) ([]pool.Offer, error) {
	offers, err := c.queue.Rooms(ctx)
	return offers, explain(err)
}

// A Queue is one batch's place in the fleet.
type Queue interface {
	pool.Queue
	Close() error
}

// Join opens a batch's queue, as [redisqueue.Client.Join] does.
func (c *Client) Join(ctx context.Context, batch record.BatchID, name, location string) (Queue, error) {
	queue, err := c.queue.Join(ctx, batch, name, location)
	if err != nil {
		return nil, explain(err)
	}
	return queue, nil
}

// cancelTime covers a takeover, and a harness's wait for its paid runs.
const cancelTime = 45 * time.Second

// Cancel pauses a running batch, and returns once its harness has stored what it had.
func (c *Client) Cancel(ctx context.Context, batch record.BatchID) error {
	patience, cancel := context.WithTimeout(ctx, cancelTime)
	defer cancel()
	switch err := c.queue.Cancel(patience, batch); {
	case errors.Is(err, redisqueue.ErrNoBatch):
		return refuse("%w; enqueue -status lists those that are", err)
	case err != nil && ctx.Err() == nil && patience.Err() != nil:
		return fmt.Errorf("the harness of batch %s has not stopped within %s; enqueue -status shows whether it is alive", batch, cancelTime)
	default:
		return explain(err)
	}
}
