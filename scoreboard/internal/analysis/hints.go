package analysis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A pitfall is a part of JavaScript that each engine does its own way.
type pitfall struct {
	// use finds it in a source. Its first group names it.
	use    *regexp.Regexp
	advice string
	// throws is set if the embedded engines may throw on it.
	throws bool
}

const (
	noLocales   = "which depends on each engine's locale data; "
	ownDateText = "whose text, parsing and time zone differ by engine; print toISOString(), and use ISO dates and the UTC methods"
)

// pitfalls are in order, the likeliest first.
var pitfalls = []pitfall{
	{regexp.MustCompile(`(Intl)\.[A-Za-z]`), noLocales + "quickjs and goja lack it, so format the text yourself, or use rooms that have node", true},
	{regexp.MustCompile(`\.(toLocaleString)\(\s*[^\s)]`), noLocales + "use toFixed or toISOString", true},
	{regexp.MustCompile(`\.(toLocale(?:Date|Time)?String)\b`), noLocales + "use toFixed or toISOString", false},
	{regexp.MustCompile(`\.(localeCompare)\b`), noLocales + "compare with < and >", false},
	{regexp.MustCompile(`\.(toLocale(?:Upper|Lower)Case)\b`), noLocales + "use toUpperCase or toLowerCase", false},
	{regexp.MustCompile(`\.(to(?:Date|Time)String)\b`), ownDateText, false},
	{regexp.MustCompile(`Date\.parse\b|new (Date)\b|Date\(\)`), ownDateText, false},
}

var (
	script = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	// harmless is a comment, or a date that is at once made into what all engines agree on.
	harmless = regexp.MustCompile(`^\s*(//|/?\*)|new Date\([^()]*\)\.(toISOString|toJSON|getTime|getUTC)`)
	// localeError is how the engines refuse: goja takes toLocaleString's locale for a radix.
	localeError = regexp.MustCompile(`radix argument must be between|\bIntl\b`)
)

// A Hinter guesses from a trial's sources why it disagreed or failed. It searches each source once.
type Hinter struct {
	bundle *bundle.Bundle
	found  map[record.Digest][]use
}

// A use is the first of a pitfall in a source.
type use struct {
	pitfall, line int
	name          string
}

// NewHinter returns a Hinter for the bundle's trials.
func NewHinter(b *bundle.Bundle) *Hinter { return &Hinter{b, map[record.Digest][]use{}} }

// Hint returns the likely cause as a clause, or "".
func (h *Hinter) Hint(trial int, outcome grade.Outcome) string {
	threw := outcome.Cause == grade.CauseExit || outcome.Cause == grade.CauseChecker
	// A suite's tests are not the user's to change.
	if h.bundle.Plan.Suite != nil || !threw && !slices.Contains([]grade.Cause{grade.CauseEngine, grade.CauseRoom, grade.CauseUnknown}, outcome.Cause) {
		return ""
	}
	hint, likeliest := "", len(pitfalls)
	for _, source := range h.sources(trial, outcome.Stage) {
		for _, u := range h.usesIn(source.Digest) {
			if u.pitfall < likeliest && (!threw || pitfalls[u.pitfall].throws && h.ranEmbedded(trial, outcome.Stage)) {
				hint, likeliest = fmt.Sprintf("%s:%d uses %s, %s", human.Short(source.Name), u.line, u.name, pitfalls[u.pitfall].advice), u.pitfall
			}
		}
	}
	return hint
}

// ranEmbedded reports whether no room that answered has an engine with locales.
func (h *Hinter) ranEmbedded(trial int, stage record.Stage) bool {
	tally := h.bundle.Tally
	for room := range tally.Answered(trial, stage).All() {
		if engine := tally.Rooms()[room].Engines[record.JavaScript]; engine != "quickjs" && engine != "goja" {
			return false
		}
	}
	return true
}

// sources lists the scripts that a stage of a trial may run.
func (h *Hinter) sources(trial int, name record.Stage) (sources []plan.Source) {
	p := h.bundle.Plan
	stage := p.Checker
	if name == record.StageProgram {
		stage = p.Program
	}
	if entry := p.Entry(p.CandidateOf(trial)); entry != nil && name == record.StageProgram {
		sources = append(sources, entry.Source)
	}
	if stage == nil || stage.Language != record.JavaScript {
		return nil
	}
	return slices.DeleteFunc(append(append(sources, stage.Main), stage.Files...), func(s plan.Source) bool { return !script.MatchString(s.Name) })
}

func (h *Hinter) usesIn(source record.Digest) []use {
	uses, searched := h.found[source]
	if searched {
		return uses
	}
	number := 0
	for line := range strings.Lines(string(h.bundle.Plan.Sources[source])) {
		number++
		for i, p := range pitfalls {
			match := p.use.FindStringSubmatch(line)
			if match != nil && !harmless.MatchString(line) && !slices.ContainsFunc(uses, func(u use) bool { return u.pitfall == i }) {
				uses = append(uses, use{pitfall: i, line: number, name: cmp.Or(match[1], "Date")})
			}
		}
	}
	h.found[source] = uses
	return uses
}

// Hint is [Hinter.Hint], unless the trial's runs point to something else.
func (t *Trial) Hint(h *Hinter) string {
	if t.onlyInterpreterTimedOut() {
		return slowInterpreter
	}
	saysSo := func(c *Copy) bool {
		return slices.ContainsFunc(c.Last().Outputs, func(e Excerpt) bool { return e.Name == "stderr" && localeError.MatchString(e.Head+e.Tail) })
	}
	if t.Verdict == grade.Failed && !slices.ContainsFunc(t.Copies, saysSo) {
		return ""
	}
	return h.Hint(t.Number, t.Outcome)
}

const slowInterpreter = "only wazero's interpreter hit the time limit, and it is many times slower than a compiler; " +
	"raise limits.time, or use -room wazero,node-wasi"

// onlyInterpreterTimedOut reports whether that is all that makes the trial a mismatch.
func (t *Trial) onlyInterpreterTimedOut() bool {
	failed := t.failedCopies()
	return len(failed) > 0 && t.Pair() != nil && t.Differences == nil && !slices.ContainsFunc(failed, func(c *Copy) bool {
		return c.Engine != string(wazeroInterpreter) || c.Last().ending != record.EndTimeout
	})
}
