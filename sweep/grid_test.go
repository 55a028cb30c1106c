package sweep_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep"
)

func values(s *sweep.Sweep) string {
	return strings.Join(s.Plan.CandidateAxes[0].Columns[0].Values, " ")
}

func TestAxisForms(t *testing.T) {
	for form, want := range map[string]string{
		"20":                           "20",
		"null":                         "null",
		`[1e-3, 1E3, "1e-3"]`:          `0.001 1000.0 "1e-3"`,
		"[no, 010, 2026-01-02]":        `"no" 10 "2026-01-02"`,
		"{values: [[1, 2], {a: 1.0}]}": `[1,2] {"a":1.0}`,
		"{value: [1, 2]}":              "[1,2]",
		"{value: []}":                  "[]",
		"{range: [0.1, 0.3, 0.1]}":     "0.1 0.2 0.3",
		"{range: [1.3, 0, -0.5]}":      "1.3 0.8 0.3",
		"{range: [-0.2, 0.1, 0.1]}":    "-0.2 -0.1 0.0 0.1",
		"{range: [5, 5, 1]}":           "5",
		"{range: [1e22, 3e22, 1e22]}":  "1e+22 2e+22 3e+22",
		"{linspace: [0, 1, 4]}":        "0.0 0.3333333333333333 0.6666666666666666 1.0",
		"{linspace: [0.7, 0.1, 4]}":    "0.7 0.5 0.3 0.1",
		"{linspace: [2, 3, 1]}":        "2",
		"{logspace: [1e-3, 10, 5]}":    "0.001 0.01 0.1 1.0 10.0",
		"{logspace: [-16, -1, 5]}":     "-16 -8 -4 -2 -1",
		"{logspace: [1, 2, 3]}":        "1.0 1.4142135623730951 2.0",
		"[0.5, 2.0, 3, -0.0]":          "0.5 2.0 3 -0.0",
		"{range: [1, 3, 1.0]}":         "1.0 2.0 3.0",
		"{range: [1, 2.5, 1]}":         "1.0 2.0",
		"{range: [0x1E, 31, 1]}":       "30 31",
		"{linspace: [0, 4, 3.0]}":      "0 2 4",
	} {
		s := mustLoad(t, write(t, withProgram+"parameters:\n  x: "+form))
		equal(t, form, values(s), want)
		equal(t, form+" notices", s.Notices, nil)
		if form != "null" && form != "20" {
			equal(t, "x="+form, values(mustLoad(t, write(t, withProgram+"parameters: {x: 0}"), "x="+form)), want)
		}
	}
}

func TestAxisRefusals(t *testing.T) {
	for form, want := range map[string]string{
		"":                            "x has no value",
		"[]":                          "x is an empty list",
		"{values: 3}":                 "a list",
		"9007199254740993":            "a double cannot hold 9007199254740993",
		"[.nan]":                      "finite",
		"{rnage: [0, 1, 1]}":          `did you mean "range"?`,
		"{min: 1, b: 2}":              "{value: ...}",
		"{range: [0, 1]}":             "[from, to, step]",
		"{range: [0, 1, '1']}":        "three numbers",
		"{range: [0, 1, 0]}":          "the step is 0",
		"{range: [0, 1, -1]}":         "leads away",
		"{range: [0, 1e300, 1e-300]}": "limit of 10000000",
		"{linspace: [0, 1, 0.1]}":     "count of points",
		"{linspace: [0, 1, 1e12]}":    "limit of 10000000",
		"{logspace: [-3, 1, 5]}":      "not their exponents",
		"{logspace: [0, 1, 5]}":       "not be 0",
		"{range: [9007199254740990, 9007199254740996, 3]}": "cannot hold the point 9007199254740993",
	} {
		refused(t, write(t, withProgram+"parameters:\n  x: "+form), "sweep.yaml:3: ", want)
	}
}

func TestEqualPointsAreOne(t *testing.T) {
	for _, c := range []struct{ line, trials, notice string }{
		{"parameters: {x: [1, 1.0, 1e0, '1', 2]}", `{"x":1} {"x":"1"} {"x":2}`, "x has the value 1 more than once"},
		{"parameters: {x: {linspace: [1, 1, 3]}}", `{"x":1}`, "1 of 3 kept"},
		{"parameters: {x: [[2.0, '2.0'], [2, '2.0'], [2, '2']]}", `{"x":[2.0,"2.0"]} {"x":[2,"2"]}`, "more than once"},
		{"seeds: [1e3, 1000]", `{"seed":1000}`, "seed has the value 1000"},
		{"seeds: [7, 7.0, -1]", `{"seed":7} {"seed":-1}`, "seed has the value 7"},
		{"candidates: [{a: 1, b: 2}, {b: 2.0, a: 1}, {a: 1}]", `{"a":1,"b":2} {"a":1}`, "repeats an earlier one"},
	} {
		s := mustLoad(t, write(t, withProgram+c.line))
		equal(t, c.line, trials(s), c.trials)
		noticed(t, s, "sweep.yaml:2: ", c.notice)
	}
}

