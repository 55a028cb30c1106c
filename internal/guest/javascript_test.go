package guest_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func inRuntime1(source string) stage { return stage{main: "trial.js\n" + source, runtime: 1} }

func TestConsole(t *testing.T) {
	runExamples(t, hosts, []example{
		{name: "streams", stage: program(`console.log("a"); console.warn("b"); console.info(1.5); console.error("c", 2); console.debug()`),
			stdout: "a\n1.5\n\n", stderr: []string{"b\nc 2\n"}},
		{name: "primitives", stage: program(`console.log(-0); console.log(0, NaN, 1e21, 12n, null, undefined, true, Symbol("s"), "x")`),
			stdout: "-0\n0 NaN 1e+21 12n null undefined true Symbol(s) x\n"},
		{name: "objects in runtime 1", stage: inRuntime1(`
			class Point { constructor() { this.x = -0 } }
			const loop = { "a b": "it's\n", list: [1, [2n], {}] };
			loop.self = loop;
			console.log(loop);
			console.log(new Map([["k", new Set([1])]]), new Point(), new Float64Array(2), Object.create(null), [, 1]);
			console.log(new RangeError("no"), new Date(0), /a/g, function f() {}, { get x() { throw 1 } }, Object(1));`),
			stdout: `{ 'a b': 'it\'s\n', list: [ 1, [ 2n ], {} ], self: [Circular] }
Map(1) { 'k' => Set(1) { 1 } } Point { x: -0 } Float64Array(2) [ 0, 0 ] {} [ undefined, 1 ]
[RangeError: no] 1970-01-01T00:00:00.000Z /a/g [Function: f] { x: [Getter] } [Number: 1]
`},
		{name: "depth", stage: program(`let a = []; for (let i = 0; i < 1000; i++) a = [a]; console.log(a)`), stdout: "[ [ [ [Array] ] ] ]\n"},
		{name: "depth in runtime 1", stage: inRuntime1(`let a = []; for (let i = 0; i < 1000; i++) a = [a]; console.log(a)`),
			stdout: strings.Repeat("[ ", 32) + "[...]" + strings.Repeat(" ]", 32) + "\n"},
		{name: "specifiers", stage: program(`console.log("%s|%d|%i|%f|%j|%o|%c|%%|%x", "s", "1.5", 2.7, "3.5m", {a: [1]}, "q", "red", "more"); console.log("%s %d", 1); console.log("100%%")`),
			stdout: "s|1.5|2|3.5|{\"a\":[1]}|'q'||%|%x more\n1 %d\n100%%\n"},
		{name: "lone surrogates", stage: program(`console.log("a\ud800b\ud83d\ude00"); process.stdout.write("\udc00")`), stdout: "a\ufffdb😀\n\ufffd"},
		{name: "order and exit", stage: program(`process.stdout.write("a"); console.log("b"); process.stdout.write("c"); try { process.exit(3) } finally { console.log("late") }`),
			stdout: "ab\nc", exit: 3},
		{name: "exitCode", stage: program(`process.exitCode = 4; Promise.resolve().then(() => console.log("drained"))`), stdout: "drained\n", exit: 4},
		{name: "a flood", stage: program(`console.log("x".repeat(3e6)); process.exit()`), stdout: strings.Repeat("x", 3e6) + "\n"},
	})
}

func TestGlobals(t *testing.T) {
	const hostile = "\"'`${x}</script>\u2028\\"
	runExamples(t, hosts, []example{
		{name: "params are data", stdout: hostile + " __proto__,text 1 true\n", stage: stage{
			main:   "trial.js\nconsole.log(params.text, Object.keys(params).join(), params.__proto__.a, params.a === undefined)",
			params: []string{"__proto__", `{"a":1}`, "text", string(record.AppendQuoted(nil, hostile))},
		}},
		{name: "submission", stage: stage{main: "check.js\nconsole.log(submission)", submission: `"a\nb"`}, stdout: "a\nb\n"},
		{name: "nothing else", stage: program(`console.log(typeof submission, typeof __fanseal)`), stdout: "undefined undefined\n"},
		{name: "own names", stdout: "{ k: 'v' } 1\n", exit: 1, stderr: []string{"Error: still", "trial.js:4"}, stage: program(`const params = 1, Object = 2, process = 3, module = 4;
			JSON.stringify = JSON.parse = null;
			console.log({ k: "v" }, params);
			throw new Error("still")`)},
		{name: "use strict", stage: program("// a comment\n'use strict'\nconsole.log((function () { return this })())"), stdout: "undefined\n"},
	})
}

