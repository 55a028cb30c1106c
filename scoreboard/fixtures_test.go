package scoreboard_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// fixtures has a batch of each shape that the page lays out differently. Their
// arithmetic is in integers, so that they are the same on every platform.
var fixtures = map[string]func() bt.Batch{
	"grid": grid, "folder": folder, "bytes": bytesOnly, "task": task, "live": live, "lasting": lasting, "hostile": hostile,
	"single": single, "line": line, "five": five, "paused": paused, "stopped": stopped,
	"draft": draft, "tolerant": tolerant, "command": command,
	"samples": samples, "systems": systems, "engines": func() bt.Batch { return engines(10) },
}

func scoredPlan(name string) *plan.Plan {
	p := bt.Plan(name)
	p.Scoring.Pass, p.Scoring.Metric = "ok", plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}
	return p
}

func metrics(ok bool, cost any) bt.Answer {
	return bt.Answer{Stdout: fmt.Sprintf("{\"ok\":%t,\"cost\":%v}\n", ok, cost)}
}

func whole(ask bt.Ask, name string) int { return int(ask.Number(name)) }

// grid has 4 × 3 candidates of two seeds each, with a trial for each way to go wrong.
func grid() bt.Batch {
	p := scoredPlan("grid")
	p.CandidateAxes = []plan.Axis{bt.Axis("kp", "5", "10", "20", "100"), bt.Axis("limit", "20"), bt.Axis("kd", "0", "1", "2")}
	p.Seeds = bt.Numbers(2)
	cloud := bt.Room("cloud", "quickjs")
	cloud.Isolation, cloud.USDPerSecond, cloud.Where = record.VM, 0.5, "elsewhere"
	return bt.Batch{
		Plan: p, Rooms: []record.Room{bt.Room("quickjs", "quickjs"), bt.Room("goja", "goja"), cloud},
		SatOut: []bundle.SatOut{{Room: bt.Room("wasm", "quickjs"), Reason: "its engine could not be fetched"}},
		Answer: func(ask bt.Ask) bt.Answer {
			cost := max(whole(ask, "kp")-10, 10-whole(ask, "kp")) + whole(ask, "kd") + 2*whole(ask, "seed")
			answer := metrics(cost < 8, cost)
			switch {
			case ask.Trial == 0 && ask.Attempt == 1:
				return bt.Answer{Unanswered: record.StatusRoomFault, Stderr: "connection reset"}
			case ask.Trial == 12 && ask.Room == "goja":
				answer = metrics(false, "0.30000000000000004")
			case ask.Trial == 12:
				answer = metrics(false, "0.3")
			case ask.Trial == 15 && ask.Room == "goja":
				return bt.Answer{Ending: record.EndTimeout, Took: 10 * time.Second}
			case ask.Trial == 16:
				answer = metrics(false, ask.Attempt)
			case ask.Trial == 19 && ask.Room == "cloud":
				answer.Stdout = "\xff" + answer.Stdout
			case ask.Trial == 21:
				answer = metrics(true, "null")
			case ask.Trial >= 22:
				return bt.Answer{Ending: record.EndExit, Stderr: "TypeError in " + ask.Room + "\n    at trial.js:3\n"}
			}
			answer.Took = time.Duration(10*len(ask.Room)+ask.Trial) * time.Millisecond
			return answer
		},
	}
}

// folder is candidate files with labels, a checker and controls.
func folder() bt.Batch {
	p := scoredPlan("folder")
	bt.AddChecker(p)
	p.Entries = []plan.Entry{
		bt.Entry(p, "cheat.js", "model", "small", "prompt", "terse"), bt.Entry(p, "lqr.js", "model", "large", "prompt", "terse"),
		bt.Entry(p, "pd.js", "model", "large", "prompt", "full"), bt.Entry(p, "loop.js"),
	}
	p.Controls = []plan.Control{{Entry: bt.Entry(p, "gold.js"), MustPass: true}, {Entry: bt.Entry(p, "zero.js")}}
	p.ScenarioAxes = []plan.Axis{bt.Axis("angle", "0.1", "0.2")}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		name := strings.Trim(ask.Param("name"), `"`)
		switch {
		case ask.Stage == record.StageChecker:
			cost := map[string]int{"gold.js": 1, "lqr.js": 2, "pd.js": 3, "cheat.js": 50, "zero.js": 99}[name]
			return metrics(cost < 10, cost)
		case name == "loop.js":
			return bt.Answer{Ending: record.EndTimeout, Took: 10 * time.Second, CPU: 9870 * time.Millisecond}
		}
		return metrics(true, 0)
	}}
}

