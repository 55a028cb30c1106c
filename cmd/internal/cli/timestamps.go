package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/timestamp"
)

// Stamper returns what asks the authority of -timestamp, or nil if there is none.
func (w Waiter) Stamper(url string) (bundle.Stamper, error) {
	if url == "" {
		return nil, nil
	}
	authority, err := timestamp.At(url)
	if err != nil {
		return nil, fmt.Errorf("-timestamp: %w", err)
	}
	authority.Wait, authority.Notice, authority.Misaddressed = w.Wait, w.Notice, misaddressed
	return authority.Stamp, nil
}

func loadRoots(ctx context.Context, paths []string) (*x509.CertPool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	roots := x509.NewCertPool()
	for _, path := range paths {
		err := readKey(ctx, path, func(text []byte) error {
			if !roots.AppendCertsFromPEM(text) {
				return errors.New("it holds no certificate; name the authority's root, which starts with -----BEGIN CERTIFICATE-----")
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("-timestamp-ca: %w", err)
		}
	}
	return roots, nil
}

// clockSlack is how far a room's clock may be behind the authority's.
const clockSlack = 5 * time.Minute

// checkTimestamps checks a bundle's against the roots of -timestamp-ca, and says what they prove. countersigned is set if -room-pub has passed.
func checkTimestamps(b *bundle.Bundle, roots *x509.CertPool, countersigned bool) (notes []string, err error) {
	switch {
	case roots == nil && (b.PlanStamp != nil || b.SealStamp != nil):
		return []string{"it has timestamps, which were not checked; pass their authority's root with -timestamp-ca"}, nil
	case roots == nil:
		return nil, nil
	case b.Format() == 1:
		return nil, errors.New("-timestamp-ca: a format 1 bundle cannot hold timestamps")
	}
	planned, planErr := checkTimestamp("plan", b.PlanStamp, roots)
	sealed, sealErr := checkTimestamp("seal", b.SealStamp, roots)
	if planErr != nil || sealErr != nil {
		return nil, errors.Join(planErr, sealErr)
	}
	order := "the rooms countersigned that timestamp, so their runs came after it"
	if !countersigned {
		order = "that the runs came after the plan's timestamp is the harness's word; only -room-pub can prove it"
		if !b.FirstRun.IsZero() && b.FirstRun.Add(clockSlack).Before(planned.Time) {
			return nil, fmt.Errorf("-timestamp-ca: the plan's timestamp, of %s, came after the first run, of %s", planned.Time.Format(time.RFC3339), b.FirstRun.Format(time.RFC3339))
		}
	}
	if b.Reused > 0 {
		order += "; the plan's timestamp says nothing of the " + plain.Count(b.Reused, "reused run")
	}
	said := func(what string, token *timestamp.Token) string {
		return fmt.Sprintf("the %s existed by %s, says %s", what, token.Time.Format(time.RFC3339), plain.Line(token.Signer, 200))
	}
	return []string{said("plan", planned), order, said("seal", sealed)}, nil
}

func checkTimestamp(what string, stamp *bundle.Timestamp, roots *x509.CertPool) (*timestamp.Token, error) {
	if stamp == nil {
		return nil, fmt.Errorf("-timestamp-ca: the %s has no timestamp", what)
	}
	token, err := timestamp.Open(stamp.Response, stamp.Of)
	if err == nil {
		err = token.Verify(roots)
	}
	if err != nil {
		return nil, fmt.Errorf("-timestamp-ca: the %s's timestamp does not hold: %w", what, err)
	}
	return token, nil
}
