package scoreboard

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// showBytes is how much of each output [Show] prints.
const showBytes = 8 << 10

// Show writes one trial for a terminal: its parameters and verdict, every run
// with its output, and for a mismatch where the copies first differ. bundleArg
// names the bundle in the commands that it suggests.
func Show(ctx context.Context, w io.Writer, b *bundle.Bundle, trial int, bundleArg string) error {
	switch {
	case b.Trials() == 0:
		return fmt.Errorf("there is no trial %d: the bundle has none", trial)
	case trial < 0 || trial >= b.Trials():
		return fmt.Errorf("there is no trial %d: they are numbered from 0 to %d", trial, b.Trials()-1)
	}
	d := newDossier(b, trial, showBytes, plan.MaxCalls+2)
	err := b.Scan(ctx, func(t int) bool { return t == trial }, func(run *bundle.Run) error {
		d.add(run)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	showVerdict(out, d)
	clipped := showCopies(out, d)
	if pair := d.Pair(); pair != nil {
		showMismatch(out, d, pair)
	} else if at := parting(d.played()); at > 0 {
		fmt.Fprintf(out, "\nThe sessions first part at call %d. Only their output files decide the verdict.\n", at)
	}
	if clipped {
		fmt.Fprintf(out, "\nLong outputs are cut here; -receipt %d has them whole.\n", trial)
	}
	showReplay(out, d, bundleArg)
	return out.Flush()
}

func showVerdict(out io.Writer, d *dossier) {
	p := d.bundle.Plan
	field := func(name, text string) { fmt.Fprintf(out, "%-9s%s\n", name, text) }
	if p.Mode == plan.ModeLive {
		field("session", fmt.Sprintf("%d of %s, live and never scored", d.Trial, short(p.Name)))
		return
	}
	candidate := p.CandidateOf(d.Trial)
	field("trial", fmt.Sprintf("%d of %s", d.Trial, short(p.Name)))
	field("params", plain.Text(p.Params(d.Trial).JSON()))
	if labels := labelsOf(p, candidate); len(labels) > 0 {
		field("labels", plain.Text(labels.JSON()))
	}
	if control := candidate - p.Candidates(); control >= 0 {
		field("control", expectation(&p.Controls[control]))
	}
	if d.Verdict == grade.Agreed {
		field("verdict", string(d.Verdict))
		if score := scoreOf(p, d.Score, exact); score != "" {
			field("score", score)
		}
		return
	}
	verdict := string(d.Verdict)
	if p.Checker != nil {
		verdict += ", at the " + string(d.Stage) + " stage"
	}
	field("verdict", verdict)
	field("cause", string(d.Cause)+". "+d.Meaning())
	if d.Suspect != "" {
		field("suspect", short(d.Suspect))
	}
}

func expectation(control *plan.Control) string {
	if control.MustPass {
		return "must pass"
	}
	return "must fail"
}

func scoreOf(p *plan.Plan, score grade.Score, format func(float64) string) string {
	var parts []string
	if hasPass(p) {
		parts = append(parts, fmt.Sprintf("%s %t", short(p.Scoring.Pass), score.Passed))
	}
	if hasMetric(p) {
		parts = append(parts, short(p.Scoring.Metric.Name)+" "+format(score.Value))
	}
	return strings.Join(parts, ", ")
}

// showCopies reports whether it cut any output.
func showCopies(out io.Writer, d *dossier) (clipped bool) {
	if len(d.Copies) == 0 {
		fmt.Fprintln(out, "\nIt has not run.")
	}
	for i, c := range d.Copies {
		fmt.Fprintf(out, "\n%s: %s in %s (%s), %s, %s", copyTitle(d, i), c.Stage, short(c.Room), short(c.Engine), c.Ending(), duration(c.Took))
		if answer := d.Answer(c); answer != "" && d.Verdict == grade.Disagreed && c.Stage == d.Stage {
			fmt.Fprintf(out, ", answer %s", answer)
		}
		fmt.Fprintln(out)
		if twin := slices.IndexFunc(d.Copies[:i], c.printedAs); twin >= 0 && (c.IsSession() || len(c.Last().Streams) > 0) {
			fmt.Fprintf(out, "  the same output as %s\n", copyTitle(d, twin))
			continue
		}
		for _, call := range c.Calls {
			indent := "  "
			if c.IsSession() {
				fmt.Fprintf(out, "  call %d: %s, %s\n", call.Number, call.Ending, duration(call.Took))
				indent = "    "
				showLines(out, indent+"> ", call.Action)
			}
			for _, s := range call.Streams {
				fmt.Fprintf(out, "%s%s:\n", indent, s.Name)
				showLines(out, indent+"| ", s.Head)
				if s.Omitted > 0 {
					clipped = true
					fmt.Fprintf(out, "%s… %s left out …\n", indent, counted(s.Omitted, "byte"))
					showLines(out, indent+"| ", s.Tail)
				}
			}
		}
	}
	return clipped
}

func copyTitle(d *dossier, i int) string {
	title := "run"
	if d.Copies[i].IsSession() {
		title = "session"
	}
	if d.Copies[i].Purpose == record.Triage {
		title = "triage " + title
	}
	return fmt.Sprintf("%s %d", title, i+1)
}

// printedAs reports whether two copies would be shown alike, times apart.
func (c *trialCopy) printedAs(other *trialCopy) bool {
	return c.Stage == other.Stage && slices.EqualFunc(c.Calls, other.Calls, func(a, b *call) bool {
		return a.sameAs(b) && slices.Equal(a.Streams, b.Streams)
	})
}

// showLines puts a margin before each line, so that no output can pass for ours.
func showLines(out io.Writer, margin, text string) {
	for line := range strings.Lines(plain.Block(text)) {
		fmt.Fprintf(out, "%s%s\n", margin, strings.TrimSuffix(line, "\n"))
	}
}

func showMismatch(out io.Writer, d *dossier, pair []*trialCopy) {
	names := [2]string{short(pair[0].Room), short(pair[1].Room)}
	width := max(len([]rune(names[0])), len([]rune(names[1])))
	both := func(text func(i int) string) {
		for i, name := range names {
			fmt.Fprintf(out, "  %-*s  %s\n", width, name, text(i))
		}
	}
	if at := parting(pair); at > 0 {
		fmt.Fprintf(out, "\nThe sessions first part at call %d.\n", at)
	}
	diff := d.Difference
	if diff == nil {
		fmt.Fprintf(out, "\nThe copies ended differently (limits: %s):\n", limitsOf(d.bundle.Plan))
		both(func(i int) string { return pair[i].Ending() + " after " + duration(pair[i].Took) })
		return
	}
	fmt.Fprintf(out, "\nThe first difference is at byte %d (from 0) of %s, on line %d:\n", diff.Offset, diff.In, diff.Line)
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

func limitsOf(p *plan.Plan) string {
	text := fmt.Sprintf("%s, %s of memory, %s of output", duration(p.Limits.Time()), byteSize(p.Limits.MemoryBytes), byteSize(p.Limits.OutputBytes))
	if p.Task != nil {
		text += ", " + duration(p.Task.Lifetime()) + " a session"
	}
	return text
}

func showReplay(out io.Writer, d *dossier, bundleArg string) {
	rooms := d.replayRooms()
	if len(rooms) == 0 {
		return
	}
	fmt.Fprintf(out, "\nTo run it again:\n  %s\n", d.replayCommand(bundleArg))
	builtIn := []string{"quickjs", "goja", "wasm"}
	if rooms = slices.DeleteFunc(rooms, func(room string) bool { return slices.Contains(builtIn, room) }); len(rooms) > 0 {
		fmt.Fprintf(out, "Add -rooms FILE, with a rooms file that defines %s.\n", plain.Text(list(rooms)))
	}
}
