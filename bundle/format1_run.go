package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/record"
)

// Format 1's requests and answers, which run lines and receipt files share.
type (
	requestV1 struct {
		Protocol           int          `json:"protocol"`
		MinIsolation       record.Tier  `json:"minimum_isolation,omitempty"`
		TimeoutMS          int64        `json:"timeout_ms"`
		SoftwareMode       string       `json:"software_mode,omitempty"`
		SoftwareIdentities []string     `json:"software_identities,omitempty"`
		Kind               record.Kind  `json:"kind"`
		Code               record.Bytes `json:"code,omitempty"`
		Files              []fileV1     `json:"files,omitempty"`
		Steps              []string     `json:"steps,omitempty"`
		Artifacts          []string     `json:"artifacts,omitempty"`
	}
	fileV1 struct {
		Path    string       `json:"path"`
		Content record.Bytes `json:"content"`
	}
	answerV1 struct {
		Result   *resultV1   `json:"result,omitempty"`
		Envelope *envelopeV1 `json:"envelope"`
	}
	resultV1 struct {
		Kind record.Kind `json:"kind"`
		outputV1
		Outcome            int      `json:"outcome,omitempty"`
		OutcomeDetail      string   `json:"outcome_detail,omitempty"`
		ArtifactsTruncated bool     `json:"artifacts_truncated,omitempty"`
		Steps              []stepV1 `json:"steps,omitempty"`
		Artifacts          []fileV1 `json:"artifacts,omitempty"`
	}
	stepV1 struct {
		Command string `json:"command"`
		outputV1
	}
	outputV1 struct {
		ExitCode        int          `json:"exit_code,omitempty"`
		TimedOut        bool         `json:"timed_out,omitempty"`
		Stdout          record.Bytes `json:"stdout,omitempty"`
		Stderr          record.Bytes `json:"stderr,omitempty"`
		StdoutTruncated bool         `json:"stdout_truncated,omitempty"`
		StderrTruncated bool         `json:"stderr_truncated,omitempty"`
	}
	envelopeV1 struct {
		PayloadType string        `json:"payloadType"`
		Payload     []byte        `json:"payload"`
		Signatures  []signatureV1 `json:"signatures"`
	}
	signatureV1 struct {
		KeyID record.Digest `json:"keyid"`
		Sig   []byte        `json:"sig"`
	}
	receiptFileV1 struct {
		Type     lineType          `json:"type"`
		Format   int               `json:"format"`
		Key      *record.PublicKey `json:"key"`
		Requests []*requestV1      `json:"requests"`
		Runs     []answerV1        `json:"runs"`
	}
)

var errLaterReceipt = errors.New("the receipt has a field that format 1 lacks, or no key ID")

func fitsV1(r *record.Receipt, e *record.Envelope) bool {
	return *r == receiptV1(r) && !slices.ContainsFunc(e.Signatures, func(s record.Signature) bool { return s.KeyID.IsZero() })
}

// receiptV1 returns the part of a receipt that format 1 stores.
func receiptV1(r *record.Receipt) record.Receipt {
	return record.Receipt{
		Record: r.Record, RecordDigest: r.RecordDigest, Batch: r.Batch, Plan: r.Plan, Trial: r.Trial, Stage: r.Stage, Copy: r.Copy,
		Attempt: r.Attempt, Purpose: r.Purpose, Room: r.Room, Engine: r.Engine, Ending: r.Ending, BilledMS: r.BilledMS,
	}
}

func toFileV1(f record.File) fileV1 { return fileV1{f.Path, f.Content} }
func (f fileV1) live() record.File  { return record.File{Path: f.Path, Content: f.Content} }

func toRequestV1(r record.Request) requestV1 {
	return requestV1{r.Protocol, r.MinIsolation, r.TimeoutMS, r.SoftwareMode, r.SoftwareIdentities, r.Kind, r.Code, each(r.Files, toFileV1), r.Steps, r.Artifacts}
}

