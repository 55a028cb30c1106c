package bundle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// suitePlan has two problems, with two samples of each.
func suitePlan() *plan.Plan {
	p := bundletest.Plan("suite")
	p.Suite = &plan.Suite{Format: "made up", Entrants: []plan.Entrant{{Name: "small"}}, PassAt: []int{1}}
	p.Program.Template.Code = append(p.Program.Template.Code, plan.Part{Slot: plan.SlotProblem})
	for i := range 4 {
		entry := bundletest.Entry(p, fmt.Sprint("sample ", i))
		entry.Place = plan.Place{Problem: i / 2, Sample: i % 2, Mode: []string{"", "strict"}[i%2]}
		if p.Entries = append(p.Entries, entry); entry.Sample == 0 {
			problem := bundletest.Entry(p, fmt.Sprint("problem ", i))
			p.Suite.Problems = append(p.Suite.Problems, plan.Problem{Source: problem.Source, Parts: problem.Parts})
		}
	}
	return p
}

// Any runs, in any order: a batch seals exactly when each trial is complete, or no room is left to ask.
func TestASuiteSealsOnlyWhenNoRoomIsLeftToAsk(t *testing.T) {
	random, sealed, unsupported := rand.New(rand.NewPCG(1, 8)), 0, 0
	rooms := []record.Room{bundletest.Room("a", "one"), bundletest.Room("b", "one"), bundletest.Room("c", "two")}
	for range 120 {
		p, dir := suitePlan(), t.TempDir()
		p.Agree = plan.Agree{Copies: random.IntN(3), DifferBy: []plan.DifferBy{plan.ByRoom, plan.ByEngine}[random.IntN(2)]}
		w, err := bundle.Create(t.Context(), bundle.Folder(dir), bundletest.Key(t), "0123456789abcdef", p, bundle.Terms{})
		need.NoError(t, err)
		for _, room := range append(rooms, record.Room{Name: "runs nothing"}) {
			need.NoError(t, w.AddRoom(room, ""))
		}
		if p.Agree.Copies == plan.AllCopies {
			need.NoError(t, w.FixRoster(record.StageProgram, []string{"a", "b", "c"}))
		}
		for range random.IntN(50) {
			need.NoError(t, w.AddRun(randomRun(t, random, p, &rooms[random.IntN(3)])))
		}
		waiting := slices.ContainsFunc([]int{0, 1, 2, 3}, func(trial int) bool {
			return w.Tally.Outcome(trial).Verdict == grade.Incomplete && w.Tally.Wanted(trial, record.StageProgram, 0)&0b111 != 0
		})
		if err := w.Seal(); waiting != (err != nil) {
			t.Errorf("with a trial waiting (%t), sealing gives %v", waiting, err)
		}
		need.NoError(t, w.Close(t.Context()))
		b, err := crosscheck.Read(t, dir)
		need.NoError(t, err)
		if b.Sealed {
			sealed, unsupported = sealed+1, unsupported+min(b.Tally.Unsupported(), 1)
		}
	}
	if sealed > 100 || unsupported < 10 {
		t.Errorf("%d batches were sealed, and %d with an unsupported trial, which tests too little", sealed, unsupported)
	}
}

func randomRun(t *testing.T, random *rand.Rand, p *plan.Plan, room *record.Room) *bundle.Run {
	trial := random.IntN(p.Trials())
	request, err := p.Request(trial, record.StageProgram, 0, "")
	need.NoError(t, err)
	run := &bundle.Run{Receipt: record.Receipt{
		Record: record.Record{Request: request.Digest(), Provider: room.Provider, Isolation: room.Isolation, Unanswered: record.StatusDeclined},
		Trial:  trial, Stage: record.StageProgram, Purpose: record.Grading, Room: room.Name, Engine: room.Engines[record.JavaScript],
	}}
	switch kind := random.IntN(12); {
	case kind < 4:
		run.Answer = &record.Result{Kind: request.Kind, Output: record.Output{ExitCode: kind / 3}}
		run.Unanswered, run.Result, run.Ending = "", run.Answer.Digest(), run.Answer.Ending()
	case kind < 6:
		run.Unanswered, run.Ending = record.StatusCrashed, record.EndCrash
	}
	return run
}

