package cli

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestFastIsTheQuickestPairThatDiffers(t *testing.T) {
	var known Providers
	for name := range strings.FieldsSeq("quickjs goja wasm node bun wazero wazero-interpreter node-wasi") {
		known.Providers = append(known.Providers, providers.Provider{Name: name, BuiltIn: true})
	}
	for _, c := range []struct {
		language        record.Language
		copies          int
		differBy        plan.DifferBy
		installed, want string
	}{
		{record.JavaScript, 2, plan.ByEngine, "node bun", "node bun"},
		{record.JavaScript, 2, plan.ByRoom, "node bun", "node bun"},
		{record.JavaScript, 2, plan.ByRoom, "node", "node node-2"},
		{record.JavaScript, 2, plan.ByEngine, "node", "node quickjs"},
		{record.JavaScript, 2, plan.ByProvider, "bun", "bun quickjs"},
		{record.JavaScript, 2, plan.ByRoom, "", "quickjs goja"},
		{record.JavaScript, 1, plan.ByRoom, "node bun", "node"},
		{record.JavaScript, 3, plan.ByEngine, "node bun", "node bun quickjs"},
		{record.WASI, 2, plan.ByRoom, "node", "wazero wazero-2"},
		{record.WASI, 2, plan.ByEngine, "node", "wazero node-wasi"},
		{record.WASI, 2, plan.ByEngine, "", "wazero wazero-interpreter"},
		{record.Python, 2, plan.ByRoom, "node bun", "local-1 local-2"},
	} {
		p := bundletest.Plan("fast")
		p.Program.Language, p.Agree = c.language, plan.Agree{Copies: c.copies, DifferBy: c.differBy}
		if c.language != record.JavaScript {
			p.Program.Template.Kind = record.KindProject
		}
		p.Checker = p.Program // two stages of one language share their rooms
		rooms := known.fastRooms(p, func(program string) bool { return slices.Contains(strings.Fields(c.installed), program) })
		if got := strings.Join(roomNames(rooms), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheSpeedHintComesOnceAndOnlyWhereItHelps(t *testing.T) {
	rooms := func(names string) (configs []providers.Config) {
		for name := range strings.FieldsSeq(names) {
			configs = append(configs, providers.Config{Name: name, Provider: name})
		}
		return configs
	}
	for name, c := range map[string]struct {
		rooms, faster       string
		trials, doneASecond int
		hints               int
	}{
		"no run has ended":  {"quickjs goja", "node bun", 20, 0, 1},
		"slow runs":         {"quickjs goja", "node quickjs", 1000, 10, 1},
		"nearly done":       {"quickjs goja", "node bun", 50, 10, 0},
		"tiny runs":         {"quickjs goja", "node bun", 1e9, 800 * runtime.NumCPU(), 0},
		"nothing is faster": {"quickjs goja", "quickjs goja", 20, 0, 0},
		"another room":      {"quickjs docker", "node bun", 20, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var said strings.Builder
			hint := &speedHint{console: &Console{Err: &said}, rooms: rooms(c.rooms), faster: func() []providers.Config { return rooms(c.faster) }}
			for second := range 5 {
				done := second * c.doneASecond
				hint.watch(pool.Progress{Counts: grade.Counts{Trials: c.trials, Incomplete: c.trials - done}, Runs: 2 * done})
				time.Sleep(time.Second)
			}
			if strings.Count(said.String(), "-room fast would use node and") != c.hints {
				t.Errorf("%s: it said %q", name, said.String())
			}
		})
	}
}
