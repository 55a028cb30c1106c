// Package fleet is what the commands do with Redis beyond queueing tasks.
package fleet

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// ErrRefused marks an error that comes from the user's input.
var ErrRefused = errors.New("refused")

// A Client is a connection to a fleet.
type Client struct{}

// A Queue is one batch's place in the fleet.
type Queue interface {
	pool.Queue
	Close() error
}

// A Submission is a batch for a harness worker.
type Submission struct {
	Plan   *plan.Plan
	Terms  bundle.Terms
	Name   string
	Triage int
	Wait   time.Duration
}

// Accepted says where a harness worker stored a plan.
type Accepted struct {
	Batch    record.BatchID
	Location string
	KeyID    record.Digest
}

// ServeOptions tune a room's worker.
type ServeOptions struct {
	Log         *slog.Logger
	MetricsAddr string
	Drain       time.Duration
}

// HarnessOptions tune a harness worker.
type HarnessOptions struct {
	Prefix      string
	Key         *record.PrivateKey
	Log         *slog.Logger
	MetricsAddr string
	Wait        time.Duration
}

// Connect reaches the fleet's Redis.
func Connect(context.Context, string) (*Client, error) { return nil, errors.ErrUnsupported }

// Redact returns a Redis URL without its passwords.
func Redact(string) string { return "" }

// ACL returns the rules for a room's Redis user.
func ACL(string) string { return "" }

// Close closes the connections.
func (c *Client) Close() error { return nil }

// Rooms lists the rooms on offer.
func (c *Client) Rooms(context.Context) ([]pool.Offer, error) { return nil, errors.ErrUnsupported }

// Join opens a batch's queue.
func (c *Client) Join(context.Context, record.BatchID, string, string) (Queue, error) {
	return nil, errors.ErrUnsupported
}

// Status prints rooms and batches.
func (c *Client) Status(context.Context, io.Writer) error { return errors.ErrUnsupported }

// Cancel stops a batch.
func (c *Client) Cancel(context.Context, record.BatchID) error { return errors.ErrUnsupported }

// Detach hands a batch to a harness worker.
func (c *Client) Detach(context.Context, Submission) (Accepted, error) {
	return Accepted{}, errors.ErrUnsupported
}

// Serve serves a room.
func (c *Client) Serve(context.Context, *pool.Worker, ServeOptions) error {
	return errors.ErrUnsupported
}

// Harness runs detached batches.
func (c *Client) Harness(context.Context, HarnessOptions) error { return errors.ErrUnsupported }
