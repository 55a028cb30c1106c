// Package redisconn connects to a fleet's Redis, and waits out its outages.
package redisconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	dialTime = 3 * time.Second
	// replyTime lets the largest answer cross a slow link.
	replyTime = 15 * time.Second
	// Block is how long a blocking command should wait, since only a deadline can interrupt one.
	Block = time.Second
	// connections is a ceiling: each batch holds one for each of its rooms.
	connections = 4096
)

// go-redis has one logger for the process, which writes to stderr. All that it says also comes back as an error.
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
	secure, err := a.tlsConfig()
	if err != nil {
		return nil, err
	}
	silence()
	client := a.client(secure)
	if err := client.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(a.explain(err), client.Close())
	}
	return client, nil
}

func (a *address) client(secure *tls.Config) *redis.Client {
	if a.sentinel() {
		return redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: a.master, SentinelAddrs: a.hosts, SentinelPassword: os.Getenv(SentinelPasswordEnv),
			Username: a.user, Password: a.password, DB: a.db, TLSConfig: secure,
			Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, DialTimeout: dialTime,
			ReadTimeout: replyTime, ContextTimeoutEnabled: true, PoolSize: connections, PipelinePoolSize: -1,
		})
	}
	return redis.NewClient(&redis.Options{
		Addr: a.hosts[0], Username: a.user, Password: a.password, DB: a.db, TLSConfig: secure,
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, DialTimeout: dialTime,
		ReadTimeout: replyTime, ContextTimeoutEnabled: true, PoolSize: connections, PipelinePoolSize: -1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

func (a *address) explain(err error) error {
	fix := "check that it is running, and the URL's host, port and scheme"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		fix = "name its certificate authority with ?ca=FILE"
	} else if strings.Contains(err.Error(), "NOAUTH") || strings.Contains(err.Error(), "WRONGPASS") {
		fix = "check the user, and the password in the URL or in " + PasswordEnv
	}
	// A server that does not know a command quotes its arguments.
	reason, _, _ := strings.Cut(err.Error(), ", with args beginning with")
	return fmt.Errorf("cannot reach Redis at %s: %s; %s", a, reason, fix)
}

// passingReplies start the errors of a Redis that is starting, failing over or full.
var passingReplies = []string{
	"LOADING", "READONLY", "MASTERDOWN", "BUSY", "OOM", "MISCONF", "NOREPLICAS", "NOSCRIPT", "UNBLOCKED", "ERR max number of clients",
}

// Outage reports whether an error may pass by itself.
func Outage(err error) bool {
	reply, answered := errors.AsType[redis.Error](err)
	if !answered {
		return err != nil && !errors.Is(err, redis.ErrClosed)
	}
	return slices.ContainsFunc(passingReplies, func(start string) bool { return strings.HasPrefix(reply.Error(), start) })
}

// Retry calls do until it ends in anything but an outage, or ctx ends.
func Retry(ctx context.Context, do func() error) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := do()
		if !Outage(err) {
			return err
		}
		if !Sleep(ctx, pause) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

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
