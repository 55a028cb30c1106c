package scoreboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
)

const (
	proofsPerTrial       = 4
	maxProofRequestBytes = 128 << 10
	maxProofAnswerBytes  = 32 << 10
)

// proofs are the runs that page/check.js lets a reader recompute.
type proofs struct {
	Key      *record.PublicKey                 `json:"key"`
	Requests map[record.Digest]json.RawMessage `json:"requests"`
	Runs     []proof                           `json:"runs"`
}

type proof struct {
	Title   string        `json:"-"`
	Request record.Digest `json:"request"`
	// NoRequest and NoAnswer say why either is not on the page.
	NoRequest string           `json:"noRequest,omitempty"`
	NoAnswer  string           `json:"noAnswer,omitempty"`
	Answer    json.RawMessage  `json:"answer,omitempty"`
	Envelope  *record.Envelope `json:"envelope"`

	// place orders the trials, and request is the JSON form of what was asked.
	place   int
	request json.RawMessage
}

func (ps *proofs) add(b *bundle.Bundle, names namer, run *bundle.Run, place int) (err error) {
	taken := 0
	for _, p := range ps.Runs {
		if p.place == place {
			taken++
		}
	}
	// Of a planned session, the attempt's first call and the reading of its outputs say the most.
	dull := run.Asked == nil && run.Sequence != 2 && !isLastCall(b.Plan, run)
	if taken == proofsPerTrial || run.Answer == nil || dull {
		return nil
	}
	p := proof{Title: proofTitle(names, run), Request: run.Request, Envelope: run.Envelope, place: place}
	if p.Answer, err = encodeWithin(run.Answer, maxProofAnswerBytes); err != nil {
		return err
	}
	if p.Answer == nil {
		p.NoAnswer = "it is too long"
	}
	p.NoRequest = "it holds the checker and its files"
	if run.Stage == record.StageProgram {
		request, err := b.Request(run, nil)
		if err != nil {
			return err
		}
		if p.request, err = encodeWithin(request, maxProofRequestBytes); err != nil {
			return err
		}
		if p.NoRequest = ""; p.request == nil {
			p.NoRequest = "it is too long"
		}
	}
	ps.Runs = append(ps.Runs, p)
	return nil
}

// encodeWithin returns nil for a value whose JSON is longer than the limit.
func encodeWithin(value any, limit int) (json.RawMessage, error) {
	text, err := json.Marshal(value)
	if len(text) > limit {
		return nil, nil
	}
	return text, err
}

func proofTitle(names namer, run *bundle.Run) string {
	title := fmt.Sprintf("Session %d", run.Trial)
	if run.Asked == nil {
		title = fmt.Sprintf("Trial %d", run.Trial)
	}
	if run.Sequence > 0 {
		title += fmt.Sprintf(", call %d", run.Sequence)
	}
	if run.Stage == record.StageChecker {
		title += ", checker"
	}
	if run.Purpose == record.Triage {
		title += ", triage"
	}
	title += " in " + short(run.Room)
	if run.Asked == nil {
		title += ": " + trialTitle(names, run.Trial)
	}
	return title
}

// first returns the first n runs, each request once.
func (ps *proofs) first(n int, key *record.PublicKey) *proofs {
	slices.SortStableFunc(ps.Runs, func(a, b proof) int { return cmp.Compare(a.place, b.place) })
	kept := &proofs{Key: key, Requests: map[record.Digest]json.RawMessage{}, Runs: ps.Runs[:min(n, len(ps.Runs))]}
	for _, p := range kept.Runs {
		if p.request != nil {
			kept.Requests[p.Request] = p.request
		}
	}
	return kept
}