func TestErrorsNameTheUsersLines(t *testing.T) {
	const thrower = "// one\n\nfunction control(x) {\n  throw new TypeError('bad ' + x)\n}\n"
	runExamples(t, hosts, []example{
		{name: "plain", stage: program(thrower + "control(1)"), exit: 1, stderr: []string{"TypeError: bad 1\n    at control (trial.js:4)\n    at trial.js:6\n"}},
		{name: "first line", stage: program("null.x"), exit: 1, stderr: []string{"TypeError", "at trial.js:1\n"}},
		{name: "joined", exit: 1, stderr: []string{"bad 8\n    at control (a.js:4)\n    at trial.js:3\n"},
			stage: stage{main: "trial.js\n\n\ncontrol(2 ** 3)", candidates: []string{"a.js\n" + thrower + "Math.sin(1)"}}},
		{name: "TypeScript and helpers", exit: 1, stderr: []string{"at control (lib/b.js:4)\n    at act (a.ts:5)\n    at trial.js:2\n"}, stage: stage{
			main:       "trial.js\nimport './c.js'\nact()",
			candidates: []string{"a.ts\nimport { control } from './lib/b.js'\ninterface S {\n}\nexport function act(): void {\n  control(1)\n}"},
			files:      []string{"lib/b.js\n" + thrower + "export { control }", "c.js\n\n\n1"},
		}},
		{name: "lines that esbuild joins", exit: 1, stderr: []string{"at trial.js:8\n"}, stage: program(thrower + "let y = 2 ** 2 +\n 3 +\n control(1)")},
		{name: "rejection", exit: 1, stdout: "after\n", stderr: []string{"bad 2", "trial.js:4"},
			stage: program(thrower + "Promise.resolve(2).then(control); console.log('after')")},
		{name: "rejection handled late", stdout: "caught\n", stage: program("const p = Promise.reject(1); Promise.resolve().then(() => p.catch(() => console.log('caught')))")},
		{name: "a string", stage: program("throw 'up'"), exit: 1, stderr: []string{"Uncaught up\n"}},
		{name: "not an error", stage: program("throw { code: 7 }"), exit: 1, stderr: []string{"Uncaught { code: 7 }\n"}},
		{name: "logged", stage: program(thrower + "try { control(1) } catch (e) { console.error('oh', e) }"), stderr: []string{"oh TypeError: bad 1", "trial.js:4"}},
		{name: "BOM, CRLF and shebang", exit: 1, stdout: "3\n", stderr: []string{"at trial.js:4\n"},
			stage: program("\ufeff#!/usr/bin/env node\r\nconsole.log(`a\r\nb`.length)\r\nnull.x\r\n")},
		{name: "line separator", exit: 1, stderr: []string{"at trial.js:2\n"}, stage: program("let a = 1\nnull.x; a = '\u2028\x00'")},
	})
}

