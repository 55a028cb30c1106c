package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// showBytes is how much of each output [Show] prints.
const showBytes = 8 << 10

// Show writes one trial's verdict, its runs, and a command that runs it again.
func Show(ctx context.Context, w io.Writer, b *bundle.Bundle, trial int, bundleArg string) error {
	switch {
	case b.Trials() == 0:
		return fmt.Errorf("there is no trial %d: the bundle has none", trial)
	case trial < 0 || trial >= b.Trials():
		return fmt.Errorf("there is no trial %d: they are numbered from 0 to %d", trial, b.Trials()-1)
	}
	trials, err := analysis.ReadTrials(ctx, b, []int{trial}, showBytes, math.MaxInt)
	if err != nil {
		return err
	}
	t, out := trials[0], bufio.NewWriter(w)
	showVerdict(out, b, t, t.Hint(analysis.NewHinter(b)))
	clipped := b.Plan.Suite != nil && showSample(out, b.Plan, trial)
	clipped = showCopies(out, t) || clipped
	if pair := t.Pair(); pair != nil {
		showMismatch(out, b.Plan, t, pair)
	} else if at := analysis.FirstDifferingCall(t.Sessions()); at > 0 && b.Plan.Suite == nil {
		fmt.Fprintf(out, "\nThe sessions first part at call %d. Only their output files decide the verdict.\n", at)
	}
	if clipped {
		fmt.Fprintf(out, "\nLong outputs are cut here; -receipt %d has them whole.\n", trial)
	}
	if command := t.ExtractCommand(bundleArg); command != "" {
		fmt.Fprintf(out, "\nTo get its output files:\n  %s\n", command)
	}
	if len(t.ReplayRooms()) > 0 {
		fmt.Fprintf(out, "\nTo run it again:\n  %s\n", t.ReplayCommand(bundleArg))
	}
	return out.Flush()
}

func showVerdict(out io.Writer, b *bundle.Bundle, t *analysis.Trial, hint string) {
	p := b.Plan
	field := func(name, text string) { fmt.Fprintf(out, "%-8s %s\n", name, text) }
	if p.Mode == plan.ModeLive {
		field("session", fmt.Sprintf("%d of %s, live and never scored", t.Number, human.Short(p.Name)))
		if label := b.Label(t.Number); label != "" {
			field("label", plain.Text(label))
		}
		return
	}
	candidate := p.CandidateOf(t.Number)
	field("trial", fmt.Sprintf("%d of %s", t.Number, human.Short(p.Name)))
	field("params", plain.Text(p.Params(t.Number).JSON()))
	if analysis.HasRounds(p) {
		field("round", strconv.Itoa(p.RoundOf(t.Number)))
	}
	for _, cause := range b.Redone[t.Number] {
		field("redone", "an earlier result, with the cause "+string(cause)+", was set aside")
	}
	if labels := analysis.Labels(p, candidate); len(labels) > 0 {
		field("labels", plain.Text(labels.JSON()))
	}
	if control := candidate - p.Candidates(); control >= 0 {
		field("control", analysis.Expectation(&p.Controls[control]))
	}
	if p.Program != nil {
		recipe := p.Recipe(t.Number, record.StageProgram, 0, "")
		list := func(name string, words []string) {
			if len(words) > 0 {
				field(name, analysis.Words(words))
			}
		}
		list("argv", recipe.Argv)
		list("env", recipe.Env)
		list("outputs", recipe.Outputs)
	}
	if caveat := analysis.CaveatOf(p); caveat != nil {
		field("rule", caveat.Title+" "+caveat.Detail)
	}
	if p.Suite != nil {
		if len(p.Problem(t.Number).After) > 0 {
			field("verifier", verifiers[analysis.VerifierOf(p.Problem(t.Number))])
		}
		if reason := t.Reason(); reason != "" {
			defer field("reason", reason)
		}
	}
	if t.Verdict.Scores() {
		if t.Approximate {
			field("verdict", string(t.Verdict)+", approximately: the copies differ in some bytes")
		} else {
			field("verdict", string(t.Verdict))
		}
		if score := t.ScoreText(human.Exact); score != "" {
			field("score", score)
		}
		return
	}
	verdict := string(t.Verdict)
	if p.Checker != nil {
		verdict += ", at the " + string(t.Stage) + " stage"
	}
	field("verdict", verdict)
	field("cause", string(t.Cause)+". "+t.Meaning())
	if t.Suspect != "" {
		field("suspect", human.Short(t.Suspect))
	}
	if hint != "" {
		field("likely", hint+".")
	}
}

var ownCalls = map[analysis.Role]string{analysis.SetUp: "fanseal's own set-up", analysis.Collection: "fanseal's own collection of the outputs", analysis.Tests: "the problem's tests"}

var verifiers = map[analysis.Verifier]string{analysis.Separate: "separate, in a fresh sandbox", analysis.SameSandbox: "in the attempt's own container"}

