package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// The page holds this much of a sheet, and the details have the other rows.
const maxSheetRows, maxSheetCells, maxSheetColumns = 500, 5000, 64

// A sheet is a suite's long table: its problems by entrant, or the trials that some room did not pass, by room.
type sheet struct {
	// Noun says what a row is.
	Noun    string
	Columns []string
	// Kinds are those that any row has, with how many do.
	Kinds   []sheetKind
	Rows    []sheetRow
	Omitted int
}

type sheetKind struct {
	Name string
	Rows int
}

type sheetRow struct {
	Name  string      `json:"name"`
	Link  string      `json:"link,omitempty"`
	Tag   string      `json:"tag,omitempty"`
	Note  string      `json:"note,omitempty"`
	Kind  string      `json:"kind"`
	Cells []sheetCell `json:"cells"`
}

type sheetCell struct {
	Text  string `json:"text"`
	Class string `json:"class"`
	Link  string `json:"link,omitempty"`
}

// sheetKinds are in the order of the menu, and of a sheet of trials.
var sheetKinds = []string{"rooms differ", "failed", "declined", "solved by all", "solved by some", "solved by none", "unfinished", "broken", "unsupported"}

func (c *content) newSheet() *sheet {
	s := c.problemSheet()
	if analysis.TestsRooms(c.Plan) {
		s = c.trialSheet()
	}
	counts := map[string]int{}
	for _, row := range s.Rows {
		counts[row.Kind]++
	}
	for _, kind := range sheetKinds {
		if counts[kind] > 0 {
			s.Kinds = append(s.Kinds, sheetKind{kind, counts[kind]})
		}
	}
	return s
}

func (c *content) problemSheet() *sheet {
	board := c.ranked.Leaderboard
	s, entrants := &sheet{Noun: "problem"}, head(board.Rows, maxSheetColumns)
	for _, entrant := range entrants {
		s.Columns = append(s.Columns, human.Short(entrant.Name))
	}
	for problem := range board.Problems {
		row := sheetRow{Name: human.Long(board.Problems[problem].Name), Kind: problemKind(board, problem)}
		if row.Kind == "broken" || row.Kind == "unsupported" {
			row.Tag = row.Kind
		}
		for _, entrant := range entrants {
			row.Cells = append(row.Cells, c.problemCell(entrant.Cells[problem], board.Counts(problem)))
		}
		s.Rows = append(s.Rows, row)
	}
	return s
}

// problemKind leaves out the reference, unless it is alone: it should solve every problem.
func problemKind(board *analysis.Leaderboard, problem int) string {
	var entrants, solvers, waiting int
	for _, row := range board.Rows {
		if cell := row.Cells[problem]; !row.Reference || len(board.Rows) == 1 {
			entrants, solvers, waiting = entrants+1, solvers+min(cell.Passed, 1), waiting+cell.Waiting
		}
	}
	switch _, broken := board.Broken[problem]; {
	case !board.Counts(problem):
		return "unsupported"
	case broken:
		return "broken"
	case waiting > 0:
		return "unfinished"
	case solvers == entrants:
		return "solved by all"
	case solvers > 0:
		return "solved by some"
	}
	return "solved by none"
}

// problemCell links to the first sample that did not pass, or else to the first.
func (c *content) problemCell(cell analysis.Cell, counts bool) sheetCell {
	const shades = 5
	if cell.Samples == 0 {
		return sheetCell{Text: "no sample", Class: "absent"}
	}
	shown, mismatch := -1, ""
	for trial := cell.First; trial < cell.First+cell.Samples; trial++ {
		outcome := c.Tally.Outcome(trial)
		if shown < 0 && !analysis.Passes(outcome) {
			shown = trial
		}
		if outcome.Verdict == grade.Disagreed {
			mismatch = " ≠"
		}
	}
	out := sheetCell{Text: human.Int(cell.Passed) + "/" + human.Int(cell.Samples) + mismatch, Link: linkToTrial(max(shown, cell.First))}
	switch {
	case !counts:
		out.Text, out.Class = "left out", "absent"
	case cell.Waiting == cell.Samples:
		out.Text, out.Class = "…", "absent"
	case cell.Waiting > 0:
		out.Text, out.Class = out.Text+" …", "absent"
	case cell.Passed == 0:
		out.Class = "failed"
	default:
		// Only a cell in which all passed gets the last shade.
		out.Class = fmt.Sprint("share-", 1+(shades-1)*cell.Passed/cell.Samples)
	}
	return out
}

func (c *content) trialSheet() *sheet {
	s, results := &sheet{Noun: "trial"}, c.suiteRuns.Conformance
	for _, room := range results.Rooms {
		s.Columns = append(s.Columns, human.Short(c.Tally.Rooms()[room].Name))
	}
	for trial := range c.Plan.Entries {
		var total analysis.Results
		row := sheetRow{Link: linkToTrial(trial), Tag: human.Short(c.Plan.Entries[trial].Mode)}
		for _, room := range results.Rooms {
			result := string(results.Of(trial, room))
			total.Add(analysis.RoomResult(result))
			row.Cells = append(row.Cells, sheetCell{Text: cmp.Or(result, noValue), Class: cmp.Or(result, "absent")})
		}
		switch {
		case c.Tally.Outcome(trial).Verdict == grade.Disagreed:
			row.Kind = "rooms differ"
		case total.Failed > 0:
			row.Kind = "failed"
		case total.Declined > 0:
			row.Kind = "declined"
		default:
			continue
		}
		row.Name, row.Note = human.Long(c.Plan.Problem(trial).Name), human.Long(c.suiteRuns.Reason(trial))
		s.Rows = append(s.Rows, row)
	}
	slices.SortStableFunc(s.Rows, func(a, b sheetRow) int { return slices.Index(sheetKinds, a.Kind) - slices.Index(sheetKinds, b.Kind) })
	return s
}