func TestCandidates(t *testing.T) {
	driven := func(candidate string) stage {
		return stage{main: "trial.js\nconsole.log(control(3))", candidates: []string{candidate}, files: []string{"plant.js\nexport const g = 2"}}
	}
	fails := func(name, candidate string, stderr ...string) example {
		return example{name: name, stage: driven(candidate), exit: 1, stderr: stderr}
	}
	runExamples(t, hosts, []example{
		{name: "function", stage: driven("a.js\nfunction control(x) { return x + 1 } // no line end"), stdout: "4\n"},
		{name: "power", stage: driven("a.js\nclass C { static k = 2 }\nlet [n] = [2]; n **= 1\nconst control = (x) => x ** n * C.k"), stdout: "18\n"},
		{name: "export", stage: driven("a.mjs\nimport { g } from '../plant.js'\nexport function control(x) { return g * x }"), stdout: "6\n"},
		{name: "default export", stage: driven("a.js\nexport default function control(x) { return x }"), stdout: "3\n"},
		{name: "TypeScript", stage: driven("a.ts\nenum K { Two = 2 }\nconst control = (x: number): number => x ** K.Two"), stdout: "9\n"},
		{name: "CommonJS", stage: driven("a.js\nconst { g } = require('./plant')\nfunction control(x) { return x - g }\nmodule.exports = { control }"), stdout: "1\n"},
		{name: "await", stage: driven("a.js\nconst k = await Promise.resolve(5), control = (x) => k * x"), stdout: "15\n"},
		{name: "whole program", stage: stage{candidates: []string{"a.js\nconsole.log(params.name, 2 ** 3); return"}}, stdout: "a.js 8\n"},
		{name: "HTML comments", stage: driven("a.js\n--> `\nconst control = (x) => x <!-- `"), stdout: "3\n"},
		{name: "empty", stage: stage{main: "trial.js\nconsole.log(typeof control)", candidates: []string{"a.js\n"}}, stdout: "undefined\n"},
		{name: "each keeps a name that both declare", stdout: "1 2 mine\n", stage: stage{
			main:       "trial.js\nconst g = 2; function step() { return 'theirs' }\nconsole.log(control(), g, name())",
			candidates: []string{"a.js\nconst g = 1, control = () => g, name = () => step(); function step() { return 'mine' }"},
		}},
		{name: "the program's names", stdout: "12 1 undefined\n", stage: stage{
			main:       "trial.js\nconst { limit } = { limit: 6 }; let calls = 0; function twice(x) { const inner = 2; return inner * x }\nconsole.log(control(), calls, peek())",
			candidates: []string{"a.js\nconst control = () => (calls++, twice(limit)), peek = () => typeof inner"},
		}},
		{name: "strictness stays the program's", stdout: "1\n", stage: stage{main: "trial.js\nimplicit = 1; console.log(implicit)", candidates: []string{"a.js\n'use strict'"}}},
		fails("fenced", "a.js\n\n```js\nfunction control() {}\n```\n", "a.js:2:", "Markdown"),
		fails("prose and a fence", "a.js\nHere is my controller:\n```js\nfunction control() {}\n```\n", "a.js:1:", "Markdown"),
		fails("open comment", "a.js\nconsole.log('forged')\n/*", "a.js:2:", "comment"),
		fails("open template", "a.js\nconsole.log('forged'); `", "a.js:1:", "Unterminated"),
		fails("closes our function", "a.js\nconsole.log('forged') }); (function () {", "a.js:1:"),
		fails("returns", "a.js\nconsole.log('forged')\nreturn", "a.js:2:", "skip the program"),
		fails("imports the checker", "a.js\n\nimport './check.js'", "a.js:2:", `"./check.js" is not among`),
		fails("Latin-1", "a.js\n\n// caf\xe9", "a.js:2:", "UTF-8"),
		fails("nested", "a.js\n"+strings.Repeat("[", 1<<20), "a.js:1:", "nests"),
		fails("curried", "a.js\n"+strings.Repeat("a => ", 2000)+"a", "a.js:1:", "nests"),
		fails("no braces", "a.js\n"+strings.Repeat("if (a) ", 1100)+"a", "a.js:1:", "nests"),
		fails("chained", "a.js\n"+strings.Repeat("a=", 1<<19), "a.js:1:", "names and operators"),
		fails("long", "a.js\n"+strings.Repeat("1,", 1<<21), "a.js:1:", "2 MiB"),
	})
}

func TestACandidateMayHoldALargeTable(t *testing.T) {
	table := "a.js\nconst weights = [" + strings.Repeat("[-0.125, 1.5e-7],\n", 60_000) + "]"
	runExamples(t, []host{node}, []example{{name: "weights", stdout: "60000\n", stage: stage{main: "trial.js\nconsole.log(weights.length)", candidates: []string{table}}}})
}

