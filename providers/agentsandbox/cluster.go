package agentsandbox

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// silenceKlog stops client-go from writing to stderr. What matters comes back as errors.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// A cluster is one namespace of an API server.
type cluster struct {
	config    providers.Config
	namespace string
	login     atomic.Pointer[login]
	// ahead is how far the server's clock is ahead of this one, in nanoseconds.
	ahead atomic.Int64
}

// A login is the kubeconfig as it was when it was last read.
type login struct {
	server    *url.URL
	namespace string
	rest      *rest.Config
	transport http.RoundTripper
}

func logIn(config providers.Config) (*login, error) {
	silenceKlog()
	if testing.Testing() && config.Kubeconfig == "" && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		return nil, errors.New("no cluster is configured: a test must name its own kubeconfig")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = config.Kubeconfig, nil
	source := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: config.Context})
	l, err := newLogin(source)
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured: set the room's kubeconfig or KUBECONFIG, or run the worker in the cluster")
	case err != nil:
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return l, nil
}

func newLogin(source clientcmd.ClientConfig) (l *login, err error) {
	l = &login{}
	if l.rest, err = source.ClientConfig(); err != nil {
		return nil, err
	}
	l.rest.UserAgent = "fanseal"
	if l.namespace, _, err = source.Namespace(); err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(l.rest)
	if err != nil {
		return nil, err
	}
	if l.server, err = remote.Address(server.String()); err != nil {
		return nil, err
	}
	l.transport, err = rest.TransportFor(l.rest)
	return l, err
}

// signedIn makes a call. If the credential is refused, it reads the kubeconfig
// and any token file anew, since tokens rotate, and makes the call once more.
func (c *cluster) signedIn(doing string, call func(*login) error) error {
	l := c.login.Load()
	err := call(l)
	if remote.AsCallError(err).Status == http.StatusUnauthorized {
		// A kubeconfig that has since moved to another cluster is no use to this room.
		if fresh, unreadable := logIn(c.config); unreadable == nil && *fresh.server == *l.server {
			c.login.Store(fresh)
			l, err = fresh, call(fresh)
		}
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		failure := remote.AsCallError(err)
		failure.Kind, failure.Transient = providers.Unusable, false
	}
	return l.secrets().Wrap(doing, err)
}

func (l *login) secrets() remote.Secrets { return remote.Secrets{l.rest.BearerToken, l.rest.Password} }

// now is the time by the server's clock, to about a second.
func (c *cluster) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *cluster) setClock(reply http.Header) {
	if date, err := http.ParseTime(reply.Get("Date")); err == nil {
		c.ahead.Store(int64(time.Until(date)))
	}
}
