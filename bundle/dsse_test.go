package bundle_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// The library derives a key's ID in one of two ways, and passes over a signature that names another.
func TestAnIndependentDSSELibraryAcceptsReceiptsAsStored(t *testing.T) {
	p := bundletest.Plan("outside")
	p.Scoring.Version = 2
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p})
	text, err := b.Receipts(t.Context(), 0)
	var file struct {
		Runs []struct{ Envelope dsse.Envelope }
	}
	need.NoError(t, errors.Join(err, json.Unmarshal(text, &file)))
	stored, mixed := file.Runs[0].Envelope, file.Runs[0].Envelope
	mixed.Payload = file.Runs[1].Envelope.Payload
	key, err := signerverifier.LoadKey(b.Key.PEM())
	need.NoError(t, err)
	// With no ID of its own, a verifier goes by the key's SSH fingerprint.
	for _, key.KeyID = range []string{key.KeyID, ""} {
		outside, errKey := signerverifier.NewED25519SignerVerifierFromSSLibKey(key)
		verifier, err := dsse.NewEnvelopeVerifier(outside)
		need.NoError(t, errors.Join(errKey, err))
		_, err = verifier.Verify(t.Context(), &stored)
		need.NoError(t, err)
		if _, err := verifier.Verify(t.Context(), &mixed); err == nil {
			t.Errorf("under the ID %q it accepts one run's signature for another", key.KeyID)
		}
	}
}
