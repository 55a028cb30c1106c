// Package terminal prints a batch, or one of its trials, as plain text.
package terminal

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Summary writes the headline, the best candidates and the counts.
func Summary(w io.Writer, b *bundle.Bundle) error {
	out, ranking := bufio.NewWriter(w), analysis.NewRanking(b, nil)
	fmt.Fprintf(out, "%s: %s\n", human.Short(b.Plan.Name), ranking.Headline())
	if caveat := analysis.CaveatOf(b.Plan); caveat != nil {
		fmt.Fprintln(out, caveat.Title, caveat.Detail)
	}
	if sharing := analysis.SharingOf(b.Plan); sharing != nil {
		fmt.Fprintln(out, sharing.Title)
	}
	if rounds := analysis.Rounds(b.Plan); rounds != "" {
		fmt.Fprintln(out, rounds)
	}
	for _, caveat := range append(analysis.Provenance(b), analysis.ProofOf(b).Caveats...) {
		fmt.Fprintln(out, caveat.Title, caveat.Detail)
	}
	if why := analysis.WhyUnsealed(b); why != "" {
		fmt.Fprintf(out, "The bundle has no seal. %s\n", why)
	}
	for _, surprise := range b.Tally.Surprises() {
		fmt.Fprintf(out, "Control: %s.\n", plain.Text(surprise))
	}
	if err := summarizeTop(out, ranking); err != nil {
		return err
	}
	summarizeTrials(out, b)
	fmt.Fprintf(out, "%s in %s", human.Count(b.Runs, "signed run"), human.Duration(b.Wall))
	if rooms := analysis.UsedRooms(b); len(rooms) > 0 {
		fmt.Fprintf(out, " on %s", human.List(rooms))
	}
	if cost := b.CostUSD(); cost > 0 {
		fmt.Fprintf(out, ", at an estimated %s", human.Dollars(cost))
	}
	fmt.Fprintln(out, ".")
	for _, sat := range b.SatOut {
		fmt.Fprintf(out, "The room %s sat out: %s\n", human.Short(sat.Room.Name), plain.Line(sat.Reason, 300))
	}
	return out.Flush()
}

func summarizeTop(out io.Writer, r *analysis.Ranking) error {
	const top = 5
	p, standings := r.Plan, r.Standings
	if p.Suite != nil {
		return summarizeEntrants(out, r.Leaderboard)
	}
	if !analysis.Scores(p) || r.Stopped || len(standings) < 2 || standings[0].Rank == 0 || standings[0].Scored == 0 {
		return nil
	}
	table, names := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), analysis.NewNamer(p)
	for _, s := range standings[:min(top, len(standings))] {
		if s.Rank == 0 || s.Scored == 0 {
			break
		}
		reach := p.Reach(s.Candidate)
		cells := []string{fmt.Sprintf("  %d.", s.Rank), names.Candidate(s.Candidate)}
		if analysis.HasPass(p) {
			cells = append(cells, fmt.Sprintf("%s of %s passed", human.Int(s.Passed), human.Int(reach.Trials)))
		}
		if s.HasMetric {
			cells = append(cells, analysis.MetricTitle(p)+" "+human.Number(s.Metric))
		}
		if ends := r.Interval(s); ends != nil {
			cells = append(cells, "95%: "+human.Significant(ends[0], 4)+" to "+human.Significant(ends[1], 4))
		}
		if r.Others > 0 && r.Tied(s.Candidate) {
			cells = append(cells, "tied for first")
		}
		if s.Scored < reach.Trials {
			cells = append(cells, fmt.Sprintf("%s of %s scored", human.Int(s.Scored), human.Int(reach.Trials)))
		}
		if reach.Promotions < p.Reach(standings[0].Candidate).Promotions {
			cells = append(cells, fmt.Sprintf("dropped after round %d", reach.Round))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func summarizeTrials(out io.Writer, b *bundle.Bundle) {
	if b.Plan.Trials() == 0 {
		return
	}
	counts := b.Tally.Counts()
	share := human.Int(analysis.Scoring(counts)) + " of " + human.Count(counts.Trials, "trial")
	switch {
	case b.Plan.Agree.Draft() && b.Plan.Suite != nil:
		fmt.Fprintf(out, "%s gave a result, unchecked.\n", share)
	case b.Plan.Agree.Draft():
		fmt.Fprintf(out, "%s succeeded, unchecked.\n", share)
	case counts.Approximate > 0:
		fmt.Fprintf(out, "%s agreed, %s across engines; %s approximate, with copies that differ in some bytes.\n", share, human.Int(counts.CrossEngine), human.Int(counts.Approximate))
	default:
		fmt.Fprintf(out, "%s agreed, %s across engines.\n", share, human.Int(counts.CrossEngine))
	}
	causes := analysis.CountCauses(b)
	for _, verdict := range []grade.Verdict{grade.Disagreed, grade.Failed, grade.Incomplete} {
		var parts []string
		for _, c := range causes.Of(verdict) {
			if part := human.Int(c.Trials) + " " + string(c.Cause); verdict == grade.Incomplete && c.Cause != grade.CauseUnsupported {
				parts = append(parts, part)
			} else {
				parts = append(parts, fmt.Sprintf("%s (see trial %d)", part, c.First))
			}
		}
		word := string(verdict)
		if verdict == grade.Failed && b.Plan.Suite != nil {
			word += " with no result" // a wrong answer is one
		}
		if total := causes.Of(verdict).Trials(); total > 0 {
			fmt.Fprintf(out, "%s %s: %s.\n", human.Int(total), word, strings.Join(parts, ", "))
		}
	}
	summarizeHints(out, b)
}

// summarizeHints names the likely cause of the first trials that have one.
func summarizeHints(out io.Writer, b *bundle.Bundle) {
	const most = 3
	// A hint follows from the file and the outcome, and a million trials may share those.
	type kind struct {
		file    *plan.Entry
		outcome grade.Outcome
	}
	p, hinter, asked, given := b.Plan, analysis.NewHinter(b), map[kind]bool{}, map[string]bool{"": true}
	for trial := range p.Graded {
		if len(given) > most {
			break
		}
		k := kind{p.Entry(p.CandidateOf(trial)), b.Tally.Outcome(trial)}
		if k.outcome.Verdict.Scores() || asked[k] {
			continue
		}
		asked[k] = true
		if hint := hinter.Hint(trial, k.outcome); !given[hint] {
			given[hint] = true
			fmt.Fprintf(out, "The likely cause in trial %d: %s.\n", trial, hint)
		}
	}
}
