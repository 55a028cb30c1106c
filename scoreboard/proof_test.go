package scoreboard_test

import (
	"context"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/tsatest"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

func TestThePageSaysWhatRestsOnTheOperatorAlone(t *testing.T) {
	authority, err := timestamp.At(tsatest.New(t).URL)
	must(t, err)
	another := func(ctx context.Context, _ record.Digest) ([]byte, error) {
		return authority.Stamp(ctx, record.Sum(nil))
	}
	for _, c := range []struct {
		owners map[string]string
		stamp  bundle.Stamper
		want   []string
		json   string
	}{
		{nil, nil, []string{"No room countersigned", "There is no outside timestamp"}, ""},
		{map[string]string{"quickjs": "A", "goja": "B"}, authority.Stamp, []string{
			"The rooms countersigned.", "<strong>Timestamped.", "says CN=test tsa", "the runs came after the plan.", "cannot prove whose keys",
		}, `"countersigned":true,"plan_timestamp":{"time":"20`},
		{map[string]string{"quickjs": "A"}, another, []string{
			"Only partly countersigned.", "goja", "Only partly timestamped.", "is for something else",
		}, `"countersigned":false,"plan_timestamp":null`},
		{map[string]string{"quickjs": "A", "goja": "A"}, authority.Stamp, []string{"not countersigned by different keys", "is the operator’s word"}, `"countersigned":false`},
	} {
		b := write(t, bt.Batch{Plan: bt.Plan("proof"), Owners: c.owners, Timestamp: c.stamp})
		top, _, _ := strings.Cut(render(t, page, b), "</header>")
		for _, words := range append(c.want, "your copy of the sweep") {
			if !strings.Contains(top, words) {
				t.Errorf("with the keys %v, the top of the page lacks %q", c.owners, words)
			}
		}
		var exported strings.Builder
		must(t, scoreboard.JSON(t.Context(), &exported, b))
		if text := strings.Join(strings.Fields(exported.String()), ""); !strings.Contains(text, c.json) || strings.Contains(text, `"proof":`) == (c.json == "") {
			t.Errorf("with the keys %v, the export is %s", c.owners, text)
		}
	}
}
