package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Trial is one trial, or one live session, in detail. It keeps only excerpts
// of the runs that are added to it, so large outputs do not make it large.
type Trial struct {
	Number int
	// Outcome is empty for a live session.
	grade.Outcome
	// Copies are in the bundle's order, triage and unanswered attempts included.
	Copies []*Copy
	// Unusable says why the metrics do not score.
	Unusable string
	// Differences are set when two successful copies differ. Their sides are in the order of Pair. See [Locate].
	Differences []*Difference
	// Leeway is set for a mismatch that is only in log lines or last bits.
	Leeway *Leeway

	bundle   *bundle.Bundle
	runs     int
	hasFiles bool
	// keepBytes is the size of an excerpt. A session keeps them for its first keepCalls calls and its last.
	keepBytes, keepCalls int
	// differing are the first two copies that differ, or else the first that succeeded.
	differing [2]*Copy
	// firstAnswer is the whole answer of differing[0], kept until it has been compared.
	firstAnswer *record.Result
	// answers are those of a mismatch, triage included, kept until its last run.
	answers []answer
}

// NewTrial returns a trial that has no runs yet.
func NewTrial(b *bundle.Bundle, trial, keepBytes, keepCalls int) *Trial {
	t := &Trial{Number: trial, bundle: b, keepBytes: keepBytes, keepCalls: keepCalls}
	if b.Plan.Mode == plan.ModeSweep {
		t.Outcome = b.Tally.Outcome(trial)
	}
	return t
}

// Add takes the trial's next run, in the bundle's order.
func (t *Trial) Add(run *bundle.Run) {
	at := slices.IndexFunc(t.Copies, func(c *Copy) bool { return c.session == run.Session })
	if at < 0 || run.Sequence <= 1 {
		at, t.Copies = len(t.Copies), append(t.Copies, &Copy{
			Room: run.Room, Engine: string(run.Engine), Stage: run.Stage, Purpose: run.Purpose, session: run.Session,
		})
	}
	c := t.Copies[at]
	if run.IsReused() {
		c.From = run.MadeBy()
	}
	t.runs++
	c.complete = run.Asked != nil || IsLastCall(t.bundle.Plan, run)
	t.hasFiles = t.hasFiles || run.Purpose != record.Triage && EndsWell(t.bundle.Plan, run) && len(run.Answer.Artifacts) > 0
	call := t.newCall(run)
	c.Calls, c.Took, c.CPU = append(c.Calls, call), c.Took+call.Took, c.CPU+call.CPU
	if run.Stage == t.Stage && c.succeeded() {
		t.examine(run, c)
	}
	if t.runs < t.bundle.RunsOf(t.Number) {
		return
	}
	if t.Differences != nil && t.failedCopies() == nil && t.bundle.Plan.Task == nil {
		t.Leeway = findLeeway(t.bundle.Plan.Agree, t.answers)
	}
	t.firstAnswer, t.answers = nil, nil
}

// examine explains the verdict from a successful run. That takes the whole answer, not an excerpt.
func (t *Trial) examine(run *bundle.Run, c *Copy) {
	p, graded := t.bundle.Plan, run.Purpose != record.Triage
	if t.Cause == grade.CauseBadOutput && graded {
		t.Unusable = whyUnusable(p, run)
	}
	if t.Verdict != grade.Disagreed {
		return
	}
	a := newAnswer(c, run.Answer)
	switch {
	case t.differing[0] == nil && graded:
		t.firstAnswer, t.differing[0] = run.Answer, c
	case ByMetrics(p) && t.Stage == FinalStage(p):
		t.placeByMetrics(a, graded)
	case t.Differences != nil || !graded:
	case ByMetrics(p) && isUsable(p, t.firstAnswer) == isUsable(p, run.Answer):
		// Each submission goes to the checker, so they may differ.
	default:
		t.Differences, t.differing[1] = compareBytes(p.Scoring, t.firstAnswer, run.Answer), c
	}
	if t.answers = append(t.answers, a); t.Differences != nil {
		t.firstAnswer = nil
	}
}

// placeByMetrics holds an answer against every earlier one, since two that are close to a third may not be close.
func (t *Trial) placeByMetrics(a answer, graded bool) {
	apart := map[record.Digest]bool{}
	for _, earlier := range t.answers {
		differences := compareMetrics(t.bundle.Plan.Agree, earlier.metrics, a.metrics)
		if differences == nil {
			continue
		}
		apart[earlier.copy.Last().answer] = true
		if t.Differences == nil && graded && earlier.copy.Purpose != record.Triage {
			t.Differences, t.differing = differences, [2]*Copy{earlier.copy, a.copy}
		}
	}
	if at := slices.IndexFunc(t.answers, func(earlier answer) bool { return !apart[earlier.copy.Last().answer] }); at >= 0 {
		a.copy.Last().answer = t.answers[at].copy.Last().answer
	}
}

func isUsable(p *plan.Plan, result *record.Result) bool {
	_, usable := p.Submission(result)
	return usable
}

// failedCopies returns the copies of the deciding stage that the program ended badly. Those that count come first.
func (t *Trial) failedCopies() (failed []*Copy) {
	// If a room failed and then succeeded, Graded has only the success, so look in Copies too.
	for _, c := range slices.Concat(t.Graded(t.Stage), t.Copies) {
		if c.Stage == t.Stage && c.Purpose != record.Triage && !c.succeeded() && !c.Last().Declined && (c.Last().ending != "" || !c.complete) {
			failed = append(failed, c)
		}
	}
	return failed
}

