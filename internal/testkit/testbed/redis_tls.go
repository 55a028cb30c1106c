package testbed

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testcert"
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
	port := sparePort()
	r := &SecureRedis{TLSAddr: "127.0.0.1:" + port}
	r.Cert, r.Key = testcert.Write(tb)
	r.Redis = NewRedis(tb, "tls-port "+port, "tls-cert-file "+r.Cert, "tls-key-file "+r.Key, "tls-ca-cert-file "+r.Cert)
	return r
}
