// Package gate decides whether a batch is green, alone or against a baseline,
// and writes the reasons as text, Markdown or JUnit.
//
// A trial is joined with the baseline's by its file and parameters, so the code may change between the two.
package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Options say what a batch is compared with.
type Options struct {
	// Baseline may be nil.
	Baseline *bundle.Bundle
	// Tolerance is how much worse a trial's metric may get, in its own units.
	Tolerance float64
	Known     []Known
	// Label groups the candidates, if it is set, and Groups describes each group.
	Label  string
	Groups []string
}

// A category is a heading of the report, under which trials or rooms are listed.
type category int

const (
	unremarkable category = iota
	mismatch
	worseMismatch
	regression
	lostSupport
	unchecked
	incomplete
	failed
	accepted
	oldMismatch
	wasFailure
	notPassed
	unsupported
	changedBytes
	added
	removed
	changedRoom
	unusedKnown
	looseKnown
	categories
)

var titles = [categories]string{
	mismatch: "New mismatches", regression: "Worse scores", incomplete: "Incomplete trials", failed: "Failed trials",
	accepted: "Known differences", oldMismatch: "Mismatches that the baseline has too", changedBytes: "Changed bytes",
	added: "Added trials", removed: "Removed trials", changedRoom: "Changed engines and images",
	worseMismatch: "Mismatches that got worse", wasFailure: "Mismatches that were failures", unusedKnown: "Known differences that did not occur",
	looseKnown: "Known differences that name no rooms", unchecked: "Unchecked trials",
	lostSupport: "Trials that can no longer run", notPassed: "Trials that pass in no room", unsupported: "Unsupported trials",
}

// reds are the categories that make a batch red.
var reds = []category{mismatch, worseMismatch, regression, lostSupport}

// A section counts all the entries of one category, and keeps a line for the first maxListed.
type section struct {
	count int
	lines []string
}

const maxListed = 50

// A Result is the gate's decision and its reasons.
type Result struct {
	// Problems make the batch red. With none it is green.
	Problems []string
	// Unfinished is set when one of the problems is a batch without its seal.
	Unfinished bool

	batch   *night
	options Options
	// baseline and join are nil when there is no baseline.
	baseline *night
	join     *join
	sections [categories]section
	notes    []string
	// differences says where the copies of each listed mismatch differ.
	differences map[int]string
	// reasons has a room's words on each of a suite's trials that did not pass everywhere.
	reasons map[int]string
	// batchProblems counts the Problems about the batch as a whole. They come first.
	batchProblems int
}

// Judge decides whether a batch is green. It may read the runs of both bundles again.
func Judge(ctx context.Context, b *bundle.Bundle, options Options) (r *Result, err error) {
	r = &Result{options: options}
	old := options.Baseline
	if r.batch, err = readNight(ctx, b, old != nil && old.Plan.Scoring.Pass == ""); err != nil {
		return nil, err
	}
	if old != nil {
		if r.baseline, err = readNight(ctx, old, false); err != nil {
			return nil, fmt.Errorf("the baseline: %w", err)
		}
		r.join = newJoin(b.Plan, old.Plan)
	}
	if old != nil && r.byMetrics() {
		if err := errors.Join(r.batch.readPrinted(ctx), r.baseline.readPrinted(ctx)); err != nil {
			return nil, err
		}
	}
	if b.Plan.Suite != nil {
		err = r.readReasons(ctx)
	}
	// A room's reason says more than the byte at which true and false differ.
	if err == nil && (b.Plan.Suite == nil || len(b.Plan.Suite.Entrants) > 0) {
		err = r.readDifferences(ctx)
	}
	if err != nil {
		return nil, err
	}
	matched := r.checkTrials()
	r.checkBatch()
	if old != nil {
		r.checkBaseline(matched)
	}
	r.batchProblems = len(r.Problems)
	for _, red := range reds {
		if n := r.sections[red].count; n > 0 {
			r.problem("%s: %d", strings.ToLower(r.title(red)), n)
		}
	}
	return r, nil
}

// checkTrials lists the trials and the known differences. It returns the baseline's trials that remain.
func (r *Result) checkTrials() (matched map[int]bool) {
	p, matched := r.batch.Plan, map[int]bool{}
	// apart has the rooms that stood apart under each known difference that occurred.
	apart := map[int][]string{}
	for trial := range p.Graded {
		a := r.assess(trial)
		if a.known >= 0 {
			apart[a.known] = slices.Compact(slices.Sorted(slices.Values(append(apart[a.known], r.batch.split(trial).apart()...))))
		}
		for _, l := range a.before {
			matched[l.before] = true
		}
		if r.baseline != nil && !slices.ContainsFunc(a.before, isSure) {
			r.addTrial(added, p, trial, "")
		}
		r.addTrial(a.category, p, trial, a.detail)
	}
	for i, known := range r.options.Known {
		if rooms, occurred := apart[i]; !occurred {
			r.add(unusedKnown, known.source, describe(known.params))
		} else if known.rooms == nil && known.cause != grade.CauseUnsupported {
			r.add(looseKnown, known.source, "add rooms: ["+strings.Join(rooms, ", ")+"]")
		}
	}
	return matched
}

func (r *Result) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *Result) title(c category) string {
	if c == mismatch && r.baseline == nil {
		return "Mismatches"
	}
	if c == changedBytes && r.byMetrics() {
		return "Changed metrics"
	}
	return titles[c]
}

func (r *Result) add(c category, subject, detail string) {
	s := &r.sections[c]
	if s.count++; len(s.lines) < maxListed {
		s.lines = append(s.lines, strings.TrimSuffix(plain.Clip(subject, maxTextBytes/2)+" - "+detail, " - "))
	}
}

// addTrial names a trial only if it will be listed, since there may be a million.
func (r *Result) addTrial(c category, p *plan.Plan, trial int, detail string) {
	name := ""
	if len(r.sections[c].lines) < maxListed {
		name = strings.TrimSuffix(fmt.Sprintf("trial %d: %s", trial, describeTrial(p, trial)), ": ")
	}
	r.add(c, name, detail)
}

func describe(params plan.Params) string {
	words := make([]string, len(params))
	for i, param := range params {
		words[i] = param.Name + "=" + param.Value
	}
	return strings.Join(words, ", ")
}
