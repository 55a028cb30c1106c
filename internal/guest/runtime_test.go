package guest_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestARequestCarriesOnlyThePiecesThatItsSourceNeeds(t *testing.T) {
	// Each of these texts is in one piece.
	marks := []string{"[Circular *", "groupCollapsed", "__fanseal_wake", "hrtime", "xyz0123", "encodeInto", "MODULE_NOT_FOUND", "runInThisContext"}
	for source, want := range map[string]string{
		"": "",
		"console.log(JSON.stringify({ a: 1 }, null, 2)); console.error(`at ${params.x}`) // setTimeout": "",
		`console.log("a", params)`:               "[Circular *",
		`console.log(JSON.stringify(1), params)`: "[Circular *",
		"const { table } = console":              "[Circular *,groupCollapsed",
		"setTimeout(() => {})":                   "__fanseal_wake",
		"process.exit(1)":                        "hrtime",
		`btoa("a"); new TextEncoder()`:           "xyz0123,encodeInto",
		"exports.a = 1":                          "MODULE_NOT_FOUND",
		"var a = globalThis.a":                   "runInThisContext",
	} {
		code, got := string(program(source).request(t).Code), []string{}
		for _, mark := range marks {
			if strings.Contains(code, mark) {
				got = append(got, mark)
			}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
	if now, first := len(program("").request(t).Code), len(inRuntime1("").request(t).Code); now > first {
		t.Errorf("an empty program's request has %d bytes, and had %d in runtime 1", now, first)
	}
}

func TestOnlyThePowersOfASourceAreRewritten(t *testing.T) {
	for source, want := range map[string]string{
		"a  =  b**2 // c ** 2":                      "a  =  __pow(b,2) // c ** 2",
		"x = 2 ** -3 ** 2":                          "",
		"x = 2 * a.b[c](d) ** e?.f ** -1.5e-3 + 1":  "x = 2 * __pow(a.b[c](d), __pow(e?.f, -1.5e-3)) + 1",
		"function f(a) { return(a + 1) ** (a**2) }": "function f(a) { return __pow((a + 1), (__pow(a,2))) }",
		"x = `** ${i++ ** 2}` + /[/]\\**/.source":   "x = `** ${__pow(i++, 2)}` + /[/]\\**/.source",
		"x = new A(1).b ** 2 / 3, y = '**' / 2":     "x = __pow(new A(1).b, 2) / 3, y = '**' / 2",
		"if (a) (b) ** 2":                           "if (a) __pow(b, 2);",
	} {
		p, err := program(source).build()
		if (err != nil) != (want == "") {
			t.Errorf("%s: got %v", source, err)
		} else if err == nil && !strings.Contains(string(requestOf(t, p, 0, "").Code), want) {
			t.Errorf("%s: want %s in\n%.400s", source, want, requestOf(t, p, 0, "").Code)
		}
	}
}

func TestScriptsThatRunApartNameTheUsersLines(t *testing.T) {
	const thrower, generator = "\nfunction control() {\n  throw new TypeError('bad')\n}\n", "async function* unused() {}\n"
	runExamples(t, hosts, []example{
		{name: "global", exit: 1, stderr: []string{"bad\n    at control (trial.js:3)\n    at trial.js:5\n"}, stage: program(thrower + "globalThis.control()")},
		{name: "global, with a helper", exit: 1, stderr: []string{"at control (a.js:3)\n    at trial.js:2\n"}, stage: stage{
			main: "trial.js\nvar a = require('./a.js')\nglobalThis.a()", files: []string{"a.js\n" + thrower + "module.exports = control"},
		}},
		{name: "global, with two forms", exit: 1, stderr: []string{"at control (trial.js:4)\n    at trial.js:6\n"}, stage: program(generator + thrower + "globalThis.control()")},
		{name: "two forms", exit: 1, stderr: []string{"at control (a.js:4)\n    at trial.js:2\n"}, stage: stage{
			main: "trial.js\n" + generator + "control()", candidates: []string{"a.js\n" + generator + thrower},
		}},
		{name: "timer", exit: 1, stderr: []string{"control (trial.js:3)\n"}, stage: program(thrower + "setTimeout(control)")},
	})
}

func TestTimersKeepTheirOrderHoweverLongCodeTakes(t *testing.T) {
	runExamples(t, hosts, []example{{name: "busy", stdout: "2 7 9 15 \n", stage: program(`
		const say = (ms) => () => process.stdout.write(ms + " ");
		setTimeout(say(15), 15);
		setTimeout(() => setTimeout(say(7), 4), 3);
		for (const end = Date.now() + 30; Date.now() < end; );
		for (const ms of [9, 2]) setTimeout(say(ms), ms);
		setTimeout(console.log, 16)`)}})
}

func TestAModuleKeepsNamesThatTheBundlerUses(t *testing.T) {
	runExamples(t, []host{quickJS}, []example{{name: "Promise", stdout: "Promise 1\n", stage: stage{
		main: "trial.js\nconsole.log(Promise.name, new Promise().own)", candidates: []string{"a.js\nexport class Promise { own = 1 }"},
	}}})
}

func TestASmallSourceCannotCostMuchToBuild(t *testing.T) {
	doubling := "enum E { a0 = 'x'"
	for i := range 12 {
		doubling += fmt.Sprintf(", a%d = a%d + E.a%[2]d", i+1, i)
	}
	for source, want := range map[string]string{
		doubling + "}": "an enum's string",
		strings.Repeat("a ? (b) : c => ", 8) + "1" + strings.Repeat(" : d", 8):               "read in two ways",
		strings.Repeat("function f() {", 201) + strings.Repeat("}", 201):                     "nests too deep",
		strings.Repeat("[\n", 900) + strings.Repeat("1,\n", 2000) + strings.Repeat("]", 900): "nests too deep",
		strings.Repeat("a=", 50_001) + "1":                                                   "operators",
	} {
		if _, err := (stage{main: "trial.ts\n" + source}).build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want it to say %q", source, err, want)
		}
	}
	ordinary := strings.Repeat("{ enum E { a = 'x', b = a + 'y', c = 1 << 20 }; const f = (x: number): number => x ? (x + 1) : 0, g = x ? (y) => 1 : 2 }\n", 20)
	stage{main: "trial.ts\n" + ordinary}.plan(t)
}
