// Package bundletest writes real, signed bundles from made-up answers, for
// tests of whatever reads them. No sandbox runs.
//
//	p := bundletest.Plan("demo")
//	p.CandidateAxes = []plan.Axis{bundletest.Axis("kp", "1", "2")}
//	b, dir := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: func(ask bundletest.Ask) bundletest.Answer {
//		return bundletest.Answer{Stdout: `{"cost": ` + ask.Param("kp") + "}\n"}
//	}})
//
// The key and the batch's ID are fixed, so under testing/synctest a small batch
// has the same bytes every time.
package bundletest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Batch is what to write. Only Plan is required.
type Batch struct {
	Plan *plan.Plan
	// Rooms default to quickjs and goja. Trials take turns to start with each.
	Rooms  []record.Room
	SatOut []bundle.SatOut
	// Answer makes up each run. The default prints nothing and succeeds.
	Answer func(Ask) Answer
	// Sessions are a live plan's commands, session by session.
	Sessions [][]string
	// Calls are those of one more live session, as whole requests.
	Calls []*record.Request
	// Asks are a driven plan's candidates, round by round.
	Asks [][]plan.Params
	// Pause leaves the batch unsealed for that cause, after PauseAfter trials.
	Pause      grade.Cause
	PauseAfter int
	// NoTriage leaves mismatches unexplained.
	NoTriage bool
	// Owners has, by a room's name, the name of the [RoomKey] with which it countersigns.
	Owners map[string]string
	// Timestamp, if set, stamps the plan and the seal.
	Timestamp bundle.Stamper
}

// An Ask is one run to make up.
type Ask struct {
	Trial   int
	Params  plan.Params
	Stage   record.Stage
	Purpose record.Purpose
	Room    string
	// Attempt counts the stage's tries from 1, and Call a session's calls from 1.
	Attempt, Call int
	Request       *record.Request
	// Submission is the JSON text that a checker is given.
	Submission string
}

// Param returns a parameter's JSON text, or "".
func (a Ask) Param(name string) string {
	for _, param := range a.Params {
		if param.Name == name {
			return param.Value
		}
	}
	return ""
}

// Number returns a numeric parameter, or 0.
func (a Ask) Number(name string) float64 {
	number, _ := strconv.ParseFloat(a.Param(name), 64)
	return number
}

// An Answer is a room's made-up reply to an [Ask].
type Answer struct {
	Stdout, Stderr string
	// File is the content of every file that the request reads back.
	File string
	// Outputs are the files that a success leaves, by path. The request decides which are kept.
	Outputs map[string]string
	// Ending defaults to ok.
	Ending record.Ending
	// Unanswered, if set, is why there is no answer.
	Unanswered record.Status
	// Expired, with the status cancelled, ends a session as out of time.
	Expired bool
	// Took defaults to 5 ms. A paid room bills it.
	Took time.Duration
	// CPU is the processor time, which format 1 does not store.
	CPU time.Duration
}

// Key returns the key that signs every bundle here. Its seed is all zeros.
func Key(tb testing.TB) *record.PrivateKey {
	tb.Helper()
	return keyFrom(tb, record.Digest{})
}

// RoomKey returns the key of whoever has this name, which is the same every time.
func RoomKey(tb testing.TB, owner string) *record.PrivateKey {
	tb.Helper()
	return keyFrom(tb, record.Sum([]byte(owner)))
}

