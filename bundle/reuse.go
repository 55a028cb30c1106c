package bundle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An original is the receipt that a reused run got in the batch that made it.
type original struct {
	key      *record.PublicKey
	envelope *record.Envelope
	receipt  *record.Receipt
	// basis is that of the run's countersignature, if it has one and is from another batch.
	basis record.Digest
}

// An Origin is an earlier batch from which runs were reused.
type Origin struct {
	Batch record.BatchID
	KeyID record.Digest
	Runs  int
}

type batchTrial struct {
	batch record.BatchID
	trial int
}

func (o *original) place() batchTrial { return batchTrial{o.receipt.Batch, o.receipt.Trial} }

// A redoLine says that an earlier result of a trial was set aside.
type redoLine struct {
	head
	Trial int         `json:"trial"`
	Cause grade.Cause `json:"cause"`
}

func openOriginal(key *record.PublicKey, envelope *record.Envelope) (*original, error) {
	if key == nil || envelope == nil {
		return nil, errors.New("the original lacks its key or its receipt")
	}
	receipt, err := envelope.Receipt()
	if err != nil {
		return nil, fmt.Errorf("in the original, %w", err)
	}
	return &original{key: key, envelope: envelope, receipt: receipt}, nil
}

// checkOriginal checks that a reused run is the one that its first receipt is for.
func checkOriginal(run *Run, trusted bool) error {
	if run.original == nil {
		if !run.OriginalDigest.IsZero() {
			return errors.New("the receipt is for a reused run, and its original is not there")
		}
		return nil
	}
	first := run.original.receipt
	switch {
	case run.OriginalDigest != record.Sum(run.original.envelope.Payload):
		return errors.New("the original is not the one that the receipt names")
	case run.Asked != nil, run.Repeats() && run.Stage != record.StageChecker, !first.OriginalDigest.IsZero():
		return errors.New("a reused run must be a planned one, with the receipt of the other batch that made it")
	case first.RecordDigest != run.RecordDigest, first.Stage != run.Stage, first.Room != run.Room, first.Engine != run.Engine,
		first.Ending != run.Ending, first.CPUMicros != run.CPUMicros, (first.Purpose == record.Triage) != (run.Purpose == record.Triage):
		return errors.New("the reused run differs from its original")
	case run.BilledMS != 0 || run.Settles != 0:
		return errors.New("a reused run is billed again")
	case trusted:
		return nil
	}
	if err := run.original.envelope.Verify(run.original.key); err != nil {
		return fmt.Errorf("in the original, %w", err)
	}
	return nil
}

// Repeats reports whether the run is a checker's that was made for another trial of this batch, whose submission was the same.
func (r *Run) Repeats() bool { return r.original != nil && !r.IsReused() }

// IsReused reports whether the run was made by an earlier batch.
func (r *Run) IsReused() bool { return r.MadeBy() != r.Batch }

// MadeBy returns the batch that made the run, which is its own unless [Run.IsReused].
func (r *Run) MadeBy() record.BatchID {
	if r.original != nil {
		return r.original.receipt.Batch
	}
	return r.Batch
}

// checkReusedOnce keeps one old trial from standing for two new ones. A checker's run follows from its request, so it may serve many.
func (b *Bundle) checkReusedOnce(run *Run) error {
	if run.Repeats() && (b.Plan.Suite == nil || run.original.key.ID() != b.Key.ID() || run.original.receipt.Plan != run.Plan) {
		return errors.New("only a suite repeats a checker's run, and under its own key and plan")
	}
	if o := run.original; o != nil && run.Stage != record.StageChecker {
		if trial, seen := b.reusedAs[o.place()]; seen && trial != run.Trial {
			return fmt.Errorf("trial %d reuses the runs that trial %d has", run.Trial, trial)
		}
	}
	return nil
}

