//go:build linux

package e2e_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// newHumanEvalUser also returns the command of OpenAI's harness.
func newHumanEvalUser(b *testing.B) (user, string) {
	const variable = "FANSEAL_TEST_HUMAN_EVAL"
	if os.Getenv(variable) == "" {
		b.Skipf("%s does not name the command evaluate_functional_correctness of OpenAI's human-eval", variable)
	}
	testbed.Bubblewrap(b)
	return newUser(b), os.Getenv(variable)
}

// mixedSamples returns ten for each problem: its own solution, with a seeded slip in about half.
func (u user) mixedSamples(suite string) (samples []map[string]string) {
	slips := [][2]string{
		{" + ", " - "}, {"==", "!="}, {" < ", " <= "}, {" > ", " < "}, {"0", "1"}, {"1", "2"}, {"True", "1"}, {" and ", " or "}, {"sorted(", "list("},
		{"return ", "return not "}, {"return ", "return 0, "}, {"return ", "yield "}, {"return ", "return ("}, {"return ", "print('done'); return "},
	}
	file, err := os.Open(suite)
	u.must(err)
	defer func() { u.must(file.Close()) }()
	text, err := gzip.NewReader(file)
	u.must(err)
	draw := rand.New(rand.NewPCG(1, 2))
	for lines := json.NewDecoder(text); lines.More(); {
		var problem map[string]string
		u.must(lines.Decode(&problem))
		own := problem["canonical_solution"]
		// A slip that made a loop endless would time the limit, and not the harnesses.
		fitting := slices.DeleteFunc(slices.Clone(slips), func(slip [2]string) bool {
			return !strings.Contains(own, slip[0]) || strings.Contains(own, "while ") && slip[0] != "return "
		})
		for range 10 {
			code := own
			if len(fitting) > 0 && draw.IntN(2) == 0 {
				slip := fitting[draw.IntN(len(fitting))]
				code = strings.Replace(own, slip[0], slip[1], 1)
			}
			samples = append(samples, map[string]string{"task_id": problem["task_id"], "completion": code})
		}
	}
	return samples
}

// wantTheirVerdicts compares the bundle "out" with what OpenAI's harness wrote beside the samples, and counts the passes.
func (u user) wantTheirVerdicts() (passed float64) {
	lines, trials := strings.Split(strings.TrimSpace(u.Read("samples.jsonl_results.jsonl")), "\n"), u.Trials("out")
	if len(lines) != len(trials) {
		u.TB.Fatalf("they have %d verdicts, and we have %d", len(lines), len(trials))
	}
	for i, line := range lines {
		var theirs struct{ Passed bool }
		u.must(json.Unmarshal([]byte(line), &theirs))
		if ours := trials[i]; theirs.Passed != (ours.Metrics.Text("passed") == "true") {
			u.TB.Errorf("they say %s\nwe say %s %s %s", line, ours.Verdict, ours.Cause, ours.Metrics.Text("reason"))
		} else if theirs.Passed {
			passed++
		}
	}
	return passed
}

// It also fails unless every verdict, pass@1 and pass@10 are the same. Theirs runs each sample once, with no sandbox.
func BenchmarkHumanEvalBesideOpenAIsHarness(b *testing.B) {
	u, harness := newHumanEvalUser(b)
	suite := publicHumanEval(b)
	u.Write("samples.jsonl", jsonLines(u.mixedSamples(suite)))
	sweep := u.Write("sweep.yaml", fmt.Sprintf("suite: {format: humaneval, path: %q}\nsamples: {model: samples.jsonl}\npass_at: [1, 10]", suite))
	var ours, theirs cost
	for b.Loop() {
		u.must(os.RemoveAll(u.Path("out")))
		ours.add(u.measure("enqueue", sweep, "-bundle", "out"))
		theirs.add(u.measure("/bin/sh", "-c", `"$0" samples.jsonl --problem_file="$1" >printed`, harness, suite))
	}
	b.ReportMetric(u.wantTheirVerdicts(), "passed")
	for _, k := range []string{"1", "10"} {
		printed := regexp.MustCompile(`'pass@` + k + `': (?:np.float64\()?([\d.]+)`).FindStringSubmatch(u.Read("printed"))
		if printed == nil {
			b.Fatalf("their harness printed no pass@%s: %s", k, u.Read("printed"))
		}
		want, err := strconv.ParseFloat(printed[1], 64)
		if got := u.passAt()["model"][k]; err != nil || math.Abs(got-want) > 1e-9 {
			b.Errorf("pass@%s is %v, and theirs %s", k, got, printed[1])
		}
		b.ReportMetric(want, "pass@"+k)
	}
	b.ReportMetric(ours.wall.Seconds()/float64(b.N), "enqueue-s")
	b.ReportMetric(theirs.wall.Seconds()/float64(b.N), "openai-s")
	b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "x-as-long")
}

// It times nothing of note: it holds the tests' own cases to that harness.
func BenchmarkHumanEvalCornersBesideOpenAIsHarness(b *testing.B) {
	u, harness := newHumanEvalUser(b)
	for b.Loop() {
		u.must(os.RemoveAll(u.Path("out")))
		u.gradeExercises(honestExercises)
		u.measure(harness, "samples.jsonl", "--problem_file=problems.jsonl")
	}
	b.ReportMetric(u.wantTheirVerdicts(), "passed")
}
