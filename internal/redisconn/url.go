package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
)

// Passwords may come from the environment, where other users of the machine cannot see them.
const (
	PasswordEnv         = "FANSEAL_REDIS_PASSWORD"
	SentinelPasswordEnv = "FANSEAL_SENTINEL_PASSWORD"
)

// ErrURL is a Redis URL that cannot be used. No error quotes the URL, which may hold a password.
var ErrURL = errors.New("the Redis URL cannot be used")

// An address is a parsed URL:
//
//	redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB][?ca=FILE&cert=FILE&key=FILE]
//	redis[s]+sentinel://[USER:PASSWORD@]HOST[:PORT],HOST[:PORT].../MASTER[/DB][?...]
type address struct {
	scheme         string
	user, password string
	hosts          []string
	master         string
	db             int
	query          url.Values
}

func (a *address) secure() bool   { return strings.HasPrefix(a.scheme, "rediss") }
func (a *address) sentinel() bool { return strings.HasSuffix(a.scheme, "+sentinel") }

// String leaves out the user, the password and the query.
func (a *address) String() string {
	text := a.scheme + "://" + strings.Join(a.hosts, ",")
	if a.sentinel() {
		text += "/" + a.master
	}
	if a.db != 0 {
		text += "/" + strconv.Itoa(a.db)
	}
	return text
}

// Redact returns what is safe to show of a Redis URL.
func Redact(rawURL string) string {
	a, err := parse(rawURL)
	if err != nil {
		return "(a malformed Redis URL)"
	}
	return a.String()
}

var (
	schemeForm = regexp.MustCompile(`^rediss?(\+sentinel)?$`)
	hostForm   = regexp.MustCompile(`^(?:([\w.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?$`)
	masterForm = regexp.MustCompile(`^[\w.-]+$`)
)

// parse does not use url.Parse, which takes no list of hosts. Given a password with
// a bare / or # in it, url.Parse would also put part of it in the host, which is printed.
func parse(rawURL string) (*address, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(rawURL), "://")
	if !schemeForm.MatchString(scheme) {
		return nil, fmt.Errorf("%w: it must start with redis://, rediss://, redis+sentinel:// or rediss+sentinel://", ErrURL)
	}
	a := &address{scheme: scheme}
	at := strings.LastIndex(rest, "@")
	if err := a.setUser(rest[:max(at, 0)]); err != nil {
		return nil, err
	}
	rest, query, _ := strings.Cut(rest[at+1:], "?")
	hosts, path, _ := strings.Cut(rest, "/")
	if err := cmp.Or(a.setHosts(hosts), a.setPath(strings.TrimSuffix(path, "/")), a.setQuery(query)); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *address) setUser(userinfo string) (err error) {
	user, password, both := strings.Cut(userinfo, ":")
	fromEnv := strings.TrimRight(os.Getenv(PasswordEnv), "\r\n")
	if !both && fromEnv == "" {
		// As in redis-cli, a word on its own is the password.
		user, password = "", user
	}
	if a.user, err = url.PathUnescape(user); err == nil {
		a.password, err = url.PathUnescape(password)
	}
	if err != nil {
		return fmt.Errorf("%w: write a %% in its password as %%25, or put the password in %s", ErrURL, PasswordEnv)
	}
	a.password = cmp.Or(a.password, fromEnv)
	return nil
}

func (a *address) setHosts(hosts string) error {
	port := "6379"
	if a.sentinel() {
		port = "26379"
	}
	for host := range strings.SplitSeq(hosts, ",") {
		parts := hostForm.FindStringSubmatch(host)
		if parts == nil || len(a.hosts) > 0 && !a.sentinel() {
			return fmt.Errorf("%w: it needs one HOST:PORT, or for Sentinel several with commas between", ErrURL)
		}
		a.hosts = append(a.hosts, net.JoinHostPort(parts[1]+parts[2], cmp.Or(parts[3], port)))
	}
	return nil
}

func (a *address) setPath(path string) error {
	if a.sentinel() {
		if a.master, path, _ = strings.Cut(path, "/"); !masterForm.MatchString(a.master) {
			return fmt.Errorf("%w: the master's name must follow the hosts, as in %s://HOST:26379/mymaster", ErrURL, a.scheme)
		}
	}
	db, err := strconv.ParseUint(cmp.Or(path, "0"), 10, 16)
	if err != nil {
		return fmt.Errorf("%w: its path must be a database number", ErrURL)
	}
	a.db = int(db)
	return nil
}

func (a *address) setQuery(query string) (err error) {
	a.query, err = url.ParseQuery(query)
	known := err == nil
	for name := range a.query {
		known = known && a.secure() && (name == "ca" || name == "cert" || name == "key")
	}
	if !known {
		return fmt.Errorf("%w: its only options are ca, cert and key, which need rediss://", ErrURL)
	}
	return nil
}

// tlsConfig leaves the server's name to the dialer, since under Sentinel it changes.
func (a *address) tlsConfig(ctx context.Context) (*tls.Config, error) {
	if !a.secure() {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := a.query.Get("ca"); file != "" {
		text, err := input.ReadPEM(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("%w: ca: %w", ErrURL, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%w: ca: %s holds no PEM certificate", ErrURL, file)
		}
	} else if roots, err := x509.SystemCertPool(); err == nil {
		// On a busy machine, loading these during the handshake could use up the time to connect.
		config.RootCAs = roots
	}
	if a.query.Has("cert") || a.query.Has("key") {
		pair, err := input.KeyPair(ctx, a.query.Get("cert"), a.query.Get("key"))
		if err != nil {
			return nil, fmt.Errorf("%w: cert and key: %w", ErrURL, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
