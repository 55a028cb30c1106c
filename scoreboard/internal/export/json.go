// Package export writes a batch's results for other programs. Each format is one
// file, with one function that package scoreboard passes on.
package export

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/scoreboard/internal/stats"
	"github.com/fanseal/fanseal/sweep/plan"
)

type batchJSON struct {
	Name    string         `json:"name"`
	Batch   record.BatchID `json:"batch"`
	Sealed  bool           `json:"sealed"`
	KeyID   record.Digest  `json:"key_id"`
	Mode    plan.Mode      `json:"mode"`
	Stopped bool           `json:"stopped"`
	Paused  grade.Cause    `json:"paused,omitempty"`
	Plan    record.Digest  `json:"plan_sha256"`
	Started time.Time      `json:"started"`
	Ended   time.Time      `json:"ended"`
	Scoring plan.Scoring   `json:"scoring"`
	// Metrics is the sweep's list, and PlannedScoring is set if another rule ranks here.
	Metrics        []plan.Metric   `json:"metrics"`
	PlannedScoring *plan.Scoring   `json:"planned_scoring,omitempty"`
	Checker        bool            `json:"checker"`
	Agree          *agreeJSON      `json:"agree"`
	Fresh          plan.Fresh      `json:"fresh"`
	Search         *plan.Search    `json:"search"`
	Totals         totalsJSON      `json:"totals"`
	Causes         analysis.Causes `json:"causes"`
	Suite          *suiteJSON      `json:"suite,omitempty"`
	Proof          *proofJSON      `json:"proof,omitempty"`
}

type proofJSON struct {
	CountersignedRuns int            `json:"countersigned_runs"`
	Countersigned     bool           `json:"countersigned"`
	PlanTimestamp     *timestampJSON `json:"plan_timestamp"`
	SealTimestamp     *timestampJSON `json:"seal_timestamp"`
}

type timestampJSON struct {
	Time   time.Time `json:"time"`
	Signer string    `json:"signer"`
}

// newProofJSON returns nil for a bundle that has only its operator's signatures.
func newProofJSON(p analysis.Proof) *proofJSON {
	if p.Caveats == nil {
		return nil
	}
	of := func(token *timestamp.Token) *timestampJSON {
		if token == nil {
			return nil
		}
		return &timestampJSON{token.Time, token.Signer}
	}
	return &proofJSON{p.Countersigned, p.Rooms, of(p.Plan), of(p.Seal)}
}

type sessionJSON struct {
	Session int    `json:"session"`
	Label   string `json:"label"`
	Calls   int    `json:"calls"`
}

// agreeJSON is the rule with its defaults spelled out.
type agreeJSON struct {
	// Copies is a number, or "all".
	Copies   any           `json:"copies"`
	DifferBy plan.DifferBy `json:"differ_by"`
	Compare  plan.Compare  `json:"compare"`
	RTol     float64       `json:"rtol"`
	ATol     float64       `json:"atol"`
}

// newAgreeJSON returns nil for a live bundle, which compares nothing.
func newAgreeJSON(p *plan.Plan) *agreeJSON {
	if p.Mode == plan.ModeLive {
		return nil
	}
	rule := &agreeJSON{p.Agree.Copies, p.Agree.DifferBy, cmp.Or(p.Agree.Compare, "bytes"), p.Agree.RTol, p.Agree.ATol}
	if p.Agree.Copies == plan.AllCopies {
		rule.Copies = "all"
	}
	return rule
}

type totalsJSON struct {
	Candidates int `json:"candidates"`
	Runs       int `json:"runs"`
	grade.Counts
	Unsupported int     `json:"unsupported"`
	Rounds      int     `json:"rounds"`
	Reused      int     `json:"reused"`
	Redone      int     `json:"redone"`
	CostUSD     float64 `json:"cost_usd"`
	WallSeconds float64 `json:"wall_seconds"`
}

type candidateJSON struct {
	Rank         *int            `json:"rank"`
	Params       plan.Params     `json:"params"`
	Trials       int             `json:"trials"`
	Passed       int             `json:"passed"`
	Scored       int             `json:"scored"`
	Metric       *float64        `json:"metric"`
	Interval     *stats.Interval `json:"interval"`
	PassInterval *stats.Interval `json:"pass_interval"`
	Tied         bool            `json:"tied_with_first"`
	Pareto       *bool           `json:"pareto"`
	Metrics      plan.Params     `json:"metrics"`
	Disagreed    int             `json:"disagreed"`
	Incomplete   int             `json:"incomplete"`
	Approximate  int             `json:"approximate"`
	Unchecked    int             `json:"unchecked"`
	Reused       int             `json:"reused"`
	Redone       int             `json:"redone"`
	Round        int             `json:"round"`
	FirstTrial   int             `json:"first_trial"`
	Labels       plan.Params     `json:"labels,omitempty"`
}

