package gate_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

func timelineOf(t *testing.T, options gate.Options, batches ...bt.Batch) *scoreboard.Series {
	t.Helper()
	timeline := gate.NewTimeline(options)
	for _, batch := range batches {
		b, _ := bt.Write(t, batch)
		need.NoError(t, timeline.Add(t.Context(), b, "link"))
	}
	return timeline.Series()
}

// spans writes each difference as "mismatch of x.js 1-3 (how it ended)".
func spans(series *scoreboard.Series) string {
	var lines []string
	for _, d := range series.Differences {
		var names []string
		for _, trial := range d.Trials {
			names = append(names, strings.Trim(strings.TrimPrefix(trial.Name, "name="), `"`))
		}
		line := fmt.Sprintf("%s of %s %d-", d.Kind, strings.Join(names, " "), d.Began)
		if d.Ended >= 0 {
			line += fmt.Sprintf("%d (%s)", d.Ended, d.Outcome)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// nightOf reads the words of [files], after a mark: "cut " pauses after one trial, "draft " has one copy, and "old " is in format 1.
func nightOf(words string) bt.Batch {
	mark, rest, _ := strings.Cut(words, " ")
	if strings.Contains(mark, ":") {
		return files(words).batch()
	}
	s := files(rest)
	s.format1 = mark == "old"
	batch := s.batch()
	switch mark {
	case "cut":
		batch.Pause, batch.PauseAfter = grade.CauseCancelled, 1
	case "draft":
		batch.Plan.Agree.Copies = 1
	}
	return batch
}

func TestWhenADifferenceBeganAndEnded(t *testing.T) {
	for name, c := range map[string]struct{ nights, want string }{
		"none":                   {"x:1:AA | x:2:BB", ""},
		"a mismatch":             {"x:1:AA | x:1:AB | x:2:AC | x:1:AA", "mismatch of x 1-3 (the rooms agree)"},
		"from the first night":   {"x:1:AB y:2:!! | x:1:AB y:2:!!", "mismatch of x 0-; failure of y 0-"},
		"twice":                  {"x:1:AB | x:1:AA | x:1:AB", "mismatch of x 0-1 (the rooms agree); mismatch of x 2-"},
		"together, ending apart": {"x:1:AA y:2:AA z:3:AA | x:1:!! y:2:!! z:3:!! | x:1:!! y:2:AA z:3:!!", "failure of y 1-2 (it scores now); failure of x z 1-"},
		"the sweep gains trials": {"x:1:AA | x:1:AB | a:2:AA b:3:AB x:1:AB", "mismatch of x 1-; mismatch of b 2-"},
		"renamed":                {"x:1:AA | x:1:AB | y:1:AB | z:1:AA", "mismatch of x 1-3 (the rooms agree)"},
		"copied":                 {"x:1:AB | x:1:AB y:1:AB", "mismatch of x 0-; mismatch of y 1-"},
		"removed":                {"x:1:AB y:2:AA | y:2:AA", "mismatch of x 0-1 (the trial is no longer in the sweep)"},
		"format 1 first":         {"old x:1:AA | old x:1:AB | x:1:AB", "mismatch of x 1-"},
		"a lost pass":            {"x:1:AA | x:1:aa | x:1:bb | x:1:BB", "worse score of x 1-3 (it does as well as before)"},
		"a pass lost by a failure": {
			"x:1:AA | x:1:!! | x:1:aa", "failure of x 1-2 (it scores now); worse score of x 2-",
		},
		"a mismatch that fails":        {"x:1:AB | x:1:!!", "mismatch of x 0-1 (it became a failure); failure of x 1-"},
		"a mismatch that spreads":      {"x:1:AAB | x:1:ACB | x:1:ACB", "mismatch of x 0-; worse mismatch of x 1-"},
		"the odd room is left out":     {"x:1:AAB | x:1:AA", "mismatch of x 0-1 (the rooms agree, but node did not run it)"},
		"an unfinished night's gap":    {"a:1:AA x:2:AB | cut a:1:AA x:2:AA | a:1:AA x:2:AB", "mismatch of x 0-"},
		"an unfinished night's news":   {"x:1:AA | cut n:2:AB x:1:AA | cut x:1:aa n:2:AB | n:2:AB x:1:aa", "mismatch of n 1-; worse score of x 2-"},
		"a fall behind a gap":          {"a:1:AA x:2:AA | cut a:1:AA x:2:aa | a:1:AA x:2:aa", "worse score of x 2-"},
		"only unfinished nights":       {"cut x:1:AA | cut x:1:aa | cut x:1:aa", "worse score of x 1-"},
		"a draft ends and begins none": {"x:1:AB y:2:AA | draft x:1:AA y:2:!! | x:1:AB y:2:AA", "mismatch of x 0-"},
	} {
		t.Run(name, func(t *testing.T) {
			var batches []bt.Batch
			for words := range strings.SplitSeq(c.nights, " | ") {
				batches = append(batches, nightOf(words))
			}
			if got := spans(timelineOf(t, gate.Options{}, batches...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func costs(values ...float64) (batches []bt.Batch) {
	for _, value := range values {
		p := bt.Plan("costs")
		p.Scoring.Metric = plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
		batches = append(batches, bt.Batch{Plan: p, Answer: func(bt.Ask) bt.Answer { return bt.Answer{Stdout: fmt.Sprintf(`{"cost":%g}`, value)} }})
	}
	return batches
}

func TestAWorseMetricLastsUntilItIsMadeUp(t *testing.T) {
	got := spans(timelineOf(t, gate.Options{Tolerance: 0.5}, costs(1, 1.4, 3, 5, 3, 2, 1.5)...))
	if want := "worse score of the program 3-4 (it does as well as before); worse score of the program 2-6 (it does as well as before)"; got != want {
		t.Errorf("got %s", got)
	}
	batches := costs(1, 2, 2)
	batches[2].Plan.Scoring.Metric.Goal = plan.Maximize
	if got := spans(timelineOf(t, gate.Options{}, batches...)); got != "worse score of the program 1-2 (the scoring rule changed)" {
		t.Errorf("got %s", got)
	}
}

func TestAStoppedNightEndsNothing(t *testing.T) {
	stopped := nightOf("y:2:AA")
	stopped.Plan.Controls, stopped.Answer = []plan.Control{{Entry: bt.Entry(stopped.Plan, "gold.js"), MustPass: true}}, nil
	series := timelineOf(t, gate.Options{}, nightOf("x:1:AB y:2:AA"), stopped, nightOf("x:1:AB y:2:!!"))
	if got := spans(series); got != "mismatch of x 0-; failure of y 2-" || series.Differences[1].Since != 0 || series.Nights[1].State != "stopped" {
		t.Errorf("got %s, since %d", got, series.Differences[1].Since)
	}
}

func TestRoomsThatChangeAreNotedOnTheirNight(t *testing.T) {
	newer := bt.Room("goja", "goja")
	newer.Environment = "goja@2"
	var batches []bt.Batch
	for _, second := range []record.Room{usualRooms[1], usualRooms[1], usualRooms[2], newer} {
		s := files("x:1:AA")
		s.rooms = []record.Room{usualRooms[0], second}
		batches = append(batches, s.batch())
	}
	var got []string
	for _, night := range timelineOf(t, gate.Options{}, batches...).Nights {
		got = append(got, strings.Join(night.Changes, ", "))
	}
	want := []string{"", "", "the room node joined, the room goja left", "the room goja joined, the room goja changed from goja@1 to goja@2, the room node left"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAYearHoldsTwoBundlesAndBoundedLists(t *testing.T) {
	var dirs []string
	for _, words := range []string{"x:1:AB y:2:!! z:3:aa", "x:1:!! y:2:AB z:3:AA", "cut x:1:AA y:2:AA z:3:AA"} {
		_, dir := bt.Write(t, nightOf(words))
		dirs = append(dirs, dir)
	}
	timeline := gate.NewTimeline(gate.Options{})
	var held []weak.Pointer[grade.Tally]
	for night := range 366 {
		b, err := bundle.Read(t.Context(), bundle.InStore(bundle.Folder(dirs[night%3])), nil)
		need.NoError(t, err)
		need.NoError(t, timeline.Add(t.Context(), b, "link"))
		held = append(held, weak.Make(b.Tally))
	}
	runtime.GC()
	if held = slices.DeleteFunc(held, func(p weak.Pointer[grade.Tally]) bool { return p.Value() == nil }); len(held) != 2 {
		t.Errorf("%d nights are still in memory", len(held))
	}
	series := timeline.Series()
	unaccounted := -series.Omitted
	for _, night := range series.Nights {
		unaccounted += night.Began
	}
	for _, d := range series.Differences {
		unaccounted -= d.Count
	}
	if len(series.Differences) > 510 || series.Omitted == 0 || unaccounted != 0 {
		t.Errorf("%d differences are listed, %d left out, and %d lost", len(series.Differences), series.Omitted, unaccounted)
	}
}

func TestAnEditedProgramIsNotedOnItsNight(t *testing.T) {
	edited := bt.Plan("nightly")
	edited.Program = bt.Stage(edited, edited.Program.Main.Name, "// another text", plan.SlotParams)
	nights := timelineOf(t, gate.Options{}, bt.Batch{Plan: bt.Plan("nightly")}, bt.Batch{Plan: edited}, bt.Batch{Plan: edited}).Nights
	if want := []string{"an edit was made to " + edited.Program.Main.Name}; nights[0].Changes != nil || !slices.Equal(nights[1].Changes, want) || nights[2].Changes != nil {
		t.Errorf("the changes are %q, %q and %q", nights[0].Changes, nights[1].Changes, nights[2].Changes)
	}
}