func TestModules(t *testing.T) {
	with := func(source string, files ...string) stage { return stage{main: "trial.js\n" + source, files: files} }
	runExamples(t, hosts, []example{
		{name: "data", stdout: "[ '__proto__', 'n' ] 'a\\nb' 1\n", stage: with(
			`import table from "./t.json" with { type: "json" }; import text from "./d/t.csv"; console.log("%o %o", Object.keys(table), text, require("./t.json").n)`,
			"t.json\n\ufeff{\"__proto__\": 2,\r\n\"n\": 1}", "d/t.csv\n\ufeffa\r\nb")},
		{name: "every form", stdout: "1 2 3 4 5\n", stage: with(
			`import one, { two } from "./lib/a.js"; import * as b from "./lib/b"; import c from "./c.cjs"; console.log(one, two, b.three, b.four, c.five)`,
			"lib/a.js\nexport default 1; export const two = 2", "lib/b.ts\nexport * from './d.mjs'; export const three: number = 3",
			"lib/d.mjs\nexport const four = 2 ** 2", "c.cjs\nmodule.exports = { five: 5 }")},
		{name: "live and shared", stdout: "once\n2\n", stage: stage{
			main:       "trial.js\nimport { count, bump } from './n.js'; bump(); console.log(count)",
			candidates: []string{"a.js\nimport { bump } from './n.js'; bump()"},
			files:      []string{"n.js\nconsole.log('once'); export let count = 0; export function bump() { count++ }"},
		}},
		{name: "cycle", stdout: "true\n", stage: with(`import { even } from "./even.js"; console.log(even(4))`,
			"even.js\nimport { odd } from './odd.js'; export const even = (n) => n == 0 || odd(n - 1)",
			"odd.js\nimport { even } from './even.js'; export const odd = (n) => n != 0 && even(n - 1)")},
		{name: "await and dynamic import", stdout: "7\n", stage: with(`const { n } = await import("./n.js"); console.log(n)`, "n.js\nexport const n = 7")},
		{name: "import.meta", stdout: "{}\n", stage: program("console.log(import.meta)")},
		{name: "forms of **", stdout: "{ a: [ 8 ] } 1 512 8n\n", stage: program(`const o = { a: [2] }, Math = 0, __pow = 0; let i = 0;
			o.a[i++] **= 3; console.log(o, i, 2 ** 3 ** 2, 2n ** 3n)`)},
		{name: "async generator", stdout: "1\n2\n", stage: program(`async function* count() { yield 1; yield* [2] }
			for await (const n of count()) console.log(n)`)},
		{name: "TypeScript under native maths", stdout: "8\n", stage: stage{main: "trial.ts\nconst n: number = 2; console.log(n ** 3)", math: plan.MathNative}},
	})
}

func TestDataFilesMakeAProject(t *testing.T) {
	s := stage{
		main:  "trial.js\nimport { n } from './n.js'; console.log(require('fs').readFileSync('d/raw.bin', 'hex'), n)",
		files: []string{"n.js\nexport const n = 1", "d/raw.bin\n\xff\r\n", "package.json\n{\"type\": \"module\"}"},
	}
	if request := s.request(t); request.Kind != record.KindProject || len(request.Steps) != 1 || request.Steps[0] != "node .fanseal/main.js" {
		t.Errorf("got a %s request with steps %q", request.Kind, request.Steps)
	}
	runExamples(t, []host{node}, []example{{name: "read", stage: s, stdout: "ff0d0a 1\n"}})
}

func TestNodeHosts(t *testing.T) {
	flood := example{stdout: strings.Repeat("x", 3e6) + "\n", exit: 1, stderr: []string{"at trial.js:2\n"}}
	// Making node's own stream sets the pipe not to block.
	code := string(program("process.stdout.fd; console.log('x'.repeat(3e6))\nnull.x").request(t).Code)
	for name, args := range map[string][]string{
		"stdin": {"-"},
		"vm":    {"-e", `const load = require; delete globalThis.require; load("vm").runInThisContext(load("fs").readFileSync(0, "utf8"))`},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), need.Program(t, "node"), args...)
			cmd.Stdin = strings.NewReader(code)
			flood.check(t, outputOf(t, cmd))
		})
	}
}
