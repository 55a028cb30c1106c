package scoreboard

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Summary writes a few lines for a terminal: the finding, the counts, and
// whatever needs attention. It does not read the runs again.
func Summary(w io.Writer, b *bundle.Bundle) error {
	var out bytes.Buffer
	standings := b.Tally.Standings()
	fmt.Fprintf(&out, "%s: %s\n", short(b.Plan.Name), finding(b, standings))
	if why := unfinished(b); why != "" {
		fmt.Fprintf(&out, "The bundle has no seal. %s\n", why)
	}
	for _, surprise := range b.Tally.Surprises() {
		fmt.Fprintf(&out, "Control: %s.\n", plain.Text(surprise))
	}
	if err := summarizeTop(&out, b, standings); err != nil {
		return err
	}
	summarizeTrials(&out, b)
	fmt.Fprintf(&out, "%s in %s", counted(b.Runs, "signed run"), duration(b.Wall))
	if rooms := usedRooms(b); len(rooms) > 0 {
		fmt.Fprintf(&out, " on %s", list(rooms))
	}
	if cost := b.CostUSD(); cost > 0 {
		fmt.Fprintf(&out, ", at an estimated %s", dollars(cost))
	}
	out.WriteString(".\n")
	for _, sat := range b.SatOut {
		fmt.Fprintf(&out, "The room %s sat out: %s\n", short(sat.Room.Name), plain.Text(plain.Clip(sat.Reason, 300)))
	}
	_, err := out.WriteTo(w)
	return err
}

func usedRooms(b *bundle.Bundle) []string {
	var names []string
	for i, room := range b.Tally.Rooms() {
		if b.Usage[i].Runs > 0 {
			names = append(names, short(room.Name))
		}
	}
	return names
}

func summarizeTop(out io.Writer, b *bundle.Bundle, standings []grade.Standing) error {
	const top = 5
	p := b.Plan
	if !scores(p) || b.Stopped || len(standings) < 2 || standings[0].Rank == 0 || standings[0].Scored == 0 {
		return nil
	}
	table, names := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), newNamer(p)
	for _, s := range standings[:min(top, len(standings))] {
		if s.Rank == 0 || s.Scored == 0 {
			break
		}
		cells := []string{fmt.Sprintf("  %d.", s.Rank), names.candidate(s.Candidate)}
		if hasPass(p) {
			cells = append(cells, fmt.Sprintf("%s of %s passed", count(s.Passed), count(p.TrialsEach())))
		}
		if s.HasMetric {
			cells = append(cells, metricTitle(p)+" "+number(s.Metric))
		}
		if s.Scored < p.TrialsEach() {
			cells = append(cells, fmt.Sprintf("%s of %s scored", count(s.Scored), count(p.TrialsEach())))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func summarizeTrials(out io.Writer, b *bundle.Bundle) {
	if b.Plan.Mode == plan.ModeLive {
		return
	}
	counts := b.Tally.Counts()
	fmt.Fprintf(out, "%s of %s agreed, %s across engines.\n", count(counts.Agreed), counted(counts.Trials, "trial"), count(counts.CrossEngine))
	causes := countCauses(b.Plan, b.Tally)
	for _, verdict := range []grade.Verdict{grade.Disagreed, grade.Failed, grade.Incomplete} {
		var parts []string
		total := 0
		for _, c := range causes {
			if c.Verdict != verdict {
				continue
			}
			total += c.Trials
			if part := count(c.Trials) + " " + string(c.Cause); verdict == grade.Incomplete {
				parts = append(parts, part)
			} else {
				parts = append(parts, fmt.Sprintf("%s (see trial %d)", part, c.First))
			}
		}
		if total > 0 {
			fmt.Fprintf(out, "%s %s: %s.\n", count(total), verdict, strings.Join(parts, ", "))
		}
	}
}
