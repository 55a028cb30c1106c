package scoreboard

import (
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A view is what the templates in page/ lay out. Users' text in it has been
// through package plain, but for outputs, which the templates pass to pieces.
type view struct {
	*frame
	Stamp, Name    string
	Batch          string
	Started, Ended string
	Producer       string
	Key, Plan      record.Digest
	Head           record.Digest
	Lines, Triaged int

	Live, Sealed, Stopped, Scores, Checked bool
	Unfinished, Finding, Agreement         string
	Figures                                []figure
	Counts                                 grade.Counts

	HeatMaps *heatMaps
	Profile  *profile
	Ranking  *ranking
	Grouping *grouping
	Controls []controlRow

	Failed, Disagreed, Incomplete             []causeCount
	Attempts, Surprises, Failures, Mismatches []*trialView

	Rooms          []roomRow
	SatOut         []satOutRow
	Cost, PerTrial string
	SampleEvery    int
	Charts         chartOptions
	Method         []fact
	Proofs         *proofs
	Omissions      []string
}

// A figure is one of the headline figures.
type figure struct{ Name, Value, Note string }

// A viewer makes one view of the evidence.
type viewer struct {
	*evidence
	options                                 Options
	candidateDimensions, scenarioDimensions []*dimension
	// halvings says how often every list has been halved to make the page fit.
	halvings  int
	shown     map[int]bool
	omissions []string
}

func newViewer(e *evidence, options Options) *viewer {
	v := &viewer{evidence: e, options: options}
	v.candidateDimensions, v.scenarioDimensions = dimensionsOf(e.Plan, e.standings)
	return v
}

// allow returns how many items a list may have that has at most the given number on a roomy page.
func (v *viewer) allow(most int) int { return max(most>>v.halvings, 1) }

// omit notes that only some of a kind of thing are shown, and returns how many are not.
func (v *viewer) omit(shown, of int, noun string) int {
	if shown < of {
		v.omissions = append(v.omissions, count(of-shown)+" of "+counted(of, noun))
	}
	return of - shown
}

func (v *viewer) view(halvings int) *view {
	const maxProofs = 16
	v.halvings, v.shown, v.omissions = halvings, map[int]bool{}, nil
	p, counts := v.Plan, v.Tally.Counts()
	const timeLayout = "2 January 2006, 15:04:05 UTC"
	out := &view{
		frame: pageFrame(), Stamp: stamp(v.options), Name: short(p.Name), Batch: short(string(v.Batch)), Producer: short(v.Producer),
		Started: v.Started.Format(timeLayout), Ended: v.Ended.Format(timeLayout),
		Key: v.Key.ID(), Plan: v.PlanDigest, Head: v.Head, Lines: v.Lines, Triaged: v.Triaged,
		Live: p.Mode == plan.ModeLive, Sealed: v.Sealed, Stopped: v.Stopped, Scores: scores(p), Checked: p.Checker != nil,
		Unfinished: unfinished(v.Bundle), Finding: finding(v.Bundle, v.standings), Agreement: v.agreement(),
		Figures: v.figures(), Counts: counts, SampleEvery: v.sampleEvery,
		Rooms: v.rooms(), Method: v.method(), Proofs: v.proofs.first(v.allow(maxProofs), v.Key),
	}
	// The ranking links to the trials that are shown, so they come first.
	out.Mismatches = openFirst(byTrial(v.trials(v.mismatches, maxMismatches)))
	out.Failures = byTrial(v.trials(v.failures, maxFailures))
	out.Surprises = openFirst(v.trials(v.surprises, maxSessions))
	out.Attempts = openFirst(v.trials(v.attempts, maxSessions))
	out.Ranking, out.Grouping, out.Controls = v.ranking(), v.grouping(), v.controls()
	out.HeatMaps, out.Profile, out.Charts, out.SatOut = v.heatMaps(), v.profile(), v.charts(), v.satOut()
	byVerdict := map[grade.Verdict][]causeCount{}
	for _, c := range v.causes {
		byVerdict[c.Verdict] = append(byVerdict[c.Verdict], c)
	}
	out.Failed, out.Disagreed, out.Incomplete = byVerdict[grade.Failed], byVerdict[grade.Disagreed], byVerdict[grade.Incomplete]
	if cost := v.CostUSD(); cost > 0 {
		out.Cost = dollars(cost)
		if done := counts.Trials - counts.Incomplete; done > 0 {
			out.PerTrial = dollars(cost / float64(done))
		}
	}
	v.omit(len(out.Mismatches), counts.Disagreed, "mismatch")
	v.omit(len(out.Failures), counts.Failed, "failed trial")
	if p.Task != nil {
		v.omit(len(v.shown), v.Trials(), "attempt")
	}
	out.Omissions = v.omissions
	return out
}

func (v *viewer) figures() []figure {
	counts, tiers := v.Tally.Counts(), v.tiers()
	runs := figure{"Signed runs", count(v.Runs), "sealed"}
	if !v.Sealed {
		runs.Note = "no seal"
	}
	rooms := figure{"Rooms", count(len(usedRooms(v.Bundle))), strings.Join(tiers, ", ")}
	if len(tiers) == 1 {
		rooms.Note += " tier"
	}
	cost := figure{"Cost", dollars(v.CostUSD()), "estimated"}
	if v.CostUSD() == 0 {
		cost.Note = "nothing billed"
	}
	wall := figure{"Wall time", duration(v.Wall), "operator’s clock"}
	if v.Plan.Mode == plan.ModeLive {
		return []figure{runs, {"Sessions", count(v.Trials()), "one sandbox each"}, rooms, wall, cost}
	}
	return []figure{
		runs, rooms,
		{"Trials that agree", count(counts.Agreed), "of " + count(counts.Trials)},
		{"Across engines", count(counts.CrossEngine), "of " + count(counts.Agreed) + " that agree"},
		wall, cost,
	}
}

// agreement says how far the rooms bear each other out.
func (v *viewer) agreement() string {
	counts := v.Tally.Counts()
	if v.Plan.Mode == plan.ModeLive {
		return "Each session ran once, in one sandbox, and no second room has checked it."
	}
	rooms := count(v.Plan.Agree.Copies) + " rooms"
	switch v.Plan.Agree.Copies {
	case plan.AllCopies:
		rooms = "every room"
	case 2:
		rooms = "two rooms"
	}
	method := fmt.Sprintf("A trial counts only if it gives the same bytes in %s, in a fresh sandbox each time. ", rooms)
	if counts.Agreed == counts.Trials {
		return method + capital(share(counts.Agreed, counts.Trials, "trial")) + " did."
	}
	parts := []string{count(counts.Agreed) + " agreed"}
	for _, other := range []struct {
		n    int
		word string
	}{{counts.Failed, "failed"}, {counts.Disagreed, "disagreed"}, {counts.Incomplete, "did not finish"}} {
		if other.n > 0 {
			parts = append(parts, count(other.n)+" "+other.word)
		}
	}
	return method + "Of " + counted(counts.Trials, "trial") + ", " + list(parts) + "."
}
