package page

import (
	"slices"
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The charts' fixed IDs, which assets/charts.js and the templates use too.
const (
	parallelID = "chart-parallel"
	timesID    = "chart-times"
	timelineID = "chart-timeline"
)

// chartOptions are the ECharts options of each chart, by ID. They reach the page
// as escaped JSON, and never through go-echarts' renderer, which escapes nothing.
type chartOptions map[string]map[string]any

func (l *layout) charts() chartOptions {
	all := chartOptions{}
	if chart := l.parallelChart(); chart != nil {
		all[parallelID] = chart.JSON()
	}
	if l.Runs > 0 {
		all[timesID], all[timelineID] = l.timesChart().JSON(), l.timelineChart().JSON()
	}
	return all
}

func withID(id string) charts.GlobalOpts {
	return charts.WithInitializationOpts(opts.Initialization{ChartID: id})
}

// parallelChart draws a line for each candidate. The last values of each line are its rank and its number.
func (l *layout) parallelChart() *charts.Parallel {
	const maxLines, maxAxes, maxCategories = 600, 8, 30
	p := l.Plan
	dimensions := l.leading(maxAxes, slices.DeleteFunc(slices.Clone(l.candidateDimensions), func(d *dimension) bool {
		return !d.numeric && len(d.values) > maxCategories
	}))
	var ranked []*grade.Standing
	for i, s := range l.standings {
		if s.Rank > 0 && s.Scored > 0 {
			ranked = append(ranked, &l.standings[i])
		}
	}
	if !analysis.Scores(p) || len(dimensions) < 2 || len(ranked) < 2 {
		return nil
	}
	var axes []opts.ParallelAxis
	for _, d := range dimensions {
		axes = append(axes, parallelAxis(d))
	}
	if analysis.HasPass(p) {
		mostTrials := 0
		for _, s := range ranked {
			mostTrials = max(mostTrials, p.Reach(s.Candidate).Trials)
		}
		axes = append(axes, opts.ParallelAxis{Name: "passed", Type: "value", Max: mostTrials})
	}
	var scores []float64
	for _, s := range ranked {
		scores = append(scores, l.scoreSoFar(*s))
	}
	scale := scoreAxis(analysis.ScoreTitle(p), scores)
	if analysis.HasMetric(p) {
		axis := opts.ParallelAxis{Name: scale.Title, Type: "value"}
		if scale.Logarithmic {
			axis.Type = "log"
		}
		if p.Scoring.Metric.Goal == plan.Minimize {
			axis.Inverse, axis.NameLocation = opts.Bool(true), "start"
		}
		axes = append(axes, axis)
	}
	var names []string
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	for i, name := range textLabels(names, longestLabel) {
		axes[i].Dim, axes[i].Name = i, name
	}
	var lines []opts.ParallelData
	// The best are drawn last, on top.
	for _, at := range slices.Backward(bestAndSample(len(ranked), l.limit(maxLines))) {
		s := ranked[at]
		var values []any
		for _, d := range dimensions {
			if value := d.of(p.Reach(s.Candidate).FirstTrial); value == absent {
				values = append(values, nil)
			} else {
				values = append(values, d.coordinate(value))
			}
		}
		if analysis.HasPass(p) {
			values = append(values, s.Passed)
		}
		if analysis.HasMetric(p) {
			values = append(values, max(scale.low, min(scores[at], scale.high)))
		}
		lines = append(lines, opts.ParallelData{Name: l.names.Candidate(s.Candidate), Value: append(values, s.Rank, s.Candidate)})
	}
	l.omit(len(lines), len(ranked), "parallel-coordinates line")
	return charts.NewParallel().SetGlobalOptions(withID(parallelID), charts.WithParallelAxisList(axes)).AddSeries("candidates", lines)
}

// bestAndSample picks up to limit indexes below n: the first few, and the rest evenly spaced.
func bestAndSample(n, limit int) []int {
	limit = min(n, limit)
	best := limit / 5
	indexes := make([]int, limit)
	for i := range indexes {
		if indexes[i] = i; i >= best {
			indexes[i] = best + int(int64(i-best)*int64(n-best)/int64(limit-best))
		}
	}
	return indexes
}

func parallelAxis(d *dimension) opts.ParallelAxis {
	axis := opts.ParallelAxis{Name: d.name, Type: "value"}
	if !d.numeric {
		axis.Type, axis.Data = "category", d.ticks(1, longestLabel)
	} else if d.logarithmic {
		axis.Type = "log"
	}
	return axis
}

// timesChart draws each room's quartiles, with whiskers at the 5th and 95th percentiles.
func (l *layout) timesChart() *charts.BoxPlot {
	const underAMillisecond = 0.5
	var names []string
	var all []float64
	var boxes []opts.BoxPlotData
	for i, room := range l.Tally.Rooms() {
		if l.Usage[i].Runs == 0 {
			continue
		}
		var box []float64
		for _, q := range []float64{0.05, 0.25, 0.5, 0.75, 0.95} {
			box = append(box, max(float64(l.Usage[i].Quantile(q).Milliseconds()), underAMillisecond))
		}
		all = append(all, box...)
		names, boxes = append(names, room.Name), append(boxes, opts.BoxPlotData{Name: human.Short(room.Name), Value: box})
	}
	axis := opts.XAxis{Type: "value", Name: "milliseconds", MinInterval: 1}
	if slices.Max(all)/slices.Min(all) > 50 {
		axis = opts.XAxis{Type: "log", Name: "milliseconds, log scale"}
	}
	chart := charts.NewBoxPlot().AddSeries("run time", boxes)
	chart.SetGlobalOptions(withID(timesID),
		charts.WithXAxisOpts(axis),
		charts.WithYAxisOpts(opts.YAxis{Type: "category", Data: textLabels(names, longestLabel), Inverse: opts.Bool(true)}))
	return chart
}

// timelineChart draws how many runs each room had finished as time went on.
func (l *layout) timelineChart() *charts.Line {
	const steps = 80
	chart := charts.NewLine()
	chart.SetGlobalOptions(withID(timelineID),
		charts.WithXAxisOpts(opts.XAxis{Type: "value", Name: "seconds since the start"}),
		charts.WithYAxisOpts(opts.YAxis{Type: "value", MinInterval: 1}))
	for i, room := range l.Tally.Rooms() {
		ended := l.ended[i]
		if len(ended) == 0 {
			continue
		}
		slices.Sort(ended)
		point := func(done int, runs int64) opts.LineData {
			since := time.UnixMilli(ended[done-1]).Sub(l.Started)
			return opts.LineData{Value: []float64{human.Seconds(max(since, 0)), float64(runs)}}
		}
		points, n := []opts.LineData{point(1, 0)}, min(steps, len(ended))
		for step := 1; step <= n; step++ {
			done := step * len(ended) / n
			points = append(points, point(done, int64(done)*int64(l.Usage[i].Runs)/int64(len(ended))))
		}
		chart.AddSeries(human.Short(room.Name), points)
	}
	return chart
}