func TestTableFormsAreOnePlan(t *testing.T) {
	tables := files{
		"rows.csv":   "kp,kd\n5,0.5\n10,\n",
		"excel.CSV":  "\ufeffGains;\r\n\r\n kp ; kd \r\n5;0,50\r\n;\r\n10;\r\n",
		"rows.jsonl": `{"kp": 5, "kd": 5e-1}` + "\n" + `{"kp": 10}`,
	}
	for key, want := range map[string]string{
		"candidates": `{"kp":5,"kd":0.5,"x":1} {"kp":5,"kd":0.5,"x":2} {"kp":10,"x":1} {"kp":10,"x":2}`,
		"scenarios":  `{"x":1,"kp":5,"kd":0.5} {"x":1,"kp":10} {"x":2,"kp":5,"kd":0.5} {"x":2,"kp":10}`,
	} {
		start := withProgram + "parameters: {x: [1, 2]}\n" + key + ": "
		listed := mustLoad(t, write(t, start+"[{kp: 5, kd: 0.5}, {kp: 10}]"))
		equal(t, key, trials(listed), want)
		for name := range tables {
			equal(t, name, identity(t, mustLoad(t, write(t, start+name, tables))), identity(t, listed))
		}
	}
	noticed(t, mustLoad(t, write(t, withProgram+"candidates: excel.CSV", tables)), "excel.CSV:1: skipped as a title")
	noticed(t, mustLoad(t, write(t, withProgram+"scenarios: {case: rows.csv}", tables)), `case is the text "rows.csv"`)
	refused(t, write(t, withProgram+"candidates: bad.csv", files{"bad.csv": "a,b\n1,2\n3\n"}), "bad.csv:3: ")
}

func TestHostileValuesStayData(t *testing.T) {
	const text = "\"'`${x}` </script> \u2028 \\ \x00 😀"
	want := map[string]any{"__proto__": map[string]any{"__proto__": text}, text: text}
	document, err := json.Marshal(map[string]any{"program": "trial.js", "candidates": []any{want}})
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{string(document), "# as YAML\n" + strings.ReplaceAll(string(document), `\u2028`, "\u2028")} {
		var got map[string]any
		if err := json.Unmarshal([]byte(trials(mustLoad(t, write(t, form)))), &got); err != nil {
			t.Fatal(err)
		}
		equal(t, "params", got, want)
	}
}

func TestOverrides(t *testing.T) {
	path := write(t, withProgram+"parameters: {kp: [1, 2, 3], kd: 0}\nscenarios: [{wind: 1}]")
	for words, want := range map[string]string{
		"kp=10,20":                    `{"kp":10,"kd":0,"wind":1} {"kp":20,"kd":0,"wind":1}`,
		"wind=no kp='1' kd=a=b":       `{"kp":"1","kd":"a=b","wind":"no"}`,
		"kp=1 kd={range:[0,0.5,0.5]}": `{"kp":1,"kd":0.0,"wind":1} {"kp":1,"kd":0.5,"wind":1}`,
		"kp={value:[1,2]} kd=[3],":    `{"kp":[1,2],"kd":[3],"wind":1}`,
		"kp=-1e-3 seeds=2":            `{"kp":-0.001,"kd":0,"wind":1,"seed":0} {"kp":-0.001,"kd":0,"wind":1,"seed":1}`,
		"kp=true seeds=[7]":           `{"kp":true,"kd":0,"wind":1,"seed":7}`,
	} {
		equal(t, words, trials(mustLoad(t, path, strings.Fields(words)...)), want)
	}
	for words, want := range map[string]string{
		"wnid=1":                      `wnid=1: the sweep has no parameter or scenario named "wnid"; did you mean "wind"?`,
		"seed=3":                      `did you mean "seeds"?`,
		"gravity=1":                   "choose from kp, kd, wind, seeds",
		"kp":                          "kp=10,20",
		"kp=":                         "kp=10,20",
		"kp=1,,2":                     "stray comma",
		"kp=[]":                       "empty list",
		"kp=1]:[2":                    "kp=1]:[2: ",
		"kp=9007199254740993":         "a double cannot hold",
		"seeds=1.5":                   "a count",
		"kd=range:[0 kd=1 kd=0.5]":    "quotes around braces",
		"kp={range:[1,1e7,1]} kd=1,2": "kp={range:[1,1e7,1]}: the sweep has 20000000 trials",
	} {
		_, err := sweep.Load(path, strings.Fields(words)...)
		inputtest.WantError(t, err, want)
	}
	_, err := sweep.Load(write(t, withProgram+"candidates: [{kp: 1, kd: 2}]"), "kp=3")
	inputtest.WantError(t, err, "one column of the table")
}

