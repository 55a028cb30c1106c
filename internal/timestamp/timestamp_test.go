package timestamp_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	rfc3161 "github.com/digitorus/timestamp"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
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

var forTimestamps, forServers = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 8}, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}

// A signer makes responses that openssl would refuse to make, under its own certificate, which is valid from 2020.
type signer struct {
	year     int
	hash     crypto.Hash
	keyUsage x509.KeyUsage
	usages   []asn1.ObjectIdentifier
}

var honest = signer{2021, crypto.SHA256, x509.KeyUsageDigitalSignature, []asn1.ObjectIdentifier{forTimestamps}}

func (s signer) time() time.Time { return time.Date(s.year, 6, 1, 0, 0, 0, 0, time.UTC) }

func (s signer) start(tb testing.TB) (bundle.Stamper, *x509.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	need.NoError(tb, err)
	// The library signs with today's date, which must be within the validity too.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "own"}, NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Now().Add(time.Hour), KeyUsage: s.keyUsage,
	}
	if s.usages != nil {
		value, err := asn1.Marshal(s.usages)
		need.NoError(tb, err)
		template.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: value}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	need.NoError(tb, err)
	certificate, err := x509.ParseCertificate(der)
	need.NoError(tb, err)
	return func(_ context.Context, digest record.Digest) ([]byte, error) {
		info := rfc3161.Timestamp{HashAlgorithm: s.hash, HashedMessage: digest[:], Time: s.time(), Policy: asn1.ObjectIdentifier{1, 2, 3}, AddTSACertificate: true}
		return info.CreateResponseWithOpts(certificate, key, crypto.SHA256)
	}, certificate
}

func TestBothVerifiersWantAnAuthorityOfThatTimeAndSHA256(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*signer)
		want string
	}{
		"honest":       {func(*signer) {}, ""},
		"too early":    {func(s *signer) { s.year = 2019 }, "at that time"},
		"another hash": {func(s *signer) { s.hash = crypto.SHA384 }, "something else"},
		"no usage":     {func(s *signer) { s.usages = nil }, "not one for timestamps"},
		"for servers":  {func(s *signer) { s.usages = []asn1.ObjectIdentifier{forServers} }, "not one for timestamps"},
		"for both":     {func(s *signer) { s.usages = []asn1.ObjectIdentifier{forTimestamps, forServers} }, "not one for timestamps"},
		"enciphers":    {func(s *signer) { s.keyUsage |= x509.KeyUsageKeyEncipherment }, "not one for timestamps"},
	} {
		s, roots := honest, x509.NewCertPool()
		c.edit(&s)
		stamper, certificate := s.start(t)
		roots.AddCert(certificate)
		b, dir := bundletest.Write(t, bundletest.Batch{Plan: bundletest.Plan(name), Timestamp: stamper})
		token, err := timestamp.Open(b.PlanStamp.Response, b.PlanStamp.Of)
		if err == nil {
			err = token.Verify(roots)
		}
		want(t, name, err, c.want)

		need.NoError(t, os.WriteFile(filepath.Join(dir, "root.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), 0o600))
		code, said := 4, "the plan's timestamp does not hold"
		if c.want == "" {
			code, said = 0, "the plan existed by 2021"
		}
		crosscheck.Command(t, dir, []string{".", "-pub", "harness.pub", "-timestamp-ca", "root.pem"}, code, said)
	}
}

// FuzzOpen checks that no change to a response can move its time, or crash its reader.
func FuzzOpen(f *testing.F) {
	stamper, _ := honest.start(f)
	response, err := stamper(f.Context(), digest)
	need.NoError(f, err)
	for i := range response {
		changed := slices.Clone(response)
		changed[i]++
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, response []byte) {
		if token, err := timestamp.Open(response, digest); err == nil && !token.Time.Equal(honest.time()) {
			t.Errorf("the time moved to %s", token.Time)
		}
	})
}
