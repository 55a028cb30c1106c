package analysis

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Flaw is a problem that is broken or unsupported. The JSON export writes it as it is.
type Flaw struct {
	Problem int    `json:"-"`
	Name    string `json:"problem"`
	Reason  string `json:"reason"`
	// Trial is the first that shows it, or nil if the problem has none.
	Trial *int `json:"trial"`
}

// Flaws reads from the runs why each problem is broken or unsupported. They are in the suite's order.
func (l *Leaderboard) Flaws(ctx context.Context, b *bundle.Bundle) (broken, unsupported []Flaw, err error) {
	shows := map[int]bool{}
	for _, trials := range []map[int]int{l.Broken, l.Unsupported} {
		for _, trial := range trials {
			if trial >= 0 && b.RunsOf(trial) > 0 {
				shows[trial] = true
			}
		}
	}
	reasons := map[int]string{}
	if len(shows) > 0 {
		err = EachTrial(ctx, b, func(trial int) bool { return shows[trial] }, reasonBytes, 0, func(t *Trial) { reasons[t.Number] = t.WhyNotPassed() })
	}
	list := func(trials map[int]int) []Flaw {
		flaws := []Flaw{}
		for _, problem := range slices.Sorted(maps.Keys(trials)) {
			trial, about := trials[problem], &l.Problems[problem]
			flaw := Flaw{Problem: problem, Name: about.Name, Reason: cmp.Or(about.Unsupported, reasons[trial])}
			if trial >= 0 {
				flaw.Trial = &trial
			}
			flaws = append(flaws, flaw)
		}
		return flaws
	}
	return list(l.Broken), list(l.Unsupported), err
}

// EachTrial calls visit for each wanted trial that has runs, once they are all read. The order is the bundle's.
func EachTrial(ctx context.Context, b *bundle.Bundle, wanted func(trial int) bool, keepBytes, keepCalls int, visit func(*Trial)) error {
	open := map[int]*Trial{}
	return b.Scan(ctx, wanted, func(run *bundle.Run) error {
		t := open[run.Trial]
		if t == nil {
			t = NewTrial(b, run.Trial, keepBytes, keepCalls)
			open[run.Trial] = t
		}
		if t.Add(run); t.runs == b.RunsOf(t.Number) {
			delete(open, t.Number)
			visit(t)
		}
		return nil
	})
}

// reasonBytes bounds a reason.
const reasonBytes = 400

// reasonIn returns the metric called reason in a run of the stage that is scored, or "".
func reasonIn(p *plan.Plan, run *bundle.Run) string {
	var metrics struct {
		Reason string `json:"reason"`
	}
	if run.Stage != FinalStage(p) || run.Answer == nil || !IsLastCall(p, run) || !strings.Contains(string(run.Answer.Last().Stdout), `"reason"`) ||
		json.Unmarshal(grade.MetricsOf(p.Scoring, run.Answer.Last().Stdout), &metrics) != nil {
		return ""
	}
	return strings.Clone(plain.Line(metrics.Reason, reasonBytes))
}

// WhyNotPassed says in a line why a suite's trial did not pass, or returns "" if it did.
func (t *Trial) WhyNotPassed() string {
	switch {
	case Passes(t.Outcome):
		return ""
	case t.Cause == grade.CauseUnsupported:
		return t.whyUnsupported()
	case t.Verdict == grade.Incomplete:
		return t.Meaning()
	case t.Verdict == grade.Disagreed:
		return "Its copies differ. " + t.Meaning()
	}
	copies := t.Graded(t.Stage)
	if len(copies) > 0 && copies[0].Last().Reason != "" && t.Unusable == "" {
		return copies[0].Last().Reason
	}
	why := t.Meaning()
	if t.Verdict.Scores() {
		why = "Its score is " + t.ScoreText(human.Number) + "."
	}
	if len(copies) > 0 && copies[0].Last().LastError != "" {
		why += " The end of stderr: " + copies[0].Last().LastError
	}
	return why
}

// whyUnsupported gives each reason once, with the rooms that gave it.
func (t *Trial) whyUnsupported() string {
	if why := t.bundle.Plan.Problem(t.Number).Unsupported; why != "" {
		return plain.Line(why, reasonBytes)
	}
	rooms := map[string][]string{}
	for _, c := range t.Copies {
		if call := c.Last(); call.Declined && !slices.Contains(rooms[call.Reason], human.Short(c.Room)) {
			rooms[call.Reason] = append(rooms[call.Reason], human.Short(c.Room))
		}
	}
	var parts []string
	for reason, names := range rooms {
		slices.Sort(names)
		parts = append(parts, strings.Join(human.NonEmpty(human.List(names)+" declined", reason), ": "))
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// lastLine returns the last line of stderr that says something. That is no frame of a stack, which is indented.
func lastLine(stderr record.Bytes) string {
	text := strings.TrimSpace(string(stderr))
	for {
		start := strings.LastIndexByte(text, '\n') + 1
		if start == 0 || !strings.ContainsAny(text[start:start+1], " \t") {
			return strings.Clone(plain.Line(text[start:], reasonBytes))
		}
		text = strings.TrimSpace(text[:start])
	}
}
