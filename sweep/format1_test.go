package sweep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

// digestList is what -dry-run -digests prints.
func digestList(t *testing.T, p *plan.Plan) string {
	t.Helper()
	var list strings.Builder
	for trial := range p.AllTrials() {
		for _, stage := range p.Stages() {
			for call := range p.Calls(trial, stage) {
				request, err := p.Request(trial, stage, call, "")
				if err != nil {
					t.Fatal(err)
				}
				fmt.Fprintln(&list, request.Digest())
			}
		}
	}
	return list.String()
}

const (
	withTable    = withProgram + "candidates: t.csv"
	withAttempts = "task: {}\ncandidates: {files: t.jsonl}"
)

// Each case is read otherwise in format 2. Its file is both t.csv and t.jsonl. Its digest is from the first release:
//
//	enqueue sweep.yaml OVERRIDE -dry-run -digests | sha256sum | cut -c1-16
var format1Cases = []struct{ digest, sweep, file, override string }{
	{"bb565e250bec4c68", withProgram + "parameters: {a: [0.5, 2.0, -0.0, 1e20, !!float 3, [{b: 1e3}], '2.0']}", "", ""},
	{"3e5d49ee0c0fd547", withProgram + "scenarios: {a: {linspace: [0, 1, 3]}, b: {range: [1.0, 2, 1]}}\nseeds: [7.0]", "", ""},
	{"2e1a2386219a7ab0", withProgram + "parameters: {a: [(1,2), (3,4)], b: 0}", "", "b=range(1,5)"},
	{"b1fcf5870256f8c3", withProgram + "candidates: [{a: (1,2)}, {a: range(3)}]", "", ""},
	{"b67e4000954835db", withProgram + "scenarios: t.jsonl", `[{"a": 2.0}, {"a": [1e0]}]`, ""},
	{"64a53e56e6159f56", withTable, "gain,layers\n0.5,\"128,256\"\n2,128 512\n", ""},
	{"c9214e7f1d5bb2cd", withTable, "gain;layers\n0.5;64,32\n", ""},
	{"87549e59999325ba", withTable, "a\tb\n1\t64,32\n2\t64,32,16\n", ""},
	{"a1f3995a322baaff", withTable, "a;b\n007;0,5\n1,000,000;1.234\n", ""},
	{"6350709630a829bc", withTable, "# kp,kd\n-,s\n1,2\n", ""},
	{"137e10796b10fdcb", withTable, "# kp kd\n1 2\n", ""},
	{"4f48f2897f17a60e", withTable, "# kp kd\n0.1 2.0\n0.3 3.0\n", ""},
	{"96245496625f1f40", withTable, "# run 3, by Ann\n# kp, kd\n0.5,1\n# end,2\n", ""},
	{"5c021649014848fa", withTable, "mass,n\n[kg],1\n1,2\n", ""},
	{"8e41bb21a854104d", withTable, "Sales\nland,2018\nfr,1\n", ""},
	{"86882f1fa17122d5", withTable, "a,b\n1,2" + strings.Repeat(",", 100_000) + "\n", ""},
	{"f75611fd97047506", withTable, "a,b\n\x82\xa0,2.0\n", ""},
	{"49bbd593b2ef8545", withAttempts, `[{"ran": "ls", "wrote": 1}, {"run": "a", "run": "b"}]`, ""},
	{"579a68928bce9ebe", withAttempts, `{"run": [` + strings.Repeat("0,", 500_000) + `0], "wrote": 1}`, ""},
}

func TestFormat1IsReadAsTheFirstReleaseReadIt(t *testing.T) {
	for _, c := range format1Cases {
		s, err := sweep.LoadFormat1(write(t, c.sweep, files{"t.csv": c.file, "t.jsonl": c.file}), strings.Fields(c.override)...)
		if err != nil {
			t.Errorf("%q with %.60q: %v", c.sweep, c.file, err)
		} else if got := record.Sum([]byte(digestList(t, s.Plan))).String(); got[:16] != c.digest {
			t.Errorf("%q with %.60q has the digest %s, and the trials %s", c.sweep, c.file, got, trials(s))
		}
	}
	s, err := sweep.LoadFormat1(write(t, "candidates: {files: trial.js, labels: [{name: trial.js, heat: 1.0}]}"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "labels", s.Plan.Entries[0].Labels, []plan.Param{{Name: "heat", Value: "1"}})
}
