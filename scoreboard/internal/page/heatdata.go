package page

import (
	"slices"

	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxHeatResults bounds the results that the page carries for other heat maps, at about 20 bytes each.
const maxHeatResults = 16_000

// heatData is what assets/heatmap.js needs to draw any pair of parameters, with any of the others fixed.
type heatData struct {
	Scales []*scale `json:"scales"`
	// X and Y index the scales of the first map.
	X          int    `json:"x"`
	Y          int    `json:"y"`
	Share      string `json:"share"`
	Metric     string `json:"metric"`
	ScoredWord string `json:"scoredWord"`
	Minimize   bool   `json:"minimize"`
	// Whole has a result for each candidate, and Apart one for each of its scenarios.
	Whole *heatTable `json:"whole"`
	Apart *heatTable `json:"apart"`
}

// A heatTable has results in columns, best first.
type heatTable struct {
	Candidates []int      `json:"candidates"`
	Scores     []*float64 `json:"scores"`
	// Counts index Tallies, since few of those differ.
	Counts  []int        `json:"counts"`
	Tallies []heatCounts `json:"tallies"`
	// Bins has a column for each scale.
	Bins [][]byte `json:"bins"`
}

// heatData also returns a sentence on what the reader cannot choose, if anything.
func (l *layout) heatData(m *heatMap, scales []*scale, x, y *scale) (data *heatData, limit string) {
	p, room := l.Plan, l.limit(maxHeatResults)
	data = &heatData{Share: m.Share, Metric: m.Metric, ScoredWord: m.ScoredWord, Minimize: p.Scoring.Metric.Goal == plan.Minimize}
	apart := scales[len(scales)-1].Scenario
	if apart && p.Candidates()*(1+p.Scenarios()) > room {
		scales = slices.DeleteFunc(slices.Clone(scales), func(s *scale) bool { return s.Scenario })
		apart, limit = false, "There are too many results to show one scenario at a time."
	}
	if p.Candidates() > room || !apart && (x.Scenario || y.Scenario) {
		return nil, "With more than " + human.Count(room, "result") + ", the page offers no other map."
	}
	if len(scales) < 3 {
		return nil, limit
	}
	data.Scales, data.X, data.Y, data.Whole = scales, slices.Index(scales, x), slices.Index(scales, y), l.heatTable(scales, false)
	if apart {
		data.Apart = l.heatTable(scales, true)
	}
	return data, limit
}

func (l *layout) heatTable(scales []*scale, apart bool) *heatTable {
	table, known := &heatTable{Bins: make([][]byte, len(scales))}, map[heatCounts]int{}
	for result := range l.heatResults(apart) {
		counts := countsOf(result)
		if _, ok := known[counts]; !ok {
			known[counts], table.Tallies = len(known), append(table.Tallies, counts)
		}
		var score *float64
		if result.HasMetric {
			score = new(l.scoreSoFar(result.Standing))
		}
		table.Candidates, table.Scores, table.Counts = append(table.Candidates, result.Candidate), append(table.Scores, score), append(table.Counts, known[counts])
		for i, s := range scales {
			table.Bins[i] = append(table.Bins[i], byte(s.bin(result.Trials[0])))
		}
	}
	return table
}
