package guest_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var samples = flag.Int("samples", 600, "arguments of each function that TestAccuracy checks")

func withInputs(tb testing.TB, name string, params ...string) stage {
	tb.Helper()
	return stage{main: testdata(tb, name), candidates: []string{testdata(tb, "inputs.js")}, params: params}
}

// TestAccuracy uses the quickest engine. The tests of identical bits speak for the rest.
func TestAccuracy(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(reference)) {
		t.Run(name, func(t *testing.T) {
			request := withInputs(t, "samples.js", "count", strconv.Itoa(*samples), "function", strconv.Quote(name)).request(t)
			worst, worstLine, checked := 0.0, "", 0
			for line := range strings.Lines(succeeds(t, node, request)) {
				var x, y, got float64
				if _, err := fmt.Sscan(strings.ReplaceAll(line, "Infinity", "Inf"), &x, &y, &got); err != nil {
					t.Fatalf("%q: %v", line, err)
				}
				// The edges are TestSpecialCases' concern.
				if x == 0 || math.IsInf(y, 0) || math.IsInf(got, 0) && math.Abs(x) == 1 {
					continue
				}
				checked++
				if off := ulps(got, reference[name](num(x), num(y))); off > worst {
					worst, worstLine = off, line
				}
			}
			t.Logf("at most %.3f ulp over %d calls, at %s", worst, checked, worstLine)
			if worst > 2 || checked < *samples*9/10 {
				t.Fail()
			}
		})
	}
}

func TestReferenceAgreesWithGo(t *testing.T) {
	for name, want := range map[string]float64{
		"sin": math.Sin(0.3), "tan": math.Tan(0.3), "acos": math.Acos(0.3), "atan2": math.Atan2(0.3, -7), "tanh": math.Tanh(0.3),
		"asinh": math.Asinh(0.3), "exp": math.Exp(0.3), "log10": math.Log10(0.3), "pow": math.Pow(0.3, -7), "cbrt": math.Cbrt(0.3),
	} {
		exact := reference[name](num(0.3), num(-7))
		if off := ulps(want, exact); off > 8 {
			t.Errorf("%s is %.1f ulp from Go's", name, off)
		}
		if off := ulps(nearest(exact)*(1+0x1p-50), exact); off < 3 {
			t.Errorf("%s: an error of at least 4 ulp counts as %.1f", name, off)
		}
	}
}

// TestSpecialCases takes V8's own functions as its reading of the standard.
func TestSpecialCases(t *testing.T) {
	special := withInputs(t, "special.js")
	request := special.request(t)
	special.math = plan.MathNative
	want := strings.Split(succeeds(t, node, special.request(t)), "\n")
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			got := strings.Split(succeeds(t, h, request), "\n")
			if len(got) != len(want) {
				t.Fatalf("%d lines, want %d", len(got), len(want))
			}
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("\n got %s\nwant %s", got[i], want[i])
				}
			}
		})
	}
}

func TestExactResults(t *testing.T) {
	runExamples(t, hosts, []example{{name: "exact", stage: stage{main: testdata(t, "exact.js")}, stdout: "checked\n"}})
}

// sameBits checks every host's hashes against those of the released runtime.
func sameBits(t *testing.T, runtime, count int, pinned string) {
	t.Helper()
	digests := withInputs(t, "digests.js", "count", strconv.Itoa(count))
	digests.runtime = runtime
	request := digests.request(t)
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			hashes := succeeds(t, h, request)
			if got := record.Sum([]byte(hashes)).String(); got != pinned {
				t.Errorf("version %d gives %s, and version 1 gave %s, from:\n%s", runtime, got, pinned, hashes)
			}
		})
	}
}

func TestSameBitsInBrief(t *testing.T) {
	sameBits(t, guest.Version, 300, "b8d12d16d784896a37cd0fbe92e77e97e121c192290832b9e94e8d61e046c4e5")
}

