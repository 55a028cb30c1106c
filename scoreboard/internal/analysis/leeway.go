package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Leeway is the looser rule that would end mismatches in log lines or last bits.
type Leeway struct {
	rule plan.Agree
	// These say where the copies differ.
	logs, spelling, bits, files bool
}

// An answer is a successful copy's output, split into what the rules tell apart.
type answer struct {
	copy        *Copy
	metrics     record.Bytes
	logs, files record.Digest
}

func newAnswer(c *Copy, result *record.Result) answer {
	stdout := string(result.Last().Stdout)
	a := answer{copy: c, metrics: record.Bytes(stdout), logs: record.Sum([]byte(stdout)), files: (&record.Result{Artifacts: result.Artifacts}).Compared()}
	end := strings.LastIndexByte(stdout, '}') + 1
	for _, start := range []int{strings.LastIndex(stdout[:end], "\n{") + 1, max(strings.LastIndexByte(stdout[:end], '{'), 0)} {
		if part := record.Bytes(stdout[start:end]); strings.HasPrefix(string(part), "{") && grade.Gaps(plan.Agree{}, a.metrics, part, 1) == nil {
			a.metrics, a.logs = record.Bytes(strings.Clone(string(part))), record.Sum([]byte(stdout[:start]+stdout[end:]))
			break
		}
	}
	return a
}

// findLeeway returns the rule under which all the answers agree, or nil if they differ in more than it should forgive.
func findLeeway(rule plan.Agree, answers []answer) *Leeway {
	exact := rule.Compare != plan.CompareMetrics
	l := &Leeway{rule: rule}
	l.rule.Compare = plan.CompareMetrics
	for i, a := range answers {
		if grade.MetricsOf(plan.Scoring{Version: plan.NewestScoring}, a.metrics) == nil {
			return nil
		}
		for _, b := range answers[:i] {
			if !l.cover(a.metrics, b.metrics) {
				return nil
			}
			if exact {
				l.logs, l.spelling, l.files = l.logs || a.logs != b.logs, l.spelling || a.metrics != b.metrics, l.files || a.files != b.files
			}
		}
	}
	if l.spelling = l.spelling && !l.bits; !l.logs && !l.spelling && !l.bits {
		return nil
	}
	return l
}

// cover widens the tolerances until the metrics agree. It reports false if rounding cannot explain a gap.
func (l *Leeway) cover(a, b record.Bytes) bool {
	const (
		mostRelative, mostAbsolute = 1e-6, 1e-10
		leastRTol, leastATol       = 1e-9, 1e-12
		gapsAtOnce                 = 1000
	)
	for a != b {
		gaps := grade.Gaps(l.rule, a, b, gapsAtOnce)
		if gaps == nil {
			break
		}
		for _, gap := range gaps {
			switch {
			case !strings.ContainsAny(gap.A+gap.B, ".eE"):
				// Whole numbers, such as counts and clock readings, are not rounded.
				return false
			case gap.Relative <= mostRelative:
				l.rule.RTol = max(l.rule.RTol, leastRTol, withMargin(gap.Relative))
			case gap.Absolute <= mostAbsolute:
				l.rule.ATol = max(l.rule.ATol, leastATol, withMargin(gap.Absolute))
			default:
				return false
			}
		}
		l.bits = true
	}
	return true
}

// withMargin returns a power of ten that is some ten to a hundred times x, since other trials may differ by more.
func withMargin(x float64) float64 {
	_, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', 3, 64), "e")
	power, _ := human.ParseNumber(exponent)
	return math.Pow10(int(power) + 2)
}

// merge widens l to cover another trial's leeway.
func (l *Leeway) merge(other *Leeway) {
	l.rule.RTol, l.rule.ATol = max(l.rule.RTol, other.rule.RTol), max(l.rule.ATol, other.rule.ATol)
	l.logs, l.spelling, l.bits, l.files = l.logs || other.logs, l.spelling || other.spelling, l.bits || other.bits, l.files || other.files
}

// Line is the line for the sweep file.
func (l *Leeway) Line() string { return "agree: " + AgreeValue(l.rule) }

// Finding says where the copies differ, as a clause.
func (l *Leeway) Finding() string {
	var places []string
	add := func(differs bool, place string) {
		if differs {
			places = append(places, place)
		}
	}
	add(l.logs, "log lines")
	add(l.spelling, "how their metrics are written")
	add(l.bits, "the last bits of their metrics")
	if l.files {
		return "the copies differ in " + human.List(places) + ", and in their output files"
	}
	return "the copies differ only in " + human.List(places)
}

// Remedy leads up to the line.
func (l *Leeway) Remedy() string {
	if l.files {
		return "To accept that, and keep the files without comparing them, put this line in the sweep:"
	}
	return "To accept that, put this line in the sweep:"
}

// A Tip is advice about a batch. Line, if it is set, follows the text and is for the sweep file.
type Tip struct{ Text, Line string }

// Tips says what would end some of a batch's mismatches, given the ones that were read.
func Tips(mismatches []*Trial, total int) (tips []Tip) {
	share := func(n int) string {
		text := strings.Replace(human.Share(n, len(mismatches), "mismatched trial"), "the one", "the", 1)
		if len(mismatches) < total {
			return fmt.Sprintf("In %s looked at, of %s,", text, human.Int(total))
		}
		return "In " + text
	}
	without := func(lacks func(*Trial) bool) []*Trial { return slices.DeleteFunc(slices.Clone(mismatches), lacks) }
	if near := without(func(t *Trial) bool { return t.Leeway == nil }); len(near) > 0 {
		all := *near[0].Leeway
		for _, t := range near {
			all.merge(t.Leeway)
		}
		tips = append(tips, Tip{fmt.Sprintf("%s %s. %s", share(len(near)), all.Finding(), all.Remedy()), all.Line()})
	}
	if slow := without(func(t *Trial) bool { return !t.onlyInterpreterTimedOut() }); len(slow) > 0 {
		tips = append(tips, Tip{Text: share(len(slow)) + " " + slowInterpreter + "."})
	}
	return tips
}

// Remedy is a clause that says what would end the trial's mismatch, or "".
func (t *Trial) Remedy() string {
	switch {
	case t.Leeway != nil:
		return t.Leeway.Finding() + ", which " + t.Leeway.Line() + " accepts"
	case t.onlyInterpreterTimedOut():
		return slowInterpreter
	}
	return ""
}