func whyUnusable(p *plan.Plan, run *bundle.Run) string {
	if run.Stage != FinalStage(p) {
		return "the submission is not UTF-8, so the checker cannot be given it"
	}
	switch _, err := grade.ScoreFor(p, run.Answer.Last().Stdout); {
	case err == nil:
		return ""
	case run.Stage == record.StageChecker:
		return "in what the checker printed, " + plain.Line(err.Error(), 300)
	default:
		return plain.Line(err.Error(), 300)
	}
}

// Answer gives a successful copy a letter. Within a stage, copies with the same bytes get the same letter,
// and so do those of a mismatch whose metrics agree, if the plan compares only them.
func (t *Trial) Answer(c *Copy) string {
	if !c.succeeded() {
		return ""
	}
	var answers []record.Digest
	for _, other := range t.Copies {
		if other.Stage == c.Stage && other.succeeded() && !slices.Contains(answers, other.Last().answer) {
			answers = append(answers, other.Last().answer)
		}
	}
	at := slices.Index(answers, c.Last().answer)
	if at >= 26 {
		return human.Int(at + 1)
	}
	return string(rune('A' + at))
}

// Graded returns the copies that the verdict rests on: the last try of each room that answered the stage.
func (t *Trial) Graded(stage record.Stage) []*Copy {
	if t.Verdict == "" {
		return t.Copies
	}
	tally := t.bundle.Tally
	var copies []*Copy
	for _, c := range t.Copies {
		if c.Stage != stage || c.Purpose == record.Triage || !tally.Answered(t.Number, stage).Has(tally.Room(c.Room)) {
			continue
		}
		copies = append(slices.DeleteFunc(copies, func(earlier *Copy) bool { return earlier.Room == c.Room }), c)
	}
	return copies
}

// Pair returns two copies that make a mismatch, or nil if the trial has none.
func (t *Trial) Pair() []*Copy {
	switch {
	case t.Verdict != grade.Disagreed || t.differing[0] == nil:
		return nil
	case t.Differences != nil:
		return t.differing[:]
	}
	if failed := t.failedCopies(); failed != nil {
		return []*Copy{t.differing[0], failed[0]}
	}
	return nil
}

// Sessions returns up to two sessions, to be shown call by call.
func (t *Trial) Sessions() []*Copy {
	if pair := t.Pair(); pair != nil && pair[0].IsSession() {
		return pair
	}
	copies := t.Graded(record.StageProgram)
	if len(copies) == 0 {
		copies = t.Copies
	}
	return copies[:min(len(copies), 2)]
}

// ScoreText writes the trial's score, as in "ok true, cost 5", or "" if the plan does not score.
func (t *Trial) ScoreText(format func(float64) string) string {
	var parts []string
	p := t.bundle.Plan
	if HasPass(p) {
		parts = append(parts, fmt.Sprintf("%s %t", human.Short(p.Scoring.Pass), t.Passed))
	}
	if HasMetric(p) {
		parts = append(parts, human.Short(p.Scoring.Metric.Name)+" "+format(t.Value))
	}
	return strings.Join(parts, ", ")
}

// Meaning explains the cause in a sentence or two.
func (t *Trial) Meaning() string {
	switch {
	case t.Unusable != "":
		return "The output cannot be scored: " + t.Unusable + "."
	case t.Suspect != "":
		return CauseMeanings[t.Cause] + " The room " + human.Short(t.Suspect) + " stands apart."
	}
	return CauseMeanings[t.Cause]
}

// Reuse says which of the trial's copies an earlier batch made, or returns "".
func (t *Trial) Reuse() string {
	var batches []string
	for _, c := range t.Copies {
		if c.From != "" {
			batches = append(batches, human.Short(string(c.From)))
		}
	}
	if batches == nil {
		return ""
	}
	share := human.Capitalize(human.Share(len(batches), len(t.Copies), "run"))
	slices.Sort(batches)
	return share + wasOrWere(len(batches)) + " reused from batch " + human.List(slices.Compact(batches)) + "."
}

// Redo says which earlier results of the trial were set aside, or returns "".
func (t *Trial) Redo() string {
	var causes []string
	for _, cause := range t.bundle.Redone[t.Number] {
		causes = append(causes, string(cause))
	}
	if causes == nil {
		return ""
	}
	return "It was redone: the operator set aside " + human.Count(len(causes), "earlier result") + " (" + human.Long(strings.Join(causes, ", ")) + ")."
}

// ReplayRooms lists the rooms whose answers count, those of a mismatch first.
func (t *Trial) ReplayRooms() []string {
	if !CanReplay(t.bundle.Plan) {
		return nil
	}
	var rooms []string
	for _, c := range slices.Concat(t.Pair(), t.Graded(record.StageProgram), t.Graded(t.Stage)) {
		if !slices.Contains(rooms, c.Room) {
			rooms = append(rooms, c.Room)
		}
	}
	return rooms
}

func reportCommand(bundleArg string) string {
	if strings.HasPrefix(bundleArg, "-") {
		bundleArg = "./" + bundleArg
	}
	return "report " + plain.Word(bundleArg)
}

// ExtractCommand returns a shell command that writes out the trial's output files, or "" if it has none.
func (t *Trial) ExtractCommand(bundleArg string) string {
	if !t.hasFiles {
		return ""
	}
	return fmt.Sprintf("%s -extract outputs -trial %d", reportCommand(bundleArg), t.Number)
}

// ReplayCommand returns a shell command that runs the trial again.
func (t *Trial) ReplayCommand(bundleArg string) string {
	return fmt.Sprintf("%s -replay -trial %d -room %s", reportCommand(bundleArg), t.Number, plain.Word(strings.Join(t.ReplayRooms(), ",")))
}
