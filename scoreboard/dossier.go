package scoreboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A dossier is the evidence about one trial, or one live session. It takes runs
// one at a time and keeps excerpts, so its size does not follow the outputs'.
type dossier struct {
	Trial int
	// Outcome is empty for a live session.
	grade.Outcome
	// Copies are in the bundle's order, triage and unanswered attempts included.
	Copies []*trialCopy
	// Unusable says why the metrics do not score.
	Unusable string
	// Difference is set when two successful copies differ. Its sides are those of Pair.
	Difference *difference

	bundle *bundle.Bundle
	runs   int
	// keepBytes bounds each excerpt, and keepCalls the calls of a session that have any.
	keepBytes, keepCalls int
	// differing are the first copy that succeeded and the first that differs
	// from it. whole is the former's answer, until the latter comes.
	differing [2]*trialCopy
	whole     *record.Result
}

// A trialCopy is one try at a stage in one room: a run, or the calls of a session.
type trialCopy struct {
	Room, Engine string
	Stage        record.Stage
	Purpose      record.Purpose
	Calls        []*call
	Took         time.Duration

	session record.Digest
	// complete is false for a session that ended before its last call.
	complete bool
}

// A call is one run line, cut down.
type call struct {
	Number int
	// Action is what a session's call asked for.
	Action string
	// Ending says in words how it ended.
	Ending string
	Took   time.Duration
	// Streams are the outputs that are not empty. Elided is set when they were not kept.
	Streams []stream
	Elided  bool

	ending   record.Ending
	exitCode int
	compared record.Digest
}

// A stream is the start and the end of stdout, stderr or an output file.
type stream struct {
	Name       string
	Head, Tail string
	// Omitted counts the bytes between them.
	Omitted int
}

func newStream(name string, content record.Bytes, keep int) stream {
	text := string(content)
	if len(text) <= keep {
		return stream{Name: name, Head: text}
	}
	head, tail := text[:plain.Boundary(text, keep/2)], text[plain.Boundary(text, len(text)-keep/2):]
	return stream{Name: name, Head: strings.Clone(head), Tail: strings.Clone(tail), Omitted: len(text) - len(head) - len(tail)}
}

func newDossier(b *bundle.Bundle, trial, keepBytes, keepCalls int) *dossier {
	d := &dossier{Trial: trial, bundle: b, keepBytes: keepBytes, keepCalls: keepCalls}
	if b.Plan.Mode == plan.ModeSweep {
		d.Outcome = b.Tally.Outcome(trial)
	}
	return d
}

func (d *dossier) add(run *bundle.Run) {
	at := slices.IndexFunc(d.Copies, func(c *trialCopy) bool { return c.session == run.Session })
	if at < 0 || run.Sequence <= 1 {
		at, d.Copies = len(d.Copies), append(d.Copies, &trialCopy{
			Room: run.Room, Engine: string(run.Engine), Stage: run.Stage, Purpose: run.Purpose, session: run.Session,
		})
	}
	c := d.Copies[at]
	d.runs++
	c.complete = run.Asked != nil || isLastCall(d.bundle.Plan, run)
	c.Calls, c.Took = append(c.Calls, d.newCall(run)), c.Took+run.Duration()
	if run.Stage == d.Stage && run.Purpose != record.Triage && c.succeeded() {
		d.examine(run, c)
	}
	if d.Difference != nil || d.runs == d.bundle.RunsOf(d.Trial) {
		d.whole = nil
	}
}

// examine looks for the reason for the verdict in a successful answer, while it is whole.
func (d *dossier) examine(run *bundle.Run, c *trialCopy) {
	switch {
	case d.Cause == grade.CauseBadOutput:
		d.Unusable = whyUnusable(d.bundle.Plan, run)
	case d.Verdict != grade.Disagreed || d.Difference != nil:
	case d.whole == nil:
		d.whole, d.differing[0] = run.Answer, c
	default:
		if d.Difference = differenceOf(d.whole, run.Answer); d.Difference != nil {
			d.differing[1] = c
		}
	}
}

