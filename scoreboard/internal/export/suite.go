package export

import (
	"context"
	"strconv"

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

// newSuiteJSON returns nil for a plan without a suite.
func newSuiteJSON(ctx context.Context, r *analysis.Ranking) (suite *suiteJSON, err error) {
	board := r.Leaderboard
	if board == nil {
		return nil, nil
	}
	suite = &suiteJSON{Format: board.Format, Problems: len(board.Problems), RankedBy: board.RankedBy, Notes: append([]string{}, board.Notes()...)}
	if suite.Broken, suite.Unsupported, err = board.Flaws(ctx, r.Bundle); err != nil || !analysis.TestsRooms(r.Plan) {
		return suite, err
	}
	results, err := analysis.ReadConformance(ctx, r.Bundle)
	suite.Rooms = []roomResultsJSON{}
	for _, room := range results.Rooms {
		suite.Rooms = append(suite.Rooms, roomResultsJSON{r.Tally.Rooms()[room].Name, results.Total(room)})
	}
	return suite, err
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