// allocated returns how many bytes work allocates. It shows that a refusal
// came before the cost, however busy the machine is.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func refusedEarly(t *testing.T, path string, phrases ...string) {
	t.Helper()
	if bytes := allocated(func() { refused(t, path, phrases...) }); bytes > 2<<20 {
		t.Errorf("the refusal took %d bytes", bytes)
	}
}

func TestHugeGridIsRefusedBeforeItIsExpanded(t *testing.T) {
	path := write(t, withProgram+"parameters:\n  a: {range: [1, 1e5, 1]}\n  b: {logspace: [1, 2, 1e7]}")
	refusedEarly(t, path, "sweep.yaml:4: ", "1000000000000 trials", "limit of 10000000")
	equal(t, "narrowed by overrides", trials(mustLoad(t, path, "a=1", "b=2")), `{"a":1,"b":2}`)

	controlled := withProgram + "seeds: 1e7\npass: ok\ncontrols: {must_fail: zero.js}"
	refusedEarly(t, write(t, controlled, files{"zero.js": ""}), "20000000 trials")
}

func TestAliasBomb(t *testing.T) {
	text := withProgram + "parameters:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	refusedEarly(t, write(t, text), "sweep.yaml:10: ", "aliases", "limit of 16MiB")
}

func TestManifestLimit(t *testing.T) {
	refused(t, write(t, withProgram+"parameters:\n  a: {linspace: [-2e-6, -1e-6, 3e6]}"), "sweep.yaml:3: ", "limit of 64MiB")
	// Each < takes six bytes in the manifest.
	wide := files{"a.csv": "a\n" + strings.Repeat("<", 11<<20)}
	refused(t, write(t, withProgram+"candidates: a.csv", wide), "limit of 64MiB")
}

var millions = map[string]string{
	"grid":     "parameters: {a: {range: [1, 1000, 1]}, b: {linspace: [0, 1, 1000]}}",
	"range":    "parameters: {a: {range: [0.001, 1000, 0.001]}}",
	"logspace": "parameters: {a: {logspace: [1e-3, 1000, 1e6]}}",
	"seeds":    "seeds: 1000000",
}

func TestAMillionTrials(t *testing.T) {
	for name, last := range map[string]string{"grid": `{"a":1000,"b":1.0}`, "range": `{"a":1000.0}`} {
		p := mustLoad(t, write(t, withProgram+millions[name])).Plan
		equal(t, name, p.Trials(), 1_000_000)
		equal(t, name, p.Params(999_999).JSON(), last)
	}
}

func BenchmarkLoadAMillionTrials(b *testing.B) {
	for name, line := range millions {
		b.Run(name, func(b *testing.B) {
			path := write(b, withProgram+line)
			b.ReportAllocs()
			for b.Loop() {
				mustLoad(b, path)
			}
		})
	}
}

func TestPythonSpellingsAreRefusedWithOurs(t *testing.T) {
	for form, want := range map[string]string{
		"range(1,5)": "write {range: [1, 4, 1]}", "range(5)": "write {range: [0, 4, 1]}",
		"list(range(10, 0, -2))":    "write {range: [10, 1, -2]}",
		"[2*i for i in range(1,5)]": "write the values out", "np.arange(0, 1, 0.1)": "{range: [from, to, step]}",
		"np.linspace(0, 1, 5)":     "write {linspace: [0, 1, 5]}",
		"numpy.logspace(-3, 1, 5)": "not exponents",
		"(1, 2)":                   "write [1, 2]",
		"[(1,2), (3,4)]":           "write [1, 2]",
		"[((1,2), 3)]":             "write [[1, 2], 3]",
		"{value: {size: (1,2)}}":   "write [1, 2]",
		"[choice(a,b)]":            "the commas in choice(a, b) cut it into 2 values",
		"[1, 2, ..., 10]":          "{range: [from, to, step]}",
	} {
		for _, text := range []string{"parameters:\n  x: " + form, "parameters: {\n  x: " + form + "}", "scenarios:\n  - {x: " + form + "}"} {
			_, err := sweep.Load(write(t, withProgram+text))
			inputtest.WantError(t, input.First(err), "sweep.yaml:3: ", want)
		}
		_, err := sweep.Load(write(t, withProgram+"parameters: {x: 0}"), "x="+form)
		inputtest.WantError(t, input.First(err), "x=", want)
	}
	s := mustLoad(t, write(t, withProgram+`parameters: {x: ["range(1,5)", '(1', '2)', f(x), (, ), (a) or (b), ...]}`))
	equal(t, "text", values(s), `"range(1,5)" "(1" "2)" "f(x)" "(" ")" "(a) or (b)" "..."`)
	for form, want := range map[string]string{"1..5": "several values", "[1 2 3]": "several values", "[1, 10**-3]": "no arithmetic"} {
		noticed(t, mustLoad(t, write(t, withProgram+"parameters: {x: "+form+"}")), want)
	}
}
