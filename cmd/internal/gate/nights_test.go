package gate_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/gate"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A file's answers have a letter for each room. An upper-case letter is an output that
// passes, a lower-case one an output that does not, - one without metrics,
// ! a failure and ? a new output each time.
type file struct{ path, content, answers string }

// A suite is a night of files, each run in as many rooms as its answers have letters.
type suite struct {
	files []file
	// rooms default to the first of usualRooms.
	rooms []record.Room
	// format1 leaves out the paths.
	format1 bool
}

var usualRooms = []record.Room{bt.Room("quickjs", "quickjs"), bt.Room("goja", "goja"), bt.Room("node", "v8"), bt.Room("wasm", "quickjs")}

func (s suite) batch() bt.Batch {
	p := bt.Plan("suite")
	p.Scoring.Pass, p.Agree.Copies = "ok", plan.AllCopies
	answers := map[string]string{}
	for _, f := range s.files {
		entry := bt.Entry(p, f.content)
		entry.Name, entry.Path = s.nameOf(f), f.path
		if s.format1 {
			p.Scoring.Version, entry.Path = plan.ScoringVersion, ""
		}
		p.Entries, answers[bt.Quote(entry.Name)] = append(p.Entries, entry), f.answers
	}
	if s.rooms == nil {
		s.rooms = usualRooms[:len(s.files[0].answers)]
	}
	return bt.Batch{Plan: p, Rooms: s.rooms, Answer: func(ask bt.Ask) bt.Answer {
		room := slices.IndexFunc(s.rooms, func(r record.Room) bool { return r.Name == ask.Room })
		switch letter := answers[ask.Param("name")][room]; letter {
		case '!':
			return bt.Answer{Ending: record.EndExit}
		case '-':
			return bt.Answer{Stdout: "no metrics"}
		case '?':
			return bt.Answer{Stdout: fmt.Sprintf(`{"ok":true,"at":%d}`, ask.Attempt)}
		default:
			return bt.Answer{Stdout: fmt.Sprintf(`{"ok":%t,"is":"%c"}`, letter < 'a', letter)}
		}
	}}
}

// nameOf names a file as the pattern t/** does.
func (s suite) nameOf(f file) string {
	if slices.ContainsFunc(s.files, func(other file) bool { return other.path != f.path && path.Base(other.path) == path.Base(f.path) }) {
		return strings.TrimPrefix(f.path, "t/")
	}
	return path.Base(f.path)
}

// files reads words of the form path:content:answers, and adds a file that always passes.
func files(words string) (s suite) {
	for word := range strings.FieldsSeq(words) {
		parts := strings.Split(word, ":")
		s.files = append(s.files, file{"t/" + parts[0], parts[1], parts[2]})
	}
	s.files = append(s.files, file{"t/steady.js", "steady", strings.Repeat("A", len(s.files[0].answers))})
	return s
}

// wantGate checks the colour, and a phrase that follows it after a comma.
func wantGate(t *testing.T, want string, b *bundle.Bundle, options gate.Options) {
	t.Helper()
	var text strings.Builder
	colour, says, _ := strings.Cut(want, ", ")
	err := judge(t, b, options).Text(&text)
	if err != nil || !strings.HasPrefix(text.String(), colour) || !strings.Contains(text.String(), says) {
		t.Errorf("want %s, got (%v)\n%s", want, err, &text)
	}
}

