package scoreboard_test

import (
	"fmt"
	"strings"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// secret is in all that a suite's page must withhold.
const secret = "KEEP-OFF-THE-PAGE"

func text(ask bt.Ask, name string) string { return strings.Trim(ask.Param(name), `"`) }

func judged(passed bool, reason string) bt.Answer {
	return bt.Answer{Stdout: fmt.Sprintf("{\"passed\":%t,\"reason\":%s}\n", passed, bt.Quote(reason))}
}

func declined(why string) bt.Answer { return bt.Answer{Unanswered: record.StatusDeclined, Stderr: why} }

// rewrite gives an entry another text, which its request holds too.
func rewrite(p *plan.Plan, entry *plan.Entry, content string) {
	if entry.Digest = p.Sources.Add([]byte(content)); p.Task == nil {
		entry.Parts = []plan.Part{{Source: entry.Digest}}
	}
}

// samples has eight problems, and a checker. In p0 to p5, large passes 4, 3, 2, 1, 0 and 0 of 4, and small the first of 2.
// small has no sample of p0, the solution fails p5, the plan says that p6 cannot run, and a room declines p7 for one sample.
func samples() bt.Batch {
	p := bt.Suite("samples", "small", "large", "solution")
	bt.AddChecker(p)
	p.Suite.PassAt = []int{1, 2, 3}
	for i := range 8 {
		bt.AddProblem(p, fmt.Sprint("p", i), 2*min(i, 1), 4, 1).Digest = p.Sources.Add([]byte("tests " + secret))
		rewrite(p, &p.Entries[len(p.Entries)-1], "solution "+secret)
	}
	p.Suite.Problems[6].Unsupported = "it needs a GPU"
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		problem, entrant, sample := int(text(ask, "problem")[1]-'0'), text(ask, "entrant"), whole(ask, "sample")
		switch {
		case ask.Stage == record.StageChecker:
			answer := judged(map[string]bool{"large": sample < 4-problem, "small": sample == 0, "solution": problem != 5}[entrant], "a wrong value in call 3")
			answer.Stderr = secret
			return answer
		case problem == 7 && entrant == "large" && sample == 2 && ask.Room == "goja":
			return declined("it lacks a module")
		case entrant == "solution":
			return bt.Answer{Stdout: "the answers " + secret}
		case entrant == "small" && sample == 1 && problem == 1:
			return bt.Answer{Ending: record.EndExit, Stderr: "Traceback:\n  line 2\nNameError: no x\n"}
		case entrant == "small" && sample == 1 && problem == 2:
			return bt.Answer{Ending: record.EndTimeout}
		case entrant == "small" && sample == 1 && problem == 3:
			return bt.Answer{Stdout: ask.Room}
		}
		return bt.Answer{Stdout: "[1, 2]\n"}
	}}
}

// systems has problems with sandboxes of their own: one with a network, one with a separate verifier, and one whose image does not build.
func systems() bt.Batch {
	p := bt.Suite("systems", "solution", "agent")
	bt.MakeTask(p)
	p.Task.System, p.Task.Setup, p.Agree.Compare = true, nil, plan.CompareMetrics
	call := func(command string) plan.Template {
		return plan.Template{Kind: record.KindProject, Steps: []string{command}}
	}
	for _, name := range []string{"fetch", "sort", "build"} {
		problem := bt.AddProblem(p, name, 1, 1)
		start, deliver := call("true"), call("chmod +x "+secret)
		start.User, start.Sandbox = "root", &record.Sandbox{
			Image: "made-up/" + name, BuildMS: 1000, Workdir: "/app", Env: []string{"A=1"}, MilliCPUs: 500, MemoryBytes: 1 << 30, Network: name == "fetch",
		}
		deliver.Files = []plan.FileTemplate{{Path: "test.sh", Parts: []plan.Part{{Text: secret}}}}
		if name == "sort" {
			deliver.Sandbox = &record.Sandbox{Image: "made-up/tests", MemoryBytes: 1 << 30, Carry: []string{"/app/out"}}
		}
		problem.Before, problem.After = []plan.Template{start, call("healthy\nexit")}, []plan.Template{deliver, call("run the tests")}
		own, attempt := &p.Entries[len(p.Entries)-2], &p.Entries[len(p.Entries)-1]
		own.Parts, own.Calls = nil, []plan.Template{call("solve " + secret)}
		attempt.Parts, attempt.Calls = nil, []plan.Template{call("ls /app"), call("make " + name)}
		attempt.Calls[0].Steps = append(attempt.Calls[0].Steps, "ls .")
		rewrite(p, own, secret)
	}
	rooms := []record.Room{bt.Room("runc", "v8"), bt.Room("gvisor", "v8")}
	for i := range rooms {
		rooms[i].Engines[record.System], rooms[i].Network, rooms[i].Environment = "native", true, "sha256:0123abcd"
	}
	return bt.Batch{Plan: p, Rooms: rooms, Answer: func(ask bt.Ask) bt.Answer {
		switch command := ask.Request.Steps[0]; {
		case text(ask, "problem") == "build":
			return declined("its image does not build")
		case command == "run the tests" && ask.Trial == 3:
			return bt.Answer{Stdout: `{"passed":false}`, Stderr: "test_order FAILED\n=== 1 failed ===\n"}
		case command == "run the tests":
			return bt.Answer{Stdout: `{"passed":true}`, Stderr: "1 passed\n"}
		case command == "ls /app":
			return bt.Answer{Stdout: "notes.txt\n"}
		case strings.HasPrefix(command, "solve"):
			return bt.Answer{Stdout: secret}
		}
		return bt.Answer{}
	}}
}