type controlJSON struct {
	candidateJSON
	MustPass bool   `json:"must_pass"`
	Surprise string `json:"surprise,omitempty"`
}

type roomJSON struct {
	Name          string        `json:"name"`
	Provider      string        `json:"provider"`
	Isolation     record.Tier   `json:"isolation"`
	Engine        string        `json:"engine"`
	Runs          int           `json:"runs"`
	MedianSeconds float64       `json:"median_seconds"`
	CostUSD       float64       `json:"cost_usd"`
	P95Seconds    float64       `json:"p95_seconds"`
	BilledSeconds float64       `json:"billed_seconds"`
	Wasted        int           `json:"wasted"`
	Environment   string        `json:"environment,omitempty"`
	Changed       bool          `json:"environment_changed,omitempty"`
	Where         string        `json:"where,omitempty"`
	KeyID         record.Digest `json:"key_id,omitzero"`
}

type satOutJSON struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Reason   string `json:"reason"`
}

// JSON writes the batch as one object. A label adds its groups.
func JSON(ctx context.Context, w io.Writer, b *bundle.Bundle, label string) error {
	grouping, err := newGrouping(b, label)
	if err != nil {
		return err
	}
	metrics, suite := analysis.NewMetrics(b.Plan), analysis.NewSuiteRuns(b, false)
	if err := analysis.ReadRuns(ctx, b, metrics.Add, suite.Add); err != nil {
		return err
	}
	p, out, r := b.Plan, newJSONWriter(w), analysis.NewRanking(b, metrics)
	var planned *plan.Scoring
	if analysis.Reranked(b) != nil {
		planned = new(b.Tally.Planned())
	}
	out.openObject(batchJSON{
		Name: p.Name, Batch: b.Batch, Sealed: b.Sealed, KeyID: b.Key.ID(),
		Mode: p.Mode, Stopped: b.Stopped, Paused: b.Paused, Plan: b.PlanDigest, Started: b.Started, Ended: b.Ended,
		Scoring: p.Scoring, Metrics: append([]plan.Metric{}, p.Metrics()...), PlannedScoring: planned,
		Checker: p.Checker != nil, Agree: newAgreeJSON(p), Fresh: cmp.Or(p.Fresh, "run"), Search: p.Search, Causes: analysis.CountCauses(b), Suite: newSuiteJSON(r, suite),
		Proof: newProofJSON(analysis.ProofOf(b)),
		Totals: totalsJSON{
			Candidates: p.Candidates(), Runs: b.Runs, Counts: b.Tally.Counts(), Rounds: p.Rounds(), Reused: b.Reused, Redone: len(b.Redone),
			Unsupported: b.Tally.Unsupported(), CostUSD: b.CostUSD(), WallSeconds: human.Seconds(b.Wall),
		},
	})
	if board := r.Leaderboard; board != nil {
		out.array(ctx, "leaderboard", len(board.Rows), func(i int) any { return newEntrantJSON(board, board.Rows[i]) })
	}
	if p.Mode == plan.ModeLive && p.Task.Lasting {
		out.array(ctx, "sessions", b.Trials(), func(i int) any { return sessionJSON{i, b.Label(i), b.RunsOf(i)} })
	}
	out.array(ctx, "candidates", len(r.Standings), func(i int) any { return newCandidateJSON(r, r.Standings[i]) })
	if label != "" {
		out.array(ctx, "groups", len(grouping.groups), func(i int) any { return grouping.groups[i] })
	}
	out.array(ctx, "controls", len(p.Controls), func(i int) any {
		return controlJSON{newCandidateJSON(r, b.Tally.Standing(p.Candidates()+i)), p.Controls[i].MustPass, b.Tally.Surprise(i)}
	})
	out.array(ctx, "rooms", len(b.Usage), func(i int) any {
		room, usage := &b.Tally.Rooms()[i], &b.Usage[i]
		var key record.Digest
		if room.Key != nil {
			key = room.Key.ID()
		}
		return roomJSON{
			Name: room.Name, Provider: room.Provider, Isolation: room.Isolation, Engine: analysis.Engines(p, room),
			Runs: usage.Runs, MedianSeconds: human.Seconds(usage.Quantile(0.5)), CostUSD: usage.CostUSD,
			P95Seconds: human.Seconds(usage.Quantile(0.95)), BilledSeconds: human.Seconds(usage.Billed), Wasted: usage.Wasted,
			Environment: room.Environment, Changed: slices.Contains(b.Changed, room.Name), Where: room.Where, KeyID: key,
		}
	})
	out.array(ctx, "sat_out", len(b.SatOut), func(i int) any {
		return satOutJSON{Name: b.SatOut[i].Room.Name, Provider: b.SatOut[i].Room.Provider, Reason: b.SatOut[i].Reason}
	})
	fmt.Fprintln(out, "}")
	return out.flush()
}

