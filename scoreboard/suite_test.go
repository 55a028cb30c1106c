package scoreboard_test

import (
	"encoding/json"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
)

func TestLeaderboard(t *testing.T) {
	b := write(t, samples())
	exported := render(t, scoreboard.JSON, b)
	wantJSON(t, exported, `{"sealed": true, "totals": {"unsupported": 8, "incomplete": 8},
		"leaderboard": [
			{"rank": 1, "name": "solution", "problems": 6, "samples": 6, "pass_at": {"2": null, "3": null}, "tied_with_first": true, "reference": true},
			{"rank": 2, "name": "small", "problems": 6, "samples": 10, "passed": 5, "unsampled": 1, "pass_at": {"3": null}},
			{"rank": 2, "name": "large", "problems": 6, "samples": 24, "passed": 10, "notes": []}],
		"suite": {"format": "made-up", "problems": 8, "ranked_by": 1,
			"broken": [{"problem": "p5", "reason": "a wrong value in call 3", "trial": 39}],
			"unsupported": [{"problem": "p6", "reason": "it needs a GPU"}, {"problem": "p7", "reason": "goja declined: it lacks a module", "trial": 51}]},
		"candidates": [{"rank": null, "tied_with_first": false, "params": {"problem": "p0", "entrant": "large", "sample": 0}, "passed": 1}]}`)
	var got struct {
		Leaderboard []struct {
			PassAt   map[string]float64 `json:"pass_at"`
			Interval [2]float64
		}
	}
	must(t, json.Unmarshal([]byte(exported), &got))
	for i, want := range []map[string]float64{{"1": 5. / 6}, {"1": 2.5 / 6, "2": 5. / 6}, {"1": 2.5 / 6, "2": (2 + 5./6 + 0.5) / 6, "3": 3.75 / 6}} {
		row := got.Leaderboard[i]
		for k, score := range want {
			if math.Abs(row.PassAt[k]-score) > 1e-15 || row.Interval[0] >= row.PassAt["1"] || row.Interval[1] <= row.PassAt["1"] {
				t.Errorf("entrant %d has %+v, want pass@%s of %v", i, row, k, score)
			}
		}
	}
	for _, view := range []string{exported, render(t, summary, b), render(t, scoreboard.CSV, b), words(render(t, page, b))} {
		wantAll(t, view, "The scores leave out 2 of 8 problems for every entrant", "1 broken problem",
			"small has no pass@3: pass@k takes k samples of each problem, and p1 has 2.", "small has no sample for 1 of 6 problems")
		wantNone(t, view, "is unfinished", "not final")
	}
	wantAll(t, render(t, scoreboard.Advice, b), "p5 is broken (see trial 39): a wrong value in call 3\n", "p6 is unsupported (see trial 40): it needs a GPU\n")
	wantAll(t, render(t, scoreboard.CSV, b), "rank,name,problems,samples,passed,unsampled,pass_at_1,pass_at_2,pass_at_3,ranked_by,", "\n1,solution,6,6,5,0,0.8333333333333334,,,1,")
	wantAll(t, words(render(t, page, b)), "p0 1/1 no sample 4/4", "p3 1/1 1/2 ≠ 1/4", "p5 broken 0/1", "p7 unsupported left out left out left out")
}

func TestTheRankingFallsBackToAKThatAllHave(t *testing.T) {
	for ks, want := range map[string]string{"[3, 2]": `"ranked_by": 2`, "[3, 4]": `"ranked_by": 1`} {
		p := bt.Suite("s", "a", "b")
		must(t, json.Unmarshal([]byte(ks), &p.Suite.PassAt))
		bt.AddProblem(p, "p", 4, 2)
		b := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return judged(whole(ask, "sample") == 0, "") }})
		wantJSON(t, render(t, scoreboard.JSON, b), `{"suite": {`+want+`}, "leaderboard": [{"name": "b", "interval": null, "pass_at": {"3": null}}, {"pass_at": {"3": 0.75}}]}`)
		wantAll(t, render(t, summary, b), "since not every entrant has pass@3.", "no pass@3")
	}
}

