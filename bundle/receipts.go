package bundle

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const typeReceipts lineType = "receipts"

// A receiptFile is one trial's runs, in a form that can be checked alone.
type receiptFile struct {
	key      *record.PublicKey
	requests []*record.Request
	// Only the answers and envelopes of the runs are stored.
	runs []*Run
	// words has an entry for each that is countersigned. Its signature and its original are then stored too.
	words map[*Run]*roomsWord
}

// RunsFor reads one trial's runs again, in the bundle's order, with the bytes of all their outputs.
func (b *Bundle) RunsFor(ctx context.Context, trial int) ([]*Run, error) {
	var runs []*Run
	err := b.Scan(ctx, func(t int) bool { return t == trial }, func(run *Run) error {
		runs = append(runs, run)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return runs, b.Fill(ctx, runs...)
}

// Receipts returns a file with one trial's requests, answers and receipts,
// which [ReadReceipts] checks. It discloses no other candidate.
func (b *Bundle) Receipts(ctx context.Context, trial int) ([]byte, error) {
	runs, err := b.RunsFor(ctx, trial)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("trial %d has not run", trial)
	}
	file := receiptFile{key: b.Key, runs: runs, words: map[*Run]*roomsWord{}}
	seen := map[record.Digest]bool{}
	for _, run := range runs {
		if !run.RoomSig.IsZero() {
			file.words[run] = b.wordOn(run, &b.Tally.Rooms()[b.Tally.Room(run.Room)])
		}
		if seen[run.Request] {
			continue
		}
		seen[run.Request] = true
		request, err := b.Request(run, runs)
		if err != nil {
			return nil, err
		}
		file.requests = append(file.requests, request)
	}
	text, err := b.format.encodeReceipts(file)
	return append(text, '\n'), err
}

// IsReceipts reports whether a file that starts with these bytes is a receipt file.
func IsReceipts(start []byte) bool { return typeOf(start) == typeReceipts }

// ReadReceipts checks a receipt file: each signature, and each request and
// answer against its receipt. It returns the key that signed and the runs, with
// their requests. It cannot tell whether the batch had other runs of the trial.
func ReadReceipts(text []byte) (*record.PublicKey, []*Run, error) {
	if err := checkShape(text); err != nil {
		return nil, nil, err
	}
	format, err := formatOf(text)
	if err != nil {
		return nil, nil, err
	}
	file, err := format.decodeReceipts(text)
	if err != nil {
		return nil, nil, err
	}
	if len(file.runs) == 0 {
		return nil, nil, errors.New("the receipt file holds no run")
	}
	requests, used := map[record.Digest]*record.Request{}, map[record.Digest]bool{}
	for _, request := range file.requests {
		if request == nil || !request.WellFormed() {
			return nil, nil, errors.New("a request has fields that its digest does not cover")
		}
		requests[request.Digest()] = request
	}
	for i, run := range file.runs {
		if err := openReceipt(run, file.key, requests, file.words[run]); err != nil {
			return nil, nil, fmt.Errorf("run %d: %w", i+1, err)
		}
		if first := file.runs[0]; run.Batch != first.Batch || run.Trial != first.Trial {
			return nil, nil, fmt.Errorf("run %d belongs to another trial", i+1)
		}
		used[run.Request] = true
	}
	if len(used) != len(file.requests) {
		return nil, nil, errors.New("the file holds a request that no receipt names")
	}
	return file.key, file.runs, nil
}

// openReceipt checks a run of a receipt file, and fills in its receipt and request.
func openReceipt(run *Run, key *record.PublicKey, requests map[record.Digest]*record.Request, word *roomsWord) error {
	if run.Envelope == nil {
		return errors.New("it has no receipt")
	}
	if err := run.Envelope.Verify(key); err != nil {
		return err
	}
	receipt, err := run.Envelope.Receipt()
	if err != nil {
		return err
	}
	if run.Receipt = *receipt; word != nil {
		if err := checkOriginal(run, false); err != nil {
			return err
		}
		if !word.holds(run) {
			return errors.New("its countersignature is wrong")
		}
	}
	if run.Asked = requests[receipt.Request]; run.Asked == nil {
		return errors.New("the request that was signed is not in the file")
	}
	return checkAnswer(run, run.Asked, plan.MaxOutputBytes)
}