func stopped() bt.Batch {
	batch := folder()
	batch.Plan.Controls[1].MustPass = true
	return batch
}

func paused() bt.Batch {
	batch := grid()
	batch.Pause, batch.PauseAfter = grade.CauseBudget, 7
	return batch
}

// bytesOnly has no scoring, and runs in every room. One program prints ff in one room and fe in the others.
func bytesOnly() bt.Batch {
	p := bt.Plan("bytes")
	p.Agree.Copies, p.Math = plan.AllCopies, plan.MathNative
	p.Entries = []plan.Entry{bt.Entry(p, "dates.js"), bt.Entry(p, "latin1.js"), bt.Entry(p, "sort.js")}
	rooms := []record.Room{bt.Room("quickjs", "quickjs"), bt.Room("goja", "goja"), bt.Room("wasm", "quickjs")}
	return bt.Batch{Plan: p, Rooms: rooms, Answer: func(ask bt.Ask) bt.Answer {
		switch {
		case ask.Trial != 1:
			return bt.Answer{Stdout: "fine\n"}
		case ask.Room == "goja":
			return bt.Answer{Stdout: "caf\xfe\r\n"}
		}
		return bt.Answer{Stdout: "caf\xff\r\n"}
	}}
}

// task has an attempt that passes, one whose calls differ but not its answer, and one that disagrees.
func task() bt.Batch {
	p := scoredPlan("task")
	bt.MakeTask(p, "answer.txt")
	bt.AddChecker(p)
	p.Entries = []plan.Entry{
		bt.Attempt(p, "gold.jsonl", "ls logs", "false", "./solve > answer.txt"),
		bt.Attempt(p, "curious.jsonl", "ls logs", "hostname", "./solve > answer.txt"),
		bt.Attempt(p, "leaky.jsonl", "ls logs", "hostname | tee answer.txt"),
	}
	return bt.Batch{Plan: p, Rooms: []record.Room{bt.Room("runc", "v8"), bt.Room("gvisor", "v8")}, Answer: func(ask bt.Ask) bt.Answer {
		command := strings.Join(ask.Request.Steps, "")
		switch {
		case ask.Stage == record.StageChecker:
			return metrics(true, ask.Trial)
		case command == "ls logs":
			return bt.Answer{Stdout: "monday.log\ntuesday.log\n"}
		case command == "false":
			return bt.Answer{Ending: record.EndExit}
		case strings.HasPrefix(command, "hostname"):
			return bt.Answer{Stdout: ask.Room + "\n"}
		case ask.Trial == 2:
			return bt.Answer{File: ask.Room + "\n"}
		}
		return bt.Answer{File: "42\n"}
	}}
}

func live() bt.Batch {
	p := bt.Plan("live")
	bt.MakeTask(p)
	p.Mode = plan.ModeLive
	return bt.Batch{
		Plan: p, Rooms: []record.Room{bt.Room("runc", "v8")}, Sessions: [][]string{{"./prepare", "echo one"}, {"./prepare", "echo two", "echo three"}},
		Answer: func(ask bt.Ask) bt.Answer {
			return bt.Answer{Stdout: strings.TrimPrefix(ask.Request.Steps[0], "echo ") + "\n"}
		},
	}
}

func single() bt.Batch {
	return bt.Batch{Plan: scoredPlan("single"), Answer: func(bt.Ask) bt.Answer { return metrics(true, 1.5) }}
}

func line() bt.Batch {
	p := scoredPlan("line")
	p.CandidateAxes = []plan.Axis{bt.Axis("gain", bt.Numbers(30)...)}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		off := whole(ask, "gain") - 18
		return metrics(off*off < 50, off*off+3)
	}}
}

func five() bt.Batch {
	p := scoredPlan("five")
	p.Scoring.Pass = ""
	p.CandidateAxes = []plan.Axis{
		bt.Axis("rate", "0.001", "0.01", "0.1", "1"), bt.Axis("depth", "1", "2", "3"), bt.Axis("method", `"euler"`, `"rk4"`),
		bt.Axis("clip", "true", "false"), bt.Axis("width", "8", "16"),
	}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		return metrics(true, 1+(ask.Trial-40)*(ask.Trial-40)/20+ask.Trial%5*7)
	}}
}