func whyUnusable(p *plan.Plan, run *bundle.Run) string {
	if run.Stage != finalStage(p) {
		return "the submission is not UTF-8, so the checker cannot be given it"
	}
	if _, err := grade.ScoreOf(p.Scoring, run.Answer.Last().Stdout); err != nil && run.Stage == record.StageChecker {
		return "in what the checker printed, " + plain.Text(plain.Clip(err.Error(), 300))
	} else if err != nil {
		return plain.Text(plain.Clip(err.Error(), 300))
	}
	return ""
}

func (d *dossier) newCall(run *bundle.Run) *call {
	c := &call{Number: run.Sequence, Took: run.Duration(), Ending: endingOf(run), ending: run.Ending}
	if run.Sequence > 0 {
		c.Action = d.action(run)
	}
	if run.Answer == nil {
		if run.Note != "" {
			c.Streams = []stream{newStream("note", record.Bytes(run.Note), d.keepBytes)}
		}
		return c
	}
	output := run.Answer.Last()
	c.exitCode, c.compared = output.ExitCode, run.Answer.Compared()
	if c.Elided = run.Sequence > d.keepCalls && (run.Asked != nil || !isLastCall(d.bundle.Plan, run)); c.Elided {
		return c
	}
	for _, text := range []record.File{
		{Path: "stdout", Content: output.Stdout}, {Path: "stderr", Content: output.Stderr},
		{Path: "note", Content: record.Bytes(run.Answer.OutcomeDetail)},
	} {
		if text.Content != "" {
			c.Streams = append(c.Streams, newStream(text.Path, text.Content, d.keepBytes))
		}
	}
	const maxFiles = 8
	files := run.Answer.Artifacts
	for _, file := range files[:min(len(files), maxFiles)] {
		c.Streams = append(c.Streams, newStream("file "+short(file.Path), file.Content, d.keepBytes))
	}
	if len(files) > maxFiles {
		c.Streams = append(c.Streams, stream{Name: "note", Head: counted(len(files)-maxFiles, "more file") + " not shown"})
	}
	return c
}

func endingOf(run *bundle.Run) string {
	switch {
	case run.Answer == nil:
		return "no answer (" + short(string(run.Unanswered)) + ")"
	case run.Ending == record.EndExit && run.Answer.Last().ExitCode == 0:
		return "refused"
	case run.Ending == record.EndExit:
		return fmt.Sprintf("exit %d", run.Answer.Last().ExitCode)
	}
	return map[record.Ending]string{
		record.EndOK: "ok", record.EndTimeout: "timed out", record.EndMemory: "out of memory", record.EndOutputLimit: "over the output limit",
	}[run.Ending]
}

// action says what a session's call asked for, a line for each kind of thing.
func (d *dossier) action(run *bundle.Run) string {
	var written, steps, read []string
	if asked := run.Asked; asked != nil {
		steps, read = asked.Steps, asked.Artifacts
		for _, file := range asked.Files {
			written = append(written, file.Path)
		}
	} else {
		recipe := d.bundle.Plan.Recipe(run.Trial, run.Stage, run.Sequence-1, "")
		steps, read = recipe.Steps, recipe.Artifacts
		for _, file := range recipe.Files {
			written = append(written, file.Path)
		}
	}
	var lines []string
	if len(written) > 0 {
		lines = append(lines, "write "+strings.Join(written, ", "))
	}
	for _, step := range steps {
		lines = append(lines, "$ "+step)
	}
	if len(read) > 0 {
		lines = append(lines, "read "+strings.Join(read, ", "))
	}
	return cmp.Or(strings.Clone(plain.Clip(strings.Join(lines, "\n"), d.keepBytes)), "open the sandbox")
}

// Last is the call that ended the copy.
func (c *trialCopy) Last() *call { return c.Calls[len(c.Calls)-1] }

// IsSession reports whether the copy is a series of calls.
func (c *trialCopy) IsSession() bool { return !c.session.IsZero() }

func (c *trialCopy) succeeded() bool { return c.complete && c.Last().ending == record.EndOK }

// Ending says in words how the copy ended.
func (c *trialCopy) Ending() string {
	if c.complete {
		return c.Last().Ending
	}
	return fmt.Sprintf("ended early, at call %d", len(c.Calls))
}