func TestTextbookCartPole(t *testing.T) {
	differs := map[plan.Math]bool{}
	for _, kind := range []plan.Math{plan.MathPortable, plan.MathNative} {
		for _, theta0 := range []string{"0.1", "0.3"} {
			request := stage{main: testdata(t, "cartpole.js"), params: []string{"kp", "40", "kd", "7.5", "theta0", theta0}, math: kind}.request(t)
			want := succeeds(t, hosts[0], request)
			for _, h := range hosts[1:] {
				differs[kind] = succeeds(t, h, request) != want || differs[kind]
			}
		}
	}
	if differs[plan.MathPortable] || !differs[plan.MathNative] {
		t.Errorf("engines differ: %v; want so under native maths alone", differs)
	}
}

func TestRandomFollowsTheScenarioAlone(t *testing.T) {
	draw := func(candidate, seed string, kind plan.Math) string {
		s := stage{main: "trial.js\nconsole.log(Math.random(), Math.random())", params: []string{"kp", candidate}, scenario: []string{"seed", seed}, math: kind}
		return succeeds(t, node, s.request(t))
	}
	first := draw("1", "0", plan.MathPortable)
	if other := draw("2", "0", plan.MathPortable); other != first {
		t.Errorf("two candidates met %q and %q", first, other)
	}
	if draw("1", "1", plan.MathPortable) == first {
		t.Error("two seeds gave the same noise")
	}
	if first := draw("1", "0", plan.MathNative); draw("1", "0", plan.MathNative) == first {
		t.Error("native maths seeded the engine")
	}
}

func TestRandomIsUniform(t *testing.T) {
	// Chi-squared over 100 cells of consecutive pairs has a mean of 99 and a deviation of 14.
	runExamples(t, []host{node}, []example{{name: "pairs", stdout: "true\n", stage: program(`
		const cells = Array(100).fill(0), digit = () => Math.floor(10 * Math.random());
		for (let i = 0; i < 1e6; i++) cells[10 * digit() + digit()]++;
		const chi2 = cells.reduce((total, n) => total + (n - 1e4) ** 2 / 1e4, 0);
		console.log(cells.length == 100 && chi2 > 50 && chi2 < 160);`)}})
}

func TestOnlyReachableMathIsSent(t *testing.T) {
	for source, want := range map[string]string{
		"Math.abs(Math.PI) /* Math.sin, 2 ** 3 */": "",
		"Math.sin(1)":                    "sin",
		`M\u0061th.log(Math.random())`:   "log random",
		"const { sin } = Math":           "sin log random tanh",
		"Math[params.name](1)":           "sin log random tanh",
		`globalThis["Ma" + params.th].x`: "sin log random tanh",
		"eval(params.code)":              "sin log random tanh",
		"new Function(params.code)()":    "sin log random tanh",
		`import "./helper.js"`:           "tanh",
	} {
		code := stage{main: "trial.js\n" + source, files: []string{"helper.js\nMath.tanh(1)"}}.request(t).Code
		got := slices.DeleteFunc([]string{"sin", "log", "random", "tanh"}, func(name string) bool { return !strings.Contains(string(code), "Math."+name+"=") })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}

	p := stage{main: "trial.js\ncontrol(Math.sin(1))", candidates: []string{"a.js\nconst control = Math.tanh", "b.js\nconst control = Math.sin"}}.plan(t)
	for trial, want := range []int{1, 0} {
		code := string(requestOf(t, p, trial, "").Code)
		if strings.Count(code, "Math.tanh=") != want || strings.Count(code, "Math.sin=") != 1 {
			t.Errorf("candidate %d should get sin once and tanh %d times", trial, want)
		}
	}
}

func TestNativeMathsLeavesTheSourceAlone(t *testing.T) {
	const source = "async function* f() { yield  2 ** Math.sin(Math.random()) } // as written"
	code := string(stage{main: "trial.js\n" + source, math: plan.MathNative}.request(t).Code)
	if !strings.Contains(code, source) || strings.Contains(code, "Math.sin=") || strings.Contains(code, "Math.random=") {
		t.Errorf("the script is:\n%s", code)
	}
}
