package bundle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A Timestamp is an authority's RFC 3161 response, as the bundle stores it. Reading a bundle does not look inside it.
type Timestamp struct {
	Response []byte
	// Of is the digest that the response must be for.
	Of record.Digest
}

// A Stamper gets an authority's RFC 3161 response for a SHA-256 digest.
type Stamper func(context.Context, record.Digest) ([]byte, error)

// A timestampLine has the timestamp of the plan's line. The seal holds its own, so that it stays the last line.
type timestampLine struct {
	head
	Response []byte `json:"response"`
}

// CanStampPlan reports whether a timestamp of the plan would still come before all that follows from it.
func (b *Bundle) CanStampPlan() bool { return b.Format() > 1 && b.Runs == 0 && len(b.basisFrom) == 1 }

func (l *timestampLine) apply(b *Bundle) error {
	if !b.CanStampPlan() || len(l.Response) == 0 {
		return errors.New("the plan can have one timestamp, before any round or run")
	}
	// Rooms countersign this line's digest, which nobody can know before the authority has answered.
	b.PlanStamp, b.basisFrom = &Timestamp{l.Response, b.bases[0]}, append(b.basisFrom, 0)
	return nil
}

// stamped returns the digest of a seal without its timestamp and its signature.
func (l sealLine) stamped(f format) (record.Digest, error) {
	l.Timestamp, l.Sig = nil, nil
	text, err := f.encodeLine(&l, nil)
	return record.Sum(text), err
}

func (b *Bundle) noteStart(run *Run) {
	// A date before 1970 could be the zero time, which stands for no run.
	if started := time.UnixMilli(max(run.StartedMS, 0)).UTC(); !run.IsReused() && (b.FirstRun.IsZero() || started.Before(b.FirstRun)) {
		b.FirstRun = started
	}
}

// StampPlan stores a timestamp of the plan's line. The bundle must be one that [Bundle.CanStampPlan].
func (w *Writer) StampPlan(ctx context.Context, stamp Stamper) error {
	response, err := stamp(ctx, w.Basis(0))
	if err != nil {
		return err
	}
	return w.append(&timestampLine{head{Type: typeTimestamp}, response}, smallLine)
}

// SealStamped is [Writer.Seal] with a timestamp. Unlike the other methods it waits until all else is stored, since the
// seal names the line before it. If there is no timestamp to be had, the bundle is left unsealed.
func (w *Writer) SealStamped(ctx context.Context, stamp Stamper) error {
	if w.Format() == 1 {
		return errors.New("a format 1 bundle cannot hold a timestamp")
	}
	for w.Flush(); !w.Status().Stored; w.Flush() {
		if err := w.Status().Err; err != nil {
			return err
		}
		select {
		case <-w.Progress():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	seal := w.newSeal()
	linked := *seal
	linked.Prev = w.out.head
	digest, err := linked.stamped(w.format)
	if err != nil {
		return err
	}
	if seal.Timestamp, err = stamp(ctx, digest); err != nil || len(seal.Timestamp) == 0 {
		return cmp.Or(err, errors.New("the seal's timestamp is empty"))
	}
	if err := w.append(seal, smallLine); err != nil {
		return err
	}
	w.SealStamp.Of = digest // the rules took it from the line without its link
	return nil
}
