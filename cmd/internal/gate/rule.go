package gate

import (
	"context"
	"fmt"
	"strconv"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// This file holds two nights to tonight's rule of agreement: what two rooms may differ in, so may two nights.

func (r *Result) byMetrics() bool { return r.batch.Plan.Agree.Compare == plan.CompareMetrics }

// withinRule reports whether two values of the metric would agree tonight.
func (r *Result) withinRule(a, b float64) bool {
	line := func(x float64) record.Bytes { return record.Bytes(`{"x":` + strconv.FormatFloat(x, 'e', -1, 64) + "}") }
	return a == b || r.byMetrics() && grade.Gaps(r.batch.Plan.Agree, line(a), line(b), 1) == nil
}

// readPrinted keeps the metrics of each trial's first success, as far as memory allows.
func (n *night) readPrinted(ctx context.Context) error {
	room := 256 << 20
	n.printed = map[record.Digest]record.Bytes{}
	return n.Scan(ctx, nil, func(run *bundle.Run) error {
		if run.Stage != n.finalStage() || run.Ending != record.EndOK || n.Plan.Mode == plan.ModeLive {
			return nil
		}
		if output := n.Tally.Output(run.Trial, run.Stage); room > 0 && n.printed[output] == "" && output == run.Answer.Compared() {
			n.printed[output] = record.Bytes(grade.MetricsOf(n.Plan.Scoring, run.Answer.Last().Stdout))
			room -= len(n.printed[output])
		}
		return nil
	})
}

// otherMetrics says how any of a trial's metrics differs from the baseline's by more than the rule allows, or returns "".
func (r *Result) otherMetrics(trial, before int) string {
	now := r.batch.printed[r.batch.Tally.Output(trial, r.batch.finalStage())]
	was := r.baseline.printed[r.baseline.Tally.Output(before, r.baseline.finalStage())]
	if now == "" || was == "" {
		return ""
	}
	for _, gap := range grade.Gaps(r.batch.Plan.Agree, was, now, 1) {
		return fmt.Sprintf("%s went from %s to %s", gap.Path, gap.A, gap.B)
	}
	return ""
}

// describeRule says what the copies had to share.
func describeRule(rule plan.Agree) string {
	switch {
	case rule.Compare != plan.CompareMetrics:
		return "every byte"
	case rule.RTol == 0 && rule.ATol == 0:
		return "only the metrics"
	}
	return fmt.Sprintf("only the metrics, within rtol %g and atol %g", rule.RTol, rule.ATol)
}
