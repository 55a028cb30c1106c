package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// format2 is format 1's lines with more fields, and verdicts by scoring version 2. A line
// that gains a field gets a type here that embeds format 1's, and hides what it replaces.
// A new field is left out when it is zero.
type format2 struct{}

func (format2) number() int { return 2 }

type (
	runLineV2 struct {
		runLineV1
		Request  *requestV2  `json:"request,omitempty"`
		Original *originalV2 `json:"original,omitempty"`
		RoomSig  []byte      `json:"room_sig,omitempty"`
		answerV2
	}
	roomLineV2 struct {
		roomLineV1
		Network bool              `json:"network,omitempty"`
		Key     *record.PublicKey `json:"key,omitempty"`
	}
	originalV2 struct {
		Key      *record.PublicKey `json:"key"`
		Envelope *envelopeV1       `json:"envelope"`
	}
	roundLineV2 struct {
		head
		Number   int     `json:"round"`
		UnixMS   int64   `json:"unix_ms"`
		Promoted []int   `json:"promoted,omitempty"`
		Asked    *axisV1 `json:"asked,omitempty"`
		signed
	}
	answerV2 struct {
		Result   *resultV2   `json:"result,omitempty"`
		Envelope *envelopeV1 `json:"envelope"`
	}
	requestV2 struct {
		requestV1
		Files     []fileV2   `json:"files,omitempty"`
		Argv      []string   `json:"argv,omitempty"`
		Env       []string   `json:"env,omitempty"`
		Folders   []string   `json:"folders,omitempty"`
		Outputs   []string   `json:"outputs,omitempty"`
		User      string     `json:"user,omitempty"`
		Sandbox   *sandboxV2 `json:"sandbox,omitempty"`
		Folder    string     `json:"folder,omitempty"`
		Process   string     `json:"process,omitempty"`
		ReadBytes int64      `json:"read_bytes,omitempty"`
		Label     string     `json:"label,omitempty"`
	}
	sandboxV2 struct {
		Image       string   `json:"image,omitempty"`
		Context     string   `json:"context,omitempty"`
		BuildMS     int64    `json:"build_ms,omitempty"`
		Workdir     string   `json:"workdir,omitempty"`
		Env         []string `json:"env,omitempty"`
		MilliCPUs   int64    `json:"milli_cpus,omitempty"`
		MemoryBytes int64    `json:"memory_bytes"`
		Network     bool     `json:"network,omitempty"`
		Carry       []string `json:"carry,omitempty"`
	}
	resultV2 struct {
		resultV1
		Artifacts []fileV2 `json:"artifacts,omitempty"`
	}
	fileV2 struct {
		Path       string        `json:"path"`
		Content    record.Bytes  `json:"content"`
		Digest     record.Digest `json:"sha256,omitzero"`
		Size       int64         `json:"size,omitempty"`
		Executable bool          `json:"executable,omitempty"`
	}
	sealLineV2 struct {
		sealLineV1
		Approximate int    `json:"approximate,omitempty"`
		Unchecked   int    `json:"unchecked,omitempty"`
		Timestamp   []byte `json:"timestamp,omitempty"`
		signed
	}
	receiptFileV2 struct {
		receiptFileV1
		Requests []*requestV2   `json:"requests"`
		Runs     []receiptRunV2 `json:"runs"`
	}
	receiptRunV2 struct {
		answerV2
		Countersigned *countersignedV2 `json:"countersigned,omitempty"`
	}
	countersignedV2 struct {
		Key      *record.PublicKey `json:"key"`
		Original *originalV2       `json:"original,omitempty"`
		Basis    record.Digest     `json:"basis_sha256"`
		conditionsV2
		RoomSig []byte `json:"room_sig"`
	}
	conditionsV2 struct {
		Language    record.Language `json:"language"`
		Image       string          `json:"image,omitempty"`
		Workdir     string          `json:"workdir,omitempty"`
		TimeMS      int64           `json:"time_ms"`
		MemoryBytes int64           `json:"memory_bytes"`
		OutputBytes int64           `json:"output_bytes"`
		Shared      bool            `json:"shared,omitempty"`
		WantsNode   bool            `json:"wants_node,omitempty"`
		Network     bool            `json:"network,omitempty"`
		DeclineCode int             `json:"decline_code,omitempty"`
	}
)

