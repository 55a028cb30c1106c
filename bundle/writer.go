package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/version"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	// ErrSealed is a bundle to which nothing can be added.
	ErrSealed = errors.New("the bundle is sealed")
	// ErrOtherKey is a bundle that was begun with another key.
	ErrOtherKey = errors.New("another key began the bundle")
)

// A Writer adds lines to a bundle. Its methods only queue them, and never wait
// for the store: they are signed, chained and stored in the background, about
// once a second. A Writer is for one goroutine, and must be closed.
//
// It applies the same rules as [Read], but for those that only check its own signing
// and chaining. A method's error means that the line broke one of them and was not added.
type Writer struct {
	*Bundle
	out *segmenter
}

// OnRun has a function called with each run that is added. It may be nil.
func (w *Writer) OnRun(visit func(*Run)) { w.onRun = visit }

// Create begins a bundle in an empty store, and returns once the signed plan and the terms are stored.
// The plan's scoring version decides the format.
func Create(ctx context.Context, store Store, key *record.PrivateKey, batch record.BatchID, p *plan.Plan, terms Terms) (*Writer, error) {
	now, format := time.Now().UnixMilli(), formatFor(p)
	lines, err := planLines(p, &planLine{
		head: head{Type: typePlan}, Format: format.number(), Batch: batch, Key: key.Public(),
		Producer: version.String(), CreatedMS: now,
	})
	if err != nil {
		return nil, err
	}
	lines = append(lines, &startLine{head: head{Type: typeStart}, UnixMS: now, Terms: terms})
	b := &Bundle{source: InStore(store), format: format}
	out := newSegmenter(store, key, b, 0)
	for _, l := range lines {
		if err := cmp.Or(out.checkEncoding(l), b.add(l)); err != nil {
			return nil, err
		}
	}
	if err := out.create(ctx, keyName, key.Public().PEM()); errors.Is(err, ErrConflict) {
		return nil, ErrOtherKey
	} else if err != nil {
		return nil, err
	}
	if err := out.write(ctx, lines); err != nil {
		return nil, err
	}
	out.start(ctx)
	return &Writer{Bundle: b, out: out}, nil
}

// planLines spreads the plan's sources over the first line and as many more as they need.
func planLines(p *plan.Plan, first *planLine) (lines []line, err error) {
	const sourcesPerLine = 1 << 20
	if first.Manifest, err = formatFor(p).encodePlan(p); err != nil {
		return nil, err
	}
	if len(first.Manifest) > plan.MaxManifestBytes {
		return nil, fmt.Errorf("the plan's axes take more than the limit of %d MiB", plan.MaxManifestBytes>>20)
	}
	first.Sources = []sourceText{}
	lines = []line{first}
	list, size := &first.Sources, 0
	for _, digest := range p.Digests() {
		content := p.Sources[digest]
		if size += len(content); size > sourcesPerLine {
			more := &sourcesLine{head: head{Type: typeSources}}
			lines, list, size = append(lines, more), &more.Sources, len(content)
		}
		*list = append(*list, sourceText{Digest: digest, Content: content})
	}
	return lines, nil
}

// Resume opens an unsealed bundle that key began. It checks the chain and the
// signed checkpoints, but not each run again. visit is as in [Read].
// The error is [ErrNotFound], [ErrSealed] or [ErrOtherKey] where those apply.
// Nothing is written until a line is added.
func Resume(ctx context.Context, store Store, key *record.PrivateKey, visit func(*Bundle, *Run)) (*Writer, error) {
	r := reader{Bundle: &Bundle{source: InStore(store)}, trusted: true, visit: visit}
	b, err := r.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case b.Sealed:
		return nil, ErrSealed
	case b.Key.ID() != key.Public().ID():
		return nil, fmt.Errorf("%w: %s, and this one is %s", ErrOtherKey, b.Key.ID().Short(), key.Public().ID().Short())
	}
	out := newSegmenter(store, key, b, r.segments)
	out.start(ctx)
	return &Writer{Bundle: b, out: out}, nil
}

// append adds a line, and queues it for the store. size is about how long it will be.
func (w *Writer) append(l line, size int) error {
	if err := w.out.checkEncoding(l); err != nil {
		return err
	}
	if err := w.add(l); err != nil {
		return err
	}
	w.out.queue(l, size)
	return nil
}

const smallLine = 256

// cleanText makes free text short, and valid UTF-8, since JSON would change any other bytes.
func cleanText(texts ...*string) {
	const limit = 2000
	for _, text := range texts {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), limit)], "?")
	}
}

// AddRoom records a room. If satOut is not empty, it is the reason why the room sits out.
func (w *Writer) AddRoom(room record.Room, satOut string) error {
	cleanText(&room.Name, &room.Provider, &room.Image, &room.Environment, &room.Policy, &room.Where, &satOut)
	if w.Format() == 1 {
		// A room may not gain an engine within a batch, and the first release knew none of these.
		room.Engines = maps.Clone(room.Engines)
		for _, language := range []record.Language{record.Command, record.WASI, record.Processes, record.System} {
			delete(room.Engines, language)
		}
		room.Network, room.Key = false, nil
	}
	return w.append(&roomLine{head: head{Type: typeRoom}, Room: room, SatOut: satOut}, smallLine)
}

