package export

import (
	"cmp"
	"context"
	"encoding/csv"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

type suiteJSON struct {
	Format      string            `json:"format"`
	Problems    int               `json:"problems"`
	RankedBy    int               `json:"ranked_by,omitempty"`
	Notes       []string          `json:"notes"`
	Broken      []analysis.Flaw   `json:"broken"`
	Unsupported []analysis.Flaw   `json:"unsupported"`
	Rooms       []roomResultsJSON `json:"rooms,omitzero"`
	Systems     []analysis.System `json:"systems,omitempty"`
}

type roomResultsJSON struct {
	Name string `json:"name"`
	analysis.Results
}

type entrantJSON struct {
	Rank      *int            `json:"rank"`
	Name      string          `json:"name"`
	Problems  int             `json:"problems"`
	Samples   int             `json:"samples"`
	PassAt    plan.Params     `json:"pass_at"`
	Interval  *stats.Interval `json:"interval"`
	Tied      bool            `json:"tied_with_first"`
	Passed    int             `json:"passed"`
	Unsampled int             `json:"unsampled"`
	Reference bool            `json:"reference"`
	Notes     []string        `json:"notes"`
}

func newSuiteJSON(r *analysis.Ranking, runs *analysis.SuiteRuns) *suiteJSON {
	board := r.Leaderboard
	if board == nil {
		return nil
	}
	suite := &suiteJSON{
		Format: board.Format, Problems: len(board.Problems), RankedBy: board.RankedBy, Notes: append([]string{}, board.Notes()...), Systems: runs.Systems(),
	}
	if suite.Broken, suite.Unsupported = runs.Flaws(); runs.Conformance != nil {
		suite.Rooms = []roomResultsJSON{}
		for _, room := range runs.Rooms {
			suite.Rooms = append(suite.Rooms, roomResultsJSON{r.Tally.Rooms()[room].Name, runs.Total(room)})
		}
	}
	return suite
}

func newEntrantJSON(board *analysis.Leaderboard, row *analysis.Row) entrantJSON {
	e := entrantJSON{
		Name: row.Name, Problems: board.Counted, Samples: row.Samples, Interval: row.Interval, Tied: row.Tied,
		Passed: row.Passed, Unsampled: row.Unsampled, Reference: row.Reference, Notes: append([]string{}, board.NotesOn(row)...),
	}
	if row.Rank > 0 {
		e.Rank = &row.Rank
	}
	for _, k := range board.Ks {
		param := plan.Param{Name: strconv.Itoa(k), Value: "null"}
		if score, ok := row.PassAt[k]; ok {
			param.Value = human.Exact(score)
		}
		e.PassAt = append(e.PassAt, param)
	}
	return e
}

// suiteCSV writes the leaderboard or, for a suite that tests the rooms, each trial's result in each.
func suiteCSV(ctx context.Context, out *csv.Writer, b *bundle.Bundle) error {
	if !analysis.TestsRooms(b.Plan) {
		return cmp.Or(ctx.Err(), out.WriteAll(withRule(b.Plan, entrantRows(analysis.NewLeaderboard(b)))))
	}
	runs := analysis.NewSuiteRuns(b, true)
	if err := analysis.ReadRuns(ctx, b, runs.Add); err != nil {
		return err
	}
	return out.WriteAll(withRule(b.Plan, trialRows(b, runs)))
}

// withRule adds a column for a rule that is weaker than the default.
func withRule(p *plan.Plan, rows [][]string) [][]string {
	if analysis.CaveatOf(p) != nil {
		rows[0] = append(rows[0], "agree")
		for i := 1; i < len(rows); i++ {
			rows[i] = append(rows[i], analysis.AgreeValue(p.Agree))
		}
	}
	return rows
}

func entrantRows(board *analysis.Leaderboard) [][]string {
	header := []string{"rank", "name", "problems", "samples", "passed", "unsampled"}
	for _, k := range board.Ks {
		header = append(header, "pass_at_"+strconv.Itoa(k))
	}
	rows := [][]string{append(header, "ranked_by", "interval_low", "interval_high", "tied_with_first", "reference", "notes")}
	for _, entrant := range board.Rows {
		row := []string{"", csvText(entrant.Name), strconv.Itoa(board.Counted), strconv.Itoa(entrant.Samples), strconv.Itoa(entrant.Passed), strconv.Itoa(entrant.Unsampled)}
		if entrant.Rank > 0 {
			row[0] = strconv.Itoa(entrant.Rank)
		}
		for _, k := range board.Ks {
			text := ""
			if score, ok := entrant.PassAt[k]; ok {
				text = human.Exact(score)
			}
			row = append(row, text)
		}
		notes := csvText(strings.Join(append(board.Notes(), board.NotesOn(entrant)...), " "))
		row = append(append(row, strconv.Itoa(board.RankedBy)), ends(entrant.Interval)...)
		rows = append(rows, append(row, strconv.FormatBool(entrant.Tied), strconv.FormatBool(entrant.Reference), notes))
	}
	return rows
}

func trialRows(b *bundle.Bundle, runs *analysis.SuiteRuns) [][]string {
	header := []string{"trial", "problem", "mode", "verdict", "cause"}
	for _, room := range runs.Rooms {
		header = append(header, "rooms."+plain.Block(b.Tally.Rooms()[room].Name))
	}
	rows := [][]string{append(header, "reason")}
	for trial := range b.Plan.Entries {
		outcome := b.Tally.Outcome(trial)
		row := []string{strconv.Itoa(trial), csvText(b.Plan.Problem(trial).Name), csvText(b.Plan.Entries[trial].Mode), string(outcome.Verdict), string(outcome.Cause)}
		for _, room := range runs.Rooms {
			row = append(row, string(runs.Of(trial, room)))
		}
		rows = append(rows, append(row, csvText(runs.Reason(trial))))
	}
	return rows
}
