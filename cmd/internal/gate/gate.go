// Package gate decides whether a batch is green, alone or against a baseline,
// and writes the reasons as text, Markdown or JUnit.
//
// Trials are matched with the baseline's by their parameters, so the code may change between the two.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Options say what a batch is compared with.
type Options struct {
	// Baseline may be nil.
	Baseline *bundle.Bundle
	// Tolerance is how much worse a trial's metric may get, in its own units.
	Tolerance float64
	Known     []Known
}

// A category is a heading of the report, under which trials or rooms are listed.
type category int

const (
	unremarkable category = iota
	mismatch
	regression
	incomplete
	failed
	accepted
	oldMismatch
	changedBytes
	added
	removed
	changedRoom
	unusedKnown
	categories
)

var titles = [categories]string{
	mismatch: "New mismatches", regression: "Worse scores", incomplete: "Incomplete trials", failed: "Failed trials",
	accepted: "Known differences", oldMismatch: "Mismatches that the baseline has too", changedBytes: "Changed bytes",
	added: "Added trials", removed: "Removed trials", changedRoom: "Changed engines and images",
	unusedKnown: "Known differences that did not occur",
}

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

	batch   *bundle.Bundle
	options Options
	// baselineTrials finds a trial of the baseline by keyOf its parameters.
	baselineTrials map[record.Digest]int
	sections       [categories]section
	notes          []string
	// batchProblems counts the Problems about the batch as a whole. They come first.
	batchProblems int
}

// Judge decides whether a batch is green.
func Judge(b *bundle.Bundle, options Options) *Result {
	r := &Result{batch: b, options: options, baselineTrials: map[record.Digest]int{}}
	if old := options.Baseline; old != nil {
		for trial := range old.Plan.Trials() {
			r.baselineTrials[keyOf(old.Plan.Params(trial))] = trial
		}
	}
	used, matched := make([]bool, len(options.Known)), map[int]bool{}
	for trial := range b.Plan.Trials() {
		a := r.assess(trial)
		if a.known >= 0 {
			used[a.known] = true
		}
		if a.before >= 0 {
			matched[a.before] = true
		} else if options.Baseline != nil {
			r.addTrial(added, b.Plan, trial, "")
		}
		r.addTrial(a.category, b.Plan, trial, a.detail)
	}
	for i, known := range options.Known {
		if !used[i] {
			r.add(unusedKnown, known.source, describe(known.params))
		}
	}
	r.checkBatch()
	if options.Baseline != nil {
		r.checkBaseline(matched)
	}
	r.batchProblems = len(r.Problems)
	for _, red := range []category{mismatch, regression} {
		if n := r.sections[red].count; n > 0 {
			r.problem("%s: %d", strings.ToLower(r.title(red)), n)
		}
	}
	return r
}

func (r *Result) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *Result) title(c category) string {
	if c == mismatch && r.options.Baseline == nil {
		return "Mismatches"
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
		name = strings.TrimSuffix(fmt.Sprintf("trial %d: %s", trial, describe(p.Params(trial))), ": ")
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

// keyOf identifies a trial by its parameters, in whatever order they come.
func keyOf(params plan.Params) record.Digest {
	slices.SortFunc(params, func(a, b plan.Param) int { return cmp.Compare(a.Name, b.Name) })
	return record.Sum([]byte(params.JSON()))
}
