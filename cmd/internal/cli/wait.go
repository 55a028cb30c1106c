package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/retry"
)

// shortestTry is how long a service has to answer, however short the wait.
const shortestTry = 10 * time.Second

// A Waiter waits for a service that is away as a command starts.
type Waiter struct {
	Wait   time.Duration
	Notice func(string)
}

// Await repeats try for as long as away accepts its error, and says so. Once the
// wait is over, or on an interrupt, its error is [Incomplete]. The context that
// try gets ends with the wait, so a service that never answers cannot outlast it.
func (w Waiter) Await(ctx context.Context, service string, away func(error) bool, try func(context.Context) error) error {
	end := time.Now().Add(w.Wait)
	bounded, cancel := context.WithTimeout(ctx, max(w.Wait, shortestTry))
	defer cancel()
	var last error
	for {
		err := try(bounded)
		switch {
		case err == nil:
			if last != nil {
				w.Notice(service + " is back")
			}
			return nil
		case ctx.Err() != nil:
			return Incomplete.Errorf("interrupted while waiting for %s; nothing has run", service)
		case errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil:
			err = cmp.Or(last, errors.New("it has not answered; check its address and the network"))
		case !away(err) || misaddressed(err):
			return err
		}
		if last == nil && time.Now().Before(end) {
			w.Notice(fmt.Sprintf("waiting up to %s for %s: %v", w.Wait, service, err))
		}
		last = err
		if retry.Sleep(ctx, min(250*time.Millisecond, time.Until(end))) && !time.Now().Before(end) {
			return Incomplete.Errorf("gave up waiting for %s: %w\nnothing has run; try again, or pass a longer -wait", service, err)
		}
	}
}

// StoreAway reports whether a store's error may clear by itself.
func StoreAway(err error) bool { return errors.Is(err, bundle.ErrUnavailable) }

// misaddressed reports whether an error points to a wrong host name, scheme or certificate, which no wait cures.
func misaddressed(err error) bool {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return isLookup && lookup.IsNotFound || isOp && op.Op == "remote error" || notTLS || errors.Is(err, http.ErrSchemeMismatch)
}
