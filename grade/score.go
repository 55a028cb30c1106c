package grade

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Score is what one trial earned.
type Score struct {
	// Passed is the pass metric. A sweep without one passes every trial that scores.
	Passed bool
	// Value is the ranking metric, if the sweep has one.
	Value float64
}

// ScoreOf applies a scoring rule to what a program printed. Its error says why
// the metrics are unusable, which is the cause [CauseBadOutput].
func ScoreOf(rule plan.Scoring, stdout record.Bytes) (Score, error) {
	score := Score{Passed: true}
	if rule.Pass == "" && rule.Metric.Name == "" {
		return score, nil
	}
	var metrics map[string]json.RawMessage
	if json.Unmarshal(MetricsOf(rule, stdout), &metrics) != nil {
		switch {
		case lastLine(stdout) == "":
			return Score{}, errors.New("the program printed nothing; its last line must be a JSON object of metrics")
		case rule.Version <= plan.ScoringVersion:
			return Score{}, errors.New("the last line of stdout is not a JSON object; print it on one line with JSON.stringify or json.dumps, without NaN or Infinity")
		}
		return Score{}, errors.New("stdout does not end with a JSON object of metrics; print one with JSON.stringify or json.dumps, and no braces after it")
	}
	if rule.Pass != "" {
		text := member(rule, metrics, rule.Pass)
		if text != "true" && text != "false" {
			return Score{}, unusable(rule, metrics, rule.Pass, "true or false")
		}
		score.Passed = text == "true"
	}
	if rule.Metric.Name != "" {
		// Only a JSON number parses here: NaN and Infinity are not JSON.
		text := member(rule, metrics, rule.Metric.Name)
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return Score{}, unusable(rule, metrics, rule.Metric.Name, "a finite number")
		}
		score.Value = value
	}
	return score, nil
}

// ScoreFor is [ScoreOf] under a plan, which needs metrics if it compares them, though it may rank by none.
func ScoreFor(p *plan.Plan, stdout record.Bytes) (Score, error) {
	score, err := ScoreOf(p.Scoring, stdout)
	if err == nil && p.Agree.Compare == plan.CompareMetrics && MetricsOf(p.Scoring, stdout) == nil {
		return Score{}, errors.New("the sweep compares only metrics, and stdout does not end with a JSON object of them; print one")
	}
	return score, err
}

func unusable(rule plan.Scoring, metrics map[string]json.RawMessage, name, want string) error {
	switch text := member(rule, metrics, name); {
	case text == "":
		return fmt.Errorf("the metric %q is missing; the last line has the keys %.40q", name, slices.Sorted(maps.Keys(metrics)))
	case text == "null" && rule.Version > plan.ScoringVersion:
		return fmt.Errorf("the metric %q is null, NaN or infinite, not %s; in JavaScript a misspelt parameter gives NaN", name, want)
	case text == "null":
		return fmt.Errorf("the metric %q is null, not %s; JavaScript prints NaN and Infinity so, and a misspelt parameter gives NaN", name, want)
	default:
		return fmt.Errorf("the metric %q is %.40s, not %s", name, text, want)
	}
}
