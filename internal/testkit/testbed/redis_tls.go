package testbed

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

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
	dir, port := tb.TempDir(), sparePort()
	r := &SecureRedis{TLSAddr: "127.0.0.1:" + port, Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	if err := selfSign(r.Cert, r.Key); err != nil {
		tb.Fatal(err)
	}
	r.Redis = NewRedis(tb, "tls-port "+port, "tls-cert-file "+r.Cert, "tls-key-file "+r.Key, "tls-ca-cert-file "+r.Cert)
	return r
}

func selfSign(certFile, keyFile string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "fanseal test"
	cert, errCert := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, errKey := x509.MarshalPKCS8PrivateKey(private)
	return errors.Join(errCert, errKey,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