// showCopies writes every run, and reports whether it cut any output.
func showCopies(out io.Writer, t *analysis.Trial) (clipped bool) {
	if len(t.Copies) == 0 {
		fmt.Fprintln(out, "\nIt has not run.")
	}
	for i, c := range t.Copies {
		fmt.Fprintf(out, "\n%s: %s in %s (%s), %s, %s", copyTitle(t, i), c.Stage, human.Short(c.Room), human.Short(c.Engine), c.Ending(), c.Time())
		if answer := t.Answer(c); answer != "" && t.Verdict == grade.Disagreed && c.Stage == t.Stage {
			fmt.Fprintf(out, ", answer %s", answer)
		}
		if c.From != "" {
			fmt.Fprintf(out, ", reused from batch %s", human.Short(string(c.From)))
		}
		fmt.Fprintln(out)
		if twin := slices.IndexFunc(t.Copies[:i], c.SameOutput); twin >= 0 && (c.IsSession() || len(c.Last().Outputs)+len(c.Last().Files) > 0) {
			fmt.Fprintf(out, "  the same output as %s\n", copyTitle(t, twin))
			continue
		}
		for _, call := range c.Calls {
			indent := "  "
			if c.IsSession() {
				fmt.Fprintf(out, "  call %d: %s\n", call.Number, strings.Join(human.NonEmpty(call.Ending, call.Time(), ownCalls[call.Role]), ", "))
				indent = "    "
				showLines(out, indent+"> ", call.Action)
			}
			for _, s := range slices.Concat(call.Written, call.Outputs) {
				fmt.Fprintf(out, "%s%s:\n", indent, s.Name)
				clipped = showExcerpt(out, indent, s) || clipped
			}
			showFiles(out, call)
		}
	}
	return clipped
}

// showExcerpt reports whether any of the text is left out.
func showExcerpt(out io.Writer, indent string, s analysis.Excerpt) bool {
	showLines(out, indent+"| ", s.Head)
	if s.Omitted > 0 {
		fmt.Fprintf(out, "%s… %s left out …\n", indent, human.Count(s.Omitted, "byte"))
		showLines(out, indent+"| ", s.Tail)
	}
	return s.Omitted > 0
}

func showFiles(out io.Writer, call *analysis.Call) {
	for _, file := range call.Files {
		fmt.Fprintf(out, "  file %s: %s, SHA-256 %s…\n", plain.Text(file.Path), human.Bytes(file.Size), file.Digest.Short())
	}
	if call.MoreFiles > 0 {
		fmt.Fprintf(out, "  and %s\n", human.Count(call.MoreFiles, "more file"))
	}
}

func copyTitle(t *analysis.Trial, i int) string {
	title := "run"
	if t.Copies[i].IsSession() {
		title = "session"
	}
	if t.Verdict == "" {
		return title // a live one has a number of its own
	}
	if t.Copies[i].Purpose == record.Triage {
		title = "triage " + title
	}
	return fmt.Sprintf("%s %d", title, i+1)
}

// showLines puts a margin before each line, so that a program's output cannot pose as the report's.
func showLines(out io.Writer, margin, text string) {
	for line := range strings.Lines(plain.Block(text)) {
		fmt.Fprintf(out, "%s%s\n", margin, strings.TrimSuffix(line, "\n"))
	}
}

func showMismatch(out io.Writer, p *plan.Plan, t *analysis.Trial, pair []*analysis.Copy) {
	names := [2]string{human.Short(pair[0].Room), human.Short(pair[1].Room)}
	width := max(len([]rune(names[0])), len([]rune(names[1])))
	both := func(text func(i int) string) {
		for i, name := range names {
			fmt.Fprintf(out, "  %-*s  %s\n", width, name, text(i))
		}
	}
	if at := analysis.FirstDifferingCall(pair); at > 0 {
		fmt.Fprintf(out, "\nThe sessions first part at call %d.\n", at)
	}
	if t.Differences == nil {
		fmt.Fprintf(out, "\nThe copies ended differently (limits: %s):\n", analysis.Limits(p))
		both(func(i int) string { return pair[i].Ending() + " after " + pair[i].Time() })
	}
	for _, diff := range t.Differences {
		switch {
		case diff.Missing():
			fmt.Fprintf(out, "\n%s.\n", human.Capitalize(t.Clause(diff)))
		case diff.Gaps == nil:
			showBytesAround(out, diff, both)
		}
		for _, gap := range diff.Gaps {
			fmt.Fprintf(out, "\n%s differs:\n", human.Capitalize(gap.Path))
			both(func(i int) string { return []string{gap.A, gap.B}[i] })
			if apart := analysis.Apart(gap); apart != "" {
				fmt.Fprintf(out, "They are %s.\n", apart)
			}
		}
	}
	if t.Leeway != nil {
		fmt.Fprintf(out, "\n%s. %s\n  %s\n", human.Capitalize(t.Leeway.Finding()), t.Leeway.Remedy(), t.Leeway.Line())
	}
}

// showBytesAround writes a difference in stdout or in a file. both writes a line for each room.
func showBytesAround(out io.Writer, diff *analysis.Difference, both func(text func(i int) string)) {
	place := "in hexadecimal"
	if diff.Line > 0 {
		place = fmt.Sprintf("on line %d", diff.Line)
	}
	fmt.Fprintf(out, "\nThe first difference is at byte %d (from 0) of %s, %s:\n", diff.Offset, diff.In, place)
	both(func(i int) string {
		const context = 36
		s := diff.Sides[i]
		before := s.Before[strings.LastIndexByte(s.Before, '\n')+1:]
		if len(before) > context {
			before = "…" + before[plain.Boundary(before, len(before)-context):]
		}
		after, _, _ := strings.Cut(s.After, "\n")
		return s.Byte + "  " + plain.Text(before+s.At+plain.Clip(after, context))
	})
	if diff.Path == "" {
		return
	}
	fmt.Fprintf(out, "At the JSON path %s:\n", diff.Path)
	both(func(i int) string { return diff.Sides[i].Value })
	if diff.Distance != "" {
		fmt.Fprintf(out, "They are %s.\n", diff.Distance)
	}
}
