package clitest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

var assetsFetched sync.Once

// fetchAssets fills the shared cache, since a private home has no npm settings.
// A test that needs an asset finds out for itself that it is missing.
func fetchAssets(tb testing.TB) {
	assetsFetched.Do(func() {
		for _, asset := range []npmasset.Asset{npmasset.QuickJS, npmasset.ECharts} {
			if _, err := asset.Load(context.Background(), nil); err != nil {
				tb.Log(err)
			}
		}
	})
}

// A Report is what report -format json prints, as a script would read it.
type Report struct {
	Name   string
	Batch  record.BatchID
	Sealed bool
	KeyID  record.Digest `json:"key_id"`
	Totals struct {
		grade.Counts
		Candidates, Runs int
		CostUSD          float64 `json:"cost_usd"`
	}
	Candidates []Candidate
	Rooms      []struct {
		Name, Provider string
		Isolation      record.Tier
		Runs           int
		CostUSD        float64 `json:"cost_usd"`
	}
}

// A Candidate is one row of the ranking. Rank is 0 when it is unranked.
type Candidate struct {
	Rank, Trials, Passed, Scored int
	Params                       Values
	Metric                       *float64
}

// A Trial is one line of report -format jsonl.
type Trial struct {
	Trial           int
	Params, Metrics Values
	Verdict         grade.Verdict
	Cause           grade.Cause
	Runs            []struct {
		Room      string
		Engine    record.Engine
		Isolation record.Tier
	}
}

// Values are parameters or metrics.
type Values map[string]json.RawMessage

// Text returns a value as JSON text, or a string without its quotes.
func (v Values) Text(name string) string { return strings.Trim(string(v[name]), `"`) }

// Report reads a bundle's results.
func (u *User) Report(bundle string) Report {
	u.TB.Helper()
	return Decode[Report](u.Run("report", bundle, "-format", "json").Want(0))[0]
}

// Trials reads a bundle's trials.
func (u *User) Trials(bundle string) []Trial {
	u.TB.Helper()
	return Decode[Trial](u.Run("report", bundle, "-format", "jsonl").Want(0))
}

// WantCartpole fails the test unless the bundle verifies, with every trial agreed and the 64 published cells.
func (u *User) WantCartpole(bundle string, verifyFlags ...string) Report {
	u.TB.Helper()
	u.Run("report", append([]string{bundle, "-verify"}, verifyFlags...)...).Want(0)
	report := u.Report(bundle)
	if report.Totals.Trials != 256 || report.Totals.Agreed != 256 {
		u.TB.Fatalf("totals are %+v, want 256 of 256 agreed", report.Totals)
	}
	published, err := os.ReadFile(Example("fanout-cartpole", "expected.csv"))
	need.NoError(u.TB, err)
	want := strings.Fields(string(published))[1:]
	var got []string
	for _, c := range report.Candidates {
		got = append(got, fmt.Sprintf("%s,%s,%d,%g", c.Params["kp"], c.Params["kd"], c.Passed, *c.Metric))
	}
	slices.Sort(want)
	if slices.Sort(got); len(want) != 64 || !slices.Equal(got, want) {
		u.TB.Fatalf("the cells are\n%v\nand the published ones\n%v", got, want)
	}
	return report
}
