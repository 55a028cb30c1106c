//go:build unix

package harbor

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// runVerifier runs verify.sh in a folder that stands for /logs/verifier, and returns what it printed.
func runVerifier(t *testing.T, shell, tests string) (stdout, stderr string) {
	t.Helper()
	var out, said strings.Builder
	words := strings.Fields(shell)
	command := exec.CommandContext(t.Context(), need.Program(t, words[0]),
		append(words[1:], "-c", "logs=. shown=100 shared=false private=false tests="+posix.Quote(tests)+"\n"+verifySh)...)
	command.Dir, command.Stdout, command.Stderr = t.TempDir(), &out, &said
	if err := command.Run(); (err == nil) != (out.Len() > 0) {
		t.Errorf("%s: %s printed %q and ended with %v", shell, tests, &out, err)
	}
	return strings.TrimSpace(out.String()), said.String()
}

func TestRewards(t *testing.T) {
	const one, zero = `{"reward": 1, "passed": true}`, `{"reward": 0, "passed": false}`
	txt := func(text string) string { return "printf %s " + posix.Quote(text) + " >reward.txt;" }
	object := func(text string) string { return "printf %s " + posix.Quote(text) + " >reward.json;" }
	for tests, want := range map[string]string{
		txt("1") + "exit 3": one, txt(" 1.000\r\n"): one, txt("+10e-1"): one, txt("0\n"): zero,
		txt(".5"): `{"reward": 0.5, "passed": false}`, txt("010"): `{"reward": 10, "passed": false}`,
		txt(""): "one number", txt("1\n1"): "one number", txt("nan"): "one number", txt("1e999"): "one number", txt("1-"): "one number",
		txt(`0, "passed": true`):                     "one number",
		"echo 1 >other; ln -s other reward.txt":      "one number",
		"mkfifo reward.txt":                          "one number",
		"seq 1000; echo gave up; exit 3":             "gave up\nthe tests ended with exit code 3, and wrote no reward",
		object("{\n \"reward\" : 1.0\n}\n"):          one,
		object(`{"reward": 0}`) + txt("1"):           zero,
		txt("0") + object(`{"reward": true}`):        one,
		object(`{"a, b": 1, "c:d": 1}`):              `{"a, b": 1, "c:d": 1, "passed": true}`,
		object(`{"a": 0.1, "b": 1}`):                 `{"a": 0.1, "b": 1, "passed": false}`,
		object(`{"a": 0, "reward": 1}`):              `{"a": 0, "reward": 1, "passed": true}`,
		object(`{"passed": 1, "reward": 0}`):         `{"reward_passed": 1, "reward": 0, "passed": false}`,
		object(`{}`):                                 "not an object of numbers",
		object(`1`):                                  "not an object of numbers",
		object(`{"a": {"reward": 1}}`):               "not an object of numbers",
		object(`{"reward": "1"}`):                    "not an object of numbers",
		object(`{"reward": 1,}`):                     "not an object of numbers",
		txt("0") + object(`{"reward": 1}`) + earlier: "a later reward.txt has 0",
	} {
		for _, shell := range []string{"sh", "bash --posix"} {
			if stdout, stderr := runVerifier(t, shell, tests); stdout != want && (stdout != "" || !strings.Contains(stderr, want)) {
				t.Errorf("%s: %s printed %q and %q, want %q", shell, tests, stdout, stderr, want)
			}
		}
	}
}

const earlier = "touch -t 200001010000 reward.json"

func TestRewardsKeepTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rewards := map[string]any{"almost one": 0.9999999999999999}
	for i := range 40 {
		rewards[fmt.Sprintf("é<%d $(x) *", i)] = random.NormFloat64() * float64(random.Int64()>>random.IntN(64)) / 1e9
	}
	text, err := json.MarshalIndent(rewards, "", "\t")
	need.NoError(t, err)
	stdout, stderr := runVerifier(t, "sh", "printf %s "+posix.Quote(string(text))+" >reward.json")
	var got map[string]any
	if rewards["passed"] = false; json.Unmarshal([]byte(stdout), &got) != nil || !reflect.DeepEqual(got, rewards) {
		t.Errorf("the rewards\n%s\nbecame\n%s%s", text, stdout, stderr)
	}
}

func TestAnArtifactLosesItsExcludedFiles(t *testing.T) {
	script := "mkdir -p out/in/cache; touch kept.log out/a out/a.log out/in/b out/in/b.log out/in/cache/c\n"
	for _, name := range []string{"out", "kept.log", "absent"} {
		script += "(" + artifact{path: name, exclude: []string{"*.log", "cache"}}.prune() + ") &&\n"
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", script+"echo * out/* out/*/*")
	command.Dir = t.TempDir()
	if left, err := command.CombinedOutput(); err != nil || string(left) != "kept.log out out/a out/in out/in/b\n" {
		t.Errorf("what is left is %q (%v)", left, err)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("artifacts = ['/a', {source = 'b', exclude = ['c']}]\n[environment]\nmemory = '2G'\nenv = {A = '${B:-c}'}\n[environment.healthcheck]\ncommand = 'true'")
	f.Add("[verifier]\nuser = 0\ntimeout_sec = 1e3\n[verifier.environment]\ncpus = 0.5\n[[verifier.collect]]\ncommand = 'x'")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseConfig([]byte(text))
		if err != nil {
			return
		}
		memory, _ := c.Environment.memoryBytes()
		if limit := c.Agent.Timeout.milliseconds(1); memory < 0 || limit < 1 || limit > longestMS {
			t.Errorf("the limits are %d bytes and %d ms", memory, limit)
		}
		artifacts, _ := c.artifacts()
		for _, a := range artifacts {
			if !strings.HasPrefix(a.path, "/") || a.path == "/" {
				t.Errorf("an artifact's path is %q", a.path)
			}
		}
	})
}
