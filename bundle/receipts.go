package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const typeReceipts lineType = "receipts"

// receiptFile is one trial's runs, in a form that can be checked alone.
type receiptFile struct {
	Type     lineType          `json:"type"`
	Format   int               `json:"format"`
	Key      *record.PublicKey `json:"key"`
	Requests []*record.Request `json:"requests"`
	Runs     []receiptRun      `json:"runs"`
}

type receiptRun struct {
	Result   *record.Result   `json:"result,omitempty"`
	Envelope *record.Envelope `json:"envelope"`
}

// RunsFor reads one trial's runs again, in the bundle's order.
func (b *Bundle) RunsFor(ctx context.Context, trial int) ([]*Run, error) {
	var runs []*Run
	err := b.Scan(ctx, func(t int) bool { return t == trial }, func(run *Run) error {
		runs = append(runs, run)
		return nil
	})
	return runs, err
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
	file := receiptFile{Type: typeReceipts, Format: Format, Key: b.Key}
	seen := map[record.Digest]bool{}
	for _, run := range runs {
		file.Runs = append(file.Runs, receiptRun{Result: run.Answer, Envelope: run.Envelope})
		if seen[run.Request] {
			continue
		}
		seen[run.Request] = true
		request, err := b.Request(run, runs)
		if err != nil {
			return nil, err
		}
		file.Requests = append(file.Requests, request)
	}
	text, err := json.Marshal(&file)
	return append(text, '\n'), err
}

// IsReceipts reports whether a file that starts with these bytes is a receipt file.
func IsReceipts(start []byte) bool { return typeOf(start) == typeReceipts }

// ReadReceipts checks a receipt file: each signature, and each request and
// answer against its receipt. It returns the key that signed and the runs, with
// their requests. It cannot tell whether the batch had other runs of the trial.
func ReadReceipts(text []byte) (*record.PublicKey, []*Run, error) {
	if err := checkFormat(text); err != nil {
		return nil, nil, err
	}
	var file receiptFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, nil, fmt.Errorf("the receipt file is unreadable: %w", err)
	}
	again, err := json.Marshal(&file)
	if err != nil || !bytes.Equal(again, bytes.TrimRight(text, "\r\n")) ||
		file.Type != typeReceipts || file.Format != Format || file.Key == nil || len(file.Runs) == 0 {
		return nil, nil, errors.New("the receipt file is not encoded as fanseal writes it")
	}
	requests, used := map[record.Digest]*record.Request{}, map[record.Digest]bool{}
	for _, request := range file.Requests {
		if request == nil || !request.WellFormed() {
			return nil, nil, errors.New("a request has fields that its digest does not cover")
		}
		requests[request.Digest()] = request
	}
	runs := make([]*Run, len(file.Runs))
	for i, entry := range file.Runs {
		if runs[i], err = entry.check(file.Key, requests); err != nil {
			return nil, nil, fmt.Errorf("run %d: %w", i+1, err)
		}
		if runs[i].Batch != runs[0].Batch || runs[i].Trial != runs[0].Trial {
			return nil, nil, fmt.Errorf("run %d belongs to another trial", i+1)
		}
		used[runs[i].Request] = true
	}
	if len(used) != len(file.Requests) {
		return nil, nil, errors.New("the file holds a request that no receipt names")
	}
	return file.Key, runs, nil
}

func (r receiptRun) check(key *record.PublicKey, requests map[record.Digest]*record.Request) (*Run, error) {
	if r.Envelope == nil {
		return nil, errors.New("it has no receipt")
	}
	if err := r.Envelope.Verify(key); err != nil {
		return nil, err
	}
	receipt, err := r.Envelope.Receipt()
	if err != nil {
		return nil, err
	}
	request := requests[receipt.Request]
	if request == nil {
		return nil, errors.New("the request that was signed is not in the file")
	}
	run := &Run{Receipt: *receipt, Answer: r.Result, Asked: request, Envelope: r.Envelope}
	return run, checkAnswer(receipt, request, r.Result, plan.MaxOutputBytes)
}
