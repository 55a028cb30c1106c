// Package tsatest is a timestamp authority for tests: openssl ts, behind a listener on loopback.
package tsatest

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// Password is the one in an authority's URL, without which it answers 401.
const Password = "tsa-secret-4711"

// An Authority signs under an intermediate certificate, which is under a root of its own.
type Authority struct {
	// URL has a user and [Password], and RootFile is the root's certificate.
	URL, RootFile string
	// Left is how many more timestamps it gives before it answers 503.
	Left atomic.Int64
	// Dir has the keys and certificates, which are root, middle and tsa, with .key and .pem.
	Dir string
	mu  sync.Mutex
}

const config = `[req]
distinguished_name = empty
[empty]
[ca]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
certs = middle.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
`

const makeCertificates = `make() { name=$1; shift; openssl req -config conf -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 -subj "/CN=test $name" -keyout $name.key -out $name.pem "$@"; }
make root -extensions ca
make middle -extensions ca -CA root.pem -CAkey root.key
make tsa -extensions signer -CA middle.pem -CAkey middle.key`

// New starts an authority, which the test's end stops.
func New(tb testing.TB) *Authority {
	tb.Helper()
	need.Program(tb, "openssl")
	a := &Authority{Dir: tb.TempDir()}
	a.RootFile = filepath.Join(a.Dir, "root.pem")
	a.Left.Store(1 << 30)
	need.NoError(tb, os.WriteFile(filepath.Join(a.Dir, "conf"), []byte(config), 0o600))
	_, err := a.run(exec.Command("sh", "-ec", makeCertificates))
	need.NoError(tb, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if a.Left.Add(-1) < 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		reply := exec.Command("openssl", "ts", "-reply", "-config", "conf", "-queryfile", "/dev/stdin")
		reply.Stdin = r.Body
		response, err := a.run(reply)
		if err != nil {
			tb.Error(err)
		}
		w.Header().Set("Content-Type", "application/timestamp-reply")
		_, _ = w.Write(response) // the client may have gone
	}))
	tb.Cleanup(server.Close)
	a.URL = "http://lab:" + Password + "@" + server.Listener.Addr().String() + "/tsr"
	return a
}

func (a *Authority) run(command *exec.Cmd) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var said bytes.Buffer
	command.Dir, command.Stderr = a.Dir, &said
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &said)
	}
	return out, nil
}
