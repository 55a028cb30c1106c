// Package redisconn connects to a fleet's Redis, and waits out its outages.
package redisconn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/fanseal/fanseal/internal/retry"
)

// BlockTimeout is how long a blocking command should wait. Cancelling its context does not interrupt it.
const BlockTimeout = time.Second

// go-redis has one logger for the process, which writes to stderr. Whatever it logs is also returned as an error.
var silence = sync.OnceFunc(logging.Disable)

// Dial connects to the Redis at a URL and checks that it answers.
//
// The client never repeats a command by itself, since the first try may have
// taken effect. Commands that are safe to repeat go through [Retry].
func Dial(ctx context.Context, url string) (*redis.Client, error) {
	a, err := parse(url)
	if err != nil {
		return nil, err
	}
	secure, err := a.tlsConfig(ctx)
	if err != nil {
		return nil, err
	}
	silence()
	client := a.client(secure)
	// Only closing the client interrupts the wait for a reply.
	watching := context.AfterFunc(ctx, func() { _ = client.Close() })
	err = client.Ping(ctx).Err()
	if !watching() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(a.explain(err), client.Close())
	}
	return client, nil
}

func (a *address) client(secure *tls.Config) *redis.Client {
	options := &redis.UniversalOptions{
		Addrs: a.hosts, Username: a.user, Password: a.password, DB: a.db, TLSConfig: secure,
		MasterName: a.master, SentinelPassword: os.Getenv(SentinelPasswordEnv),
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, DialTimeout: 3 * time.Second,
		// The largest answer must have time to cross a slow link.
		ReadTimeout: 15 * time.Second, ContextTimeoutEnabled: true,
		// The size is only a ceiling: each batch holds a connection for each of its rooms.
		PoolSize: 4096, PipelinePoolSize: -1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if a.sentinel() {
		return redis.NewFailoverClient(options.Failover())
	}
	return redis.NewClient(options.Simple())
}

// explain adds the likely fix to a failure to connect.
func (a *address) explain(err error) error {
	fix := "check that it is running, and the URL's host, port and scheme"
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch denied := says("NOAUTH") || says("WRONGPASS"); {
	case errors.As(err, new(x509.HostnameError)):
		fix = "use a host that is among its certificate's subject alternative names"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		fix = "name its certificate authority with ?ca=FILE"
	case says("certificate required"):
		fix = "add cert=FILE&key=FILE to the URL, or start Redis with tls-auth-clients no"
	case denied && says("all sentinels"):
		fix = "check the sentinels' own password, in " + SentinelPasswordEnv
	case denied:
		fix = "check the user, and the password in the URL or in " + PasswordEnv
	}
	// A server that does not know a command quotes its arguments, the password among them.
	reason, _, _ := strings.Cut(err.Error(), ", with args beginning with")
	return &dialError{fmt.Sprintf("cannot reach Redis at %s: %s; %s", a, reason, fix), err}
}

type dialError struct {
	message string
	cause   error
}

func (e *dialError) Error() string { return e.message }
func (e *dialError) Unwrap() error { return e.cause }

// Away is [Outage] for a Redis that has yet to answer, when the address may well be wrong.
// It accepts a failure of the network, and not a reply that is no Redis's.
func Away(err error) bool {
	if _, answered := errors.AsType[redis.Error](err); answered {
		return Outage(err)
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, context.DeadlineExceeded)
}

// temporaryErrors are the prefixes of the errors of a Redis that is starting, failing over or full.
var temporaryErrors = []string{
	"LOADING", "READONLY", "MASTERDOWN", "BUSY", "OOM", "MISCONF", "NOREPLICAS", "NOSCRIPT", "UNBLOCKED", "ERR max number of clients",
}

// Outage reports whether an error may clear by itself.
func Outage(err error) bool {
	reply, answered := errors.AsType[redis.Error](err)
	if !answered {
		return err != nil && !errors.Is(err, redis.ErrClosed)
	}
	return slices.ContainsFunc(temporaryErrors, func(start string) bool { return strings.HasPrefix(reply.Error(), start) })
}

// Retry repeats a call for as long as it meets an outage, or until ctx ends.
func Retry(ctx context.Context, call func() error) error {
	policy := retry.Policy{First: 20 * time.Millisecond, Max: 500 * time.Millisecond}
	err := policy.Do(ctx, call, func(err error) (time.Duration, bool) { return 0, Outage(err) })
	if Outage(err) {
		return errors.Join(ctx.Err(), err)
	}
	return err
}

// LogOutages returns a function that takes each heartbeat's error, and logs when an outage starts and ends.
func LogOutages(log *slog.Logger) func(error) {
	down := false
	return func(err error) {
		if err != nil && !down {
			log.Warn("Redis cannot be reached; waiting for it", "reason", err)
		} else if err == nil && down {
			log.Info("Redis is back")
		}
		down = err != nil
	}
}

// ErrHeld is a lease whose holder is alive.
var ErrHeld = errors.New("another process holds the lease")

// Acquire takes a lease: a lock that expires unless its holder renews it. It waits
// for a dead holder's to expire, and returns [ErrHeld] once it sees a renewal.
//
// try returns 0 if it got the lease. Otherwise it returns a number that only a
// renewal raises, such as the time left, or -1 if the lease never expires.
func Acquire(ctx context.Context, try func() (int64, error)) error {
	for previous := int64(math.MaxInt64); ; {
		n, err := try()
		switch {
		case err != nil || n == 0:
			return err
		case n < 0 || n > previous:
			return ErrHeld
		case !retry.Sleep(ctx, 100*time.Millisecond):
			return ctx.Err()
		}
		previous = n
	}
}

// JSON is a command's argument that is sent as JSON.
type JSON struct{ Value any }

// MarshalBinary is how go-redis encodes an argument.
func (j JSON) MarshalBinary() ([]byte, error) { return json.Marshal(j.Value) }

// Names returns, sorted, the part between prefix and suffix of each key that has both.
func Names(ctx context.Context, client *redis.Client, prefix, suffix string) ([]string, error) {
	var names []string
	keys := client.Scan(ctx, 0, prefix+"*"+suffix, 1000).Iterator()
	for key := range keys.Vals(ctx) {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(key, prefix), suffix))
	}
	slices.Sort(names)
	return slices.Compact(names), keys.Err()
}
