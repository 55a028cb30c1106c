// Package timestamp gets RFC 3161 timestamps from an authority, and checks them offline.
package timestamp

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	rfc3161 "github.com/digitorus/timestamp"

	"github.com/fanseal/fanseal/record"
)

// maxResponseBytes is several times what a long chain of certificates takes.
const maxResponseBytes = 64 << 10

// A Token says that a digest existed by some time. It is whole, and signed by the certificate that it holds.
type Token struct {
	Time time.Time
	// Signer is the certificate's subject. It is a stranger's text, and means nothing until [Token.Verify] has passed.
	Signer string
	signed *pkcs7.PKCS7
	nonce  *big.Int
}

// Open reads an authority's response, which must be for the given SHA-256 digest.
func Open(response []byte, digest record.Digest) (*Token, error) {
	if len(response) > maxResponseBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxResponseBytes>>10)
	}
	info, err := rfc3161.ParseResponse(response)
	if err != nil {
		return nil, fmt.Errorf("it is no granted RFC 3161 response: %.200s", err.Error())
	}
	signed, err := pkcs7.Parse(info.RawToken)
	switch {
	case err != nil || signed.GetOnlySigner() == nil:
		return nil, errors.New("it does not hold the certificate of one signer")
	case info.HashAlgorithm != crypto.SHA256 || !bytes.Equal(info.HashedMessage, digest[:]):
		return nil, errors.New("it was made for something else")
	}
	return &Token{Time: info.Time.UTC(), Signer: signed.GetOnlySigner().Subject.String(), signed: signed, nonce: info.Nonce}, nil
}

var extendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}

var stamping = []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}

// checkUsage wants a key that is kept for timestamps alone, as RFC 3161 and OpenSSL do.
// To x509's own check any one usage will do, and a certificate that names none has them all.
func (t *Token) checkUsage() error {
	signer := t.signed.GetOnlySigner()
	critical := slices.ContainsFunc(signer.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(extendedKeyUsage) && e.Critical })
	const signing = x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment
	if !critical || !slices.Equal(signer.ExtKeyUsage, stamping) || signer.KeyUsage&^signing != 0 {
		return errors.New("its signer's certificate is not one for timestamps alone")
	}
	return nil
}

// Verify checks that the signer was a timestamp authority under one of the roots, at the token's own time.
func (t *Token) Verify(roots *x509.CertPool) error {
	if err := t.checkUsage(); err != nil {
		return err
	}
	between := x509.NewCertPool()
	for _, certificate := range t.signed.Certificates {
		between.AddCert(certificate)
	}
	// Given no time, the library would take another.
	if t.Time.IsZero() {
		return errors.New("it states no time")
	}
	if err := t.signed.VerifyWithOpts(x509.VerifyOptions{Roots: roots, Intermediates: between, CurrentTime: t.Time, KeyUsages: stamping}); err != nil {
		return fmt.Errorf("it is from %.100q, which was not under the given certificates at that time: %w", t.Signer, err)
	}
	return nil
}
