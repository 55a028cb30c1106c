package grade

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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

// Metrics returns the JSON object on the last non-empty line of stdout, or nil if there is none.
func Metrics(stdout record.Bytes) json.RawMessage {
	line := lastLine(stdout)
	if !strings.HasPrefix(line, "{") || !utf8.ValidString(line) || !json.Valid([]byte(line)) {
		return nil
	}
	return json.RawMessage(line)
}

// MetricsOf returns a program's metrics as the rule's version finds them.
func MetricsOf(_ plan.Scoring, stdout record.Bytes) json.RawMessage { return Metrics(stdout) }

func lastLine(stdout record.Bytes) string {
	const blank = " \t\r\n"
	text := strings.TrimRight(string(stdout), blank)
	return strings.TrimLeft(text[strings.LastIndexByte(text, '\n')+1:], blank)
}

// ScoreOf applies a scoring rule to what a program printed. Its error says why
// the metrics are unusable, which is the cause [CauseBadOutput].
func ScoreOf(rule plan.Scoring, stdout record.Bytes) (Score, error) {
	score := Score{Passed: true}
	if rule.Pass == "" && rule.Metric.Name == "" {
		return score, nil
	}
	var metrics map[string]json.RawMessage
	if json.Unmarshal(Metrics(stdout), &metrics) != nil {
		if lastLine(stdout) == "" {
			return Score{}, errors.New("the program printed nothing; its last line must be a JSON object of metrics")
		}
		return Score{}, errors.New("the last line of stdout is not a JSON object; print it on one line with JSON.stringify or json.dumps, without NaN or Infinity")
	}
	if rule.Pass != "" {
		text := string(metrics[rule.Pass])
		if text != "true" && text != "false" {
			return Score{}, unusable(metrics, rule.Pass, "true or false")
		}
		score.Passed = text == "true"
	}
	if rule.Metric.Name != "" {
		// Only a JSON number parses here: NaN and Infinity are not JSON.
		text := string(metrics[rule.Metric.Name])
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return Score{}, unusable(metrics, rule.Metric.Name, "a finite number")
		}
		score.Value = value
	}
	return score, nil
}

func unusable(metrics map[string]json.RawMessage, name, want string) error {
	switch text := string(metrics[name]); text {
	case "":
		return fmt.Errorf("the metric %q is missing; the last line has the keys %.40q", name, slices.Sorted(maps.Keys(metrics)))
	case "null":
		return fmt.Errorf("the metric %q is null, not %s; JavaScript prints NaN and Infinity so, and a misspelt parameter gives NaN", name, want)
	default:
		return fmt.Errorf("the metric %q is %.40s, not %s", name, text, want)
	}
}
