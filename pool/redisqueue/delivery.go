package redisqueue

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
)

const (
	// maxFetches bounds the sources that one worker has in Redis at once.
	maxFetches = 4
	// A worker asks for a source sourceAsks times, and each time waits for waitsPerAsk blocking reads.
	sourceAsks  = 4
	waitsPerAsk = 5
)

// A delivery is the [pool.Delivery] of one asynq task.
type delivery struct {
	*server
	envelope envelope
}

func (d *delivery) Task() *pool.Task { return d.envelope.Task }
func (d *delivery) stream() string   { return d.keys.answers(d.envelope.Harness) }

func (d *delivery) Claim(ctx context.Context) (claimed bool, err error) {
	if d.draining.Load() {
		return false, nil
	}
	keys, token := []string{d.keys.tickets(d.envelope.Harness), d.stream()}, rand.Text()
	err = redisconn.Retry(ctx, func() (err error) {
		claimed, err = claimScript.Run(ctx, d.rdb, keys, string(d.Task().ID), token, string(d.id), roomKeyTTL.Milliseconds()).Bool()
		return err
	})
	return claimed, err
}

func (d *delivery) Report(ctx context.Context, report *pool.Report) error {
	text, err := encode(report)
	if err != nil {
		return err
	}
	return d.post(ctx, fieldTask, string(d.Task().ID), fieldReport, text)
}

func (d *delivery) post(ctx context.Context, fields ...any) error {
	return redisconn.Retry(ctx, func() error {
		pipe := d.rdb.Pipeline()
		post(ctx, pipe, d.stream(), fields...)
		_, err := pipe.Exec(ctx)
		return err
	})
}

// Source asks the harness, so that Redis holds a text only while it is on its way.
// One harness's tasks can share a request, because they also share ctx.
func (d *delivery) Source(ctx context.Context, digest record.Digest) (record.Bytes, error) {
	shared, err, _ := d.fetches.Do(string(d.envelope.Harness)+digest.String(), func() (any, error) {
		select {
		case d.fetching <- struct{}{}:
			defer func() { <-d.fetching }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		return d.fetch(ctx, digest)
	})
	text, _ := shared.(string)
	return record.Bytes(text), err
}

func (d *delivery) fetch(ctx context.Context, digest record.Digest) (string, error) {
	request := rand.Text()
	for wait := range sourceAsks * waitsPerAsk {
		if wait%waitsPerAsk == 0 {
			if err := d.post(ctx, fieldWant, digest.String(), fieldRequest, request); err != nil {
				return "", err
			}
		}
		var popped []string
		err := redisconn.Retry(ctx, func() (err error) {
			popped, err = d.rdb.BLPop(ctx, redisconn.BlockTimeout, d.keys.source(request)).Result()
			return err
		})
		if err == nil {
			return popped[1], nil
		}
		if !errors.Is(err, redis.Nil) {
			return "", err
		}
	}
	return "", errors.New("the harness did not send it")
}