func (r requestV1) live() record.Request {
	return record.Request{
		Protocol: r.Protocol, MinIsolation: r.MinIsolation, TimeoutMS: r.TimeoutMS, SoftwareMode: r.SoftwareMode, SoftwareIdentities: r.SoftwareIdentities,
		Kind: r.Kind, Code: r.Code, Files: each(r.Files, fileV1.live), Steps: r.Steps, Artifacts: r.Artifacts,
	}
}

func toResultV1(r record.Result) resultV1 {
	steps := each(r.Steps, func(s record.Step) stepV1 { return stepV1{s.Command, outputV1(s.Output)} })
	return resultV1{r.Kind, outputV1(r.Output), r.Outcome, r.OutcomeDetail, r.ArtifactsTruncated, steps, each(r.Artifacts, toFileV1)}
}

func (r resultV1) live() record.Result {
	steps := each(r.Steps, func(s stepV1) record.Step { return record.Step{Command: s.Command, Output: record.Output(s.outputV1)} })
	return record.Result{
		Kind: r.Kind, Output: record.Output(r.outputV1), Outcome: r.Outcome, OutcomeDetail: r.OutcomeDetail,
		ArtifactsTruncated: r.ArtifactsTruncated, Steps: steps, Artifacts: each(r.Artifacts, fileV1.live),
	}
}

func (e envelopeV1) live() record.Envelope {
	signatures := each(e.Signatures, func(s signatureV1) record.Signature { return record.Signature(s) })
	return record.Envelope{PayloadType: e.PayloadType, Payload: e.Payload, Signatures: signatures}
}

func toEnvelopeV1(e *record.Envelope) *envelopeV1 {
	return &envelopeV1{e.PayloadType, e.Payload, each(e.Signatures, func(s record.Signature) signatureV1 { return signatureV1(s) })}
}

func toAnswerV1(result *record.Result, e *record.Envelope) answerV1 {
	return answerV1{optional(result, toResultV1), toEnvelopeV1(e)}
}

func (a answerV1) envelope() *envelopeV1 { return a.Envelope }

// run returns a run whose receipt is still in its envelope.
func (a answerV1) run() *Run {
	return &Run{Answer: optional(a.Result, resultV1.live), Envelope: optional(a.Envelope, envelopeV1.live)}
}

func (f format1) decodeReceipts(text []byte) (receiptFile, error) {
	var stored receiptFileV1
	if err := unmarshalReceipts(f, text, &stored, &stored); err != nil {
		return receiptFile{}, err
	}
	requests := each(stored.Requests, func(r *requestV1) *record.Request { return optional(r, requestV1.live) })
	file := receiptFile{key: stored.Key, requests: requests, runs: each(stored.Runs, answerV1.run)}
	for _, run := range file.runs {
		if run.Envelope == nil {
			continue
		}
		if receipt, err := run.Envelope.Receipt(); err == nil && !fitsV1(receipt, run.Envelope) {
			return receiptFile{}, errLaterReceipt
		}
	}
	return file, nil
}

func (f format1) encodeReceipts(file receiptFile) ([]byte, error) {
	requests := each(file.requests, func(r *record.Request) *requestV1 { return optional(r, toRequestV1) })
	runs := each(file.runs, func(run *Run) answerV1 { return toAnswerV1(run.Answer, run.Envelope) })
	return json.Marshal(&receiptFileV1{typeReceipts, f.number(), file.key, requests, runs})
}

// unmarshalReceipts decodes a receipt file into stored, of which top is a part.
func unmarshalReceipts(f format, text []byte, stored any, top *receiptFileV1) error {
	if err := json.Unmarshal(text, stored); err != nil {
		return fmt.Errorf("the receipt file is unreadable: %w", err)
	}
	if !encodesTo(stored, bytes.TrimRight(text, "\r\n")) || top.Type != typeReceipts || top.Format != f.number() || top.Key == nil {
		return errors.New("the receipt file is not encoded as fanseal writes it")
	}
	return nil
}
