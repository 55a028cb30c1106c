package timestamp_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rfc3161 "github.com/digitorus/timestamp"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/tsatest"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/record"
)

var digest = record.Sum([]byte("a plan"))

func want(t *testing.T, what string, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) || strings.Contains(fmt.Sprint(err), tsatest.Password) {
		t.Errorf("%s: got %v, want %q", what, err, words)
	}
}

func stamp(tb testing.TB, url string) error {
	authority, err := timestamp.At(url)
	if err == nil {
		_, err = authority.Stamp(tb.Context(), digest)
	}
	return err
}

func TestAnAuthorityThatIsAwayIsWaitedFor(t *testing.T) {
	server := tsatest.New(t)
	server.Left.Store(0)
	authority, err := timestamp.At(server.URL)
	need.NoError(t, err)
	authority.Wait, authority.Notice = time.Hour, func(text string) {
		want(t, "the notice", errors.New(text), "503")
		server.Left.Store(1)
	}
	response, err := authority.Stamp(t.Context(), digest)
	need.NoError(t, err)
	token, err := timestamp.Open(response, digest)
	root, readErr := os.ReadFile(server.RootFile)
	need.NoError(t, errors.Join(err, readErr))
	roots := x509.NewCertPool()
	want(t, "under no root", token.Verify(roots), "not under the given certificates")
	roots.AppendCertsFromPEM(root)
	want(t, "under its root", token.Verify(roots), "")

	replaying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(response) }))
	want(t, "an old response", stamp(t, replaying.URL), "another request")
	replaying.Close()
	for url, words := range map[string]string{
		strings.Replace(server.URL, "-4711", "-4711x", 1):                        "401",
		strings.Replace(replaying.URL, "//", "//lab:"+tsatest.Password+"@", 1):   "refused",
		replaying.URL + "/?key=" + tsatest.Password:                              "refused",
		strings.Replace(server.URL, tsatest.Password, "1/"+tsatest.Password, 1):  "want a URL",
		strings.Replace(server.URL, tsatest.Password, "%zz"+tsatest.Password, 1): "want a URL",
		"ftp://127.0.0.1": "want a URL",
	} {
		want(t, url, stamp(t, url), words)
	}
}

// selfSigned returns a response that openssl would refuse to make, under a certificate that is valid from 2020.
func selfSigned(tb testing.TB, at time.Time, usage asn1.ObjectIdentifier) ([]byte, *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	need.NoError(tb, err)
	// The library signs with today's date, which must be within the validity too.
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "own"}, NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Now().Add(time.Hour)}
	if usage != nil {
		value, err := asn1.Marshal([]asn1.ObjectIdentifier{usage})
		need.NoError(tb, err)
		template.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: value}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	need.NoError(tb, err)
	certificate, err := x509.ParseCertificate(der)
	need.NoError(tb, err)
	info := rfc3161.Timestamp{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Time: at, Policy: asn1.ObjectIdentifier{1, 2, 3}, AddTSACertificate: true}
	response, err := info.CreateResponseWithOpts(certificate, key, crypto.SHA256)
	need.NoError(tb, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return response, roots
}

var forTimestamps, forServers = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 8}, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}

func TestTheSignerMustHaveBeenAnAuthorityAtTheTokensTime(t *testing.T) {
	for _, c := range []struct {
		year  int
		usage asn1.ObjectIdentifier
		want  string
	}{{2021, forTimestamps, ""}, {2019, forTimestamps, "at that time"}, {2021, forServers, "not one for timestamps"}, {2021, nil, "not one for timestamps"}} {
		response, roots := selfSigned(t, time.Date(c.year, 6, 1, 0, 0, 0, 0, time.UTC), c.usage)
		token, err := timestamp.Open(response, digest)
		need.NoError(t, err)
		want(t, fmt.Sprint(c), token.Verify(roots), c.want)
	}
}

// FuzzOpen checks that no change to a response can move its time, or crash its reader.
func FuzzOpen(f *testing.F) {
	at := time.Date(2021, 6, 1, 0, 0, 0, 0, time.UTC)
	response, _ := selfSigned(f, at, forTimestamps)
	for i := range response {
		changed := slices.Clone(response)
		changed[i]++
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, response []byte) {
		if token, err := timestamp.Open(response, digest); err == nil && !token.Time.Equal(at) {
			t.Errorf("the time moved to %s", token.Time)
		}
	})
}
