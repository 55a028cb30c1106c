package gate_test

import (
	"io"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestADraftIsNeverGreen(t *testing.T) {
	usual := night(always(scored("true", "5")))
	checked := write(t, usual)
	draft := write(t, night(always(scored("true", "5"))), func(b *bt.Batch) { b.Plan.Agree.Copies = 1 })
	for _, options := range []gate.Options{{}, {Baseline: checked}, {Baseline: draft}, {Known: mustKnow(t, "params: {n: 2}")}} {
		result := judge(t, draft, options)
		text, junit := written(t, result.Text), written(t, result.JUnit)
		if !strings.HasPrefix(text, "Red") || !strings.Contains(text, "a draft, with 2 unchecked trials") || strings.Contains(text, "agreed") ||
			strings.Count(junit, "<failure ") != 2 || !strings.Contains(junit, `failures="2" errors="1"`) {
			t.Errorf("%s\n%s", text, junit)
		}
	}
	if problems := judge(t, checked, gate.Options{Baseline: draft}).Problems; len(problems) != 1 || !strings.Contains(problems[0], "the baseline is a draft") {
		t.Errorf("against a draft: %q", problems)
	}
}

func TestNightsAreComparedByTheRule(t *testing.T) {
	tolerant := func(log, cost, steps string) *bundle.Bundle {
		return write(t, night(func(ask bt.Ask) bt.Answer {
			return bt.Answer{Stdout: log + ask.Room + "\n" + `{"ok":true,"cost":` + cost + `,"steps":` + steps + "}"}
		}), func(b *bt.Batch) { b.Plan.Agree.Compare, b.Plan.Agree.RTol = plan.CompareMetrics, 1e-9 })
	}
	baseline := tolerant("monday", "5", "7")
	for _, c := range []struct {
		batch        *bundle.Bundle
		colour, says string
	}{
		{tolerant("tuesday", "5.000000004", "7"), "Green", ""},
		{tolerant("tuesday", "5.000000006", "7"), "Red", "cost went from 5 to 5.000000006"},
		{tolerant("tuesday", "5", "8"), "Green", "Changed metrics (1):\n  trial 1: n=2 - steps went from 7 to 8"},
	} {
		text := written(t, judge(t, c.batch, gate.Options{Baseline: baseline}).Text)
		if !strings.HasPrefix(text, c.colour) || !strings.Contains(text, c.says) || c.says == "" && strings.Contains(text, "Changed") ||
			!strings.Contains(text, "only the metrics, within rtol 1e-09") {
			t.Errorf("want %s and %q:\n%s", c.colour, c.says, text)
		}
	}
}

func TestAMismatchSaysWhereItIs(t *testing.T) {
	b := write(t, night(func(ask bt.Ask) bt.Answer {
		answer := scored("true", "5")
		answer.Stdout, answer.Outputs = ask.Room+"\n"+answer.Stdout, map[string]string{"a.npy": "in " + ask.Room}
		return answer
	}), func(b *bt.Batch) {
		bt.MakeCommand(b.Plan, []string{"./sim"}, "*.npy")
		b.Rooms = []record.Room{bt.CommandRoom("left", "v8"), bt.CommandRoom("right", "v8")}
	})
	result := judge(t, b, gate.Options{})
	for _, text := range []string{written(t, result.Text), written(t, result.Markdown), written(t, result.JUnit)} {
		if !strings.Contains(text, "the file a.npy differs at byte 3") || !strings.Contains(text, "agree: {compare: metrics}") {
			t.Error(text)
		}
	}
}
