package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A failure is shown once this many trials have failed alike, or in any way, and none has done better.
const (
	enoughAlike  = 3
	enoughUnlike = 50
)

// firstFailures tells the user why a batch is failing, without waiting for its end.
type firstFailures struct {
	job *Job
	// plan is the bundle's, which has a study's rounds.
	plan  *plan.Plan
	tally *grade.Tally
	count int
	kinds map[string]bool
}

var numbers = regexp.MustCompile(`-?[0-9][0-9.]*`)

func (f *firstFailures) add(trial int, outcome grade.Outcome, last *record.Result) {
	p, counts := f.plan, f.tally.Counts()
	if f.job.FailureShown || p.IsControl(trial) || counts.Incomplete == 0 || counts.Failed+counts.Incomplete < counts.Trials {
		return
	}
	how, stderr := describeFailure(p, outcome, last)
	f.kinds[numbers.ReplaceAllString(how+lastLines(stderr, 1), "0")] = true
	if f.count++; f.count < enoughAlike || len(f.kinds) > 1 && f.count < enoughUnlike {
		return
	}
	f.job.FailureShown = true
	var text strings.Builder
	fmt.Fprintf(&text, "%s: the first %d trials all failed. In trial %d, %s\n", f.job.Console.Name, f.count, trial, plain.Text(how))
	for line := range strings.Lines(lastLines(stderr, 20)) {
		fmt.Fprintf(&text, "  | %s\n", plain.Clip(strings.TrimSuffix(line, "\n"), 500))
	}
	if hint := MissingFileHint(p, outcome.Stage, stderr); hint != "" {
		fmt.Fprintf(&text, "  %s\n", hint)
	}
	if p.IsDriven() {
		fmt.Fprint(f.job.Console, text.String())
		return
	}
	fmt.Fprintf(f.job.Console, "%s  Ctrl-C stops the batch. To run that trial alone: %s\n", text.String(), f.job.DebugCommand(trial))
}

var noSuchFile = regexp.MustCompile(`(?i)no such file or directory|FileNotFoundError`)

// MissingFileHint says how files reach a stage, if its stderr ends by telling of one that did not. Otherwise it returns "".
func MissingFileHint(p *plan.Plan, stage record.Stage, stderr string) string {
	switch {
	case p.Task != nil || p.Suite != nil || !noSuchFile.MatchString(lastLines(stderr, 3)):
		return ""
	case stage == record.StageChecker:
		return "A checker has only its checker_files, and the program's outputs under " + plan.OutputsFolder + "/."
	}
	return "A sandbox has only what the sweep lists in files. A folder to write to goes there too, unless the program makes it."
}

// DebugCommand returns the command line that runs one trial on the terminal.
func (j *Job) DebugCommand(trial int) string {
	return CommandLine(slices.Concat([]string{"enqueue"}, j.DebugArgs, []string{"-debug", strconv.Itoa(trial)})...)
}

func describeFailure(p *plan.Plan, outcome grade.Outcome, last *record.Result) (how, stderr string) {
	ending := record.Ending(outcome.Cause)
	switch {
	case last == nil || outcome.Cause == grade.CauseCrash:
		return fmt.Sprintf("the %s %s", outcome.Stage, HowItEnded(p, record.EndCrash, nil)), ""
	case outcome.Cause == grade.CauseBadOutput:
		return Unusable(p, outcome.Stage, last).Error(), ""
	case outcome.Cause == grade.CauseChecker:
		ending = last.Ending()
	}
	return fmt.Sprintf("the %s %s", outcome.Stage, HowItEnded(p, ending, last)), string(last.Last().Stderr)
}

// Unusable says why the result of a stage that succeeded cannot be scored.
func Unusable(p *plan.Plan, stage record.Stage, result *record.Result) error {
	if _, err := grade.ScoreFor(p, result.Last().Stdout); err != nil && (p.Checker == nil || stage == record.StageChecker) {
		return fmt.Errorf("the metrics are unusable: %w", err)
	}
	return fmt.Errorf("what the %s submitted is not UTF-8, so the checker cannot be given it", stage)
}

// HowItEnded completes a sentence such as "the program ...". A crash has no result.
func HowItEnded(p *plan.Plan, ending record.Ending, result *record.Result) string {
	switch {
	case ending == record.EndCrash:
		return "crashed its sandbox, or was killed"
	case (ending == record.EndTimeout || ending == record.EndMemory) && p.Suite != nil && p.Task != nil:
		return "went over the task's own limit (" + string(ending) + ")"
	case ending == record.EndTimeout:
		return fmt.Sprintf("ran out of time (limits.time is %s)", p.Limits.Time())
	case ending == record.EndMemory:
		return fmt.Sprintf("ran out of memory (limits.memory is %s)", input.FormatSize(p.Limits.MemoryBytes))
	case ending == record.EndOutputLimit:
		return fmt.Sprintf("wrote too much (limits.output is %s)", input.FormatSize(p.Limits.OutputBytes))
	case result.OutcomeDetail != "":
		return "could not be run: " + result.OutcomeDetail
	}
	return "exited with code " + plain.ExitCode(result.Last().ExitCode)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}
