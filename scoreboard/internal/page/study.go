package page

import (
	"math"
	"slices"

	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
)

// A study shows how a search went. It has a Progress or a Halving plot, not both.
type study struct {
	Score, Better     string
	Progress, Halving *studyPlot
	Rounds            []roundRow
	Finalists         []finalistRow
	Confirmation      *studyPlot
}

type studyPlot struct {
	Plot *plot
	Note string
	Keys map[string]bool
}

type roundRow struct {
	Name                       string
	Candidates, Seeds, Dropped int
	Unfinished                 bool
	Leader, BestDropped        *scoreCell
}

type finalistRow struct {
	Label             string
	Search, Confirmed *scoreCell
}

type scoreCell struct {
	Candidate   int
	Name, Score string
	Seeds       int
	Interval    *stats.Interval
}

func (l *layout) study(rounds [][]analysis.Result) *study {
	p := l.Plan
	if p.Search == nil {
		return nil
	}
	out := &study{Score: analysis.ScoreTitle(p), Better: betterEnd(p)}
	if len(p.Search.Halving) > 1 {
		out.Halving, out.Rounds = l.halvingPlot(rounds), l.roundRows(rounds)
	} else if isSample(p) {
		out.Progress = l.progressPlot(l.searchRounds(rounds))
	}
	if p.Confirmed() {
		out.Finalists, out.Confirmation = l.finalists(rounds)
	}
	if out.Halving == nil && out.Progress == nil && out.Finalists == nil {
		return nil
	}
	return out
}

// searchRounds leaves out the confirmation.
func (l *layout) searchRounds(rounds [][]analysis.Result) [][]analysis.Result {
	if l.Plan.Confirmed() {
		return rounds[:len(rounds)-1]
	}
	return rounds
}

func (l *layout) pointsOf(results ...analysis.Result) (points []point) {
	for _, result := range results {
		points = l.appendPoint(points, result.Standing, len(result.Trials))
	}
	return points
}

// progressPlot draws each candidate at its round, and the best so far. A search of one round goes by candidate.
func (l *layout) progressPlot(rounds [][]analysis.Result) *studyPlot {
	results := slices.Concat(rounds...)
	slices.SortStableFunc(results, l.ranked.Compare)
	points := l.pointsOf(results...)
	if len(points) < 2 {
		return nil
	}
	title, last := "round", len(rounds)-1
	asked := make([]int, l.Plan.Candidates())
	for _, result := range results {
		asked[result.Candidate] = l.Plan.RoundOf(result.Trials[0])
	}
	when := func(at point) int { return asked[at.Candidate] }
	if len(rounds) == 1 {
		title, last, when = "candidate", len(results)-1, func(at point) int { return at.Candidate }
	}
	// Going down the ranking, one that came before all those above it was once the best.
	var records, others []point
	for _, at := range points {
		if len(records) == 0 || when(at) < when(records[len(records)-1]) {
			records = append(records, at)
		} else {
			others = append(others, at)
		}
	}
	records = thin(records, l.limit(maxDots/2))
	others = thin(others, l.limit(maxDots)-len(records))
	out := newPlot(countAxis(title, last), l.scoreAxis(points))
	var steps [][2]float64
	for i, at := range slices.Backward(slices.Concat(records, others)) {
		x, kind := float64(when(at)), "other"
		if i < len(records) {
			until := last
			if i > 0 {
				until = when(records[i-1])
			}
			steps, kind = append(steps, [2]float64{x, at.score}, [2]float64{float64(until), at.score}), "record"
		}
		out.dot(at.Candidate, x, at.score, l.dotClass(at, kind), title+" "+human.Int(when(at))+": "+l.describe(at))
	}
	out.line("", steps...)
	return &studyPlot{out, shownOf(len(out.Dots), len(points)), keys(out)}
}

func (l *layout) roundName(round int) string {
	if l.Plan.Confirmed() && round == l.Plan.Rounds()-1 {
		return "confirmation"
	}
	return "round " + human.Int(round)
}

// droppedIn reports whether a candidate's last round was this one, and the study's was not.
func (l *layout) droppedIn(round, candidate int) bool {
	return round < l.Plan.Rounds()-1 && l.Plan.Reach(candidate).Round == round
}

