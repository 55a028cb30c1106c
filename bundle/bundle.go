// Package bundle writes, reads and verifies bundles: a batch's plan and every
// signed run, as a hash chain of JSON lines. docs/bundle.md is the specification.
//
// Most callers need only [Read], which checks everything as it streams and
// returns the batch's verdicts. A bundle that a released version of fanseal
// wrote is read by every later version.
package bundle

import (
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format is the number of the first format. [Bundle.Format] gives a bundle's own.
const Format = 1

var (
	// ErrNotFound is a place that holds no bundle.
	ErrNotFound = errors.New("no bundle is there")
	// ErrNewerFormat is a bundle that only a later version of fanseal can check.
	ErrNewerFormat = errors.New("upgrade fanseal")
)

// A DamageError is a bundle that fails a check.
type DamageError struct {
	// File is the segment or exported file.
	File string
	// Line counts from 1 over the whole bundle, and is 0 when no line is at fault.
	Line int
	Err  error
}

func (e *DamageError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("line %d (in %s): %v", e.Line, e.File, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }

// A Bundle is the state of a batch after a bundle's lines. It keeps no runs; [Bundle.Scan] reads them again.
type Bundle struct {
	Batch record.BatchID
	// Key signed everything here. The caller must decide whether to trust it.
	Key  *record.PublicKey
	Plan *plan.Plan
	// PlanDigest is the plan_sha256 that every receipt names.
	PlanDigest record.Digest
	// Producer is the version of fanseal that began the batch.
	Producer string
	Tally    *grade.Tally
	// Usage has an entry for each of Tally.Rooms.
	Usage []grade.Usage
	// Changed names the rooms whose environment changed after they had run something.
	Changed []string
	// SatOut lists the rooms that were left out, and have not come back.
	SatOut []SatOut
	// Runs counts the signed runs, whatever their purpose. Triaged counts the stages that triage has run again.
	Runs, Triaged int
	// Reused counts the runs that came from the batches in Origins.
	Reused  int
	Origins []Origin
	// Repeated counts the checker's runs that [Run.Repeats].
	Repeated int
	// Countersigned counts the runs that have their room's signature; see [Bundle.CheckRoomKeys].
	Countersigned int
	// Redone has, by trial, the cause of each earlier result that was set aside.
	Redone map[int][]grade.Cause
	// Terms are those of the latest start.
	Terms
	// Paused is why an unsealed batch stopped. It is empty if the harness was killed, or is still running.
	Paused grade.Cause

	// Sealed is set for a finished batch. Stopped is also set if a control's result ended it early.
	Sealed, Stopped bool
	// Started and Ended are by the harness's clock. Wall leaves out the time between a pause and a resume.
	Started, Ended time.Time
	Wall           time.Duration

	// FirstRun is when the earliest run that is not reused began, by its worker's clock.
	FirstRun time.Time
	// PlanStamp and SealStamp are nil unless an outside authority gave them.
	PlanStamp, SealStamp *Timestamp
	// Lines counts the lines, and Head is the SHA-256 of the last.
	Lines int
	Head  record.Digest

	source Source
	format format
	state
}

// Terms are what an operator may change when a batch resumes.
type Terms struct {
	// BudgetUSD caps the estimated cost. Paid rooms need it.
	BudgetUSD *float64 `json:"budget_usd,omitempty"`
	// Rooms names the rooms to use. If it is empty, any that qualifies is used.
	Rooms []string `json:"rooms,omitempty"`
}

// SatOut is a room that took no part, or no further part, and why.
type SatOut struct {
	Room   record.Room
	Reason string
}

// A Run is one run line.
type Run struct {
	record.Receipt
	// Answer is nil when the run was not answered. Its outputs may leave their bytes apart; see [Bundle.Fill].
	Answer *record.Result
	// Asked is the request of a live call. For a planned run, use [Bundle.Request].
	Asked *record.Request
	// Note says what went wrong with an unanswered run.
	Note string
	// Settles is the reservation that the run's billed time replaces, or 0.
	Settles  int
	Envelope *record.Envelope
	// RoomSig is set in a room that has a key. That of a reused run is for its original.
	RoomSig record.Countersignature
	// RoomKey made RoomSig. Only [ReadReceipts] sets it, since a bundle has it in the room.
	RoomKey *record.PublicKey

	// original is set for a run that is reused, or repeats another.
	original *original
}

// A SessionEnd is what a close line adds to a session's calls.
type SessionEnd struct {
	Session record.Digest
	// Expired is set when the session's own time limit ended it.
	Expired bool
	Billed  time.Duration
	Settles int
}

// Format returns the number of the format in which the bundle is stored.
func (b *Bundle) Format() int { return b.format.number() }

// CostUSD is the estimated cost of the batch so far, with unsettled reservations in full.
func (b *Bundle) CostUSD() float64 {
	total := 0.0
	for i := range b.Usage {
		total += b.Usage[i].CostUSD
	}
	return total
}

// RunsOf returns how many run lines a trial has.
func (b *Bundle) RunsOf(trial int) int { return int(b.runsOf.get(trial)) }

// Label returns the last name that a live session was given, or "".
func (b *Bundle) Label(session int) string { return b.labels[session] }

// Trials returns the number of trials that may have runs: those of the plan with
// its controls, or the sessions of a live bundle.
func (b *Bundle) Trials() int {
	if b.Plan.Mode == plan.ModeLive {
		return b.liveSessions
	}
	return b.Plan.AllTrials()
}

// Request rebuilds a run's request. A checker's request holds the submission, so
// for a checker's run siblings must include the trial's first-stage runs.
func (b *Bundle) Request(run *Run, siblings []*Run) (*record.Request, error) {
	if run.Asked != nil {
		return run.Asked, nil
	}
	if run.Stage == record.StageProgram {
		return b.Plan.Request(run.Trial, run.Stage, max(run.Sequence-1, 0), "")
	}
	for _, first := range siblings {
		if request, err := b.checkerRequest(first); err != nil || request != nil && request.Digest() == run.Request {
			return request, err
		}
	}
	return nil, fmt.Errorf("no first-stage run of trial %d made the checker's request", run.Trial)
}

// checkerRequest returns the request that a run's answer makes for the checker, or nil if it makes none.
func (b *Bundle) checkerRequest(run *Run) (*record.Request, error) {
	if _, ok := b.Submission(run); !ok {
		return nil, nil
	}
	recipe, _ := b.Plan.CheckerRecipe(run.Trial, run.Answer)
	return recipe.Request(b.Plan.Sources)
}

// Submission returns what a run gives the checker. It reports false unless the
// run finished a first stage with success.
func (b *Bundle) Submission(run *Run) (string, bool) {
	if b.Plan.Checker == nil || run.Stage != record.StageProgram || run.Purpose == record.Triage ||
		run.Ending != record.EndOK || max(run.Sequence, 1) != b.Plan.Calls(run.Trial, run.Stage) {
		return "", false
	}
	return b.Plan.Submission(run.Answer)
}