// engines tests three rooms, on so many problems in two modes. Of every ten, goja fails the second when strict,
// all fail the third, goja declines the fourth, and two rooms decline the fifth.
func engines(problems int) bt.Batch {
	p := bt.Suite("engines")
	p.Agree.Copies = plan.AllCopies
	for i := range problems {
		bt.AddProblem(p, fmt.Sprintf("test/%s/case-%d.js", []string{"Array/map", "Math"}[i/5%2], i), 2)
		for j, mode := range []string{"sloppy", "strict"} {
			p.Entries[2*i+j].Mode = mode
			rewrite(p, &p.Entries[2*i+j], secret)
		}
	}
	rooms := []record.Room{bt.Room("quickjs", "quickjs"), bt.Room("goja", "goja"), bt.Room("node", "v8")}
	return bt.Batch{Plan: p, Rooms: rooms, Answer: func(ask bt.Ask) bt.Answer {
		switch problem := ask.Trial / 2 % 10; {
		case problem == 1 && ask.Room == "goja" && text(ask, "mode") == "strict":
			return bt.Answer{Stdout: `{"passed":false}`, Stderr: "Error: expected 2"}
		case problem == 2:
			return bt.Answer{Ending: record.EndExit, Stderr: "Error: expected 1\n    at case.js:3\n"}
		case problem == 3 && ask.Room == "goja", problem == 4 && ask.Room != "node":
			return declined("it has no modules")
		}
		return bt.Answer{Stdout: `{"passed":true}`}
	}}
}

func hostileSuite(entrants ...string) bt.Batch {
	p := bt.Suite(attack, entrants...)
	p.Suite.Format = attack
	for i := range 3 {
		bt.AddProblem(p, fmt.Sprint(attack, i, "/", attack), []int{2, 1}[:max(len(entrants), 1)]...)
	}
	for i := range p.Entries {
		p.Entries[i].Mode = attack
	}
	p.Suite.Problems[2].Unsupported = attack
	return bt.Batch{Plan: p, Rooms: []record.Room{bt.Room(attack, attack), bt.Room("goja", "goja")}, Answer: func(ask bt.Ask) bt.Answer {
		switch ask.Trial {
		case 1:
			return bt.Answer{Ending: record.EndExit, Stderr: attack}
		case 3:
			return declined(attack)
		}
		return judged(false, attack)
	}}
}

// manySamples has five entrants, each a little better than the last, on problems of all difficulties.
func manySamples(problems, each int) bt.Batch {
	p := bt.Suite("many samples", "tiny-1b", "small-7b", "medium-34b", "large-70b", "large-70b-tuned")
	p.Suite.PassAt = []int{1, 10, 100}
	for i := range problems {
		bt.AddProblem(p, fmt.Sprint("Problem/", i), each, each, each, each, each)
	}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		at := p.Entries[ask.Trial].Place
		skill := []int{10, 35, 60, 80, 81}[at.Entrant] + (at.Problem+3)*(at.Entrant+7)*7919%61
		return judged(ask.Trial*104729%97 < 2*(skill-at.Problem*37%110), fmt.Sprint("a wrong value in call ", ask.Trial%4))
	}}
}