// Start records that a batch resumes, and closes any sessions that a killed harness left open.
func (w *Writer) Start(terms Terms) error {
	byDigest := func(a, b record.Digest) int { return slices.Compare(a[:], b[:]) }
	for _, session := range slices.SortedFunc(maps.Keys(w.sessions), byDigest) {
		if err := w.CloseSession(SessionEnd{Session: session}); err != nil {
			return err
		}
	}
	return w.append(&startLine{head: head{Type: typeStart}, UnixMS: time.Now().UnixMilli(), Terms: terms}, smallLine)
}

// FixRoster names, once, the rooms that must each answer a stage under copies: all.
func (w *Writer) FixRoster(stage record.Stage, rooms []string) error {
	return w.append(&rosterLine{head: head{Type: typeRoster}, Stage: stage, Rooms: rooms}, smallLine)
}

// Reserve counts the worst-case time of a paid run against the budget, until
// a run, a close or a release settles it. The run may be dispatched once
// [WriterStatus.Reserved] has reached the returned ID.
func (w *Writer) Reserve(trial int, room string, worst time.Duration) (id int, err error) {
	l := &reserveLine{head: head{Type: typeReserve}, ID: w.reserved + 1, Trial: trial, Room: room, BilledMS: worst.Milliseconds()}
	return l.ID, w.append(l, smallLine)
}

// Release settles a reservation under which no program ran.
func (w *Writer) Release(id int, billed time.Duration) error {
	return w.append(&releaseLine{head: head{Type: typeRelease}, Settles: id, BilledMS: billed.Milliseconds()}, smallLine)
}

// Spend counts time that a paid room has used outside any trial, as a reservation that is released at once.
func (w *Writer) Spend(room string, billed time.Duration) error {
	if billed <= 0 {
		return nil
	}
	id, err := w.Reserve(0, room, billed)
	if err != nil {
		return err
	}
	return w.Release(id, billed)
}

// AddRun checks a run as [Read] would, and then signs and stores it. It fills in
// the batch, the plan and the record's digest. If the other digests or the answer
// do not fit, the error is an [*AnswerError]. The run must not change afterwards.
func (w *Writer) AddRun(run *Run) error {
	run.Batch, run.Plan = w.Batch, w.PlanDigest
	cleanText(&run.Note, &run.Environment, &run.Policy, &run.Instance, &run.SoftwareIdentity, &run.SoftwareRuleID, (*string)(&run.Unanswered))
	run.RecordDigest = run.Digest()
	if slices.ContainsFunc(outputsOf(run), func(file record.File) bool { return file.Apart() }) {
		return &AnswerError{Reason: "an output lacks its bytes"}
	}
	w.Basis(run.Trial) // the rules need it
	l := &runLine{head: head{Type: typeRun}, Run: run}
	if err := l.check(w.Bundle, false); err != nil {
		return err
	}
	l.Run = w.withoutRepeats(run)
	const envelopeBytes = 1600
	size := envelopeBytes
	if run.original != nil {
		size += envelopeBytes
	}
	if run.Answer != nil {
		size += run.Answer.Size()
	}
	err := w.append(l, size)
	if err == nil && w.onRun != nil {
		w.onRun(run)
	}
	return err
}

// CloseSession signs the count and the last digest of a session's calls.
func (w *Writer) CloseSession(end SessionEnd) error {
	l := &closeLine{
		head: head{Type: typeClose}, Session: end.Session, Expired: end.Expired,
		BilledMS: end.Billed.Milliseconds(), Settles: end.Settles,
	}
	if open := w.sessions[end.Session]; open != nil {
		l.Calls, l.Last = open.last.Sequence, open.last.RecordDigest
	}
	return w.append(l, smallLine)
}

// Pause records why the batch stops before it is finished.
func (w *Writer) Pause(cause grade.Cause) error {
	return w.append(&pauseLine{head: head{Type: typePause}, UnixMS: time.Now().UnixMilli(), Cause: cause}, smallLine)
}

// Seal ends the batch: as complete, or as stopped if a control gave the wrong result.
func (w *Writer) Seal() error { return w.append(w.newSeal(), smallLine) }

func (w *Writer) newSeal() *sealLine {
	return &sealLine{
		head: head{Type: typeSeal}, Stopped: len(w.Tally.Surprises()) > 0, Counts: w.Tally.Counts(),
		Runs: w.Runs, StartedMS: w.Started.UnixMilli(), EndedMS: time.Now().UnixMilli(),
	}
}

// Flush starts to store what is queued now, and not within a second.
func (w *Writer) Flush() { signal(w.out.wake) }

// Progress is signalled whenever a segment is stored or the writer fails.
func (w *Writer) Progress() <-chan struct{} { return w.out.progress }

// Status reports on the work in the background.
func (w *Writer) Status() WriterStatus { return w.out.status() }

// WriterStatus says how a [Writer] is keeping up.
type WriterStatus struct {
	// Reserved is the highest reservation that is safely stored.
	Reserved int
	// Queued counts the lines that this writer has taken, and Written those of them that are stored.
	Queued, Written int
	// Stored is set when every line is.
	Stored bool
	// Backlogged is set when so much is waiting that no more work should be started.
	Backlogged bool
	// Overdue is set while a write has taken longer than a working store would need.
	Overdue bool
	// Outage is the error of a write that is being retried.
	Outage error
	// Err is what stopped the writer for good.
	Err error
}

// Close stores what is queued, giving up when ctx ends. It may be called more than once.
func (w *Writer) Close(ctx context.Context) error {
	err := w.out.close(ctx)
	w.Lines, w.Head = w.out.lines, w.out.head
	return err
}
