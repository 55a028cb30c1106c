package fleet

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/pool"
)

const (
	leaseLife    = 6 * time.Second
	leaseRenewal = time.Second
)

var (
	//go:embed lease.lua
	leaseText   string
	leaseScript = redis.NewScript(leaseText)

	errLeased = errors.New("another harness worker has it")
)

// withLease runs work while it holds the named lease. It waits for the lease of
// a holder that has died, and returns errLeased once it sees a holder renew.
//
// A lease only saves wasted work: it is create-only segments that keep a bundle
// whole. So work goes on through an outage, and ends only if another has taken its place.
func (c *Client) withLease(ctx context.Context, name string, work func(context.Context) error) error {
	token := rand.Text()
	hold := func(ctx context.Context, life time.Duration) (othersMS int64, err error) {
		ctx, cancel := context.WithTimeout(ctx, 2*leaseRenewal)
		defer cancel()
		return leaseScript.Run(ctx, c.rdb, []string{leasePrefix + name}, token, life.Milliseconds()).Int64()
	}
	for before := leaseLife.Milliseconds() + 1; ; {
		left, err := hold(ctx, leaseLife)
		if err != nil {
			return err
		}
		if left == 0 {
			break
		}
		if left >= before || !redisconn.Sleep(ctx, leaseRenewal/4) {
			return errLeased
		}
		before = left
	}

	leased, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	// Renewal outlasts ctx, since work takes a while to stop.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for redisconn.Sleep(renewing, leaseRenewal) {
			if left, err := hold(renewing, leaseLife); err == nil && left > 0 {
				lose(pool.ErrHandOver)
			}
		}
		briefly(ctx, func(ctx context.Context) error {
			_, err := hold(ctx, 0)
			return err
		})
	}()
	defer func() { <-stopped }()
	defer stop()
	return work(leased)
}