// sameAs reports whether two calls ended alike with the same stdout and files.
func (c *call) sameAs(other *call) bool {
	return c.ending == other.ending && c.exitCode == other.exitCode && c.compared == other.compared
}

// Answer names a successful copy's bytes by a letter, in order of appearance in
// its stage, so that a reader sees who gave the same.
func (d *dossier) Answer(c *trialCopy) string {
	if !c.succeeded() {
		return ""
	}
	var answers []record.Digest
	for _, other := range d.Copies {
		if other.Stage == c.Stage && other.succeeded() && !slices.Contains(answers, other.Last().compared) {
			answers = append(answers, other.Last().compared)
		}
	}
	at := slices.Index(answers, c.Last().compared)
	if at >= 26 {
		return count(at + 1)
	}
	return string(rune('A' + at))
}

// graded returns, for each room whose answer to a stage counts, its last try.
func (d *dossier) graded(stage record.Stage) []*trialCopy {
	if d.Verdict == "" {
		return d.Copies
	}
	tally := d.bundle.Tally
	var copies []*trialCopy
	for _, c := range d.Copies {
		if c.Stage != stage || c.Purpose == record.Triage || !tally.Answered(d.Trial, stage).Has(tally.Room(c.Room)) {
			continue
		}
		copies = append(slices.DeleteFunc(copies, func(earlier *trialCopy) bool { return earlier.Room == c.Room }), c)
	}
	return copies
}

// Pair returns two copies that make a mismatch, or nil if the trial has none.
func (d *dossier) Pair() []*trialCopy {
	switch {
	case d.Verdict != grade.Disagreed || d.differing[0] == nil:
		return nil
	case d.Difference != nil:
		return d.differing[:]
	}
	// A room that failed and then succeeded is among Copies alone.
	for _, c := range slices.Concat(d.graded(d.Stage), d.Copies) {
		if c.Stage == d.Stage && c.Purpose != record.Triage && !c.succeeded() && (c.Last().ending != "" || !c.complete) {
			return []*trialCopy{d.differing[0], c}
		}
	}
	return nil
}

// played returns the sessions to show call by call: two where there are two.
func (d *dossier) played() []*trialCopy {
	if pair := d.Pair(); pair != nil && pair[0].IsSession() {
		return pair
	}
	copies := d.graded(record.StageProgram)
	if len(copies) == 0 {
		copies = d.Copies
	}
	return copies[:min(len(copies), 2)]
}

// parting returns the first call at which two sessions differ, or 0.
func parting(copies []*trialCopy) int {
	if len(copies) < 2 || !copies[0].IsSession() {
		return 0
	}
	a, b := copies[0].Calls, copies[1].Calls
	for i := range max(len(a), len(b)) {
		if i >= min(len(a), len(b)) || !a[i].sameAs(b[i]) {
			return i + 1
		}
	}
	return 0
}

// Meaning explains the cause in a sentence or two.
func (d *dossier) Meaning() string {
	switch {
	case d.Unusable != "":
		return "The output cannot be scored: " + d.Unusable + "."
	case d.Suspect != "":
		return causeMeanings[d.Cause] + " The room " + short(d.Suspect) + " stands apart."
	}
	return causeMeanings[d.Cause]
}

// replayRooms lists the rooms whose answers count, those of a mismatch first.
func (d *dossier) replayRooms() []string {
	var rooms []string
	for _, c := range slices.Concat(d.Pair(), d.graded(record.StageProgram), d.graded(d.Stage)) {
		if !slices.Contains(rooms, c.Room) {
			rooms = append(rooms, c.Room)
		}
	}
	return rooms
}

// replayCommand returns a shell command that runs the trial again.
func (d *dossier) replayCommand(bundleArg string) string {
	if strings.HasPrefix(bundleArg, "-") {
		bundleArg = "./" + bundleArg
	}
	return fmt.Sprintf("report %s -replay -trial %d -room %s", plain.Word(bundleArg), d.Trial, plain.Word(strings.Join(d.replayRooms(), ",")))
}
