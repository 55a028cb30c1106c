package record

import (
	"crypto/rand"
	"encoding/hex"
	"time"
)

// A Status says why a run that may have started gave no answer.
type Status string

// The statuses. An answered run's status is empty.
const (
	// StatusRoomFault is a room that broke.
	StatusRoomFault Status = "room_fault"
	// StatusCrashed is a sandbox or worker that died while it ran the program.
	StatusCrashed Status = "crashed"
	// StatusLost is a run whose worker was never heard from.
	StatusLost Status = "lost"
	// StatusRejected is an answer that failed the harness's checks.
	StatusRejected Status = "rejected"
	// StatusCancelled is a run that was stopped from outside.
	StatusCancelled Status = "cancelled"
	// StatusDeclined is a suite's trial that the room cannot run, though it can run others. Format 1 lacks it.
	StatusDeclined Status = "declined"
)

// A Record ties a request to its result, and says where and when it ran.
type Record struct {
	Request          Digest `json:"request_sha256"`
	Result           Digest `json:"result_sha256"`
	Unanswered       Status `json:"unanswered"`
	Provider         string `json:"provider"`
	Isolation        Tier   `json:"isolation"`
	Environment      string `json:"environment"`
	Policy           string `json:"policy"`
	SoftwareIdentity string `json:"software_identity"`
	SoftwareRuleID   string `json:"software_rule_id"`
	Instance         string `json:"instance"`
	StartedMS        int64  `json:"started_unix_ms"`
	EndedMS          int64  `json:"ended_unix_ms"`
	// Session is the SHA-256 of a session's ID, Sequence counts its calls from
	// 1, and Previous is the digest of the record before. Outside a session
	// all three are zero.
	Session  Digest `json:"session"`
	Sequence int    `json:"sequence"`
	Previous Digest `json:"previous_sha256"`
}

// Digest returns the record_sha256 of r.
func (r *Record) Digest() Digest {
	f := newFields("plimsoll.run-record.v4")
	f.text("request_sha256", r.Request.String())
	f.text("result_sha256", r.Result.String())
	f.text("unanswered", string(r.Unanswered))
	f.text("provider", r.Provider)
	f.text("isolation", r.Isolation.String())
	f.text("environment", r.Environment)
	f.text("policy", r.Policy)
	f.text("software_identity", r.SoftwareIdentity)
	f.text("software_rule_id", r.SoftwareRuleID)
	f.text("instance", r.Instance)
	f.number("started_unix_ms", r.StartedMS)
	f.number("ended_unix_ms", r.EndedMS)
	f.text("session", r.Session.String())
	f.count("sequence", r.Sequence)
	f.text("previous_sha256", r.Previous.String())
	return f.sum()
}

// Duration is how long the run took, by its worker's clock.
func (r *Record) Duration() time.Duration {
	return time.Duration(r.EndedMS-r.StartedMS) * time.Millisecond
}

// A BatchID names one execution of a plan.
type BatchID string

// NewBatchID returns a random ID.
func NewBatchID() BatchID {
	var id [8]byte
	rand.Read(id[:])
	return BatchID(hex.EncodeToString(id[:]))
}

// A Stage is one of a trial's two programs.
type Stage string

const (
	// StageProgram runs the candidate.
	StageProgram Stage = "program"
	// StageChecker scores what the first stage submitted.
	StageChecker Stage = "checker"
)

// A Purpose says why a run was made.
type Purpose string

// The purposes. Triage runs explain a mismatch and never change a verdict.
const (
	Grading Purpose = "grading"
	Control Purpose = "control"
	Triage  Purpose = "triage"
)