// halvingPlot draws each round's candidates, with a line from each that went on, and one along the best.
func (l *layout) halvingPlot(rounds [][]analysis.Result) *studyPlot {
	var names []string
	var shown [][]point
	note := ""
	for round, results := range rounds {
		points := l.pointsOf(results...)
		names, shown = append(names, l.roundName(round)), append(shown, thin(points, l.limit(max(maxDots*3/5>>round, 10))))
		if len(shown[round]) < len(points) {
			note = "Of a crowded round, the best and an even sample of the rest are drawn."
		}
	}
	if len(shown[0]) == 0 {
		return nil
	}
	step := (len(names) + fewValues - 1) / fewValues
	var labels []string
	for round := 0; round < len(names); round += step {
		labels = append(labels, names[round])
	}
	out := newPlot(categoryAxis("", len(names), step, labels), l.scoreAxis(shown...))
	var best [][2]float64
	before := map[int][2]float64{}
	for round, points := range shown {
		for i, at := range slices.Backward(points) {
			here, kind, detail := [2]float64{float64(round) + scatter(at.Candidate), at.score}, "", names[round]+": "+l.describe(at)
			if l.droppedIn(round, at.Candidate) {
				kind, detail = "out", detail+", dropped"
			}
			if from, ok := before[at.Candidate]; ok {
				out.line("faint", from, here)
			}
			if before[at.Candidate] = here; i == 0 {
				best = append(best, here)
			}
			out.dot(at.Candidate, here[0], here[1], l.dotClass(at, kind), detail)
		}
	}
	out.line("", best...)
	return &studyPlot{out, note, keys(out)}
}

func (l *layout) roundRows(rounds [][]analysis.Result) (rows []roundRow) {
	for round, results := range rounds {
		row := roundRow{Name: l.roundName(round), Candidates: len(results), Seeds: analysis.Seeds(l.Plan, len(results[0].Trials))}
		row.Unfinished, row.Leader = results[len(results)-1].Incomplete > 0, l.scoreCell(results[0])
		for _, result := range results {
			if l.droppedIn(round, result.Candidate) {
				if row.Dropped++; row.Dropped == 1 {
					row.BestDropped = l.scoreCell(result)
				}
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (l *layout) scoreCell(result analysis.Result) *scoreCell {
	cell := &scoreCell{
		Candidate: result.Candidate, Name: l.names.Candidate(result.Candidate),
		Seeds: analysis.Seeds(l.Plan, len(result.Trials)), Interval: l.ranked.ScoreInterval(result),
	}
	if score := analysis.Score(l.Plan, result.Standing, len(result.Trials)); !math.IsNaN(score) {
		cell.Score = human.Significant(score, 4)
	}
	return cell
}

// finalists sets each one's score at the end of the search beside its confirmed one.
func (l *layout) finalists(rounds [][]analysis.Result) (rows []finalistRow, drawn *studyPlot) {
	const maxFinalists = 20
	searched := map[int]analysis.Result{}
	for _, results := range l.searchRounds(rounds) {
		for _, result := range results {
			if l.Plan.Reach(result.Candidate).Finalist {
				searched[result.Candidate] = result
			}
		}
	}
	confirmed := head(rounds[len(rounds)-1], l.limit(maxFinalists))
	l.omit(len(confirmed), len(searched), "finalist")
	var labels []string
	var ends []float64
	for i, result := range confirmed {
		row := finalistRow{string(rune('A' + i)), l.scoreCell(searched[result.Candidate]), l.scoreCell(result)}
		rows, labels = append(rows, row), append(labels, row.Label)
		for _, at := range l.pointsOf(searched[result.Candidate], result) {
			ends = append(ends, at.score)
		}
		for _, cell := range []*scoreCell{row.Search, row.Confirmed} {
			if cell.Interval != nil {
				ends = append(ends, cell.Interval[:]...)
			}
		}
	}
	if len(ends) == 0 {
		return rows, nil
	}
	out := newPlot(categoryAxis("finalist", len(rows), 1, labels), scoreAxis(analysis.ScoreTitle(l.Plan), ends))
	for i, result := range slices.Backward(confirmed) {
		add := func(result analysis.Result, interval *stats.Interval, x float64, kind string) {
			for _, at := range l.pointsOf(result) {
				out.dot(at.Candidate, x, at.score, kind, labels[i]+", "+kind+": "+l.describe(at))
			}
			if interval != nil {
				out.line(kind, [2]float64{x, interval[0]}, [2]float64{x, interval[1]})
			}
		}
		add(searched[result.Candidate], rows[i].Search.Interval, float64(i)-0.12, "search")
		add(result, rows[i].Confirmed.Interval, float64(i)+0.12, "confirmed")
	}
	return rows, &studyPlot{Plot: out, Keys: keys(out)}
}
