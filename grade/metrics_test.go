package grade_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var newest = plan.Scoring{Version: plan.NewestScoring, Metric: plan.Metric{Name: "n"}}

var outputs = map[record.Bytes]string{
	`working...{"n":1}`:                                   `{"n":1}`,
	"50%\r100%\rresult: {\"n\": 1}\r\n":                   `{"n":1}`,
	"{\n  \"n\": 1,\n  \"in\": {\n    \"n\": 2\n  }\n}\n": `{"n":1,"in":{"n":2}}`,
	"{\"n\":9}\n{\"n\":1}\n[info] took 0.3 s\n":           `{"n":1}`,
	`a "quote {"n":1,"s":"}\"{\\"}`:                       `{"n":1,"s":"}\"{\\"}`,
	`{"n":1,"a":[NaN,-Infinity],"s":"NaN \" NaN"}`:        `{"n":1,"a":[null,null],"s":"NaN \" NaN"}`,

	"{\"n\":9}\n{'n': 1}":          "",
	"{\"n\":9}\n{\"n\": 1":         "",
	"{\"n\":9}\n{ n: 1 }\nbye":     "",
	`{"n":1,"in":{"n":2}`:          "",
	`{"n":oops,"in":{"n":2}}`:      "",
	`[{"n":1},{"n":2}]`:            "",
	"[\n  {\n    \"n\": 2\n  }\n]": "",
	`"{\"n\":1}"`:                  "",
	`{"n":NaN1}`:                   "",
	"{\"n\":1,\"s\":\"\xff\"}":     "",
	"done":                         "",
}

func TestMetricsAreFoundAmongOtherOutput(t *testing.T) {
	for stdout, want := range outputs {
		if got := grade.MetricsOf(newest, stdout); string(got) != want {
			t.Errorf("%q has the metrics %q, want %q", stdout, got, want)
		}
		if score, err := grade.ScoreOf(newest, stdout); (err == nil) != (want != "") || err == nil && score.Value != 1 {
			t.Errorf("%q scores %+v, %v", stdout, score, err)
		}
		if got := grade.MetricsOf(plan.Scoring{Version: plan.ScoringVersion}, stdout); got != nil {
			t.Errorf("version 1 finds %q in %q", got, stdout)
		}
	}
}

func FuzzMetrics(f *testing.F) {
	for stdout := range outputs {
		f.Add(string(stdout), string(stdout))
	}
	f.Fuzz(func(t *testing.T, noise, value string) {
		if found := grade.MetricsOf(newest, record.Bytes(noise)); found != nil && (found[0] != '{' || !json.Valid(found) || bytes.Contains(found, []byte("\n"))) {
			t.Fatalf("%q has the metrics %q", noise, found)
		}
		metrics, err := json.MarshalIndent(map[string]any{"n": 1, "s": []string{strings.ToValidUTF8(value, "")}}, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		if score, err := grade.ScoreOf(newest, record.Bytes(noise+"."+string(metrics))); err != nil || score.Value != 1 {
			t.Fatalf("after %q, %s scores %+v, %v", noise, metrics, score, err)
		}
	})
}
