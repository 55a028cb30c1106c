package bundle

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

const (
	// maxLineBytes holds the largest manifest, or an answer whose every byte needs escaping.
	maxLineBytes = 160 << 20
	// linePayloadType is the DSSE payload type under which whole lines are signed.
	linePayloadType = "application/vnd.fanseal.line+json"
)

type lineType string

const (
	typePlan       lineType = "plan"
	typeSources    lineType = "sources"
	typeRoom       lineType = "room"
	typeStart      lineType = "start"
	typeRoster     lineType = "roster"
	typeReserve    lineType = "reserve"
	typeRelease    lineType = "release"
	typeRun        lineType = "run"
	typeClose      lineType = "close"
	typePause      lineType = "pause"
	typeCheckpoint lineType = "checkpoint"
	typeSeal       lineType = "seal"
)

// A line is one of the structs below. The order of their fields is part of the format.
type line interface {
	header() *head
	// apply checks the line against what came before, and adds it.
	apply(b *Bundle) error
}

type head struct {
	Type lineType      `json:"type"`
	Prev record.Digest `json:"prev"`
}

func (h *head) header() *head { return h }

// signed is the last field of a line that carries its own signature.
type signed struct {
	Sig []byte `json:"sig,omitempty"`
}

func (s *signed) signature() []byte { return s.Sig }

type signedLine interface{ signature() []byte }

type planLine struct {
	head
	Format    int               `json:"format"`
	Batch     record.BatchID    `json:"batch"`
	Key       *record.PublicKey `json:"key"`
	Producer  string            `json:"producer"`
	CreatedMS int64             `json:"created_unix_ms"`
	Manifest  json.RawMessage   `json:"plan"`
	Sources   []source          `json:"sources"`
	signed
}

type source struct {
	Digest  record.Digest `json:"sha256"`
	Content record.Bytes  `json:"content"`
}

type sourcesLine struct {
	head
	Sources []source `json:"sources"`
}

type roomLine struct {
	head
	record.Room
	SatOut string `json:"sat_out,omitempty"`
}

type startLine struct {
	head
	UnixMS int64 `json:"unix_ms"`
	Terms
}

type rosterLine struct {
	head
	Stage record.Stage `json:"stage"`
	Rooms []string     `json:"rooms"`
}

type reserveLine struct {
	head
	ID       int    `json:"id"`
	Trial    int    `json:"trial"`
	Room     string `json:"room"`
	BilledMS int64  `json:"billed_ms"`
}

type releaseLine struct {
	head
	Settles int `json:"settles"`
	// BilledMS is the life of a sandbox in which nothing ran.
	BilledMS int64 `json:"billed_ms,omitempty"`
}

type runLine struct {
	head
	Trial    int              `json:"trial"`
	Room     string           `json:"room"`
	Settles  int              `json:"settles,omitempty"`
	Note     string           `json:"note,omitempty"`
	Request  *record.Request  `json:"request,omitempty"`
	Result   *record.Result   `json:"result,omitempty"`
	Envelope *record.Envelope `json:"envelope"`

	// run is the line with its receipt decoded.
	run *Run
	// checkerRequest is the digest of what this run's answer asks of the checker.
	// Only a full check fills it in.
	checkerRequest record.Digest
}

type closeLine struct {
	head
	Session  record.Digest `json:"session"`
	Calls    int           `json:"calls"`
	Last     record.Digest `json:"last_sha256"`
	Expired  bool          `json:"expired,omitempty"`
	BilledMS int64         `json:"billed_ms,omitempty"`
	Settles  int           `json:"settles,omitempty"`
	signed
}

type pauseLine struct {
	head
	UnixMS int64       `json:"unix_ms"`
	Cause  grade.Cause `json:"cause"`
}

type checkpointLine struct {
	head
	UnixMS int64 `json:"unix_ms"`
	// Lines counts the lines before this one.
	Lines int `json:"lines"`
	signed
}

type sealLine struct {
	head
	Stopped bool `json:"stopped,omitempty"`
	grade.Counts
	Runs      int   `json:"runs"`
	StartedMS int64 `json:"started_unix_ms"`
	EndedMS   int64 `json:"ended_unix_ms"`
	signed
}

var newLine = map[lineType]func() line{
	typePlan:       func() line { return new(planLine) },
	typeSources:    func() line { return new(sourcesLine) },
	typeRoom:       func() line { return new(roomLine) },
	typeStart:      func() line { return new(startLine) },
	typeRoster:     func() line { return new(rosterLine) },
	typeReserve:    func() line { return new(reserveLine) },
	typeRelease:    func() line { return new(releaseLine) },
	typeRun:        func() line { return new(runLine) },
	typeClose:      func() line { return new(closeLine) },
	typePause:      func() line { return new(pauseLine) },
	typeCheckpoint: func() line { return new(checkpointLine) },
	typeSeal:       func() line { return new(sealLine) },
}

const (
	typePrefix    = `{"type":"`
	prevPrefix    = `","prev":"`
	sigPrefix     = `,"sig":"`
	payloadPrefix = `,"payload":"`
)

func typeOf(text []byte) lineType {
	rest, ok := bytes.CutPrefix(text, []byte(typePrefix))
	if end := bytes.IndexByte(rest, '"'); ok && end >= 0 {
		return lineType(rest[:end])
	}
	return ""
}

var errEncoding = errors.New("the line is not encoded as fanseal writes it")

// decodeLine parses a line. With exact set it accepts only the writer's own
// encoding, so that no other reader can find more in the line than this one did.
func decodeLine(text []byte, exact bool) (line, error) {
	construct, ok := newLine[typeOf(text)]
	if !ok {
		return nil, fmt.Errorf("not a line of a bundle: it starts %.30q", text)
	}
	l := construct()
	if err := unmarshalLine(text, l); err != nil {
		return nil, fmt.Errorf("the line is unreadable: %w", err)
	}
	if l.header().Type != typeOf(text) {
		return nil, errEncoding
	}
	if exact {
		if again, err := json.Marshal(l); err != nil || !bytes.Equal(again, text) {
			return nil, errEncoding
		}
	}
	return l, nil
}

// unmarshalLine keeps a run's payload, which is most of its line, from the slower JSON decoder.
func unmarshalLine(text []byte, l line) (err error) {
	run, isRun := l.(*runLine)
	start := bytes.LastIndex(text, []byte(payloadPrefix))
	if !isRun || start < 0 {
		return json.Unmarshal(text, l)
	}
	start += len(payloadPrefix)
	payload, _, _ := bytes.Cut(text[start:], []byte(`"`))
	if err := json.Unmarshal(slices.Concat(text[:start], text[start+len(payload):]), l); err != nil || run.Envelope == nil {
		return err
	}
	run.Envelope.Payload, err = base64.StdEncoding.AppendDecode(nil, payload)
	return err
}

// link puts prev into a line that was encoded with an empty one.
func link(dst, text []byte, prev record.Digest) []byte {
	at := bytes.Index(text, []byte(prevPrefix)) + len(prevPrefix)
	return append(append(append(dst, text[:at]...), prev.String()...), text[at:]...)
}

// sign adds the sig field, which covers the line as it is without it.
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
