package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A layout is the data for the templates. Users' text in its own fields is safe
// to show. Text from the bundle or a run must go through short, long or "pieces".
type layout struct {
	*content
	Options                     Options
	Stamp, Unfinished, Headline string
	Live, Scores                bool
	Counts                      grade.Counts
	// Compared is set if the page has anything to say of agreement. A draft has, only if a run was repeated by accident and differed.
	Draft, ByMetrics, Compared   bool
	Caveat, Sharing              *analysis.Caveat
	Provenance                   []analysis.Caveat
	Proof                        analysis.Proof
	Independence, Rounds, Sample string
	Tips                         []analysis.Tip

	Suite    *suiteView
	Ranking  *ranking
	Grouping *grouping
	Controls []controlRow
	Plots    plots
	Charts   chartOptions

	Attempts, Surprises, Failures, Mismatches []*trialPanel

	ProgramFiles []listedFile
	RoomRows     []roomRow
	AbsentRooms  []bundle.SatOut
	Receipts     *receipts
	// Omissions say what did not fit on the page.
	Omissions []string

	// halvings says how often every list has been halved to make the page fit.
	halvings int
	// shown marks the trials that have a panel.
	shown map[int]bool
}

func newLayout(c *content, options Options, halvings int) *layout {
	l := &layout{
		content: c, Options: options, halvings: halvings, shown: map[int]bool{},
		Stamp: stamp(options, c.Details != nil), Unfinished: analysis.WhyUnsealed(c.Bundle), Headline: c.ranked.Headline(),
		Live: c.Plan.Mode == plan.ModeLive, Scores: analysis.Scores(c.Plan), Counts: c.Tally.Counts(),
		Proof: analysis.ProofOf(c.Bundle), ByMetrics: analysis.ByMetrics(c.Plan), Caveat: analysis.CaveatOf(c.Plan), Sharing: analysis.SharingOf(c.Plan),
		Independence: analysis.Independence(c.Bundle), Provenance: analysis.Provenance(c.Bundle), Rounds: analysis.Rounds(c.Plan), Sample: analysis.Sample(c.Plan),
	}
	l.Draft = !l.Live && c.Plan.Agree.Draft()
	l.Compared, l.Tips = !l.Live && (!l.Draft || l.Counts.Disagreed > 0), analysis.Tips(c.mismatches, l.Counts.Disagreed)
	// The ranking links to the trials that have panels, so those come first.
	l.Mismatches = openFirst(byNumber(l.panels(c.mismatches, maxMismatches)))
	l.Failures = byNumber(l.panels(c.failures, maxFailures))
	l.Surprises = openFirst(l.panels(c.surprises, maxSessions))
	l.Attempts = openFirst(l.panels(c.attempts, max(len(c.attempts), maxSessions)))
	if l.Suite = l.suite(); l.Suite == nil {
		l.Ranking, l.Grouping, l.Controls = l.ranking(), l.grouping(), l.controls()
		l.addPlots()
	}
	l.Charts = l.charts()
	l.RoomRows, l.AbsentRooms, l.Receipts = l.roomRows(), head(c.SatOut, l.limit(maxAbsentRooms)), l.receipts()
	l.ProgramFiles = l.programFiles()
	l.omit(len(l.AbsentRooms), len(c.SatOut), "absent room")
	if l.Suite != nil {
		return l
	}
	l.omit(len(l.Mismatches), l.Counts.Disagreed, "mismatch")
	l.omit(len(l.Failures), l.Counts.Failed, "failed trial")
	if c.Plan.Task != nil {
		l.omit(len(l.shown), c.Trials(), "attempt")
	}
	return l
}

// limit returns a list's usual limit, reduced by the halvings.
func (l *layout) limit(usual int) int { return max(usual>>l.halvings, 1) }

// head returns the first n items, or all if there are fewer.
func head[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// omit adds to the omissions if shown is less than total, and returns the difference.
func (l *layout) omit(shown, total int, noun string) int {
	if shown < total {
		l.Omissions = append(l.Omissions, human.Int(total-shown)+" of "+human.Count(total, noun))
	}
	return total - shown
}

// Finding is the headline's first sentence, and then any others, which are set smaller.
func (l *layout) Finding() []string { return strings.SplitAfterN(l.Headline, ". ", 2) }

// SelfReported reports whether the scores are what the candidates printed. A suite's own tests are no candidates.
func (l *layout) SelfReported() bool {
	return l.Scores && l.Plan.Checker == nil && (l.Suite == nil || l.Plan.Task == nil && l.Suite.Folders == nil)
}

// Agreement says in the page's opening how many trials agreed.
func (l *layout) Agreement() string {
	if l.Live {
		return "Each session ran once, in one sandbox, and no second room has checked it."
	}
	counts, copies := l.Counts, l.Plan.Agree.Copies
	rooms := cmp.Or(map[int]string{plan.AllCopies: "every room", 2: "two rooms"}[copies], human.Int(copies)+" rooms")
	if l.Suite != nil && copies == plan.AllCopies {
		rooms += " that can run it"
	}
	fresh := "sandbox"
	if l.Sharing != nil || slices.ContainsFunc(l.Tally.Rooms(), func(r record.Room) bool { return r.Provider == "node" || r.Provider == "bun" }) {
		fresh = "process or JavaScript context"
	}
	rule := "A trial counts only if it gives " + analysis.Shared(l.Plan) + " in " + rooms + ", in a fresh " + fresh + " each time. "
	if l.Draft {
		rule = "A trial counts if its one run succeeds, in a fresh " + fresh + ". "
	}
	if counts.Trials == 0 {
		return rule
	}
	if analysis.Scoring(counts) == counts.Trials {
		return rule + human.Capitalize(human.Share(counts.Trials, counts.Trials, "trial")) + " did."
	}
	parts := []string{human.Int(analysis.Scoring(counts)) + " " + analysis.ScoredWord(l.Plan)}
	add := func(n int, verdict string) {
		if n > 0 {
			parts = append(parts, human.Int(n)+" "+verdict)
		}
	}
	add(counts.Failed, "failed")
	add(counts.Disagreed, "disagreed")
	unsupported := l.Tally.Unsupported()
	add(counts.Incomplete-unsupported, "did not finish")
	add(unsupported, "ran in too few rooms")
	return rule + "Of " + human.Count(counts.Trials, "trial") + ", " + human.List(parts) + "."
}