func keyFrom(tb testing.TB, seed record.Digest) *record.PrivateKey {
	tb.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
	need.NoError(tb, err)
	key, err := record.ParseKey(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	need.NoError(tb, err)
	return key
}

// Write plays the batch into a temporary folder as a harness would: controls
// first, room faults retried, mismatches triaged. It returns the bundle as
// [bundle.Read] gives it, and the folder.
func Write(tb testing.TB, batch Batch) (*bundle.Bundle, string) {
	tb.Helper()
	dir := tb.TempDir()
	w, err := bundle.Create(tb.Context(), bundle.Folder(dir), Key(tb), "0123456789abcdef", batch.Plan, bundle.Terms{})
	need.NoError(tb, err)
	func() {
		defer func() { need.NoError(tb, w.Close(tb.Context())) }()
		(&harness{Batch: batch, tb: tb, w: w}).play()
	}()
	b, err := crosscheck.Read(tb, dir)
	need.NoError(tb, err)
	return b, dir
}

type harness struct {
	Batch
	tb  testing.TB
	w   *bundle.Writer
	all grade.RoomSet
	// busy is how long each room has worked. A run's made-up times come from it.
	busy [plan.MaxRooms]time.Duration
}

func (h *harness) play() {
	if h.Timestamp != nil {
		need.NoError(h.tb, h.w.StampPlan(h.tb.Context(), h.Timestamp))
	}
	h.addRooms()
	h.Plan = h.w.Plan // which gets the rounds
	p := h.Plan
	for trial, commands := range h.Sessions {
		var requests []*record.Request
		for _, command := range commands {
			requests = append(requests, &record.Request{Protocol: record.Protocol, Kind: record.KindProject, Steps: []string{command}})
		}
		h.copy(Ask{Trial: trial, Stage: record.StageProgram, Purpose: record.Grading, Attempt: 1}, 0, requests)
	}
	if h.Calls != nil {
		h.copy(Ask{Trial: len(h.Sessions), Stage: record.StageProgram, Purpose: record.Grading, Attempt: 1}, 0, h.Calls)
	}
	first, end := p.ControlTrials()
	for trial := first; trial < end; trial++ {
		h.trial(trial, record.Control)
	}
	stopped := len(h.w.Tally.Surprises()) > 0
	for trial := 0; !stopped && (h.Pause == "" || trial < h.PauseAfter) && (trial < p.AllTrials() || h.addRound()); trial++ {
		if !p.IsControl(trial) {
			h.trial(trial, record.Grading)
		}
	}
	if h.Pause != "" || !stopped && !h.w.Tally.Settled() {
		need.NoError(h.tb, h.w.Pause(cmp.Or(h.Pause, grade.CauseRoomFault)))
		return
	}
	if h.Timestamp != nil {
		need.NoError(h.tb, h.w.SealStamped(h.tb.Context(), h.Timestamp))
		return
	}
	need.NoError(h.tb, h.w.Seal())
}

// addRound reports whether a study had another.
func (h *harness) addRound() bool {
	round := plan.Round{Promoted: h.w.Tally.Promoted()}
	if len(h.Asks) > 0 {
		round, h.Asks = h.Plan.Ask(h.Asks[0]), h.Asks[1:]
	} else if round.Promoted == nil || !h.w.Tally.Settled() {
		return false
	}
	need.NoError(h.tb, h.w.AddRound(round))
	return true
}

func (h *harness) addRooms() {
	if h.Rooms == nil {
		h.Rooms = []record.Room{Room("quickjs", "quickjs"), Room("goja", "goja")}
	}
	var names []string
	for i, room := range h.Rooms {
		if owner := h.Owners[room.Name]; owner != "" {
			room.Key = RoomKey(h.tb, owner).Public()
		}
		need.NoError(h.tb, h.w.AddRoom(room, ""))
		h.all, names = h.all.With(i), append(names, room.Name)
	}
	for _, sat := range h.SatOut {
		need.NoError(h.tb, h.w.AddRoom(sat.Room, sat.Reason))
	}
	if h.Plan.Mode == plan.ModeSweep && h.Plan.Agree.Copies == plan.AllCopies {
		for _, stage := range h.Plan.Stages() {
			need.NoError(h.tb, h.w.FixRoster(stage, names))
		}
	}
}

func (h *harness) trial(trial int, purpose record.Purpose) {
	tally := h.w.Tally
	// submitted holds the first stage's successes. The checker's copies take them in turn.
	var submitted []*bundle.Run
	for _, stage := range h.Plan.Stages() {
		if tally.Outcome(trial).Stage != stage {
			return
		}
		ask := Ask{Trial: trial, Params: h.Plan.Params(trial), Stage: stage, Purpose: purpose}
		play := func(room int) {
			var first *bundle.Run
			if stage == record.StageChecker {
				first = submitted[ask.Attempt%len(submitted)]
				ask.Submission, _ = h.w.Submission(first)
			}
			ask.Attempt++
			run := h.copy(ask, room, h.requests(ask, first))
			if _, ok := h.w.Submission(run); ok {
				submitted = append(submitted, run)
			}
		}
		const rounds = 3
		for turn := range rounds * len(h.Rooms) {
			if room := (trial + turn) % len(h.Rooms); tally.Wanted(trial, stage, 0).Has(room) {
				play(room)
			}
		}
		ask.Purpose = record.Triage
		for room := range tally.Triage(trial, stage, h.all).All() {
			if !h.NoTriage {
				play(room)
			}
		}
	}
}

// requests returns those of one copy. first is the run whose answer a checker is given.
func (h *harness) requests(ask Ask, first *bundle.Run) (requests []*record.Request) {
	for call := range h.Plan.Calls(ask.Trial, ask.Stage) {
		recipe := h.Plan.Recipe(ask.Trial, ask.Stage, call, "")
		if first != nil {
			recipe, _ = h.Plan.CheckerRecipe(ask.Trial, first.Answer)
		}
		request, err := recipe.Request(h.Plan.Sources)
		need.NoError(h.tb, err)
		requests = append(requests, request)
	}
	return requests
}

// copy adds one run, or one session, and returns its last run.
func (h *harness) copy(ask Ask, room int, requests []*record.Request) *bundle.Run {
	var session record.Digest
	if h.Plan.IsSession(ask.Stage) {
		session = record.Sum(strconv.AppendInt(nil, int64(h.w.Runs), 10))
	}
	last, expired := new(bundle.Run), false
	for i, request := range requests {
		ask.Room, ask.Request = h.Rooms[room].Name, request
		if !session.IsZero() {
			ask.Call = i + 1
		}
		var answer Answer
		if h.Answer != nil {
			answer = h.Answer(ask)
		}
		run := h.run(ask, room, answer)
		run.Session, run.Previous, expired = session, last.RecordDigest, answer.Expired
		if h.Owners[run.Room] != "" && (run.Ending != "" || run.Unanswered == record.StatusDeclined || expired) {
			h.countersign(run, room)
		}
		need.NoError(h.tb, h.w.AddRun(run))
		if last = run; run.Answer == nil || i == 0 && run.Ending != record.EndOK {
			break
		}
	}
	if !session.IsZero() {
		need.NoError(h.tb, h.w.CloseSession(bundle.SessionEnd{Session: session, Expired: expired}))
	}
	for status := h.w.Status(); status.Backlogged && status.Err == nil; status = h.w.Status() {
		<-h.w.Progress()
	}
	return last
}

func (h *harness) countersign(run *bundle.Run, room int) {
	for h.w.Basis(run.Trial).IsZero() {
		h.w.Flush()
		<-h.w.Progress()
	}
	run.Batch, run.Plan = h.w.Batch, h.w.PlanDigest
	under := bundle.ConditionsOf(h.Plan, &h.Rooms[room], run.Trial, run.Stage, run.Purpose)
	run.RoomSig = run.Countersign(RoomKey(h.tb, h.Owners[run.Room]), h.w.Basis(run.Trial), under)
}

func (h *harness) run(ask Ask, index int, answer Answer) *bundle.Run {
	room, took := &h.Rooms[index], cmp.Or(answer.Took, 5*time.Millisecond)
	started := h.w.Started.Add(h.busy[index])
	h.busy[index] += took
	run := &bundle.Run{Receipt: record.Receipt{
		Record: record.Record{
			Request: ask.Request.Digest(), Unanswered: answer.Unanswered, Provider: room.Provider, Isolation: room.Isolation,
			Environment: room.Environment, Policy: room.Policy, Sequence: ask.Call,
			StartedMS: started.UnixMilli(), EndedMS: started.Add(took).UnixMilli(),
		},
		Trial: ask.Trial, Stage: ask.Stage, Attempt: ask.Attempt, Purpose: ask.Purpose, Room: room.Name,
		Engine: room.Engines[h.Plan.Needs(ask.Stage).Language], Copy: h.w.Tally.Answered(ask.Trial, ask.Stage).Len(),
	}}
	run.CPUMicros = answer.CPU.Microseconds()
	if room.Paid() {
		run.BilledMS = took.Milliseconds()
	}
	if h.Plan.Mode == plan.ModeLive {
		run.Asked = ask.Request
	}
	switch answer.Unanswered {
	case "":
		run.Ending = cmp.Or(answer.Ending, record.EndOK)
		run.Answer = answer.result(ask.Request)
		run.Result = run.Answer.Digest()
	case record.StatusCrashed:
		run.Ending, run.Note = record.EndCrash, answer.Stderr
	default:
		run.Note = answer.Stderr
	}
	return run
}

func (a Answer) result(request *record.Request) *record.Result {
	output := record.Output{
		Stdout: record.Bytes(a.Stdout), Stderr: record.Bytes(a.Stderr),
		TimedOut: a.Ending == record.EndTimeout, StdoutTruncated: a.Ending == record.EndOutputLimit,
	}
	if a.Ending != "" && a.Ending != record.EndOK {
		output.ExitCode = 1
	}
	if request.Kind == record.KindJavaScript {
		return &record.Result{Kind: request.Kind, Output: output}
	}
	result := &record.Result{Kind: request.Kind, Outcome: record.OutcomeCompleted}
	for _, command := range request.Steps {
		result.Steps = append(result.Steps, record.Step{Command: command, Output: output})
	}
	for _, path := range request.Artifacts {
		result.Artifacts = append(result.Artifacts, record.File{Path: path, Content: record.Bytes(a.File)})
	}
	for _, path := range slices.Sorted(maps.Keys(a.Outputs)) {
		if request.Keeps(path) && result.Ending() == record.EndOK {
			result.Artifacts = append(result.Artifacts, record.HashedFile(path, []byte(a.Outputs[path])))
		}
	}
	return result
}