func TestFilesAreJoined(t *testing.T) {
	for _, c := range []struct{ name, old, now, want, withoutPaths string }{
		{"a namesake is added", "a/n.js:1:AA", "a/n.js:2:!! s/n.js:3:AA", "Red, now fails", ""},
		{"the namesake has the old content", "a/n.js:1:AA", "a/n.js:2:!! s/n.js:1:AA", "Red, now fails", ""},
		{"a namesake is removed", "a/n.js:1:AA s/n.js:2:!!", "a/n.js:3:!!", "Red, now fails", ""},
		{"the passing namesake is removed", "a/n.js:1:AA s/n.js:2:!!", "s/n.js:2:!!", "Green, Removed trials (1)", ""},
		{"the name passes to a deeper file", "n.js:1:!! a/n.js:2:AA", "a/n.js:3:!!", "Red, now fails", ""},
		{"one name ends another", "n.js:1:AA a/n.js:2:!!", "n.js:1:AA a/n.js:2:!!", "Green", ""},
		{"a failing namesake is added", "a/n.js:1:AA", "a/n.js:1:AA s/n.js:2:!!", "Green, Added trials (1)", "Red, if it is the baseline's n.js"},
		{"a mismatch gains a namesake", "a/n.js:1:AB", "a/n.js:1:AB s/n.js:2:AA", "Green, the baseline has too (1)", ""},
		{"the namesake has the same split", "a/n.js:1:AB", "a/n.js:1:AB s/n.js:2:AB", "Red, New mismatches (1)", ""},
		{"renamed", "x.js:1:AA", "y.js:1:aa", "Red, it is the baseline's", ""},
		{"a renamed mismatch", "x.js:1:AB", "y.js:1:AB", "Green, the baseline has too (1)", ""},
		{"a copied mismatch", "x.js:1:AB", "x.js:1:AB y.js:1:AB", "Red, New mismatches (1)", ""},
		{"renamed over a failure", "x.js:1:AA y.js:2:!!", "y.js:1:!!", "Red, now fails", ""},
		{"renamed, and the name used again", "x.js:1:AA", "x.js:2:AA y.js:1:!!", "Red, now fails", ""},
		{"equal files move", "a/x.js:1:AA a/y.js:1:!!", "b/x.js:1:AA b/y.js:1:!!", "Green", ""},
		{"moved and edited", "a/x.js:1:AA", "b/x.js:2:!!", "Red, now fails", ""},
		{"replaced by another", "x.js:1:AA", "y.js:2:!!", "Green, Removed trials (1)", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			old, now := files(c.old), files(c.now)
			tonight := write(t, now.batch())
			wantGate(t, c.want, tonight, gate.Options{Baseline: write(t, old.batch())})
			old.format1, now.format1 = true, true
			options := gate.Options{Baseline: write(t, old.batch())}
			wantGate(t, cmp.Or(c.withoutPaths, c.want), tonight, options)
			if strings.HasPrefix(c.want, "Red") {
				wantGate(t, c.want, write(t, now.batch()), options)
			}
		})
	}
}

func TestOnlyTheSplitIsAccepted(t *testing.T) {
	for _, c := range []struct{ old, now, known, want string }{
		{"ABA", "CDC", "", "Green, the baseline has too"},
		{"ABA", "ABB", "", "Red, node now differs from quickjs"},
		{"ABA", "ABC", "", "Red, Mismatches that got worse (1)"},
		{"ABA", "AAB", "", "Red"},
		{"ABC", "ABA", "", "Green"},
		{"A!A", "A!!", "", "Red, node does worse"},
		{"-!-", "-!!", "", "Red, node does worse"},
		{"A!!", "A!A", "", "Green"},
		{"Aaa", "AaA", "", "Green"},
		{"A!", "!A", "", "Red"},
		{"Aa", "aA", "", "Red"},
		{"AB", "A!", "", "Red"},
		{"AB", "A?", "", "Red, goja no longer repeats"},
		{"??", "??", "", "Green"},
		{"AB", "!!", "", "Red, now fails in every room"},
		{"Aa", "aa", "", "Red, ok is false in every room"},
		{"ab", "aa", "", "Green"},
		{"aa", "ab", "", "Red, New mismatches"},
		{"!!", "A!", "", "Green, Mismatches that were failures (1)"},
		// A room is added.
		{"ABA", "ABAA", "", "Green"},
		{"BAA", "BAAB", "", "Red, wasm now differs"},
		{"A!", "A!A", "", "Green"},
		{"A!", "A!!", "", "Red"},
		{"AB", "ABA", "", "Red, node had no part in it"},

		{"", "ABA", "rooms: goja", "Green, Known differences (1)"},
		{"", "ABB", "rooms: goja", "Red, lets only goja stand apart"},
		{"", "!A", "rooms: goja", "Red"},
		{"", "?B", "rooms: goja", "Red"},
		{"", "ABC", "rooms: [goja, node]", "Green"},
		{"", "ABA", "cause: engine", "Green, add rooms: [goja]"},
		{"AAA", "ABA", "cause: engine", "Green"},
		{"ABA", "ABB", "cause: engine", "Red, got worse"},
		{"ABA", "ABC", "rooms: [goja, node]", "Green"},
		{"AAA", "aba", "rooms: goja", "Red, no room does as well"},
		{"ABA", "!!!", "rooms: goja", "Red"},
	} {
		t.Run(c.old+" to "+c.now+" "+c.known, func(t *testing.T) {
			var options gate.Options
			if c.old != "" {
				options.Baseline = write(t, files("x.js:1:"+c.old).batch())
			}
			if c.known != "" {
				options.Known = mustKnow(t, "params: {name: x.js}, "+c.known)
			}
			wantGate(t, c.want, write(t, files("x.js:1:"+c.now).batch()), options)
		})
	}
}