func TestAClearLeadIsToldFromATie(t *testing.T) {
	b := write(t, manySamples(30, 4))
	wantJSON(t, render(t, scoreboard.JSON, b), `{"leaderboard": [{"tied_with_first": true}, {"tied_with_first": true}, {}, {"tied_with_first": false}, {"name": "tiny-1b", "tied_with_first": false}]}`)
	wantAll(t, render(t, summary, b), "large-70b leads with pass@1 of 87.5% on 30 problems, too few to tell it from 2 others", "tied for first")
}

func TestASuiteWithNothingToScore(t *testing.T) {
	p := bt.Suite("s", "a", "b")
	bt.AddProblem(p, "p", 1, 1).Unsupported = "it needs a GPU"
	b := write(t, bt.Batch{Plan: p})
	wantJSON(t, render(t, scoreboard.JSON, b), `{"leaderboard": [{"rank": null, "problems": 0, "pass_at": {"1": null}, "tied_with_first": false}]}`)
	wantAll(t, render(t, summary, b)+allOf(site(t, b, scoreboard.Options{})), "so nothing scored", "it needs a GPU")
}

func TestAnUnfinishedSuiteSaysSo(t *testing.T) {
	batch := samples()
	batch.Pause, batch.PauseAfter = grade.CauseBudget, 10
	b := write(t, batch)
	for _, out := range []output{summary, page, scoreboard.JSON, scoreboard.CSV} {
		wantAll(t, render(t, out, b), "The scores are not final: they count 37 samples without a verdict as failed.")
	}
	wantJSON(t, render(t, scoreboard.JSON, b), `{"sealed": false, "suite": {"broken": []}}`)
}

func TestADraftOfASuiteIsNeverCalledAgreed(t *testing.T) {
	for _, batch := range []bt.Batch{samples(), systems(), engines(10)} {
		batch.Plan.Agree.Copies = 1
		b := write(t, batch)
		for _, shown := range []string{allOf(site(t, b, scoreboard.Options{})), render(t, summary, b), render(t, show(0), b)} {
			wantAll(t, shown, "This is a draft.")
			if claim := regexp.MustCompile(`(?i).{0,60}(agree|two rooms|every room that).{0,60}`).FindString(shown); claim != "" {
				t.Errorf("a draft of %s says %q", b.Plan.Name, claim)
			}
		}
	}
}

func TestEachSampleSaysWhyItFailed(t *testing.T) {
	lines, b := trialLines(t, samples()), write(t, samples())
	details := allOf(site(t, b, scoreboard.Options{}))
	for trial, reason := range map[int]string{
		6: "exit: NameError: no x", 10: "a wrong value in call 3", 13: "timeout: It ran past the time limit.",
		20: "Each room repeats its own answer, and the answers split by engine.", 40: "it needs a GPU",
	} {
		wantJSON(t, lines[trial], `{"passed": false, "reason": `+bt.Quote(reason)+`}`)
		wantAll(t, render(t, show(trial), b), "\nreason   "+reason+"\n", "The sample:\n  | // ")
		wantAll(t, details, bt.Quote(reason))
	}
	wantJSON(t, lines[0], `{"passed": true}`)
}

func TestASuitesTestsAndSolutionsStayOffThePage(t *testing.T) {
	alone := samples()
	alone.Plan = bt.Suite("alone", "solution")
	bt.AddChecker(alone.Plan)
	bt.AddProblem(alone.Plan, "p0", 1)
	rewrite(alone.Plan, &alone.Plan.Entries[0], secret)
	for _, batch := range []bt.Batch{samples(), systems(), engines(10), alone} {
		// A checker's answer is among the runs that any page carries for checking.
		answer := batch.Answer
		batch.Answer = func(ask bt.Ask) bt.Answer {
			a := answer(ask)
			if ask.Trial == 0 && a.Stderr == secret {
				a.Stderr = ""
			}
			return a
		}
		b := write(t, batch)
		wantNone(t, allOf(site(t, b, scoreboard.Options{})), secret, bt.CheckerSource[:10])
		wantAll(t, render(t, show(0), b)+render(t, show(b.Trials()-1), b), secret)
	}
}

