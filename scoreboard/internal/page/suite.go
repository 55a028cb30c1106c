package page

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

const (
	maxEntrants, maxKs = 200, 8
	maxFlawReasons     = 100
	maxSystems         = 1000
)

// A suiteView takes the place of the ranking for a suite. It has either Entrants or Folders.
type suiteView struct {
	*analysis.Leaderboard
	// Columns are the ks that are shown.
	Columns  []int
	Entrants []entrantRow
	Notes    []string
	Ties     bool

	Folders *folders
	Sheet   sheet
	Flaws   []flawRow
	Systems []analysis.System
}

type entrantRow struct {
	*analysis.Row
	// Scores has one for each column.
	Scores []string
	// Bar is the interval's low end, the score and the high end, in percent. It is nil without an interval.
	Bar []string
}

// A flawRow is the problems that are broken, or unsupported, for one reason.
type flawRow struct {
	Kind, Reason string
	Count        int
	First        []analysis.Flaw
}

func (l *layout) suite() *suiteView {
	board := l.ranked.Leaderboard
	if board == nil {
		return nil
	}
	s := &suiteView{Leaderboard: board, Notes: board.Notes(), Ties: len(board.Rows) > 1 && board.Others() > 0, Folders: l.folders()}
	for i, k := range board.Ks {
		if i < maxKs || k == board.RankedBy {
			s.Columns = append(s.Columns, k)
		}
	}
	for _, row := range head(board.Rows, l.limit(maxEntrants)) {
		s.Entrants, s.Notes = append(s.Entrants, s.entrantRow(row)), append(s.Notes, board.NotesOn(row)...)
	}
	l.omit(len(s.Columns), len(board.Ks), "pass@k column")
	l.omit(len(s.Entrants), len(board.Rows), "entrant")

	s.Sheet = *l.sheet
	s.Sheet.Rows = head(l.sheet.Rows, l.limit(min(maxSheetRows, maxSheetCells/max(len(l.sheet.Columns), 1))))
	s.Sheet.Omitted = l.omit(len(s.Sheet.Rows), len(l.sheet.Rows), l.sheet.Noun)

	broken, unsupported := l.suiteRuns.Flaws()
	flaws, systems := slices.Concat(byReason("broken", broken), byReason("unsupported", unsupported)), l.suiteRuns.Systems()
	s.Flaws, s.Systems = head(flaws, l.limit(maxFlawReasons)), head(systems, l.limit(maxSystems))
	l.omit(len(s.Flaws), len(flaws), "reason")
	l.omit(len(s.Systems), len(systems), "system")
	return s
}

func (s *suiteView) entrantRow(row *analysis.Row) entrantRow {
	e := entrantRow{Row: row}
	for _, k := range s.Columns {
		text := noValue
		if score, ok := row.PassAt[k]; ok {
			text = human.Fraction(score)
		}
		e.Scores = append(e.Scores, text)
	}
	if ends := row.Interval; ends != nil {
		e.Bar = []string{percentOf(ends[0]), percentOf(row.PassAt[s.RankedBy]), percentOf(ends[1])}
	}
	return e
}

// byReason puts the commonest reason first.
func byReason(kind string, flaws []analysis.Flaw) (rows []flawRow) {
	const mostNamed = 5
	at := map[string]int{}
	for _, flaw := range flaws {
		if _, seen := at[flaw.Reason]; !seen {
			at[flaw.Reason], rows = len(rows), append(rows, flawRow{Kind: kind, Reason: flaw.Reason})
		}
		row := &rows[at[flaw.Reason]]
		if row.Count++; row.Count <= mostNamed {
			row.First = append(row.First, flaw)
		}
	}
	slices.SortStableFunc(rows, func(a, b flawRow) int { return cmp.Compare(b.Count, a.Count) })
	return rows
}

func linkToTrial(trial int) string { return "#trial=" + strconv.Itoa(trial) }
