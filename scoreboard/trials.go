package scoreboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A trialView is a dossier as the page lays it out.
type trialView struct {
	*dossier
	Title, Result, Command string
	Open, Live             bool
	// Sides are the copies whose output is shown, side by side.
	Sides []*trialCopy
	// Sessions are the copies that Steps go through, and Parting the call at which they first differ.
	Sessions []*trialCopy
	Steps    []step
	Parting  int
	// Tries are the copies that are listed, and MoreTries counts the rest.
	Tries     []*trialCopy
	MoreTries int
}

// A step is one call of a session, in each room that played it.
type step struct {
	Number int
	Action string
	// Calls has one entry where the rooms agree, and else one for each session, nil if it had ended.
	Calls []*call
	// Skipped counts the calls before this one that are not shown.
	Skipped int
}

func trialTitle(names namer, trial int) string {
	return strings.Join(nonEmpty(names.candidate(names.plan.CandidateOf(trial)), names.scenario(trial)), "; ")
}

// trials lays out as many dossiers as there is room for.
func (v *viewer) trials(dossiers []*dossier, most int) []*trialView {
	var views []*trialView
	for _, d := range dossiers[:min(len(dossiers), v.allow(most))] {
		v.shown[d.Trial] = true
		views = append(views, v.trial(d))
	}
	return views
}

func byTrial(views []*trialView) []*trialView {
	slices.SortFunc(views, func(a, b *trialView) int { return cmp.Compare(a.Trial, b.Trial) })
	return views
}

func openFirst(views []*trialView) []*trialView {
	if len(views) > 0 {
		views[0].Open = true
	}
	return views
}

func (v *viewer) trial(d *dossier) *trialView {
	const maxTries = 16
	p := v.Plan
	t := &trialView{dossier: d, Live: p.Mode == plan.ModeLive, Tries: d.Copies[:min(len(d.Copies), maxTries)]}
	t.MoreTries = len(d.Copies) - len(t.Tries)
	if p.Task != nil {
		t.Sessions = d.played()
		t.Parting = parting(t.Sessions)
		t.Steps = steps(t.Sessions, t.Parting, v.allow(maxCalls))
	}
	if t.Live {
		t.Title, t.Tries = counted(d.runs, "call"), nil
		if len(d.Copies) > 0 {
			t.Title += " in " + short(d.Copies[0].Room)
		}
		return t
	}
	t.Title, t.Result, t.Command = trialTitle(v.names, d.Trial), string(d.Cause), d.replayCommand("BUNDLE")
	if d.Verdict == grade.Agreed {
		t.Result = cmp.Or(scoreOf(p, d.Score, number), string(d.Verdict))
	}
	if p.Task == nil || d.Stage == record.StageChecker {
		if t.Sides = d.Pair(); t.Sides == nil {
			copies := d.graded(d.Stage)
			t.Sides = copies[:min(len(copies), 2)]
		}
		if d.Verdict != grade.Disagreed && len(t.Sides) == 2 && t.Sides[0].printedAs(t.Sides[1]) {
			t.Sides = t.Sides[:1]
		}
	}
	return t
}

// steps shows the first calls of sessions, the one at which they part, and the last.
func steps(sessions []*trialCopy, parting, most int) []step {
	longest := 0
	for _, session := range sessions {
		longest = max(longest, len(session.Calls))
	}
	var all []step
	skipped := 0
	for number := 1; number <= longest; number++ {
		if number > most && number != parting && number != longest {
			skipped++
			continue
		}
		s := step{Number: number, Skipped: skipped}
		for _, session := range sessions {
			var c *call
			if number <= len(session.Calls) {
				c = session.Calls[number-1]
				s.Action = c.Action
			}
			s.Calls = append(s.Calls, c)
		}
		if len(s.Calls) == 2 && !slices.Contains(s.Calls, nil) && s.Calls[0].sameAs(s.Calls[1]) {
			s.Calls = s.Calls[:1]
		}
		all, skipped = append(all, s), 0
	}
	return all
}

// A piece is a stretch of output: as it was printed, or escaped.
type piece struct {
	Text    string
	Escaped bool
}

// pieces splits text so that the page can tell an escaped byte from the text \xff.
func pieces(text, keep string) []piece {
	var all []piece
	for text, escaped := range plain.Pieces(text, keep) {
		if n := len(all); n > 0 && escaped && all[n-1].Escaped {
			all[n-1].Text += text
		} else {
			all = append(all, piece{text, escaped})
		}
	}
	return all
}
