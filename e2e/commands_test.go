//go:build unix

package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
)

func TestEveryCommandHasHelpAndAVersion(t *testing.T) {
	u := newUser(t)
	for _, command := range []string{"enqueue", "worker", "report"} {
		u.Run(command, "-help").Want(0, "Examples:", "Exit codes:", "-version")
		u.Run(command, "--version").Want(0, command+" (fanseal) ")
		u.Run(command).Want(2, command+" -help")
	}
	u.Run("report", "x", "-verfy").Want(2, "did you mean -verify?")
	u.Run("report", "x", "-page", "index.html").Want(2, "-page goes with -verify")
	u.Run("enqueue", "x", "-room", "").Want(2, "empty")
	u.Run("report", "x", "-baseline", "").Want(2, "-baseline is empty")
	u.Run("report", "x", "-pub", "").Want(2, "-pub", "is empty")
	u.Run("report", "x", "-verify", "-room-pub", "").Want(2, "-room-pub", "is empty")
}

func TestADryRunSaysWhatCanBePastedIntoARoomsFile(t *testing.T) {
	u := newUser(t)
	cheap := u.Write("cheap.yaml", "rooms: [goja, {name: quickjs, usd_per_second: 0.000046}]")
	u.Run("enqueue", u.sweep("1"), "-rooms", cheap, "-dry-run").Want(0, "$0.000046 a second")

	u.Write("a.jsonl", "")
	task := u.Write("task.yaml", "{task: {image: 'lab:1'}, candidates: {files: a.jsonl}}")
	rooms := `rooms: [{name: a, provider: docker, image: "lab:1"}, {name: b, provider: docker, image: "lab:1"}]`
	u.Run("enqueue", task, "-dry-run").Want(2, rooms)
	u.Run("enqueue", task, "-dry-run", "-rooms", u.Write("lab.yaml", rooms)).Want(0)
}

func TestFromAnEmptyFolder(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", "-init", "my demo").Want(0, "enqueue 'my demo/sweep.yaml'")
	u.Run("enqueue", "-init", "my demo").Want(2, "left alone")
	u.Run("enqueue", "my demo/sweep.yaml", "-dry-run").Want(0, "180 trials", "[number]", "quickjs")
	if len(u.files()) != 1 {
		t.Errorf("a dry run wrote something: %v", u.files())
	}
	u.Run("enqueue", "--bundle", "out", "-dry-run=false", "my demo/sweep.yaml", "kp=0.5,1").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 72, Agreed: 72, CrossEngine: 72})
	u.Run("report", "out").Want(0, "out/index.html")
	u.Run("report", "out", "-verify", "-page", "out/index.html").Want(0)
	if rows := strings.Count(u.Run("report", "out", "-format", "csv").Want(0).Stdout, "\n"); rows < 13 {
		t.Errorf("the CSV has %d rows for 12 candidates", rows)
	}
}

func TestKeygenMakesAPrivateKeyOnce(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", "-keygen", "lab.key").Want(0, "lab.key.pub")
	u.Run("enqueue", "-keygen", "lab.key").Want(2, "never replaced")
	info, err := os.Stat(u.Path("lab.key"))
	if u.must(err); info.Mode().Perm() != 0o600 {
		t.Errorf("the key's mode is %v", info.Mode())
	}
}

func TestWorkerCheck(t *testing.T) {
	u := newUser(t)
	u.Run("worker", "-check").Want(0, "quickjs  ok  tier process", "javascript on goja")
	rooms := u.Write("rooms.yaml", "rooms: [goja, {name: box, provider: docker, image: none, endpoint: 'unix://"+u.Path("no.sock")+"'}]")
	u.Run("worker", "-check", "-rooms", rooms).Want(1, "box   FAILED", "1 of 2 rooms")
}

func TestBadInputIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	u := newUser(t)
	u.Write("broken.js", "const a = 1;\nconst = 2;\n")
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for _, level := range "123456789" {
		below := "*a" + string(level-1)
		bomb += "a" + string(level) + ": &a" + string(level) + " [" + strings.Repeat(below+", ", 8) + below + "]\n"
	}
	for lines, want := range map[string][]string{
		"parameter: {kp: [1]}":                                              {"sweep.yaml:2", `"parameters"`},
		"seeds: 1\nseeds: 2":                                                {"sweep.yaml:3", "seeds"},
		"parameters:\n  kp: []":                                             {"sweep.yaml:3", "kp"},
		"parameters: {kp: {range: [0, 1, 0]}}":                              {"sweep.yaml:2", "step"},
		"parameters: {n: [9007199254740993]}":                               {"sweep.yaml:2", "9007199254740993"},
		`candidates: {files: "none*.js"}`:                                   {"sweep.yaml:2", "none*.js"},
		"checker: broken.js\npass: ok":                                      {"broken.js:2"},
		"rooms: [quikjs, goja]":                                             {`"quickjs"`},
		"min_isolation: kernel":                                             {"below the floor", "-rooms"},
		"seeds: 1000000\nparameters: {a: [1], b: {range: [1, 1000000, 1]}}": {"limit"},
		bomb: {"sweep.yaml", "limit"},
	} {
		sweep := u.sweep("console.log(1)", lines)
		before := u.files()
		u.Run("enqueue", sweep).Want(2, want...)
		if !slices.Equal(u.files(), before) {
			t.Errorf("after %q the folder holds %v", lines, u.files())
		}
	}
}

func TestANewcomersMistakesAreExplained(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`console.log(JSON.stringify({ iae: 1 }))`, "metric: IAE", "parameters:", "  kp: 1, 2, 3", "  kd: {range: [0, 1, 20]}")
	u.Run("enqueue", sweep, "-dry-run").Want(0, "highest mean of IAE", "sweep.yaml:4: kp is the one text", "sweep.yaml:5: the range of kd has one point")
	u.Run("enqueue", sweep, "-bundle", "out").Want(1, `the metric "IAE" is missing; the last line has the keys ["iae"]`)
	u.Run("enqueue", sweep, "-dry-run", "-room", "quickjs").Want(2, "has only quickjs")
	u.Run("enqueue", sweep, "-rooms", "wasm").Want(2, "-room wasm")
	u.Run("enqueue", "trial.js").Want(2, "this is a program")
	u.Run("enqueue", ".").Want(2, "name sweep.yaml")
	u.Run("report", sweep).Want(2, "run the sweep with enqueue")
	u.Run("report", "out", "-format", "csv", "-o", "out.csv").Want(2, "redirect")
	u.Run("enqueue", sweep, "seeds=9").Want(1, `trials all failed. In trial`, `the metric "IAE" is missing`)
}