// systemPlan's problems each have their own calls around the attempt's.
func systemPlan() *plan.Plan {
	p := suitePlan()
	bundletest.MakeTask(p)
	p.Task.System = true
	sandbox := &record.Sandbox{Image: "base", BuildMS: 5, Workdir: "/app", Env: []string{"A=1"}, MilliCPUs: 500, MemoryBytes: 1 << 30, Network: true, Carry: []string{"/out"}}
	call := func(step string, sandbox *record.Sandbox) plan.Template {
		return plan.Template{Kind: record.KindProject, Steps: []string{step}, TimeMS: 77, User: "agent", Sandbox: sandbox}
	}
	p.Suite.Problems[0].Before, p.Suite.Problems[0].After = []plan.Template{call("start", sandbox)}, []plan.Template{call("judge", sandbox), call("print", nil)}
	p.Suite.Problems[1].Before, p.Suite.Problems[1].After = []plan.Template{call("start", sandbox), call("wait", nil)}, []plan.Template{call("print", nil)}
	p.Entries[1].Calls = []plan.Template{call("try", nil)}
	return p
}

func TestASuiteCannotBeBent(t *testing.T) {
	rooms := []record.Room{bundletest.Room("a", "one"), bundletest.Room("b", "two")}
	for i := range rooms {
		rooms[i].Engines[record.System] = "sh"
	}
	all := samples(t)
	all["suite"], _ = bundletest.Write(t, bundletest.Batch{Plan: suitePlan()})
	all["system"], _ = bundletest.Write(t, bundletest.Batch{Plan: systemPlan(), Rooms: rooms})
	if got := all["system"].Runs; got != 2*(3+4+3+3) {
		t.Errorf("the sessions have %d calls", got)
	}
	replace := func(old, text string) func([]string) []string {
		return func(lines []string) []string {
			return slices.Collect(strings.Lines(strings.Replace(strings.Join(lines, ""), old, text, 1)))
		}
	}
	decline := func(lines []string) []string {
		return editRuns(t, lines, func(l *runLine, r *record.Receipt) {
			l.Result, r.Result, r.Ending, r.Unanswered = nil, record.Digest{}, "", record.StatusDeclined
		})
	}
	networkLater := func(lines []string) []string {
		at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, `{"type":"room"`) })
		return slices.Insert(lines, at, strings.Replace(lines[at], "}\n", `,"network":true}`+"\n", 1))
	}
	for _, f := range []forgery{
		{"system", "", slices.Clone[[]string]},
		{"checked", "only the first stage of a suite's", decline},
		{"suite", "seal's counts", decline},
		{"suite", "out of order", replace(`"sample":1`, `"sample":2`)},
		{"suite", "not of the suite", replace(`"problem":1`, `"problem":2`)},
		{"suite", "pass_at", replace(`"pass_at":[1]`, `"pass_at":[0]`)},
		{"system", "no system of its own", replace(`,"system":true`, "")},
		{"system", "tier or engine", replace(`,"system":"sh"`, "")},
		{"system", "another setting of network", networkLater},
	} {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, all[f.sample]))))
		f.check(t, err)
	}
}

func TestOnlyASuiteRepeatsACheck(t *testing.T) {
	for _, isSuite := range []bool{true, false} {
		p := suitePlan()
		p.Program.Template.Code = []plan.Part{{Slot: plan.SlotCandidate}}
		bundletest.AddChecker(p)
		p.Checker.Template.Code = []plan.Part{{Slot: plan.SlotSubmission}}
		if !isSuite {
			p.Suite, p.Entries = nil, []plan.Entry{bundletest.Entry(p, "a"), bundletest.Entry(p, "b"), bundletest.Entry(p, "c")}
		}
		_, dir := bundletest.Write(t, bundletest.Batch{Plan: p, Pause: grade.CauseCancelled, PauseAfter: 3, Answer: func(ask bundletest.Ask) bundletest.Answer {
			return bundletest.Answer{Stdout: fmt.Sprint(ask.Trial / 2)}
		}})
		first := map[record.Stage]*bundle.Run{}
		w, err := bundle.Resume(t.Context(), bundle.Folder(dir), bundletest.Key(t), func(_ *bundle.Bundle, run *bundle.Run) {
			if run.Trial == 0 {
				first[run.Stage] = run
			}
		})
		need.NoError(t, err)
		same, other, program := w.Repeat(1, first[record.StageChecker]), w.Repeat(2, first[record.StageChecker]), w.Repeat(0, first[record.StageProgram])
		if (same == nil) != isSuite || other == nil || program == nil {
			t.Errorf("in a suite (%t): the same submission gives %v, another %v, and a first stage %v", isSuite, same, other, program)
		}
		need.NoError(t, w.Close(t.Context()))
		_, err = crosscheck.Read(t, dir)
		need.NoError(t, err)
	}
}
