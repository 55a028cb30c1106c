package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const payloadType = "application/vnd.in-toto+json"

// A Receipt is what the harness signs for a run: its record, and its place in the batch.
type Receipt struct {
	Record
	RecordDigest Digest  `json:"record_sha256"`
	Batch        BatchID `json:"batch"`
	Plan         Digest  `json:"plan_sha256"`
	Trial        int     `json:"trial"`
	Stage        Stage   `json:"stage"`
	// Copy is how many rooms had answered this stage before. Attempt numbers
	// the stage's tries, answered or not, from 1.
	Copy     int     `json:"copy"`
	Attempt  int     `json:"attempt"`
	Purpose  Purpose `json:"purpose"`
	Room     string  `json:"room"`
	Engine   Engine  `json:"engine"`
	Ending   Ending  `json:"ending"`
	BilledMS int64   `json:"billed_ms,omitempty"`
	// CPUMicros is the run's processor time, or 0 if its room cannot tell. Format 1 does not store it.
	CPUMicros int64 `json:"cpu_us,omitempty"`
	// OriginalDigest is set for a run that another batch made: it is the digest of that batch's receipt's payload.
	OriginalDigest Digest `json:"original_sha256,omitzero"`
}

// An Envelope is a DSSE envelope around an in-toto statement.
type Envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []Signature `json:"signatures"`
}

// A Signature is one Ed25519 signature of an envelope.
type Signature struct {
	// KeyID is a hint, and is not signed. A bundle of format 2 leaves it zero.
	KeyID Digest `json:"keyid"`
	Sig   []byte `json:"sig"`
}

// Sign fills in r.RecordDigest and returns the signed receipt.
func (r *Receipt) Sign(key *PrivateKey) (*Envelope, error) {
	r.RecordDigest = r.Digest()
	payload, err := json.Marshal(new(statement).set(r))
	if err != nil {
		return nil, fmt.Errorf("encoding a receipt: %w", err)
	}
	signature := Signature{KeyID: key.Public().ID(), Sig: key.Sign(payloadType, payload)}
	return &Envelope{PayloadType: payloadType, Payload: payload, Signatures: []Signature{signature}}, nil
}

// Verify checks that key, and only key, signed the envelope.
func (e *Envelope) Verify(key *PublicKey) error {
	switch {
	case e.PayloadType != payloadType || len(e.Signatures) != 1:
		return errors.New("the envelope is not an in-toto statement with one signature")
	case !e.Signatures[0].KeyID.IsZero() && e.Signatures[0].KeyID != key.ID():
		return fmt.Errorf("the receipt names the key %s, not %s", e.Signatures[0].KeyID.Short(), key.ID().Short())
	case !key.Verify(payloadType, e.Payload, e.Signatures[0].Sig):
		return errors.New("the receipt's signature is wrong")
	}
	return nil
}

// Receipt decodes the envelope's payload without checking who signed it; see
// [Envelope.Verify]. It accepts only the exact bytes that [Receipt.Sign] writes.
func (e *Envelope) Receipt() (*Receipt, error) {
	var s statement
	if err := json.Unmarshal(e.Payload, &s); err != nil {
		return nil, fmt.Errorf("the receipt is unreadable: %w", err)
	}
	r := s.Predicate.receipt()
	if again, err := json.Marshal(s.set(r)); err != nil || !bytes.Equal(again, e.Payload) {
		return nil, errors.New("the receipt is not encoded as fanseal writes it")
	}
	if r.Digest() != r.RecordDigest {
		return nil, errors.New("the receipt's record does not match its record_sha256")
	}
	return r, nil
}

// preAuthEncode returns the bytes that are really signed, which DSSE calls the PAE.
func preAuthEncode(kind string, payload []byte) []byte {
	header := fmt.Appendf(make([]byte, 0, len(kind)+len(payload)+32), "DSSEv1 %d %s %d ", len(kind), kind, len(payload))
	return append(header, payload...)
}