// commandBatch has n trials of a command that keeps its .npy files, in two rooms on one system.
func commandBatch(name string, n int, answer func(bt.Ask) bt.Answer) bt.Batch {
	p := scoredPlan(name)
	p.CandidateAxes = []plan.Axis{bt.Axis("n", bt.Numbers(n)...)}
	bt.MakeCommand(p, []string{"./sim", "--gain=${n}", "a b"}, "*.npy", "logs")
	return bt.Batch{Plan: p, Rooms: []record.Room{bt.CommandRoom("left", "v8"), bt.CommandRoom("right", "v8")}, Answer: answer}
}

func printing(stdout string, outputs ...string) bt.Answer {
	answer := bt.Answer{Stdout: stdout, Outputs: map[string]string{}}
	for i := 0; i < len(outputs); i += 2 {
		answer.Outputs[outputs[i]] = outputs[i+1]
	}
	return answer
}

// trajectory is a binary file, too large for a page, whose byte 1000 is given.
func trajectory(b byte) string {
	return strings.Repeat("\x00\x93", 500) + string([]byte{b}) + strings.Repeat("\xff", 100_000)
}

// command has trials 0 and 1 agree. 2 differs in a file that those two stored, 3 in a text file, and 4 lacks one.
func command() bt.Batch {
	batch := commandBatch("command", 5, func(ask bt.Ask) bt.Answer {
		stdout, right := metrics(true, ask.Trial).Stdout, ask.Room == "right"
		switch {
		case ask.Trial == 1 || ask.Trial == 2 && right:
			return printing(stdout, "path.npy", trajectory(2))
		case ask.Trial == 3:
			return printing(stdout, "logs/host.txt", "ran\nin "+ask.Room)
		case ask.Trial == 4 && right:
			return printing(stdout)
		}
		return printing(stdout, "path.npy", trajectory(1), "empty.npy", "")
	})
	p := batch.Plan
	p.Program.Template.Env, p.Program.Template.Folders = []string{"MODE=fast"}, []string{"logs"}
	p.Program.Template.Outputs = []string{"path.npy", "logs", "*.csv"}
	bt.AddFile(p, "sim", "\x7fELF\x00"+strings.Repeat("\xfe", 200_000), true)
	p.Program.Main, p.Program.Files, p.Math = p.Program.Files[0], nil, plan.MathPortable
	bt.AddFile(p, "gains.txt", "1 2 3\n", false)
	return batch
}

func draft() bt.Batch {
	batch := folder()
	batch.Plan.Agree.Copies, batch.Plan.Name = 1, "first try"
	return batch
}

// tolerant has an exact trial, two whose worse copy is in the room right, and a mismatch in a nested metric.
func tolerant() bt.Batch {
	batch := commandBatch("tolerant", 4, func(ask bt.Ask) bt.Answer {
		cost, loss, room := "1", "0.5", ask.Room
		switch {
		case ask.Trial == 0:
			room = "any"
		case ask.Room == "right" && ask.Trial == 3:
			loss = "0.75"
		case ask.Room == "right":
			cost = "1.0000000001"
		}
		return printing(fmt.Sprintf("in %s\n{\"ok\":true,\"cost\":%s,\"eval\":{\"loss\":%s}}\n", room, cost, loss), "path.npy", room)
	})
	batch.Plan.Agree.Compare, batch.Plan.Agree.RTol = plan.CompareMetrics, 1e-9
	return batch
}

// attack would run a script, fetch an image, close an element, start a formula,
// recolour a terminal or reverse a line, wherever it was not kept as text.
const attack = "=<img src=x onerror=pwned=1></script><script>pwned=1</script>\"'\x1b[31m\u009b\u202e\u2028"