// Candidates returns the objects that [JSON] has for these candidates, in the order given.
func Candidates(r *analysis.Ranking, candidates []int) ([]json.RawMessage, error) {
	standings := map[int]grade.Standing{}
	for _, candidate := range candidates {
		standings[candidate] = grade.Standing{}
	}
	for _, s := range r.Standings {
		if _, wanted := standings[s.Candidate]; wanted {
			standings[s.Candidate] = s
		}
	}
	objects := make([]json.RawMessage, len(candidates))
	for i, candidate := range candidates {
		var err error
		if objects[i], err = json.Marshal(newCandidateJSON(r, standings[candidate])); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func newCandidateJSON(r *analysis.Ranking, s grade.Standing) candidateJSON {
	b, p, reach := r.Bundle, r.Plan, r.Plan.Reach(s.Candidate)
	c := candidateJSON{
		Params: p.CandidateParams(s.Candidate), Trials: reach.Trials, Passed: s.Passed, Scored: s.Scored,
		Disagreed: s.Disagreed, Incomplete: s.Incomplete, Round: reach.Round, FirstTrial: reach.FirstTrial,
		Labels: analysis.Labels(p, s.Candidate), Interval: r.Interval(s), PassInterval: r.PassInterval(s), Tied: r.Tied(s.Candidate),
	}
	if r.HasFront() {
		c.Pareto = new(r.OnFront(s.Candidate))
	}
	for _, name := range r.MetricNames() {
		if value := r.Reduced(name, s.Candidate); !math.IsNaN(value) {
			c.Metrics = append(c.Metrics, plan.Param{Name: name, Value: human.Exact(value)})
		}
	}
	if p.Agree.Draft() {
		c.Unchecked = s.Scored
	}
	for trial := range p.TrialsOf(s.Candidate) {
		if analysis.ByMetrics(p) && b.Tally.Outcome(trial).Approximate {
			c.Approximate++
		}
		if b.HasReused(trial) {
			c.Reused++
		}
		if len(b.Redone[trial]) > 0 {
			c.Redone++
		}
	}
	if s.Rank > 0 {
		c.Rank = &s.Rank
	}
	if s.HasMetric {
		c.Metric = &s.Metric
	}
	return c
}

// A jsonWriter streams JSON that is safe to print in a terminal. After an error
// it encodes nothing more, and flush returns the error.
type jsonWriter struct {
	*bufio.Writer
	encoded bytes.Buffer
	encoder *json.Encoder
	err     error
}

func newJSONWriter(w io.Writer) *jsonWriter {
	j := &jsonWriter{Writer: bufio.NewWriterSize(w, 64<<10)}
	j.encoder = json.NewEncoder(&j.encoded)
	j.encoder.SetEscapeHTML(false)
	return j
}

// encode writes a value and a newline, with the suffix trimmed off.
func (j *jsonWriter) encode(value any, suffix string) {
	j.encoded.Reset()
	if j.err == nil {
		j.err = j.encoder.Encode(value)
	}
	if j.err == nil {
		_, j.err = j.Write(plain.AppendJSON(j.AvailableBuffer(), bytes.TrimSuffix(j.encoded.Bytes(), []byte(suffix))))
	}
}

// openObject writes a struct's fields, and leaves the object open for more.
func (j *jsonWriter) openObject(fields any) { j.encode(fields, "}\n") }

// array adds a field of n items to the open object, one item a line.
func (j *jsonWriter) array(ctx context.Context, name string, n int, item func(i int) any) {
	fmt.Fprintf(j, ",\n%q:[", name)
	for i, separator := 0, ""; i < n && j.err == nil; i, separator = i+1, "," {
		j.err = ctx.Err()
		fmt.Fprint(j, separator, "\n  ")
		j.encode(item(i), "\n")
	}
	fmt.Fprint(j, "]")
}

func (j *jsonWriter) flush() error {
	if j.err != nil {
		return j.err
	}
	return j.Flush()
}