func (b *Bundle) countReused(run *Run) {
	o := run.original
	if o == nil {
		return
	}
	if run.Repeats() {
		b.Repeated++
		return
	}
	b.Reused++
	b.reusedIn.set(run.Trial, true)
	if run.Stage != record.StageChecker {
		b.reusedAs[o.place()] = run.Trial
	}
	origin := Origin{Batch: o.receipt.Batch, KeyID: o.key.ID()}
	at, known := b.originAt[origin]
	if !known {
		at, b.originAt[origin], b.Origins = len(b.Origins), len(b.Origins), append(b.Origins, origin)
	}
	b.Origins[at].Runs++
}

// HasReused reports whether any of a trial's runs is reused.
func (b *Bundle) HasReused(trial int) bool { return b.reusedIn.get(trial) }

func (l *redoLine) apply(b *Bundle) error {
	switch {
	case b.Plan.Mode != plan.ModeSweep || l.Trial < 0 || l.Trial >= b.Plan.AllTrials() || b.RunsOf(l.Trial) > 0:
		return fmt.Errorf("the plan has no trial %d that has yet to run", l.Trial)
	case !slices.Contains(grade.Failed.Causes(), l.Cause) && !slices.Contains(grade.Disagreed.Causes(), l.Cause):
		return fmt.Errorf("%.40q is no cause to redo a trial", l.Cause)
	}
	b.Redone[l.Trial] = append(b.Redone[l.Trial], l.Cause)
	return nil
}

var errNoReuse = errors.New("a format 1 bundle cannot reuse another")

// Redo records that an earlier batch's result for a trial, which had this cause, is set aside.
func (w *Writer) Redo(trial int, cause grade.Cause) error {
	if w.Format() == 1 {
		return errNoReuse
	}
	return w.append(&redoLine{head: head{Type: typeRedo}, Trial: trial, Cause: cause}, smallLine)
}

// Repeat gives a suite's trial the checker's run that this writer has stored for the same request.
func (w *Writer) Repeat(trial int, was *Run) error {
	// The stored run gets its envelope in the background. Signing again gives the same one.
	envelope, err := signV2(was.Receipt, w.out.key)
	if err != nil {
		return err
	}
	return w.Reuse(trial, w.Bundle, []*Run{{Receipt: was.Receipt, Answer: was.Answer, Envelope: envelope, RoomSig: was.RoomSig}})
}

// Reuse carries runs of one of old's trials into a trial here, each with its original receipt. It checks them
// as [Writer.AddRun] does. They are stored together or not at all, so that no crash can drop half a mismatch.
func (w *Writer) Reuse(trial int, old *Bundle, runs []*Run) (err error) {
	if w.Format() == 1 {
		return errNoReuse
	}
	w.out.together.Lock()
	defer w.out.together.Unlock()
	for i, was := range runs {
		run := &Run{Receipt: was.Receipt, Answer: was.Answer, Note: was.Note, original: was.original}
		if run.original == nil {
			if run.original, err = openOriginal(old.Key, was.Envelope); err != nil {
				return err
			}
		}
		// A room that has no key here drops the countersignature.
		if at := w.Tally.Room(run.Room); at >= 0 && w.Tally.Rooms()[at].Key != nil {
			if run.RoomSig = was.RoomSig; run.MadeBy() == old.Batch {
				run.original.basis = old.basisOf(run.original.receipt.Trial)
			}
		}
		run.Trial, run.BilledMS, run.OriginalDigest = trial, 0, record.Sum(run.original.envelope.Payload)
		run.Copy, run.Attempt = w.Tally.Answered(trial, run.Stage).Len(), w.Tally.Attempts(trial, run.Stage)+1
		if run.Purpose != record.Triage {
			run.Purpose = w.purposeOf(trial)
		}
		if err := w.AddRun(run); err != nil {
			return err
		}
		if run.Session.IsZero() || slices.ContainsFunc(runs[i+1:], func(later *Run) bool { return later.Session == run.Session }) {
			continue
		}
		if err := w.CloseSession(SessionEnd{Session: run.Session, Expired: old.expired[run.Session]}); err != nil {
			return err
		}
	}
	return nil
}
