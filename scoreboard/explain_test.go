package scoreboard_test

import (
	"testing"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestAHintNeedsItsEvidence(t *testing.T) {
	differs := func(ask bt.Ask) bt.Answer { return bt.Answer{Stdout: ask.Room} }
	varies := func(ask bt.Ask) bt.Answer { return metrics(true, ask.Attempt) }
	throws := func(message string) func(bt.Ask) bt.Answer {
		return func(bt.Ask) bt.Answer { return bt.Answer{Ending: record.EndExit, Stderr: message} }
	}
	for _, c := range []struct {
		source string
		answer func(bt.Ask) bt.Answer
		want   string
	}{
		{"const day = new Date(0);\nday.toLocaleDateString()", differs, "trial.js:2 uses toLocaleDateString, "},
		{"name.toLocaleUpperCase()", differs, "uses toLocaleUpperCase"},
		{"Date.parse(text)", differs, "uses Date"},
		{`n.toLocaleString("de")`, throws("radix argument must be between 2 and 36"), "uses toLocaleString"},
		{`n.toLocaleString("de")`, throws("n is not defined"), ""},
		{"a.localeCompare(b)", varies, ""},
		{"// not a.localeCompare(b)\nnew Date(0).toISOString()", differs, ""},
	} {
		p := bt.Plan("hints")
		p.Program = bt.Stage(p, "trial.js", c.source, plan.SlotCandidate)
		b := write(t, bt.Batch{Plan: p, Answer: c.answer})
		for _, text := range []string{render(t, show(0), b), words(render(t, page, b))} {
			if wantAll(t, text, c.want); c.want == "" {
				wantNone(t, text, "likely")
			}
		}
	}
}

func TestATimeoutShowsItsProcessorTime(t *testing.T) {
	b := write(t, folder())
	wantAll(t, render(t, show(6), b), "timed out, 10 s (9.87 s of CPU)")
	wantAll(t, words(render(t, page, b)), "10 s (9.87 s of CPU)")
	wantAll(t, render(t, outputs["jsonl"], b), `"seconds":10,"cpu_seconds":9.87}`)
	wantNone(t, render(t, show(0), b), "CPU")
}

func TestMetricsAmongOtherOutputAreExportedAndCompared(t *testing.T) {
	p := scoredPlan("indented")
	p.Seeds = bt.Numbers(2)
	b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		cost := "1"
		if ask.Trial == 1 && ask.Room == "goja" {
			cost = "2"
		}
		return bt.Answer{Stdout: "working...{\n  \"ok\": true,\n  \"cost\": " + cost + "\n}\n"}
	}})
	wantAll(t, render(t, outputs["jsonl"], b), `"metrics":{"ok":true,"cost":1}`)
	wantAll(t, render(t, show(1), b), "At the JSON path $.cost:")
}
