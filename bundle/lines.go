package bundle

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// linePayloadType is the DSSE payload type under which whole lines are signed.
const linePayloadType = "application/vnd.fanseal.line+json"

type lineType string

const (
	typePlan       lineType = "plan"
	typeSources    lineType = "sources"
	typeRoom       lineType = "room"
	typeStart      lineType = "start"
	typeRoster     lineType = "roster"
	typeRound      lineType = "round"
	typeTimestamp  lineType = "timestamp"
	typeRedo       lineType = "redo"
	typeReserve    lineType = "reserve"
	typeRelease    lineType = "release"
	typeRun        lineType = "run"
	typeClose      lineType = "close"
	typePause      lineType = "pause"
	typeCheckpoint lineType = "checkpoint"
	typeSeal       lineType = "seal"
)

// A line is one of the structs named ...Line, here or in a format's files.
type line interface {
	header() *head
	// apply checks the line against those before it and, if it passes, adds it.
	apply(b *Bundle) error
}

type head struct {
	Type lineType      `json:"type"`
	Prev record.Digest `json:"prev"`
}

func (h *head) header() *head { return h }

// signed is embedded last in a line that carries its own signature.
type signed struct {
	Sig []byte `json:"sig,omitempty"`
}

func (s *signed) signature() []byte { return s.Sig }

type signedLine interface{ signature() []byte }

// These lines hold exported structs, which may grow. So they are never encoded
// as they are: each format converts them to types of its own.
type (
	startLine struct {
		head
		UnixMS int64
		Terms
	}
	roomLine struct {
		head
		record.Room
		SatOut string
	}
	runLine struct {
		head
		*Run
		// checkerRequest is the digest of the request that this run's answer makes for the checker.
		checkerRequest record.Digest
	}
	sealLine struct {
		head
		Stopped bool
		grade.Counts
		Runs               int
		StartedMS, EndedMS int64
		signed
		Timestamp []byte
	}
)

// Every format starts and ends its lines alike, so the chain needs no decoding.
const (
	typePrefix = `{"type":"`
	prevPrefix = `","prev":"`
	sigPrefix  = `,"sig":"`
)

func typeOf(text []byte) lineType {
	rest, ok := bytes.CutPrefix(text, []byte(typePrefix))
	if end := bytes.IndexByte(rest, '"'); ok && end >= 0 {
		return lineType(rest[:end])
	}
	return ""
}

// link puts prev into a line that was encoded with an empty one.
func link(dst, text []byte, prev record.Digest) []byte {
	at := bytes.Index(text, []byte(prevPrefix)) + len(prevPrefix)
	return append(append(append(dst, text[:at]...), prev.String()...), text[at:]...)
}

// sign signs the line, and then adds the signature as its last field.
func sign(text []byte, key *record.PrivateKey) []byte {
	sig := key.Sign(linePayloadType, text)
	text = append(text[:len(text)-1], sigPrefix...)
	return append(base64.StdEncoding.AppendEncode(text, sig), `"}`...)
}

func checkSignature(text, sig []byte, key *record.PublicKey) error {
	unsigned, ok := bytes.CutSuffix(text, []byte(sigPrefix+base64.StdEncoding.EncodeToString(sig)+`"}`))
	if !ok || !key.Verify(linePayloadType, append(bytes.Clone(unsigned), '}'), sig) {
		return fmt.Errorf("the %s line's signature is wrong", typeOf(text))
	}
	return nil
}

// linksTo reports whether an encoded line names prev as the line before it.
func linksTo(text []byte, prev record.Digest) bool {
	return bytes.HasPrefix(text, []byte(typePrefix+string(typeOf(text))+prevPrefix+prev.String()+`"`))
}

// trialOf returns the trial of an encoded run line, without decoding the rest.
func trialOf(text []byte) (int, bool) {
	if typeOf(text) != typeRun {
		return 0, false
	}
	_, rest, _ := bytes.Cut(text, []byte(`"trial":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	trial, err := strconv.Atoi(string(digits))
	return trial, err == nil
}