func mustKnow(t *testing.T, entry string) []gate.Known {
	t.Helper()
	list, err := known(t, "known: [{reason: why, "+entry+"}]")
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAKnownFileIsNamedByItsPath(t *testing.T) {
	options := gate.Options{Known: mustKnow(t, "params: {name: t/a/n.js}")}
	wantGate(t, "Green", write(t, files("a/n.js:1:AB s/n.js:2:AA").batch()), options)
	wantGate(t, "Red", write(t, files("s/n.js:2:AB").batch()), options)
}

// With two copies, which rooms run a trial and whether it gets triage differ from night to night.
func TestAnotherDrawOfRoomsIsNoSpread(t *testing.T) {
	rooms := []record.Room{usualRooms[0], usualRooms[1], usualRooms[3], usualRooms[2]}
	draw := func(first int, noTriage bool) *bundle.Bundle {
		s := suite{files: []file{{"t/x.js", "1", "ABAC"}}, rooms: rooms}
		return write(t, s.batch(), func(b *bt.Batch) {
			b.Plan.Agree.Copies, b.NoTriage = 2, noTriage
			b.Rooms = slices.Concat(rooms[first:], rooms[:first])
		})
	}
	all := []*bundle.Bundle{draw(0, true), draw(0, false), draw(1, true), draw(1, false)}
	for _, now := range all {
		for _, old := range all {
			wantGate(t, "Green, the baseline has too", now, gate.Options{Baseline: old})
		}
	}
}

func TestPointsAreJoinedByValue(t *testing.T) {
	// failing is the index of the one value whose trial fails.
	at := func(failing int, values ...string) *bundle.Bundle {
		p := bt.Plan("points")
		p.CandidateAxes = []plan.Axis{bt.Axis("n", append(values, "7")...)}
		return write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
			if ask.Trial == failing {
				return bt.Answer{Ending: record.EndExit}
			}
			return bt.Answer{}
		}})
	}
	for _, c := range []struct{ old, now, want string }{
		{"2", "2.0", "Red"},
		{"1000000000000000000000", "1e+21", "Red"},
		{`{"a":[1,2],"b":0.5}`, `{"b":0.5,"a":[1.0,2.0]}`, "Red"},
		{`["2.0"]`, `["2"]`, "Green"},
		{"900719925474099312", "900719925474099313", "Green"},
	} {
		wantGate(t, c.want, at(0, c.now), gate.Options{Baseline: at(-1, c.old)})
	}
	wantGate(t, "Green", at(0, "2.0", "2"), gate.Options{Baseline: at(1, "2", "2.0")})
	wantGate(t, "Red", at(1, "2.0", "2"), gate.Options{Baseline: at(1, "2", "2.0")})
}

func TestChangesToTheSweep(t *testing.T) {
	usual := func(cost string, changes ...func(*plan.Plan)) *bundle.Bundle {
		return write(t, night(always(scored("true", cost))), func(b *bt.Batch) {
			for _, change := range changes {
				change(b.Plan)
			}
		})
	}
	options := gate.Options{Baseline: usual("5")}
	wantGate(t, "Red, nothing was compared", usual("5", func(p *plan.Plan) { p.Seeds = bt.Numbers(2) }), options)
	wantGate(t, "Red, pass rule, ok, is gone", usual("5", func(p *plan.Plan) { p.Scoring.Pass = "" }), options)
	wantGate(t, "Red, metric, cost, is gone", usual("5", func(p *plan.Plan) { p.Scoring.Metric = plan.Metric{} }), options)
	wantGate(t, "Red, went from 5 to 4", usual("4", func(p *plan.Plan) { p.Scoring.Metric.Goal = plan.Maximize }), options)
	wantGate(t, "Red, to minimize cost, is reversed", usual("9", func(p *plan.Plan) { p.Scoring.Metric.Goal = plan.Maximize }), options)
	bare := usual("5", func(p *plan.Plan) { p.Scoring = plan.Scoring{Version: plan.NewestScoring} })
	wantGate(t, "Green, another pass rule", write(t, night(always(scored("false", "9")))), gate.Options{Baseline: bare})

	withControl := func(cost string) *bundle.Bundle {
		p := night(nil).Plan
		p.Entries = []plan.Entry{bt.Entry(p, "x.js")}
		p.Controls = []plan.Control{{Entry: bt.Entry(p, "reference.js"), MustPass: true}}
		return write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
			if ask.Purpose == record.Control {
				return scored("true", cost)
			}
			return scored("true", "5")
		}})
	}
	options.Baseline = withControl("1")
	wantGate(t, "Green", withControl("1"), options)
	wantGate(t, "Red, the control reference.js got worse", withControl("2"), options)
	wantGate(t, "Green, control reference.js is gone", usual("5", func(p *plan.Plan) { p.Entries = []plan.Entry{bt.Entry(p, "x.js")} }), options)
}

func FuzzPoints(f *testing.F) {
	f.Add(`{"b":[2.0,1e999],"a":"1.0"}`)
	f.Fuzz(func(t *testing.T, value string) {
		if !json.Valid([]byte(value)) || strings.ToValidUTF8(value, "") != value {
			return
		}
		p := bt.Plan("points")
		p.CandidateAxes = []plan.Axis{bt.Axis("n", value)}
		b := write(t, bt.Batch{Plan: p})
		wantGate(t, "Green", b, gate.Options{Baseline: b})
	})
}