var newLineV2 = func() map[lineType]func() storedLine {
	lines := maps.Clone(newLineV1)
	lines[typeRun] = func() storedLine { return new(runLineV2) }
	lines[typeRoom] = func() storedLine { return new(roomLineV2) }
	lines[typeSeal] = func() storedLine { return new(sealLineV2) }
	lines[typeRound] = func() storedLine { return new(roundLineV2) }
	lines[typeRedo] = func() storedLine { return new(redoLine) }
	lines[typeTimestamp] = func() storedLine { return new(timestampLine) }
	return lines
}()

func (format2) encodeLine(l line, key *record.PrivateKey) ([]byte, error) {
	switch l := l.(type) {
	case *roomLine:
		return json.Marshal(&roomLineV2{toRoomV1(l), l.Network, l.Key})
	case *sealLine:
		return json.Marshal(&sealLineV2{toSealV1(l), l.Approximate, l.Unchecked, l.Timestamp, l.signed})
	case *roundLine:
		return json.Marshal(&roundLineV2{l.head, l.Number, l.UnixMS, l.Promoted, optional(l.Asked, toAxisV2), l.signed})
	case *runLine:
		envelope, err := signV2(l.Receipt, key)
		if err != nil {
			return nil, err
		}
		stored := toRunV1(l, envelope)
		answer := answerV2{optional(l.Answer, toResultV2), stored.Envelope}
		return json.Marshal(&runLineV2{stored, optional(l.Asked, toRequestV2), optional(l.original, toOriginalV2), toRoomSigV2(l.Run), answer})
	}
	return encodeLineV1(l)
}

// signV2 leaves out the key's ID, since other DSSE libraries pass over one that they did not derive.
func signV2(receipt record.Receipt, key *record.PrivateKey) (*record.Envelope, error) {
	envelope, err := receipt.Sign(key)
	if err == nil {
		envelope.Signatures[0].KeyID = record.Digest{}
	}
	return envelope, err
}

func (format2) decodeLine(text []byte, exact bool) (line, error) {
	stored, err := decodeStored(newLineV2, text, exact)
	switch l := stored.(type) {
	case nil:
		return nil, err
	case *roomLineV2:
		room := l.live()
		room.Network, room.Key = l.Network, l.Key
		return room, nil
	case *sealLineV2:
		counts := l.counts()
		counts.Approximate, counts.Unchecked = l.Approximate, l.Unchecked
		return &sealLine{l.head, l.Stopped, counts, l.Runs, l.StartedMS, l.EndedMS, l.signed, l.Timestamp}, nil
	case *roundLineV2:
		return &roundLine{l.head, l.Number, l.UnixMS, plan.Round{Promoted: l.Promoted, Asked: optional(l.Asked, axisV1.live)}, l.signed}, nil
	case *runLineV2:
		run := l.run()
		if run.original, err = l.Original.open(); err != nil {
			return nil, err
		}
		opened, err := l.open(run, optional(l.Request, requestV2.live))
		return opened, cmp.Or(err, openRoomSigV2(run, l.RoomSig))
	}
	return fromLineV1(stored)
}

func toOriginalV2(o original) originalV2 {
	return originalV2{o.key, toEnvelopeV1(o.envelope)}
}

func (o *originalV2) open() (*original, error) {
	if o == nil {
		return nil, nil
	}
	return openOriginal(o.Key, optional(o.Envelope, envelopeV1.live))
}

// toRoomSigV2 puts after a reused run's signature its basis, which is a line of another bundle.
func toRoomSigV2(run *Run) []byte {
	switch {
	case run.RoomSig.IsZero():
		return nil
	case run.IsReused():
		return slices.Concat(run.RoomSig[:], run.original.basis[:])
	}
	return run.RoomSig[:]
}

