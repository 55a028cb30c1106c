package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/fanseal/fanseal/run-record/v1"
	subjectName   = "run-record"
)

// A Receipt is what the harness signs for a run: its record, and its place in the batch.
type Receipt struct {
	Record
	RecordDigest Digest  `json:"record_sha256"`
	Batch        BatchID `json:"batch"`
	Plan         Digest  `json:"plan_sha256"`
	Trial        int     `json:"trial"`
	Stage        Stage   `json:"stage"`
	// Copy counts the rooms that have answered this stage, from 0. Attempt
	// counts the stage's runs, answered or not, from 1.
	Copy     int     `json:"copy"`
	Attempt  int     `json:"attempt"`
	Purpose  Purpose `json:"purpose"`
	Room     string  `json:"room"`
	Engine   Engine  `json:"engine"`
	Ending   Ending  `json:"ending"`
	BilledMS int64   `json:"billed_ms,omitempty"`
}

// An Envelope is a DSSE envelope around an in-toto statement.
type Envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []Signature `json:"signatures"`
}

// A Signature is one Ed25519 signature of an envelope.
type Signature struct {
	KeyID Digest `json:"keyid"`
	Sig   []byte `json:"sig"`
}

type statement struct {
	Type          string     `json:"_type"`
	Subject       [1]subject `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     *Receipt   `json:"predicate"`
}

type subject struct {
	Name   string `json:"name"`
	Digest struct {
		SHA256 Digest `json:"sha256"`
	} `json:"digest"`
}

func (r *Receipt) payload() ([]byte, error) {
	s := statement{Type: statementType, PredicateType: predicateType, Predicate: r}
	s.Subject[0].Name = subjectName
	s.Subject[0].Digest.SHA256 = r.RecordDigest
	return json.Marshal(&s)
}

// Sign fills in r.RecordDigest and returns the signed receipt.
func (r *Receipt) Sign(key *PrivateKey) (*Envelope, error) {
	r.RecordDigest = r.Digest()
	payload, err := r.payload()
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
	case e.Signatures[0].KeyID != key.ID():
		return fmt.Errorf("the receipt names the key %s, not %s", e.Signatures[0].KeyID.Short(), key.ID().Short())
	case !key.Verify(payloadType, e.Payload, e.Signatures[0].Sig):
		return errors.New("the receipt's signature is wrong")
	}
	return nil
}

// Receipt decodes the envelope's payload without checking who signed it; see
// [Envelope.Verify]. It accepts only the exact bytes that [Receipt.Sign] writes.
func (e *Envelope) Receipt() (*Receipt, error) {
	r := new(Receipt)
	if err := json.Unmarshal(e.Payload, &statement{Predicate: r}); err != nil {
		return nil, fmt.Errorf("the receipt is unreadable: %w", err)
	}
	if again, err := r.payload(); err != nil || !bytes.Equal(again, e.Payload) {
		return nil, errors.New("the receipt is not encoded as fanseal writes it")
	}
	if r.Digest() != r.RecordDigest {
		return nil, errors.New("the receipt's record does not match its record_sha256")
	}
	return r, nil
}

// preAuthEncode is DSSE's PAE: the bytes that are really signed.
func preAuthEncode(kind string, payload []byte) []byte {
	out := make([]byte, 0, len(kind)+len(payload)+32)
	out = append(out, "DSSEv1 "...)
	out = strconv.AppendInt(out, int64(len(kind)), 10)
	out = append(append(append(out, ' '), kind...), ' ')
	out = strconv.AppendInt(out, int64(len(payload)), 10)
	return append(append(out, ' '), payload...)
}
