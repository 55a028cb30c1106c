package page

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// maxRows is as many as a browser can filter. A link still opens any candidate.
	maxRows = 100_000
	// maxTrialsEach bounds a candidate's list of trials.
	maxTrialsEach = 20_000
	maxParameters = 200
)

// details writes the files that a page loads on demand. Runs and their files are written as they
// are scanned, so that none is held; the candidates follow, and say where each trial's runs went.
type details struct {
	*content
	rows, candidates, runs, contents fileSeries
	// keepBytes is how much of each output is kept.
	keepBytes int
	// runFiles says, in the order of the runs and then by trial, which files hold a trial's runs.
	runFiles []runFile
	// stored has the place of each file's content that was kept, and storedBytes what they took.
	stored      map[record.Digest]place
	storedBytes int
	// leaders marks the best candidates, for whose files some room is set aside.
	leaders map[int]bool
	// secret marks the checker and its files.
	secret map[record.Digest]bool
	// code has each entry's source, and program the files that all candidates share.
	code    map[*plan.Entry][]fileDetail
	program []fileDetail
	// withRuns marks the trials of a suite whose runs are kept.
	withRuns []bool
}

type runFile struct{ trial, file int32 }

// A detailsIndex is all that the page itself holds of its details.
type detailsIndex struct {
	Folder string `json:"folder"`
	// These have the integrity of each file of a series.
	Rows       []string `json:"rows"`
	Candidates []string `json:"candidates"`
	Runs       []string `json:"runs"`
	Contents   []string `json:"contents"`
	// Firsts has the number of the first candidate in each of their files. Count includes the controls.
	Firsts   []int                  `json:"firsts"`
	RowCount int                    `json:"rowCount"`
	Count    int                    `json:"count"`
	Program  []fileDetail           `json:"program"`
	Metrics  []string               `json:"metrics"`
	Meanings map[grade.Cause]string `json:"meanings"`
}

func (index *detailsIndex) hashes() []string {
	if index == nil {
		return nil
	}
	return slices.Concat(index.Rows, index.Candidates, index.Runs, index.Contents)
}

func linkToDetails(candidate, trial int) string {
	return fmt.Sprintf("#candidate=%d&trial=%d", candidate, trial)
}

func newDetails(c *content, write func(name string, content []byte) error) *details {
	// Files grow with a very large batch, since the page holds the hash of each.
	series := fileSeries{write: write, fileBytes: max(256<<10, c.Runs)}
	d := &details{
		content: c, rows: series, candidates: series, runs: series, contents: series,
		keepBytes: min(max(allOutputBytes/max(c.Runs, 1), leastOutputBytes), mostOutputBytes),
		stored:    map[record.Digest]place{}, leaders: map[int]bool{}, secret: map[record.Digest]bool{},
	}
	for _, s := range head(c.standings, maxLeaders) {
		d.leaders[s.Candidate] = true
	}
	if c.Plan.Checker != nil {
		for _, source := range append([]plan.Source{c.Plan.Checker.Main}, c.Plan.Checker.Files...) {
			d.secret[source.Digest] = true
		}
	}
	if c.Plan.Suite == nil {
		d.addCode()
		return d
	}
	d.chooseSamples()
	d.addSamples()
	return d
}

func (d *details) addRun(run *bundle.Run) error {
	if d.withRuns != nil && !d.withRuns[run.Trial] {
		return nil
	}
	at := runFile{int32(run.Trial), d.runs.add(d.describeRun(run))[0]}
	if n := len(d.runFiles); n == 0 || d.runFiles[n-1] != at {
		d.runFiles = append(d.runFiles, at)
	}
	return cmp.Or(d.runs.err, d.contents.err)
}

// finish writes the rest, once every run has been added and the candidates are ranked.
func (d *details) finish() (*detailsIndex, error) {
	p := d.Plan
	index := &detailsIndex{Folder: DetailsFolder, Count: p.Candidates() + len(p.Controls), RowCount: min(len(d.standings), maxRows), Program: d.program, Meanings: analysis.CauseMeanings}
	for _, name := range d.ranked.MetricNames() {
		index.Metrics = append(index.Metrics, human.Short(name))
	}
	slices.SortFunc(d.runFiles, func(a, b runFile) int { return cmp.Or(cmp.Compare(a.trial, b.trial), cmp.Compare(a.file, b.file)) })
	if d.runFiles = slices.Compact(d.runFiles); p.Suite != nil {
		d.finishSuite(index)
	} else {
		d.finishCandidates(index)
	}
	index.Rows, index.Candidates, index.Runs, index.Contents = d.rows.finish(), d.candidates.finish(), d.runs.finish(), d.contents.finish()
	return index, errors.Join(d.rows.err, d.candidates.err, d.runs.err, d.contents.err)
}

