package testbed

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testcert"
)

// A Redis is a real redis-server on loopback, which keeps nothing on disk. The test's end stops it.
type Redis struct {
	// Addr is its host and port, and Password that of its default user.
	Addr, Password string
	// Client is the default user's.
	Client *redis.Client

	tb     testing.TB
	dir    string
	config []string
	kill   func()
}

// NewRedis starts a server. Each setting is a line of its configuration.
func NewRedis(tb testing.TB, settings ...string) *Redis {
	tb.Helper()
	return newRedis(tb, "secret"+rand.Text(), settings)
}

func newRedis(tb testing.TB, password string, settings []string) *Redis {
	tb.Helper()
	port := sparePort()
	r := &Redis{Addr: "127.0.0.1:" + port, Password: password, tb: tb, dir: tb.TempDir()}
	r.config = append([]string{"bind 127.0.0.1", "port " + port, "requirepass " + password}, settings...)
	r.Client = redis.NewClient(&redis.Options{Addr: r.Addr, Password: password, DialTimeout: time.Minute, ReadTimeout: time.Minute})
	tb.Cleanup(r.Stop)
	tb.Cleanup(func() { need.NoError(tb, r.Client.Close()) })
	r.Start()
	return r
}

// Start starts the server again after Stop, empty.
func (r *Redis) Start() {
	r.tb.Helper()
	args := []string{filepath.Join(r.dir, "redis.conf"), "--save", ""}
	text := strings.Join(r.config, "\n") + "\n"
	if strings.Contains(text, "sentinel monitor") {
		args = []string{args[0], "--sentinel"}
	}
	need.NoError(r.tb, os.WriteFile(args[0], []byte(text), 0o600))
	kill, err := startDaemon(r.dir, r.listening, need.Program(r.tb, "redis-server", "valkey-server"), args...)
	need.NoError(r.tb, err)
	r.kill = kill
}

func (r *Redis) listening() error {
	conn, err := net.Dial("tcp", r.Addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Stop kills the server.
func (r *Redis) Stop() {
	if r.kill != nil {
		r.kill()
	}
}

// URL is the default user's.
func (r *Redis) URL() string { return r.URLAt(r.Addr) }

// URLAt is URL with another address, such as a [Link]'s.
func (r *Redis) URLAt(address string) string { return "redis://:" + r.Password + "@" + address }

// User adds a user with the given ACL rules, who lasts across restarts, and returns its URL.
func (r *Redis) User(name, rules string) string {
	r.tb.Helper()
	rules = "on >" + r.Password + name + " " + rules
	r.config = append(r.config, "user "+name+" "+rules)
	need.NoError(r.tb, r.Client.ACLSetUser(context.Background(), name, strings.Fields(rules)...).Err())
	return "redis://" + name + ":" + r.Password + name + "@" + r.Addr
}

// Keys lists the keys that match a pattern.
func (r *Redis) Keys(pattern string) []string {
	r.tb.Helper()
	keys, err := r.Client.Keys(context.Background(), pattern).Result()
	need.NoError(r.tb, err)
	return keys
}

// Replica starts a server that follows this one.
func (r *Redis) Replica() *Redis {
	r.tb.Helper()
	return newRedis(r.tb, r.Password, []string{"replicaof " + strings.Replace(r.Addr, ":", " ", 1), "masterauth " + r.Password})
}

// Sentinel starts a sentinel, with a password of its own, that watches this server under the name.
func (r *Redis) Sentinel(name string) *Redis {
	r.tb.Helper()
	return NewRedis(r.tb,
		"sentinel monitor "+name+" "+strings.Replace(r.Addr, ":", " ", 1)+" 1",
		"sentinel auth-pass "+name+" "+r.Password,
		"sentinel failover-timeout "+name+" 5000")
}

// A SecureRedis also listens with TLS, and there asks for a client's certificate.
type SecureRedis struct {
	*Redis
	TLSAddr string
	// Cert is self-signed, and serves as the authority's, the server's and a client's.
	Cert, Key string
}

// NewSecureRedis starts one.
func NewSecureRedis(tb testing.TB) *SecureRedis {
	tb.Helper()
	port := sparePort()
	r := &SecureRedis{TLSAddr: "127.0.0.1:" + port}
	r.Cert, r.Key = testcert.Write(tb)
	r.Redis = NewRedis(tb, "tls-port "+port, "tls-cert-file "+r.Cert, "tls-key-file "+r.Key, "tls-ca-cert-file "+r.Cert)
	return r
}
