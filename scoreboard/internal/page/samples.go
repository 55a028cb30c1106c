package page

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// A suite's details have cells in the place of candidates. A cell is an entrant's samples of a problem, or a test's modes.
type cellDetail struct {
	Problem string `json:"problem"`
	Entrant string `json:"entrant,omitempty"`
	// Withheld is set if its code is the suite's own.
	Withheld bool              `json:"withheld,omitempty"`
	Verifier analysis.Verifier `json:"verifier,omitempty"`
	// First is the number of the first sample's trial. The others follow it.
	First   int            `json:"first"`
	Reasons []string       `json:"reasons"`
	Samples []sampleDetail `json:"samples"`
}

type sampleDetail struct {
	Mode string `json:"mode,omitempty"`
	// Verdict is empty if it passed. Reason is an index in the cell's, of which the first is empty.
	Verdict string        `json:"verdict,omitempty"`
	Cause   grade.Cause   `json:"cause,omitempty"`
	Reason  int           `json:"reason,omitempty"`
	Reused  bool          `json:"reused,omitempty"`
	Redone  []grade.Cause `json:"redone,omitempty"`
	Code    *place        `json:"code,omitempty"`
	Empty   bool          `json:"empty,omitempty"`
	// Runs are as a trial's. RunsLeftOut is set if it has some, and the details do not.
	Runs        []int32 `json:"runs,omitempty"`
	RunsLeftOut bool    `json:"runsLeftOut,omitempty"`
}

// cells yields the range of each cell's trials.
func (c *content) cells(yield func(first, end int) bool) {
	entries := c.Plan.Entries
	for first, end := 0, 1; first < len(entries); end++ {
		if end < len(entries) && entries[end].Sample > 0 {
			continue
		}
		if !yield(first, end) {
			return
		}
		first = end
	}
}

// chooseSamples marks the trials whose runs the details keep. In a large suite those are the first of each cell that
// did not pass, and then the first that did.
func (d *details) chooseSamples() {
	cells := 0
	for range d.cells {
		cells++
	}
	d.withRuns = make([]bool, d.Trials())
	for first, end := range d.cells {
		room := max(maxSamplesWithRuns/cells, 2)
		for _, passing := range []bool{false, true} {
			for trial := first; trial < end && room > 0; trial++ {
				passed := analysis.Passes(d.Tally.Outcome(trial)) && d.Tally.Declined(trial) == 0
				// Nothing links to a test that every room passed.
				if passed == passing && (!passed || !analysis.TestsRooms(d.Plan)) {
					d.withRuns[trial], room = true, room-1
				}
			}
		}
	}
}

// addSamples keeps the samples' code, and first that of those whose runs are kept.
func (d *details) addSamples() {
	for _, withRuns := range []bool{true, false} {
		for trial := range d.Plan.Entries {
			if source := d.Plan.Entries[trial].Source; d.withRuns[trial] == withRuns && !d.isSuitesOwn(trial) {
				d.describeFile(record.File{Content: d.Plan.Sources[source.Digest], Digest: source.Digest}, sampleBytes)
			}
		}
	}
}

func (d *details) finishSuite(index *detailsIndex) {
	for _, row := range head(d.sheet.Rows, maxRows) {
		d.rows.add(row)
	}
	for first, end := range d.cells {
		if d.candidates.add(d.describeCell(first, end))[1] == 0 {
			index.Firsts = append(index.Firsts, first)
		}
	}
	index.RowCount = min(len(d.sheet.Rows), maxRows)
}

func (d *details) describeCell(first, end int) *cellDetail {
	p := d.Plan
	cell := &cellDetail{Problem: human.Long(p.Problem(first).Name), Withheld: d.isSuitesOwn(first), First: first, Reasons: []string{""}}
	if !analysis.TestsRooms(p) {
		cell.Entrant = human.Short(p.Suite.Entrants[p.Entries[first].Entrant].Name)
	}
	if len(p.Problem(first).After) > 0 {
		cell.Verifier = analysis.VerifierOf(p.Problem(first))
	}
	for trial := first; trial < end; trial++ {
		outcome, reason := d.Tally.Outcome(trial), d.suiteRuns.Reason(trial)
		s := sampleDetail{
			Mode: human.Short(p.Entries[trial].Mode), Cause: outcome.Cause, Reason: slices.Index(cell.Reasons, reason), Reused: d.HasReused(trial), Redone: d.Redone[trial],
			Empty: p.Sources[p.Entries[trial].Digest] == "" && !cell.Withheld, Runs: d.filesOf(trial), RunsLeftOut: !d.withRuns[trial] && d.RunsOf(trial) > 0,
		}
		if s.Reason < 0 {
			s.Reason, cell.Reasons = len(cell.Reasons), append(cell.Reasons, reason)
		}
		if !outcome.Verdict.Scores() {
			s.Verdict = string(outcome.Verdict)
		} else if !outcome.Passed {
			s.Verdict = "did not pass"
		}
		if at, kept := d.stored[p.Entries[trial].Digest]; kept && !cell.Withheld {
			s.Code = &at
		}
		cell.Samples = append(cell.Samples, s)
	}
	return cell
}