func (d *details) finishCandidates(index *detailsIndex) {
	p := d.Plan
	ranks := make([]int32, index.Count)
	for i, s := range d.standings {
		if ranks[s.Candidate] = int32(s.Rank); i < maxRows {
			d.rows.add(d.table.row(s, linkToDetails))
		}
	}
	// Each candidate's trials, of all its rounds, form a chain that ends in -1.
	first, next := slices.Repeat([]int32{-1}, index.Count), make([]int32, d.Trials())
	for trial := d.Trials() - 1; trial >= 0; trial-- {
		candidate := p.CandidateOf(trial)
		first[candidate], next[trial] = int32(trial), first[candidate]
	}
	for candidate, rank := range ranks {
		s := d.Tally.Standing(candidate)
		s.Rank = int(rank)
		detail := d.describeCandidate(s)
		for trial := first[candidate]; trial >= 0; trial = next[trial] {
			if len(detail.Trials) < maxTrialsEach {
				detail.Trials = append(detail.Trials, d.describeTrial(int(trial)))
			} else {
				detail.MoreTrials++
			}
		}
		if d.candidates.add(detail)[1] == 0 {
			index.Firsts = append(index.Firsts, candidate)
		}
	}
}

type candidateDetail struct {
	rankingRow
	Name string `json:"name"`
	// Control says what is expected of one.
	Control string `json:"control,omitempty"`
	// Params and Labels are names with their values.
	Params [][2]string  `json:"params,omitempty"`
	Labels [][2]string  `json:"labels,omitempty"`
	Code   []fileDetail `json:"code,omitempty"`
	// RankedFrom is the first of the trials on which it is ranked.
	RankedFrom int           `json:"rankedFrom"`
	Trials     []trialDetail `json:"trials"`
	MoreTrials int           `json:"moreTrials,omitempty"`
}

func (d *details) describeCandidate(s grade.Standing) *candidateDetail {
	p := d.Plan
	pairs := func(params plan.Params) (all [][2]string) {
		for _, param := range head(params, maxParameters) {
			all = append(all, [2]string{human.Short(param.Name), human.Long(plan.Argument(param.Value))})
		}
		return all
	}
	detail := &candidateDetail{
		rankingRow: d.table.row(s, linkToDetails), Name: d.names.Candidate(s.Candidate),
		Params: pairs(d.names.Flatten(p.CandidateParams(s.Candidate))), Labels: pairs(analysis.Labels(p, s.Candidate)),
		Code: d.code[p.Entry(s.Candidate)], RankedFrom: p.Reach(s.Candidate).FirstTrial,
	}
	if control := s.Candidate - p.Candidates(); control >= 0 {
		detail.Control = analysis.Expectation(&p.Controls[control])
	}
	return detail
}

type trialDetail struct {
	Trial    int           `json:"trial"`
	Round    *int          `json:"round,omitempty"`
	Scenario string        `json:"scenario,omitempty"`
	Verdict  string        `json:"verdict"`
	Cause    grade.Cause   `json:"cause,omitempty"`
	Reused   bool          `json:"reused,omitempty"`
	Redone   []grade.Cause `json:"redone,omitempty"`
	// Metrics are in the order of the index's. Only a trial that scored has any.
	Metrics []string `json:"metrics,omitempty"`
	// Runs are the numbers of the files that hold its runs.
	Runs []int32 `json:"runs,omitempty"`
}

func (d *details) describeTrial(trial int) trialDetail {
	p, outcome := d.Plan, d.Tally.Outcome(trial)
	t := trialDetail{
		Trial: trial, Scenario: d.names.Scenario(trial), Verdict: string(outcome.Verdict), Cause: outcome.Cause,
		Reused: d.HasReused(trial), Redone: d.Redone[trial], Runs: d.filesOf(trial),
	}
	if analysis.HasRounds(p) {
		t.Round = new(p.RoundOf(trial))
	}
	if outcome.Verdict.Scores() {
		if t.Verdict = "did not pass"; !analysis.HasPass(p) {
			t.Verdict = string(outcome.Verdict)
		} else if outcome.Passed {
			t.Verdict = "passed"
		}
		for _, name := range d.ranked.MetricNames() {
			text := noValue
			if value := d.ranked.Metrics.Value(name, trial); !math.IsNaN(value) {
				text = human.Number(value)
			}
			t.Metrics = append(t.Metrics, text)
		}
	}
	return t
}

// filesOf returns the numbers of the files that hold a trial's runs.
func (d *details) filesOf(trial int) (files []int32) {
	at, _ := slices.BinarySearchFunc(d.runFiles, trial, func(r runFile, trial int) int { return int(r.trial) - trial })
	for ; at < len(d.runFiles) && int(d.runFiles[at].trial) == trial; at++ {
		files = append(files, d.runFiles[at].file)
	}
	return files
}
