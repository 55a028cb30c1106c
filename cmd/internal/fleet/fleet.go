// Package fleet is what the commands do with Redis beyond the queue itself: a worker's
// logs and metrics, the fleet's status, and detached batches. A detached batch is
// one that enqueue submits to a harness worker, which runs it and holds the key.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
)

// ErrRefused marks an error that comes from the user's input, so that trying again is no use.
var ErrRefused = errors.New("refused")

// A refusalError matches [ErrRefused], and keeps the message of the error that it wraps.
type refusalError struct{ error }

func (r refusalError) Unwrap() []error { return []error{r.error, ErrRefused} }

func refuse(format string, args ...any) error { return refusalError{fmt.Errorf(format, args...)} }

// The prefixes of this package's keys. No room's user can reach them.
const (
	harnessPrefix     = "fanseal:harness:"    // a live harness worker
	submissionPrefix  = "fanseal:submission:" // a plan on its way to one
	replyPrefix       = "fanseal:reply:"      // the answer to a submission
	leasePrefix       = "fanseal:lease:"      // who is working on a submission or a bundle
	duePrefix         = "fanseal:due:"        // the unfinished bundles of one signing key and location
	finalStatusPrefix = "fanseal:ending:"     // how a detached batch last stopped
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
	return &Client{queue: queue, rdb: rdb, address: redisconn.Redact(url)}, nil
}

// Await is [Connect] that waits for a Redis that is away.
func Await(ctx context.Context, waiter cli.Waiter, url string) (client *Client, err error) {
	service := "Redis at " + redisconn.Redact(url)
	silent := sync.OnceFunc(func() { waiter.Notice("waiting for " + service + ", which has not answered") })
	err = waiter.Await(ctx, service, redisconn.Away, func(ctx context.Context) (err error) {
		defer time.AfterFunc(slowAnswer, silent).Stop()
		client, err = Connect(ctx, url)
		return err
	})
	return client, err
}

// slowAnswer is how long a wait may last before the user is told of it.
const slowAnswer = 3 * time.Second

// Close closes the connections.
func (c *Client) Close() error { return errors.Join(c.queue.Close(), c.rdb.Close()) }

// explain rewords Redis's permission errors.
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

// Join opens a batch's queue, as [redisqueue.Client.Join] does, and waits for a Redis that is away.
func (c *Client) Join(ctx context.Context, waiter cli.Waiter, batch record.BatchID, name, location string) (queue *redisqueue.Queue, err error) {
	err = waiter.Await(ctx, "Redis at "+c.address, redisconn.Away, func(context.Context) (err error) {
		queue, err = c.queue.Join(ctx, batch, name, location) // a takeover may take longer than the wait
		return explain(err)
	})
	return queue, err
}

// cancelTimeout covers a takeover, and a harness's wait for its paid runs.
const cancelTimeout = 45 * time.Second

// Cancel pauses a running batch, and returns once its harness has stored what it had.
func (c *Client) Cancel(ctx context.Context, batch record.BatchID) error {
	bounded, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	switch err := c.queue.Cancel(bounded, batch); {
	case errors.Is(err, redisqueue.ErrNoBatch):
		return refuse("%w; enqueue -status lists those that are", err)
	case err != nil && ctx.Err() == nil && bounded.Err() != nil:
		return fmt.Errorf("the harness of batch %s has not stopped within %s; enqueue -status shows whether it is alive", batch, cancelTimeout)
	default:
		return explain(err)
	}
}
