package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

const (
	maxReceipts, receiptsPerTrial   = 16, 4
	maxRequestBytes, maxAnswerBytes = 128 << 10, 32 << 10
)

// receipts are the data from which assets/check.js verifies runs in the reader's browser.
type receipts struct {
	Key      *record.PublicKey                 `json:"key"`
	Requests map[record.Digest]json.RawMessage `json:"requests"`
	Runs     []checkableRun                    `json:"runs"`
}

type checkableRun struct {
	Title   string        `json:"-"`
	Request record.Digest `json:"request"`
	// NoRequest and NoAnswer say why either is not on the page.
	NoRequest string           `json:"noRequest,omitempty"`
	NoAnswer  string           `json:"noAnswer,omitempty"`
	Answer    json.RawMessage  `json:"answer,omitempty"`
	Envelope  *record.Envelope `json:"envelope"`

	// order is the position of the run's trial in receiptTrials.
	order   int
	request json.RawMessage
}

func (c *content) addCheckable(run *bundle.Run, order int) (err error) {
	taken := 0
	for _, r := range c.checkable {
		if r.order == order {
			taken++
		}
	}
	// Of a planned session, keep only the attempt's own first call and the call that reads its outputs.
	skipped := run.Asked == nil && run.Sequence != 2 && !analysis.IsLastCall(c.Plan, run)
	if problem := c.Plan.Problem(run.Trial); problem != nil && len(problem.Before) > 0 {
		// Of a problem's own calls, keep also the one that starts its system.
		skipped = run.Sequence != 1 && run.Sequence != len(problem.Before)+1 && !analysis.IsLastCall(c.Plan, run)
	}
	if taken == receiptsPerTrial || run.Answer == nil || skipped {
		return nil
	}
	r := checkableRun{Title: c.runTitle(run), Request: run.Request, Envelope: run.Envelope, order: order}
	answer := *run.Answer
	answer.Artifacts = withSmallTexts(answer.Artifacts)
	if r.Answer, r.NoAnswer, err = encodeWithin(&answer, maxAnswerBytes); err != nil {
		return err
	}
	if c.isSolution(run) {
		r.Answer, r.NoAnswer = nil, "it is that of the suite's own solution"
	}
	switch {
	case run.Stage == record.StageChecker:
		r.NoRequest = "it holds the checker and its files"
	case c.Plan.Suite != nil && c.holdsSuitesOwn(run):
		r.NoRequest = "it holds the suite's own tests or solutions"
	default:
		request, err := c.Request(run, nil)
		if err != nil {
			return err
		}
		small := *request
		small.Files = withSmallTexts(small.Files)
		if r.request, r.NoRequest, err = encodeWithin(&small, maxRequestBytes); err != nil {
			return err
		}
	}
	c.checkable = append(c.checkable, r)
	return nil
}

// holdsSuitesOwn reports whether the request of a suite's first stage may have a test or a solution in it.
func (c *content) holdsSuitesOwn(run *bundle.Run) bool {
	switch analysis.RoleIn(c.Plan, run) {
	case analysis.SetUp:
		return len(c.Plan.Recipe(run.Trial, run.Stage, run.Sequence-1, "").Files) > 0
	case "":
		return run.Sequence == 0 || c.isSuitesOwn(run.Trial)
	default:
		return true
	}
}

// withSmallTexts leaves apart the content of the files that are known by their digests, but for a little text.
func withSmallTexts(files []record.File) []record.File {
	room := 8 << 10
	files = slices.Clone(files)
	for i, file := range files {
		switch {
		case file.Digest.IsZero():
		case len(file.Content) <= room && analysis.IsText(file.Content):
			room -= len(file.Content)
		default:
			files[i].Content = ""
		}
	}
	return files
}

// encodeWithin returns a value's JSON, or the reason for leaving it off the page.
func encodeWithin(value any, limit int) (text json.RawMessage, whyNot string, err error) {
	if text, err = json.Marshal(value); len(text) > limit {
		return nil, "it is too long", nil
	}
	return text, "", err
}

func (c *content) runTitle(run *bundle.Run) string {
	title, name := fmt.Sprintf("Session %d", run.Trial), ""
	if run.Asked == nil {
		title, name = fmt.Sprintf("Trial %d", run.Trial), ": "+c.names.Trial(run.Trial)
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
	return title + " in " + human.Short(run.Room) + name
}

// receipts takes the runs that fit on the page, and each of their requests once.
func (l *layout) receipts() *receipts {
	slices.SortStableFunc(l.checkable, func(a, b checkableRun) int { return cmp.Compare(a.order, b.order) })
	kept := &receipts{Key: l.Key, Requests: map[record.Digest]json.RawMessage{}, Runs: head(l.checkable, l.limit(maxReceipts))}
	for _, r := range kept.Runs {
		if r.request != nil {
			kept.Requests[r.Request] = r.request
		}
	}
	return kept
}
