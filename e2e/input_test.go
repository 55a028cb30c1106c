//go:build unix

package e2e_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

// dryRunTable shows what a sweep reads from a CSV file.
func (u user) dryRunTable(text string, lines ...string) clitest.Result {
	u.Write("t.csv", text)
	return u.Run("enqueue", u.sweep("", append(lines, "candidates: t.csv")...), "-dry-run")
}

func TestFloatsReachPythonAsFloats(t *testing.T) {
	u := newUser(t)
	rooms := u.twoBubblewraps()
	u.Write("seen.py", "import json\nprint(json.dumps({'seen': repr(params)}))\n")
	u.Write("t.csv", "column,whole\n0.5,1\n2,2\n")
	u.Write("t.jsonl", `{"line": 2.0}`)
	u.Write("sweep.yaml", `program: seen.py
candidates: t.csv
scenarios: t.jsonl
parameters: {gain: [2.0], nested: [[1e3, 1]], series: {range: [1, 1.0, 1]}, word: 0}
seeds: [7.0]
`)
	u.Run("enqueue", "sweep.yaml", "word=3.0", "-rooms", rooms, "-bundle", "out").Want(0)
	const want = "{'column': 2.0, 'whole': 2, 'gain': 2.0, 'nested': [1000.0, 1], 'series': 1.0, 'word': 3.0, 'line': 2.0, 'seed': 7}"
	if got := u.Trials("out")[1].Metrics.Text("seen"); got != want {
		t.Errorf("the program saw %s\nwant %s", got, want)
	}
}

func TestAFloatScenarioDrawsWhatTheFirstReleaseDrew(t *testing.T) {
	u := newUser(t)
	path := u.sweep("console.log(JSON.stringify({draw: Math.random()}))", "scenarios: {wind: {range: [2, 2.5, 0.5]}}", "seeds: 1")
	u.Run("enqueue", path, "-bundle", "out").Want(0)
	if got := u.Trials("out")[0].Metrics.Text("draw"); got != "0.6476826833976159" {
		t.Errorf("the draw is %s", got)
	}
}

func TestACostWithoutAGoalGetsANotice(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep("", "metric: cost"), "-dry-run").Want(0, "sweep.yaml:2: the highest cost wins", "metric: {name: cost, goal: minimize}")
}

func TestTablesAreReadRightlyOrRefused(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		code int
		want []string
	}{
		"list or number": {"gain,layers\n0.5,\"128,256\"\n", 2, []string{`t.csv:2: "128,256" in the column "layers"`, ".jsonl"}},
		"savetxt spaces": {"# kp kd\n0.10 2.00\n0.30 3.00\n", 2, []string{"spaces separate these columns", `delimiter=","`}},
		"savetxt bare":   {"0.10 2.00\n0.30 3.00\n", 2, []string{"a header of names"}},
		"two comments":   {"# run 3, by Ann\n# kp, kd\n0.5,1\n", 0, []string{`sees {"kp":0.5,"kd":1}`}},
		"a unit of 1":    {"mass,n\n[kg],1\n2,3\n", 0, []string{`sees {"mass":2,"n":3}`}},
		"savetxt":        {"# kp,kd\n1.000000000000000000e+00,2.500000000000000000e-01\n", 0, []string{`sees {"kp":1.0,"kd":0.25}`}},
		"year":           {"land,2018\nfr,5\n", 0, []string{`sees {"land":"fr","2018":5}`}},
		"thousands":      {"land,people\nfr,\"2,192,098\"\n", 0, []string{`sees {"land":"fr","people":2192098}`}},
		"long ID":        {"id,n\n123456789012345678,1\n", 2, []string{"t.csv:2: ", "123456789012345678; keep its digits", ".jsonl"}},
		"units":          {"kp,kd\n-,s\n1,2\n", 0, []string{"t.csv:2: skipped as a row of units", `sees {"kp":1,"kd":2}`}},
	} {
		t.Run(name, func(t *testing.T) { newUser(t).dryRunTable(c.text).Want(c.code, c.want...) })
	}
}

func TestTheSweepNamesItsTablesEncoding(t *testing.T) {
	u := newUser(t)
	const japanese, western = "city\n\x93\x8c\x8b\x9e\n", "city\nBern\nZ\xfcrich\n"
	u.dryRunTable(japanese, "encoding: shift_jis").Want(0, `sees {"city":"東京"}`)
	u.dryRunTable("\ufeffcity\n東京\n", "encoding: shift_jis").Want(0, `sees {"city":"東京"}`)
	u.dryRunTable(western).Want(0, `"Zürich"`, "t.csv:3: this is not UTF-8", "add the line encoding: windows-1252")
	if named := u.dryRunTable(western, "encoding: windows-1252").Want(0, `"Zürich"`); named.Stderr != "" {
		t.Errorf("a named encoding got the notice %s", named.Stderr)
	}
	u.dryRunTable("city\n東京\nZ\xfcrich\n", "encoding: utf-8").Want(2, "t.csv:3: ", "is not utf-8")
	u.dryRunTable("city\nBern\n\x93\n", "encoding: shift_jis").Want(2, "t.csv:3: ", "is not shift_jis")
}

func TestPythonsRangesAndTuplesAreRefused(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep("", "parameters: {x: 0}"), "x=range(1,5)", "-dry-run").Want(2, "write {range: [1, 4, 1]}")
	u.Run("enqueue", u.sweep("", "parameters:", "  x: [(1,2), (3,4)]"), "-dry-run").Want(2, "sweep.yaml:3: ", "write [1, 2]")
}

func TestFiveMistakesAreReportedAtOnce(t *testing.T) {
	u := newUser(t)
	wantFive := func(result clitest.Result, file string) {
		t.Helper()
		result.Want(2, file+":2: ", file+":3: ", file+":4: ", file+":5: ", file+":6: ")
		if strings.Count(result.Stderr, "\n") != 5 {
			t.Errorf("want five lines, got\n%s", result.Stderr)
		}
	}
	wantFive(u.Run("enqueue", u.sweep("", "sedes: 3", "parameters: {a: {range: [0, 1]}}", "limits: {time: 10}",
		"metric: {name: a, goal: up}", "files: gone.js"), "-dry-run"), "sweep.yaml")
	u.Write("rooms.yaml", `rooms:
  - quikjs
  - {name: a, provider: dokcer}
  - {name: b, provider: docker, concurrency: 0,
     template: base}
  - {name: b, provider: goja}
`)
	wantFive(u.Run("enqueue", u.sweep(""), "-rooms", "rooms.yaml", "-dry-run"), "rooms.yaml")
}