// hostile has the attack in every text that a user or a program controls.
func hostile() bt.Batch {
	p := bt.Plan(attack)
	p.Scoring.Pass, p.Scoring.Metric = "p"+attack, plan.Metric{Name: attack, Goal: plan.Maximize, Reduce: plan.Sum}
	p.Entries = []plan.Entry{bt.Entry(p, attack, attack, attack), bt.Entry(p, "+"+attack, attack, "@SUM(A1)")}
	p.Controls = []plan.Control{{Entry: bt.Entry(p, "c"+attack), MustPass: true}}
	p.CandidateAxes = []plan.Axis{bt.Axis("a"+attack, bt.Quote(attack), "-1.5"), bt.Axis("__proto__", "1", `{"<b>":[1]}`)}
	p.ScenarioAxes = []plan.Axis{bt.Axis("s"+attack, bt.Quote(attack), "2")}
	rooms := []record.Room{bt.Room(attack, attack), bt.Room("goja", "goja")}
	rooms[0].Where, rooms[0].Image = attack, attack
	return bt.Batch{Plan: p, Rooms: rooms, SatOut: []bundle.SatOut{{Room: bt.Room("x"+attack, ""), Reason: attack}},
		Answer: func(ask bt.Ask) bt.Answer {
			value := fmt.Sprint(100 - ask.Trial)
			switch ask.Trial {
			case 3:
				value = bt.Quote(ask.Room)
			case 5:
				value = bt.Quote(attack)
			case 7:
				return bt.Answer{Ending: record.EndExit, Stdout: attack, Stderr: attack + "\xff"}
			}
			return bt.Answer{Stdout: fmt.Sprintf("%s\n{%s:true,%s:%s}\n", attack, bt.Quote("p"+attack), bt.Quote(attack), value)}
		},
	}
}

// large has 10,000 candidates and the given seeds. One trial in a hundred
// disagrees and one in 250 fails.
func large(seeds int) bt.Batch {
	p := scoredPlan("large")
	p.CandidateAxes = []plan.Axis{bt.Axis("kp", bt.Numbers(100)...), bt.Axis("kd", bt.Numbers(20)...), bt.Axis("ki", bt.Numbers(5)...)}
	p.Seeds = bt.Numbers(seeds)
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		kp, kd := whole(ask, "kp")-60, whole(ask, "kd")*5-whole(ask, "kp")/2-20
		cost := 100 + kp*kp + 3*kd*kd + 40*whole(ask, "ki") + ask.Trial*7919%90
		answer := metrics(cost < 900, cost)
		switch {
		case ask.Trial%250 == 7 && kp < 0:
			answer = bt.Answer{Ending: record.EndExit, Stderr: "RangeError: the plant diverged\n"}
		case ask.Trial%7 == 0 && kp > 32 && ask.Room == "goja":
			answer = metrics(false, cost+1)
		}
		answer.Took = time.Duration(ask.Trial*31%11+len(ask.Room)) * time.Millisecond
		return answer
	}}
}

func write(tb testing.TB, batch bt.Batch) *bundle.Bundle {
	tb.Helper()
	b, _ := bt.Write(tb, batch)
	return b
}

// An output is one of the things that the package writes.
type output func(context.Context, io.Writer, *bundle.Bundle) error

func page(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return scoreboard.Page(ctx, w, b, scoreboard.Options{})
}

// site returns the page and its details, by name.
func site(tb testing.TB, b *bundle.Bundle, options scoreboard.Options) map[string][]byte {
	tb.Helper()
	files := map[string][]byte{}
	must(tb, scoreboard.Site(tb.Context(), b, options, func(name string, content []byte) error {
		files[name] = content
		return nil
	}))
	return files
}

func summary(_ context.Context, w io.Writer, b *bundle.Bundle) error { return scoreboard.Summary(w, b) }

func show(trial int) output {
	return func(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
		return scoreboard.Show(ctx, w, b, trial, "my bundle")
	}
}

func render(tb testing.TB, out output, b *bundle.Bundle) string {
	tb.Helper()
	var text bytes.Buffer
	must(tb, out(tb.Context(), &text, b))
	return text.String()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantAll(tb testing.TB, text string, wanted ...string) {
	tb.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			tb.Errorf("%q is missing from:\n%.3000s", want, text[max(strings.Index(text, "<body>"), 0):])
		}
	}
}

func wantNone(tb testing.TB, text string, unwanted ...string) {
	tb.Helper()
	for _, bad := range unwanted {
		if at := strings.Index(text, bad); at >= 0 {
			tb.Errorf("%q is there: %q", bad, text[max(at-80, 0):min(at+80, len(text))])
		}
	}
}
