package analysis

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// reasonBytes bounds each part of a reason.
const reasonBytes = 400

// Reason says in a line why a suite's trial did not pass, and why any room declined it. It is "" if there is nothing to say.
func (t *Trial) Reason() string {
	if why := t.bundle.Plan.Problem(t.Number).Unsupported; why != "" {
		return plain.Line(why, reasonBytes)
	}
	return strings.Join(append(human.NonEmpty(t.whyNotPassed()), t.declines()...), "; ")
}

func (t *Trial) whyNotPassed() string {
	copies := t.Graded(t.Stage)
	switch {
	case Passes(t.Outcome):
		return ""
	case t.Verdict == grade.Disagreed || t.Verdict == grade.Incomplete:
		for _, c := range copies {
			if why := c.whyFailed(); why != "" {
				return "in " + human.Short(c.Room) + ", " + why
			}
		}
		if t.Cause == grade.CauseUnsupported {
			return ""
		}
		return t.Meaning()
	case len(copies) == 0 || t.Unusable != "":
		return t.Meaning()
	}
	calls := copies[0].Calls
	if slices.ContainsFunc(calls[:len(calls)-1], func(c *Call) bool { return c.timedOut }) {
		return "the attempt ran out of time; " + t.whyEnded(copies[0].Last())
	}
	return t.whyEnded(copies[0].Last())
}

func (t *Trial) whyEnded(last *Call) string {
	if t.Verdict.Scores() {
		if !HasMetric(t.bundle.Plan) {
			return cmp.Or(last.reason, last.lastError, t.ScoreText(human.Number))
		}
		return cmp.Or(last.reason, strings.Join(human.NonEmpty(t.ScoreText(human.Number), last.lastError), ": "))
	}
	return cmp.Or(last.reason, string(t.Cause)+": "+cmp.Or(last.lastError, t.Meaning()))
}

// whyFailed returns "" for a copy that passed, or whose answer went to the checker.
func (c *Copy) whyFailed() string {
	switch last := c.Last(); {
	case !c.succeeded():
		return cmp.Or(last.reason, strings.Join(human.NonEmpty(c.Ending(), last.lastError), ": "))
	case last.didNotPass:
		return cmp.Or(last.reason, last.lastError, "it did not pass")
	}
	return ""
}

// declines gives each reason once, with the rooms that gave it.
func (t *Trial) declines() (parts []string) {
	tally, rooms := t.bundle.Tally, map[string][]string{}
	for _, c := range t.Copies {
		if call := c.Last(); call.Declined && tally.Declined(t.Number).Has(tally.Room(c.Room)) {
			rooms[call.reason] = append(rooms[call.reason], human.Short(c.Room))
		}
	}
	for reason, names := range rooms {
		slices.Sort(names)
		parts = append(parts, strings.Join(human.NonEmpty(human.List(slices.Compact(names))+" declined", reason), ": "))
	}
	slices.Sort(parts)
	return parts
}

// explain keeps what a suite's run says of why it did not pass. A checker's stderr may quote its tests, so that is left out.
func (c *Call) explain(p *plan.Plan, run *bundle.Run) {
	if c.Declined = run.Unanswered == record.StatusDeclined; c.Declined {
		// What follows the first line is a log, whose end matters most.
		lines := strings.Split(strings.TrimSpace(run.Note), "\n")
		if c.reason = plain.Line(lines[0], reasonBytes); len(lines) > 1 {
			c.reason += " " + plain.Line(strings.Join(lines[max(len(lines)-2, 1):], " | "), reasonBytes)
		}
	}
	if c.timedOut = run.Ending == record.EndTimeout; run.Answer == nil {
		return
	}
	output := run.Answer.Last()
	if run.Stage == record.StageProgram {
		c.lastError = lastError(string(output.Stderr))
	}
	if run.Stage != FinalStage(p) || !IsLastCall(p, run) {
		return
	}
	c.didNotPass = !passes(p, run)
	var metrics map[string]json.RawMessage
	var reason string
	if json.Unmarshal(grade.MetricsOf(p.Scoring, output.Stdout), &metrics) == nil && json.Unmarshal(metrics["reason"], &reason) == nil {
		c.reason = plain.Line(reason, reasonBytes)
	}
}

// passes reports whether an answer of the stage that is scored would pass by itself.
func passes(p *plan.Plan, run *bundle.Run) bool {
	score, err := grade.ScoreFor(p, run.Answer.Last().Stdout)
	return run.Ending == record.EndOK && err == nil && score.Passed
}

// lastError returns the last line that is not indented, as a stack's frames are. A test runner's line for a failure says more than its total.
func lastError(stderr string) string {
	if at := strings.LastIndex(stderr, "\nFAILED "); at >= 0 {
		line, _, _ := strings.Cut(stderr[at+1:], "\n")
		return strings.Clone(plain.Line(line, reasonBytes))
	}
	for text := strings.TrimSpace(stderr); ; {
		start := strings.LastIndexByte(text, '\n') + 1
		if start == 0 || text[start] != ' ' && text[start] != '\t' {
			line := text[start:]
			if strings.HasPrefix(line, "===") {
				line = strings.Trim(line, "= ") // a test runner's ruled total
			}
			return strings.Clone(plain.Line(line, reasonBytes))
		}
		text = strings.TrimSpace(text[:start])
	}
}
