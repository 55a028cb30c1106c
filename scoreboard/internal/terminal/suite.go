package terminal

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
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
	const mostNamed = 3
	if analysis.TestsRooms(b.Plan) {
		if err := summarizeRooms(ctx, out, b); err != nil {
			return err
		}
	}
	broken, unsupported, err := analysis.NewLeaderboard(b).Flaws(ctx, b)
	kinds := map[string][]analysis.Flaw{"broken": broken, "unsupported": unsupported}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		flaws := kinds[kind]
		for _, flaw := range flaws[:min(len(flaws), mostNamed)] {
			fmt.Fprintf(out, "%s is %s", human.Long(flaw.Name), kind)
			if flaw.Trial != nil {
				fmt.Fprintf(out, " (see trial %d)", *flaw.Trial)
			}
			fmt.Fprintf(out, ": %s\n", human.Long(flaw.Reason))
		}
		if more := len(flaws) - mostNamed; more > 0 {
			fmt.Fprintf(out, "The page and the JSON export have %s.\n", human.Count(more, "more "+kind+" problem"))
		}
	}
	return err
}

func summarizeRooms(ctx context.Context, out io.Writer, b *bundle.Bundle) error {
	results, err := analysis.ReadConformance(ctx, b)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, room := range results.Rooms {
		total := results.Total(room)
		fmt.Fprintf(table, "  %s\t%s passed\t%s failed\t%s declined\n",
			human.Short(b.Tally.Rooms()[room].Name), human.Int(total.Passed), human.Int(total.Failed), human.Int(total.Declined))
	}
	return table.Flush()
}
