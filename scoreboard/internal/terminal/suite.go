package terminal

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// summarizeEntrants writes the leaderboard, and what a reader of its scores must know.
func summarizeEntrants(out io.Writer, board *analysis.Leaderboard) error {
	const mostRows, mostKs = 20, 6
	rows, notes := board.Rows[:min(len(board.Rows), mostRows)], board.Notes()
	if board.Counted == 0 {
		rows = nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "  %d.\t%s", row.Rank, human.Short(row.Name))
		for i, k := range board.Ks {
			switch score, ok := row.PassAt[k]; {
			case k == board.RankedBy && row.Interval != nil:
				fmt.Fprintf(table, "\tpass@%d %s\t95%%: %s to %s", k, human.Fraction(score), human.Fraction(row.Interval[0]), human.Fraction(row.Interval[1]))
			case k != board.RankedBy && i >= mostKs:
			case ok:
				fmt.Fprintf(table, "\tpass@%d %s", k, human.Fraction(score))
			default:
				fmt.Fprintf(table, "\tno pass@%d", k)
			}
		}
		fmt.Fprintf(table, "\t%s of %s passed", human.Int(row.Passed), human.Count(row.Samples, "sample"))
		if row.Tied && board.Others() > 0 {
			fmt.Fprint(table, "\ttied for first")
		}
		fmt.Fprintln(table)
		notes = append(notes, board.NotesOn(row)...)
	}
	if more := len(board.Rows) - mostRows; more > 0 && rows != nil {
		fmt.Fprintf(table, "  and %s\n", human.Count(more, "more entrant"))
	}
	err := table.Flush()
	for _, note := range notes {
		fmt.Fprintln(out, note)
	}
	return err
}

// adviseOnSuite writes each room's own results, if the suite tests the rooms, and the first problems that are broken or unsupported.
func adviseOnSuite(ctx context.Context, out io.Writer, b *bundle.Bundle) error {
	runs := analysis.NewSuiteRuns(b, false)
	if board := analysis.NewLeaderboard(b); runs.Conformance == nil && len(board.Broken)+len(board.Unsupported) == 0 {
		return nil
	}
	if err := analysis.ReadRuns(ctx, b, runs.Add); err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if runs.Conformance != nil {
		for _, room := range runs.Rooms {
			total := runs.Total(room)
			fmt.Fprintf(table, "  %s\t%s passed\t%s failed\t%s declined\n",
				human.Short(b.Tally.Rooms()[room].Name), human.Int(total.Passed), human.Int(total.Failed), human.Int(total.Declined))
		}
	}
	err := table.Flush()
	broken, unsupported := runs.Flaws()
	nameFlaws(out, "broken", broken)
	nameFlaws(out, "unsupported", unsupported)
	return err
}

func nameFlaws(out io.Writer, kind string, flaws []analysis.Flaw) {
	const mostNamed = 3
	for _, flaw := range flaws[:min(len(flaws), mostNamed)] {
		fmt.Fprintf(out, "%s is %s", human.Long(flaw.Problem), kind)
		if flaw.Trial != nil {
			fmt.Fprintf(out, " (see trial %d)", *flaw.Trial)
		}
		fmt.Fprintf(out, ": %s\n", human.Long(flaw.Reason))
	}
	if more := len(flaws) - mostNamed; more > 0 {
		fmt.Fprintf(out, "The JSON export lists %s.\n", human.Count(more, "more "+kind+" problem"))
	}
}

// showSample writes the text that a suite's trial stands for, and reports whether it cut it.
func showSample(out io.Writer, p *plan.Plan, trial int) (clipped bool) {
	title, text := "The sample", p.Sources[p.Entries[trial].Digest]
	if analysis.TestsRooms(p) {
		title = "The test"
	}
	if text == "" {
		return false
	}
	fmt.Fprintf(out, "\n%s:\n", title)
	return showExcerpt(out, "  ", analysis.ExcerptOf(text, showBytes))
}
