package bundle

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// format1 is frozen: stored bundles must encode to the same bytes for ever, so
// no field of a type in the format1 files may be added, removed or moved.
type format1 struct{}

func (format1) number() int { return 1 }

// These lines hold only plain values, so the rules take them as they are stored.
type (
	planLine struct {
		head
		Format    int               `json:"format"`
		Batch     record.BatchID    `json:"batch"`
		Key       *record.PublicKey `json:"key"`
		Producer  string            `json:"producer"`
		CreatedMS int64             `json:"created_unix_ms"`
		Manifest  json.RawMessage   `json:"plan"`
		Sources   []sourceText      `json:"sources"`
		signed
	}
	sourcesLine struct {
		head
		Sources []sourceText `json:"sources"`
	}
	sourceText struct {
		Digest  record.Digest `json:"sha256"`
		Content record.Bytes  `json:"content"`
	}
	rosterLine struct {
		head
		Stage record.Stage `json:"stage"`
		Rooms []string     `json:"rooms"`
	}
	reserveLine struct {
		head
		ID       int    `json:"id"`
		Trial    int    `json:"trial"`
		Room     string `json:"room"`
		BilledMS int64  `json:"billed_ms"`
	}
	releaseLine struct {
		head
		Settles int `json:"settles"`
		// BilledMS is the life of a sandbox in which nothing ran.
		BilledMS int64 `json:"billed_ms,omitempty"`
	}
	closeLine struct {
		head
		Session  record.Digest `json:"session"`
		Calls    int           `json:"calls"`
		Last     record.Digest `json:"last_sha256"`
		Expired  bool          `json:"expired,omitempty"`
		BilledMS int64         `json:"billed_ms,omitempty"`
		Settles  int           `json:"settles,omitempty"`
		signed
	}
	pauseLine struct {
		head
		UnixMS int64       `json:"unix_ms"`
		Cause  grade.Cause `json:"cause"`
	}
	checkpointLine struct {
		head
		UnixMS int64 `json:"unix_ms"`
		// Lines counts the lines before this one.
		Lines int `json:"lines"`
		signed
	}
)

// These are converted to and from the lines that hold exported structs.
type (
	startLineV1 struct {
		head
		UnixMS int64 `json:"unix_ms"`
		termsV1
	}
	termsV1 struct {
		BudgetUSD *float64 `json:"budget_usd,omitempty"`
		Rooms     []string `json:"rooms,omitempty"`
	}
	roomLineV1 struct {
		head
		Name string `json:"name"`
		traitsV1
		Where        string  `json:"where,omitempty"`
		USDPerSecond float64 `json:"usd_per_second,omitempty"`
		SatOut       string  `json:"sat_out,omitempty"`
	}
	traitsV1 struct {
		Provider    string                            `json:"provider"`
		Isolation   record.Tier                       `json:"isolation,omitempty"`
		Engines     map[record.Language]record.Engine `json:"engines,omitempty"`
		Projects    bool                              `json:"projects,omitempty"`
		Image       string                            `json:"image,omitempty"`
		Environment string                            `json:"environment,omitempty"`
		Policy      string                            `json:"policy,omitempty"`
		OverheadMS  int64                             `json:"overhead_ms,omitempty"`
	}
	runLineV1 struct {
		head
		Trial   int        `json:"trial"`
		Room    string     `json:"room"`
		Settles int        `json:"settles,omitempty"`
		Note    string     `json:"note,omitempty"`
		Request *requestV1 `json:"request,omitempty"`
		answerV1
	}
	sealLineV1 struct {
		head
		Stopped bool `json:"stopped,omitempty"`
		countsV1
		Runs      int   `json:"runs"`
		StartedMS int64 `json:"started_unix_ms"`
		EndedMS   int64 `json:"ended_unix_ms"`
		signed
	}
	countsV1 struct {
		Trials      int `json:"trials"`
		Agreed      int `json:"agreed"`
		Failed      int `json:"failed"`
		Disagreed   int `json:"disagreed"`
		Incomplete  int `json:"incomplete"`
		CrossEngine int `json:"cross_engine"`
	}
)

type storedLine interface{ header() *head }

var newLineV1 = map[lineType]func() storedLine{
	typePlan:       func() storedLine { return new(planLine) },
	typeSources:    func() storedLine { return new(sourcesLine) },
	typeRoom:       func() storedLine { return new(roomLineV1) },
	typeStart:      func() storedLine { return new(startLineV1) },
	typeRoster:     func() storedLine { return new(rosterLine) },
	typeReserve:    func() storedLine { return new(reserveLine) },
	typeRelease:    func() storedLine { return new(releaseLine) },
	typeRun:        func() storedLine { return new(runLineV1) },
	typeClose:      func() storedLine { return new(closeLine) },
	typePause:      func() storedLine { return new(pauseLine) },
	typeCheckpoint: func() storedLine { return new(checkpointLine) },
	typeSeal:       func() storedLine { return new(sealLineV1) },
}

func (format1) encodeLine(l line, key *record.PrivateKey) ([]byte, error) {
	run, ok := l.(*runLine)
	if !ok {
		return encodeLineV1(l)
	}
	envelope, err := new(receiptV1(&run.Receipt)).Sign(key)
	if err != nil {
		return nil, err
	}
	return json.Marshal(new(toRunV1(run, envelope)))
}

