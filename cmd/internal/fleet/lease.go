package fleet

import (
	"context"
	"crypto/rand"
	_ "embed"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/pool"
)

const (
	leaseTTL     = 6 * time.Second
	leaseRenewal = time.Second
)

var (
	//go:embed lease.lua
	leaseText   string
	leaseScript = redis.NewScript(leaseText)
)

// withLease runs work while it holds the named lease. If a live worker holds it, the error is [redisconn.ErrHeld].
//
// A lease only avoids wasted work. What keeps a bundle whole is that no segment can be
// overwritten. So work goes on through an outage, and ends only if another worker takes the lease.
func (c *Client) withLease(ctx context.Context, name string, work func(context.Context) error) error {
	token := rand.Text()
	hold := func(ctx context.Context, ttl time.Duration) (othersMS int64, err error) {
		ctx, cancel := context.WithTimeout(ctx, 2*leaseRenewal)
		defer cancel()
		return leaseScript.Run(ctx, c.rdb, []string{leasePrefix + name}, token, ttl.Milliseconds()).Int64()
	}
	if err := redisconn.Acquire(ctx, func() (int64, error) { return hold(ctx, leaseTTL) }); err != nil {
		return err
	}

	leased, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	// Renewal outlasts ctx, since work takes a while to stop.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for retry.Sleep(renewing, leaseRenewal) {
			if left, err := hold(renewing, leaseTTL); err == nil && left != 0 {
				lose(pool.ErrHandOver)
			}
		}
		_, _ = hold(context.WithoutCancel(ctx), 0) // if this fails, the lease expires
	})
	defer renewer.Wait()
	defer stop()
	return work(leased)
}