func openRoomSigV2(run *Run, stored []byte) error {
	if rest := stored[copy(run.RoomSig[:], stored):]; run.IsReused() {
		copy(run.original.basis[:], rest)
	}
	if !bytes.Equal(toRoomSigV2(run), stored) {
		return errors.New("the countersignature is malformed")
	}
	return nil
}

func toAxisV2(a plan.Axis) axisV1 {
	return axisV1{each(a.Columns, func(c plan.Column) columnV1 { return columnV1(c) })}
}

func (a axisV1) live() plan.Axis {
	return plan.Axis{Columns: each(a.Columns, func(c columnV1) plan.Column { return plan.Column(c) })}
}

func toFileV2(f record.File) fileV2 { return fileV2(f) }
func (f fileV2) live() record.File  { return record.File(f) }

func toRequestV2(r record.Request) requestV2 {
	return requestV2{
		toRequestV1(r), each(r.Files, toFileV2), r.Argv, r.Env, r.Folders, r.Outputs,
		r.User, (*sandboxV2)(r.Sandbox), r.Folder, r.Process, r.ReadBytes, r.Label,
	}
}

func (r requestV2) live() record.Request {
	request := r.requestV1.live()
	request.Files, request.Argv, request.Env, request.Folders, request.Outputs = each(r.Files, fileV2.live), r.Argv, r.Env, r.Folders, r.Outputs
	request.User, request.Sandbox = r.User, (*record.Sandbox)(r.Sandbox)
	request.Folder, request.Process, request.ReadBytes, request.Label = r.Folder, r.Process, r.ReadBytes, r.Label
	return request
}

func toResultV2(r record.Result) resultV2 {
	return resultV2{toResultV1(r), each(r.Artifacts, toFileV2)}
}

func (r resultV2) live() record.Result {
	result := r.resultV1.live()
	result.Artifacts = each(r.Artifacts, fileV2.live)
	return result
}

func (a answerV2) envelope() *envelopeV1 { return a.Envelope }

func (a answerV2) run() *Run {
	return &Run{Answer: optional(a.Result, resultV2.live), Envelope: optional(a.Envelope, envelopeV1.live)}
}

func (f format2) encodeReceipts(file receiptFile) ([]byte, error) {
	requests := each(file.requests, func(r *record.Request) *requestV2 { return optional(r, toRequestV2) })
	runs := each(file.runs, func(run *Run) receiptRunV2 {
		return receiptRunV2{
			answerV2{optional(run.Answer, toResultV2), toEnvelopeV1(run.Envelope)},
			optional(file.words[run], func(w roomsWord) countersignedV2 {
				return countersignedV2{w.key, optional(run.original, toOriginalV2), w.basis, conditionsV2(w.under), run.RoomSig[:]}
			}),
		}
	})
	return json.Marshal(&receiptFileV2{receiptFileV1{Type: typeReceipts, Format: f.number(), Key: file.key}, requests, runs})
}

func (f format2) decodeReceipts(text []byte) (receiptFile, error) {
	var file receiptFileV2
	if err := unmarshalReceipts(f, text, &file, &file.receiptFileV1); err != nil {
		return receiptFile{}, err
	}
	requests := each(file.Requests, func(r *requestV2) *record.Request { return optional(r, requestV2.live) })
	decoded := receiptFile{file.Key, requests, each(file.Runs, receiptRunV2.run), map[*Run]*roomsWord{}}
	for i, run := range decoded.runs {
		c := file.Runs[i].Countersigned
		if c == nil {
			continue
		}
		first, err := c.Original.open()
		if err != nil || c.Key == nil || len(c.RoomSig) != len(run.RoomSig) {
			return receiptFile{}, cmp.Or(err, errors.New("a countersignature is malformed"))
		}
		run.original, run.RoomKey, run.RoomSig = first, c.Key, record.Countersignature(c.RoomSig)
		decoded.words[run] = &roomsWord{c.Key, c.Basis, record.Conditions(c.conditionsV2)}
	}
	return decoded, nil
}
