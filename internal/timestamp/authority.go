package timestamp

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"time"

	rfc3161 "github.com/digitorus/timestamp"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
)

// An Authority is a server that gives timestamps.
type Authority struct {
	url *url.URL
	// Wait is how long it may be away, and Notice is told when it is.
	Wait   time.Duration
	Notice func(string)
	// Misaddressed, if set, knows the errors of a connection that no wait cures.
	Misaddressed func(error) bool
}

// At returns the authority at an http or https URL, which may hold a user and a password.
func At(address string) (*Authority, error) {
	parsed, err := url.Parse(address)
	// A password with a slash in it ends the host early, and would pass for a port and a path.
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User == nil && strings.Contains(address, "@") {
		return nil, errors.New("want a URL such as https://HOST/PATH or https://USER:PASSWORD@HOST/PATH, with any special character of the password written as %XX")
	}
	return &Authority{url: parsed}, nil
}

// String names the authority by its host alone, since any other part of its URL may be a secret.
func (a *Authority) String() string { return "the timestamp authority at " + a.url.Host }

// An awayError may clear by itself.
type awayError struct{ error }

// An UnusableError says that what is at the URL gives no timestamps, and that waiting will not help.
type UnusableError struct{ error }

// Stamp returns the authority's response for a SHA-256 digest, which [Open] accepts.
func (a *Authority) Stamp(ctx context.Context, digest record.Digest) (response []byte, err error) {
	policy, told := retry.Policy{First: 250 * time.Millisecond, Max: 5 * time.Second, Deadline: time.Now().Add(a.Wait)}, a.Wait == 0
	err = policy.Do(ctx, func() (err error) {
		response, err = a.ask(ctx, digest)
		return err
	}, func(err error) (time.Duration, bool) {
		_, away := errors.AsType[awayError](err)
		if away && !told && ctx.Err() == nil {
			told = true
			a.Notice(fmt.Sprintf("waiting up to %s for %s: %v", a.Wait, a, err))
		}
		return 0, away
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a, err)
	}
	return response, nil
}

// A redirect would turn the POST into a GET.
var client = http.Client{Timeout: 30 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (a *Authority) ask(ctx context.Context, digest record.Digest) ([]byte, error) {
	var random [8]byte
	rand.Read(random[:])
	nonce := new(big.Int).SetBytes(random[:])
	query, err := (&rfc3161.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Certificates: true, Nonce: nonce}).Marshal()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url.String(), bytes.NewReader(query))
	if err != nil {
		return nil, errors.Unwrap(err) // the outer error has the URL
	}
	request.Header.Set("Content-Type", "application/timestamp-query")
	answer, err := client.Do(request)
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if untrusted || a.Misaddressed != nil && a.Misaddressed(err) {
			return nil, UnusableError{fmt.Errorf("%w; check the URL of -timestamp", errors.Unwrap(err))}
		}
		return nil, awayError{errors.Unwrap(err)}
	}
	response, err := io.ReadAll(io.LimitReader(answer.Body, maxResponseBytes+1))
	status := fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	switch err = errors.Join(err, answer.Body.Close()); {
	case answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode == http.StatusRequestTimeout:
		return nil, awayError{status}
	case answer.StatusCode != http.StatusOK:
		return nil, UnusableError{fmt.Errorf("%w; check the URL of -timestamp", status)}
	case err != nil:
		return nil, awayError{err}
	}
	token, err := Open(response, digest)
	if err == nil && (token.nonce == nil || token.nonce.Cmp(nonce) != 0) {
		err = errors.New("it was made for another request")
	}
	if err == nil {
		err = token.checkUsage()
	}
	if err != nil {
		return nil, UnusableError{fmt.Errorf("its answer cannot be used: %w", err)}
	}
	return response, nil
}