func (format1) decodeLine(text []byte, exact bool) (line, error) {
	stored, err := decodeStored(newLineV1, text, exact)
	if err != nil {
		return nil, err
	}
	l, err := fromLineV1(stored)
	if run, ok := l.(*runLine); ok && !fitsV1(&run.Receipt, run.Envelope) {
		return nil, errLaterReceipt
	}
	return l, err
}

// encodeLineV1 encodes any line but a run.
func encodeLineV1(l line) ([]byte, error) {
	switch l := l.(type) {
	case *startLine:
		return json.Marshal(&startLineV1{l.head, l.UnixMS, termsV1(l.Terms)})
	case *roomLine:
		return json.Marshal(toRoomV1(l))
	case *sealLine:
		return json.Marshal(toSealV1(l))
	}
	return json.Marshal(l)
}

func toSealV1(l *sealLine) sealLineV1 {
	counts := countsV1{l.Trials, l.Agreed, l.Failed, l.Disagreed, l.Incomplete, l.CrossEngine}
	return sealLineV1{l.head, l.Stopped, counts, l.Runs, l.StartedMS, l.EndedMS, l.signed}
}

func (c countsV1) counts() grade.Counts {
	return grade.Counts{Trials: c.Trials, Agreed: c.Agreed, Failed: c.Failed, Disagreed: c.Disagreed, Incomplete: c.Incomplete, CrossEngine: c.CrossEngine}
}

func toRunV1(l *runLine, envelope *record.Envelope) runLineV1 {
	return runLineV1{l.head, l.Trial, l.Room, l.Settles, l.Note, optional(l.Asked, toRequestV1), toAnswerV1(l.Answer, envelope)}
}

func decodeStored(newLine map[lineType]func() storedLine, text []byte, exact bool) (storedLine, error) {
	create, ok := newLine[typeOf(text)]
	if !ok {
		return nil, fmt.Errorf("not a line of a bundle: it starts %.30q", text)
	}
	stored := create()
	if err := unmarshalLine(text, stored); err != nil {
		return nil, fmt.Errorf("the line is unreadable: %w", err)
	}
	if stored.header().Type != typeOf(text) || exact && !encodesTo(stored, text) {
		return nil, errEncoding
	}
	return stored, nil
}

func fromLineV1(stored storedLine) (line, error) {
	switch l := stored.(type) {
	case *planLine:
		if l.Key == nil || l.Format < 1 {
			return nil, errors.New("the plan names no key, or no format that ever existed")
		}
	case *startLineV1:
		return &startLine{l.head, l.UnixMS, Terms(l.termsV1)}, nil
	case *roomLineV1:
		return l.live(), nil
	case *sealLineV1:
		return &sealLine{l.head, l.Stopped, l.counts(), l.Runs, l.StartedMS, l.EndedMS, l.signed, nil}, nil
	case *runLineV1:
		return l.open(l.run(), optional(l.Request, requestV1.live))
	}
	return stored.(line), nil
}

// unmarshalLine decodes a run's payload apart. It is most of the line, and encoding/json is slow on it.
func unmarshalLine(text []byte, stored any) (err error) {
	const payloadPrefix = `,"payload":"`
	run, isRun := stored.(interface{ envelope() *envelopeV1 })
	start := bytes.LastIndex(text, []byte(payloadPrefix))
	if !isRun || start < 0 || len(text) >= readAhead { // a long line is mostly output, and costly to copy
		return json.Unmarshal(text, stored)
	}
	start += len(payloadPrefix)
	payload, _, _ := bytes.Cut(text[start:], []byte(`"`))
	if err := json.Unmarshal(slices.Concat(text[:start], text[start+len(payload):]), run); err != nil || run.envelope() == nil {
		return err
	}
	run.envelope().Payload, err = base64.StdEncoding.AppendDecode(nil, payload)
	return err
}

// open decodes the line's receipt.
func (l *runLineV1) open(run *Run, asked *record.Request) (line, error) {
	if run.Envelope == nil {
		return nil, errors.New("the run has no receipt")
	}
	receipt, err := run.Envelope.Receipt()
	if err != nil {
		return nil, err
	}
	if l.Trial != receipt.Trial || l.Room != receipt.Room {
		return nil, errors.New("the line and its receipt name different trials or rooms")
	}
	run.Receipt, run.Asked, run.Note, run.Settles = *receipt, asked, l.Note, l.Settles
	return &runLine{head: l.head, Run: run}, nil
}

func toRoomV1(l *roomLine) roomLineV1 {
	traits := traitsV1{l.Provider, l.Isolation, l.Engines, l.Projects, l.Image, l.Environment, l.Policy, l.OverheadMS}
	return roomLineV1{l.head, l.Name, traits, l.Where, l.USDPerSecond, l.SatOut}
}

func (l *roomLineV1) live() *roomLine {
	traits := record.Traits{
		Provider: l.Provider, Isolation: l.Isolation, Engines: l.Engines, Projects: l.Projects,
		Image: l.Image, Environment: l.Environment, Policy: l.Policy, OverheadMS: l.OverheadMS,
	}
	return &roomLine{l.head, record.Room{Name: l.Name, Traits: traits, Where: l.Where, USDPerSecond: l.USDPerSecond}, l.SatOut}
}
