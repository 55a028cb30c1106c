package gate_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func scored(ok, cost string) bt.Answer {
	return bt.Answer{Stdout: `{"ok":` + ok + `,"cost":` + cost + "}"}
}

// night returns a batch of two trials, in which the second answers as given.
func night(second func(bt.Ask) bt.Answer) bt.Batch {
	p := bt.Plan("nightly")
	p.Scoring.Pass, p.Scoring.Metric = "ok", plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
	p.CandidateAxes = []plan.Axis{bt.Axis("n", "1", "2")}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		if ask.Trial == 1 {
			return second(ask)
		}
		return scored("true", "5")
	}}
}

func always(answer bt.Answer) func(bt.Ask) bt.Answer { return func(bt.Ask) bt.Answer { return answer } }

func byRoom(ask bt.Ask) bt.Answer { return bt.Answer{Stdout: ask.Room} }

func write(t *testing.T, batch bt.Batch, changes ...func(*bt.Batch)) *bundle.Bundle {
	t.Helper()
	for _, change := range changes {
		change(&batch)
	}
	b, _ := bt.Write(t, batch)
	return b
}

func judge(t *testing.T, b *bundle.Bundle, options gate.Options) *gate.Result {
	t.Helper()
	result, err := gate.Judge(t.Context(), b, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func known(tb testing.TB, text string) ([]gate.Known, error) {
	path := filepath.Join(tb.TempDir(), "known.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return gate.LoadKnown(path)
}

func TestColours(t *testing.T) {
	usual := night(always(scored("true", "5")))
	good, split := write(t, usual), write(t, night(byRoom))
	paused := write(t, usual, func(b *bt.Batch) { b.Pause, b.PauseAfter = grade.CauseBudget, 1 })
	withRooms := func(rooms ...record.Room) *bundle.Bundle {
		return write(t, usual, func(b *bt.Batch) { b.Rooms = rooms })
	}
	upgraded := bt.Room("goja", "goja")
	upgraded.Environment = "goja@2"
	withFailedOpening := write(t, usual)
	if err := withFailedOpening.Tally.AddRoom(record.Room{Name: "e2b (failed openings)", USDPerSecond: 1}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		colour, says string
		batch        *bundle.Bundle
		options      gate.Options
	}{
		{"Green", "2 of 2 trials agreed", good, gate.Options{Baseline: good}},
		{"Green", "2 of 2 trials agreed", good, gate.Options{Baseline: withFailedOpening}},
		{"Red", "cost went from 5 to 6", write(t, night(always(scored("true", "6")))), gate.Options{Baseline: good, Tolerance: 0.5}},
		{"Green", "Changed bytes (1)", write(t, night(always(scored("true", "4")))), gate.Options{Baseline: good}},
		{"Red", "ok was true", write(t, night(always(scored("false", "1")))), gate.Options{Baseline: good, Tolerance: 99}},
		{"Red", "now fails with cause timeout", write(t, night(always(bt.Answer{Ending: record.EndTimeout}))), gate.Options{Baseline: good}},
		{"Red", "New mismatches (1)", split, gate.Options{Baseline: good}},
		{"Green", "that the baseline has too (1)", split, gate.Options{Baseline: split}},
		{"Green", "Known differences (1)", split, gate.Options{Known: mustKnow(t, "params: {n: 2.0}, cause: engine")}},
		{"Red", "did not occur (1)", split, gate.Options{Known: mustKnow(t, "params: {n: 2}, cause: room")}},
		{"Red", "did not occur (1)", split, gate.Options{Known: mustKnow(t, "params: {n: 1}")}},
		{"Red", "the batch is unfinished", paused, gate.Options{}},
		{"Red", "the baseline is unfinished", good, gate.Options{Baseline: paused}},
		{"Red", "nothing was compared", good, gate.Options{Baseline: write(t, bt.Batch{Plan: bt.Plan("other")})}},
		{"Red", "every trial failed", write(t, bt.Batch{Plan: usual.Plan}), gate.Options{}},
		{"Red", "the room goja is missing", withRooms(bt.Room("quickjs", "quickjs"), bt.Room("v8", "v8")), gate.Options{Baseline: good}},
		{"Red", "the room goja is missing", write(t, usual, func(b *bt.Batch) {
			b.Rooms = []record.Room{bt.Room("quickjs", "quickjs"), bt.Room("v8", "v8")}
			b.SatOut = []bundle.SatOut{{Room: record.Room{Name: "goja", Traits: record.Traits{Isolation: record.Process}}, Reason: "no engine"}}
		}), gate.Options{Baseline: good}},
		{"Green", "was goja@1, and is now goja@2", withRooms(bt.Room("quickjs", "quickjs"), upgraded), gate.Options{Baseline: good}},
	} {
		var text strings.Builder
		result := judge(t, c.batch, c.options)
		if err := result.Text(&text); err != nil || !strings.HasPrefix(text.String(), c.colour) || !strings.Contains(text.String(), c.says) {
			t.Errorf("want %s with %q, got (%v)\n%s", c.colour, c.says, err, &text)
		}
		if result.Unfinished != strings.Contains(c.says, "unfinished") {
			t.Errorf("%s: Unfinished is %t", c.says, result.Unfinished)
		}
	}
}

func TestAMismatchHidesNoWorseScore(t *testing.T) {
	costs := func(quickjs, goja string, changes ...func(*bt.Batch)) *bundle.Bundle {
		return write(t, night(func(ask bt.Ask) bt.Answer {
			return scored("true", map[string]string{"quickjs": quickjs, "goja": goja}[ask.Room])
		}), changes...)
	}
	five, near, accepted := costs("5", "5"), costs("5", "5.1"), mustKnow(t, "params: {n: 2}")
	wantGate(t, "Green", costs("5.1", "5.1"), gate.Options{Baseline: near})
	wantGate(t, "Red, cost went from 5.1 to 9", costs("9", "9"), gate.Options{Baseline: near})
	wantGate(t, "Red, cost went from 5 to 9 in quickjs", costs("9", "9.1"), gate.Options{Baseline: near})
	wantGate(t, "Green", costs("9", "9.1"), gate.Options{Baseline: near, Tolerance: 4})
	wantGate(t, "Green", near, gate.Options{Baseline: five, Known: accepted})
	wantGate(t, "Red, cost went from 5 to 9", costs("9", "9.1"), gate.Options{Baseline: five, Known: accepted})

	// One room that holds its score does not hide another's loss.
	gojaApart := mustKnow(t, "params: {n: 2}, rooms: goja")
	wantGate(t, "Red, cost went from 5 to 500 in quickjs", costs("500", "5.1"), gate.Options{Baseline: near})
	wantGate(t, "Green", costs("4", "5.1"), gate.Options{Baseline: near})
	wantGate(t, "Red, cost went from 5 to 500 in quickjs", costs("500", "5"), gate.Options{Baseline: five, Known: gojaApart})
	wantGate(t, "Green", costs("5", "500"), gate.Options{Baseline: near, Known: gojaApart})

	checked := func(b *bt.Batch) { bt.AddChecker(b.Plan) }
	judged := gate.Options{Baseline: costs("5", "5", checked), Known: accepted}
	wantGate(t, "Green", costs("5", "6", checked), judged)
	wantGate(t, "Red, no room submits what scored", costs("4", "6", checked), judged)

	passedOnce := write(t, night(func(ask bt.Ask) bt.Answer {
		return scored(strconv.FormatBool(ask.Room == "goja" && ask.Purpose == record.Grading), "5")
	}))
	wantGate(t, "Red, false in every room", write(t, night(always(scored("false", "5")))), gate.Options{Baseline: passedOnce})
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "]]></testcase><script>[a](https://x.test) ![i](y) @all `c` $x$ |\n# title\x1b[2J\x00\ufffe"
	result := judge(t, write(t, night(byRoom), func(b *bt.Batch) {
		b.Plan.Name = hostile
		b.Plan.CandidateAxes = []plan.Axis{bt.Axis(hostile, "1", bt.Quote(hostile))}
		b.SatOut = []bundle.SatOut{{Room: record.Room{Name: hostile}, Reason: hostile}}
	}), gate.Options{})
	var text, markdown, junit strings.Builder
	for _, err := range []error{result.Text(&text), result.Markdown(&markdown), result.JUnit(&junit)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if all := text.String() + markdown.String() + junit.String(); strings.ContainsAny(all, "\x1b\x00") || strings.Contains(all, "\n# title") {
		t.Errorf("a control character got through: %q", all)
	}
	for _, markup := range []string{"<script", " [a]", "![", "https://", "@all", " `", " $", " |"} {
		if strings.Contains(markdown.String(), markup) {
			t.Errorf("the Markdown holds %q:\n%s", markup, &markdown)
		}
	}

	var parsed struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(junit.String()), &parsed); err != nil || len(parsed.Cases) != 3 || parsed.Tests != 3 {
		t.Fatalf("%v in\n%s", err, &junit)
	}
	if c := parsed.Cases; parsed.Failures != 1 || parsed.Errors != 1 || c[0].Error == nil || c[1].Failure != nil || c[2].Failure == nil ||
		!strings.Contains(c[2].Name, "</testcase><script>") {
		t.Errorf("the cases are wrong in\n%s", &junit)
	}
}

func TestAKnownDifferenceNeedsItsReason(t *testing.T) {
	for text, want := range map[string]string{
		"known:\n  - params: {n: 1}":              "known.yaml:2",
		"known:\n  - {params: {}, reason: every}": "at least one parameter",
		"knwn: []": `"known"`,
	} {
		if _, err := known(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzLoadKnown(f *testing.F) {
	f.Add("known:\n  - params: {name: a.js, n: [1]}\n    cause: engine\n    reason: why\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := known(t, text); err != nil && !strings.Contains(err.Error(), "known.yaml") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}
