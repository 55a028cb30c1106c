package page

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
)

// A Series is one sweep's nights, oldest first, with the differences among them.
type Series struct {
	Name        string
	Nights      []*Night
	Differences []*Difference
	// Omitted counts the trials of the differences that are left out.
	Omitted int
}

// A Night is the few figures that a history keeps of a batch.
type Night struct {
	// Changes say how its rooms and files differ from those before, and Problems what is wrong with it as a whole.
	Changes, Problems []string
	// Began and Ended count the trials whose differences did so on this night.
	Began, Ended int
	// State is "unfinished", "stopped" or "draft", or empty for a batch that is none of those.
	State string

	// figures are not embedded, which would make them part of package scoreboard's API.
	figures figures
}

type figures struct {
	Link    string
	Started time.Time
	Key     record.Digest
	Counts  grade.Counts
	Wall    time.Duration
	CostUSD float64
	// Best is nil if no candidate has a rank and a score.
	Best *bestScore
}

type bestScore struct {
	Title, Name string
	Value       float64
	Interval    *stats.Interval
	// Tied counts the others that cannot be told from it.
	Tied int
}

// A Difference is some trials that went wrong in one way on the same night, and ended alike.
type Difference struct {
	// Kind names it, such as "mismatch". Outcome says how it ended, if it did.
	Kind, Outcome string
	Accepted      bool
	// These index the nights. Since is the one with which Began was compared, or -1. Ended is -1 while it lasts.
	Since, Began, Ended int
	// Trials lists the first of Count.
	Trials []ListedTrial
	Count  int
}

// A ListedTrial is a trial as it was on the night on which its difference began.
type ListedTrial struct {
	Name, Detail      string
	Candidate, Number int
}

// NightOf is documented in package scoreboard.
func NightOf(b *bundle.Bundle, link string) *Night {
	n := &Night{figures: figures{Link: link, Started: b.Started.UTC(), Key: b.Key.ID(), Counts: b.Tally.Counts(), Wall: b.Wall, CostUSD: b.CostUSD()}}
	switch {
	case !b.Sealed:
		n.State = "unfinished"
	case b.Stopped:
		n.State = "stopped"
		return n // its scores mean nothing
	case b.Plan.Agree.Draft():
		n.State = "draft"
	}
	r := analysis.NewRanking(b, nil)
	if r.Seeds == 0 {
		return n
	}
	best := &bestScore{Name: analysis.NewNamer(b.Plan).Candidate(r.First.Candidate), Tied: r.Others}
	if r.First.HasMetric {
		best.Title = analysis.MetricTitle(b.Plan) + " (" + analysis.BestEnd(b.Plan.Scoring.Metric.Goal) + " is best)"
		best.Value, best.Interval = r.First.Metric, r.Interval(r.First)
	} else {
		best.Title = "share of trials passed"
		best.Value, best.Interval = float64(r.First.Passed)/float64(b.Plan.Reach(r.First.Candidate).Trials), r.PassInterval(r.First)
	}
	n.figures.Best = best
	return n
}

type historyLayout struct {
	Policy string
	Series []*seriesLayout
	Notes  []string
}

type seriesLayout struct {
	*Series
	First, Last    *nightRow
	Newest         []*nightRow
	Headline       string
	Trends         []*trend
	Lasting, Over  []differenceRow
	Keys           []string
	Scores, Billed bool
}

type nightRow struct {
	*Night
	figures
	Label string
}

type differenceRow struct {
	*Difference
	From, To, Compared *nightRow
	// Changed are the nights after Compared and up to From on which a room changed.
	Changed []*nightRow
}

// History is documented in package scoreboard.
func History(w io.Writer, series []*Series, notes []string) error {
	l := historyLayout{Policy: stylePolicy(), Notes: notes}
	for _, s := range series {
		l.Series = append(l.Series, newSeriesLayout(s))
	}
	return templates().ExecuteTemplate(w, "history", l)
}

// IsHistory is documented in package scoreboard.
func IsHistory(page []byte) bool {
	return bytes.Contains(page, []byte(`<meta name="fanseal" content="history">`))
}

func newSeriesLayout(s *Series) *seriesLayout {
	var nights []*nightRow
	for _, n := range s.Nights {
		nights = append(nights, &nightRow{Night: n, figures: n.figures})
	}
	l := &seriesLayout{Series: s, First: nights[0], Last: nights[len(nights)-1], Newest: slices.Clone(nights)}
	slices.Reverse(l.Newest)
	labelNights(nights)
	for _, n := range nights {
		l.Scores, l.Billed = l.Scores || n.Best != nil, l.Billed || n.CostUSD > 0
		if key := n.Key.String(); !slices.Contains(l.Keys, key) {
			l.Keys = append(l.Keys, key)
		}
	}
	for _, d := range s.Differences {
		row := differenceRow{Difference: d, From: nights[d.Began]}
		if d.Since >= 0 {
			row.Compared = nights[d.Since]
			row.Changed = slices.DeleteFunc(slices.Clone(nights[d.Since+1:d.Began+1]), func(n *nightRow) bool { return n.Changes == nil })
		}
		if d.Ended < 0 {
			l.Lasting = append(l.Lasting, row)
		} else {
			row.To = nights[d.Ended]
			l.Over = append(l.Over, row)
		}
	}
	newestFirst := func(a, b differenceRow) int { return cmp.Compare(b.Began, a.Began) }
	slices.SortStableFunc(l.Lasting, newestFirst)
	slices.SortStableFunc(l.Over, newestFirst)
	l.Headline, l.Trends = l.headline(), trendsOf(nights, l.Billed)
	return l
}

// labelNights names each night by its date, with as much of the time as it takes to tell them apart.
func labelNights(nights []*nightRow) {
	for _, format := range []string{"2 Jan 2006", "2 Jan 2006, 15:04", "2 Jan 2006, 15:04:05", "2 Jan 2006, 15:04:05.000"} {
		labels := map[string]bool{}
		for _, n := range nights {
			n.Label = n.Started.Format(format)
			labels[n.Label] = true
		}
		if len(labels) == len(nights) {
			return
		}
	}
}

func (l *seriesLayout) headline() string {
	lasting, newest := 0, (*differenceRow)(nil)
	for i, row := range l.Lasting {
		if !row.Accepted {
			lasting, newest = lasting+row.Count, cmp.Or(newest, &l.Lasting[i])
		}
	}
	after := "After " + human.Count(len(l.Nights), "night") + ", "
	switch {
	case newest == nil && len(l.Lasting) > 0:
		return after + "only known differences remain."
	case newest == nil:
		return after + "no difference is open."
	}
	remain, subject := " remain. ", "The newest"
	if lasting == 1 {
		remain, subject = " remains. ", "It"
	}
	when := " began on "
	if newest.Compared == nil {
		when = " was there already on "
	}
	return after + human.Count(lasting, "difference") + remain + subject + when + newest.From.Label + "."
}
