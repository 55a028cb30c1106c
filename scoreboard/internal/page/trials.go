package page

import (
	"cmp"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// A trialPanel shows one trial, and opens on a click.
type trialPanel struct {
	*analysis.Trial
	Title, Result, Command, Likely string
	Open, Live                     bool
	Candidate                      int
	// Control is what is expected of a control's trial. Reuse and Redo are sentences. Each may be empty.
	Control, Reuse, Redo string
	// Sides are the copies whose output is shown, side by side.
	Sides []*analysis.Copy
	// Steps go through a session call by call. DiffersAt is the first call at which the rooms differ, or 0.
	Steps     []step
	DiffersAt int
	// Tries are the copies that are listed. There may be more.
	Tries []*analysis.Copy
}

// A step is one call of a session, in each room that ran it.
type step struct {
	Number int
	// Asked is the call in any of the sessions. They were all asked the same.
	Asked *analysis.Call
	// Calls has one entry if the rooms agree. Otherwise it has one for each session, nil if that had ended.
	Calls []*analysis.Call
	// Skipped counts the calls before this one that are not shown.
	Skipped int
}

// panels makes a panel for as many of the trials as fit.
func (l *layout) panels(trials []*analysis.Trial, limit int) []*trialPanel {
	var panels []*trialPanel
	for _, t := range head(trials, l.limit(limit)) {
		l.shown[t.Number] = true
		panels = append(panels, l.panel(t))
	}
	return panels
}

func byNumber(panels []*trialPanel) []*trialPanel {
	slices.SortFunc(panels, func(a, b *trialPanel) int { return cmp.Compare(a.Number, b.Number) })
	return panels
}

func openFirst(panels []*trialPanel) []*trialPanel {
	if len(panels) > 0 {
		panels[0].Open = true
	}
	return panels
}

func (l *layout) panel(t *analysis.Trial) *trialPanel {
	const maxTries = 16
	p := &trialPanel{Trial: t, Live: l.Live}
	if l.Plan.Task != nil {
		p.DiffersAt = analysis.FirstDifferingCall(t.Sessions())
		p.Steps = steps(t.Sessions(), p.DiffersAt, l.limit(l.mostCalls()))
	}
	if l.Live {
		if p.Title = human.Count(l.RunsOf(t.Number), "call"); len(t.Copies) > 0 {
			p.Title += " in " + human.Short(t.Copies[0].Room)
		}
		if label := l.Label(t.Number); label != "" {
			p.Title, p.Result = plain.Line(label, 200), p.Title
		}
		return p
	}
	p.Title, p.Result, p.Command, p.Tries = l.names.Trial(t.Number), string(t.Cause), t.ReplayCommand("BUNDLE"), head(t.Copies, maxTries)
	if p.Candidate, p.Reuse, p.Redo = l.Plan.CandidateOf(t.Number), t.Reuse(), t.Redo(); l.Plan.IsControl(t.Number) {
		p.Control = analysis.Expectation(&l.Plan.Controls[p.Candidate-l.Plan.Candidates()])
	}
	if p.Likely = t.Hint(l.hinter); t.Verdict.Scores() {
		p.Result = cmp.Or(t.ScoreText(human.Number), string(t.Verdict))
	}
	if l.Plan.Task == nil || t.Stage == record.StageChecker {
		if p.Sides = t.Pair(); p.Sides == nil {
			p.Sides = head(t.Graded(t.Stage), 2)
		}
		if t.Verdict != grade.Disagreed && len(p.Sides) == 2 && p.Sides[0].SameOutput(p.Sides[1]) {
			p.Sides = p.Sides[:1]
		}
	}
	return p
}

// steps returns the sessions' first calls up to the limit, the call at which they differ, and the last.
func steps(sessions []*analysis.Copy, differsAt, limit int) []step {
	longest := 0
	for _, session := range sessions {
		longest = max(longest, len(session.Calls))
	}
	var all []step
	skipped := 0
	for number := 1; number <= longest; number++ {
		if number > limit && number != differsAt && number != longest {
			skipped++
			continue
		}
		s := step{Number: number, Skipped: skipped}
		for _, session := range sessions {
			var c *analysis.Call
			if number <= len(session.Calls) {
				c = session.Calls[number-1]
				s.Asked = c
			}
			s.Calls = append(s.Calls, c)
		}
		if len(s.Calls) == 2 && !slices.Contains(s.Calls, nil) && s.Calls[0].SameAnswer(s.Calls[1]) {
			s.Calls = s.Calls[:1]
		}
		all, skipped = append(all, s), 0
	}
	return all
}