func TestSystemsAreShownWithTheirWeakerPromises(t *testing.T) {
	b := write(t, systems())
	for _, shown := range []string{header(t, systems()), render(t, summary, b)} {
		wantAll(t, shown, "1 of 3 problems ran with a network.", "fetched for fetch is not", "The tests of 1 of 3 problems ran in the attempt’s own container.")
		wantNone(t, shown, "self-reported")
	}
	wantAll(t, words(render(t, page, b)), "fetch attempt’s container yes 1 GiB made-up/fetch sha256:0123abcd", "sort separate none", "made-up/build not run")
	wantJSON(t, render(t, scoreboard.JSON, b), `{"suite": {"unsupported": [{"problem": "build", "reason": "gvisor and runc declined: its image does not build"}],
		"systems": [{"problem": "fetch", "verifier": "shared", "images": ["sha256:0123abcd"], "network": true}, {"verifier": "separate", "network": false}]}}`)
	wantAll(t, render(t, show(3), b), "verifier separate", "reason   1 failed\n", "> $ healthy …\n", "> start made-up/sort", "call 2: ok, 5 ms, fanseal's own set-up",
		"call 4: ok, 5 ms\n    > $ make sort", "output of step 1:\n    | notes.txt",
		"call 5: ok, 5 ms, the problem's tests", "| test_order FAILED")
	wantAll(t, render(t, show(4), b), "unsupported. Too few of the rooms can run it.", "runc (native), declined")

	offline := systems()
	offline.Rooms[0].Network, offline.Rooms[1].Network = false, false
	wantNone(t, header(t, offline), "network")
}

func TestEachRoomHasItsOwnResults(t *testing.T) {
	b := write(t, engines(10))
	wantJSON(t, render(t, scoreboard.JSON, b), `{"sealed": true, "leaderboard": [], "totals": {"unsupported": 2, "disagreed": 1}, "suite": {"rooms": [
		{"name": "quickjs", "passed": 16, "failed": 2, "declined": 2}, {"name": "goja", "passed": 13, "failed": 3, "declined": 4}, {"passed": 18, "failed": 2, "declined": 0}]},
		"rooms": [{"wasted": 0}, {"wasted": 0}]}`)
	wantAll(t, render(t, summary, b), "15 of 20 trials passed in every room that ran them. Of the rest, 1 differed by room, 2 failed and 2 ran in too few rooms.")
	wantAll(t, render(t, scoreboard.Advice, b), "goja     13 passed  3 failed  4 declined")
	wantAll(t, render(t, scoreboard.CSV, b), "rooms.quickjs,rooms.goja,rooms.node,reason\n", "6,test/Array/map/case-3.js,sloppy,agreed,,passed,declined,passed,goja declined: it has no modules\n")
	shown := words(render(t, page, b))
	wantAll(t, shown, "test/Array/map/ 10 6 ×2 ○2 3 ×3 ○4 8 ×2 test/Math/ 10 10 10 10",
		"node test/Array/map/case-1.js strict in goja, Error: expected 2 passed failed passed test/Array/map/case-2.js sloppy exit: Error: expected 1 failed failed failed",
		"case-4.js strict goja and quickjs declined: it has no modules declined declined passed")
	wantNone(t, shown, "case-0.js sloppy", "room_fault", "candidate")
}

func TestASuitesTextStaysText(t *testing.T) {
	for _, batch := range []bt.Batch{hostileSuite(), hostileSuite(attack, "solution")} {
		b := write(t, batch)
		for name, out := range map[string]output{"json": scoreboard.JSON, "jsonl": scoreboard.JSONL, "csv": scoreboard.CSV, "summary": summary, "advice": scoreboard.Advice, "show": show(3), "page": page} {
			if shown := render(t, out, b); plain.Block(shown) != shown || !strings.Contains(shown, `\u202e`) {
				t.Errorf("%s does not show the hostile text as escapes: %.2000q", name, shown)
			}
		}
		wantNone(t, render(t, scoreboard.CSV, b), ",=", `,"=`)
	}
}

func TestASuiteIsNotRankedByAMetric(t *testing.T) {
	err := scoreboard.Options{Metric: "reward"}.JSON(t.Context(), io.Discard, write(t, systems()))
	if err == nil || !strings.Contains(err.Error(), "remove -metric") {
		t.Errorf("got %v", err)
	}
}
