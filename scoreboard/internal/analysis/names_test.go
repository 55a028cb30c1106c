package analysis

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/sweep/plan"
)

func TestLongFractionsAreRoundedWhileTheyStayApart(t *testing.T) {
	for values, want := range map[string]string{
		"1.4142135623730951 2":                  "kp=1.41421",
		"1.4142135623730951e-9 2":               "kp=1.41421e-09",
		"1.4142135623730951 1.4142135623730954": "kp=1.4142135623730951",
		"1.4142135623730951 1.41421":            "kp=1.4142135623730951",
		"1234567890123456 2":                    "kp=1234567890123456",
		`"1.4142135623730951" "2"`:              "kp=1.4142135623730951",
		"1.2345678 2":                           "kp=1.2345678",
	} {
		p := &plan.Plan{}
		p.CandidateAxes = []plan.Axis{{Columns: []plan.Column{{Name: "kp", Values: strings.Fields(values)}}}}
		if got := NewNamer(p).varying(plan.Params{{Name: "kp", Value: strings.Fields(values)[0]}}); got != want {
			t.Errorf("the first of %s is named %q, want %q", values, got, want)
		}
	}
}
