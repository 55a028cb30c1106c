//go:build linux

package e2e_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// conformanceCases are tests, each with what it must come to: "pass", or the start of why it fails or is declined.
// They run as sloppy code unless their front matter says otherwise.
var conformanceCases = []struct{ name, matter, text, want, onGoja string }{
	{"global", "", `var a; let b = 1; assert("a" in this && !delete this.a && !("b" in this)); assert.sameValue($262.evalScript("b"), 1)`, "pass", ""},
	{"untouched", "", `assert.sameValue(Reflect.ownKeys(this).filter((key) => /fanseal|^(params|process|require|gc)$/.test(String(key))).join(), "");
		assert(/native code/.test(Math.sin) && !Object.keys(this).includes("$262") && $262.global === this)`, "pass", ""},
	{"own-text", "", "assert.sameValue(`${function /* é */ f( ) {\r\n2 ** 3\u2028}}`, 'function /* é */ f( ) {\\r\\n2 ** 3\\u2028}')", "pass", ""},
	{"strict", "flags: [onlyStrict]", `assert.sameValue(function () { return this; }(), undefined)`, "pass", ""},
	{"raw", "flags: [raw]", `if (typeof assert != "undefined" || function () { return !this; }()) throw 1`, "pass", ""},
	{"breaks-all", "flags: [async, noStrict]", `Promise.resolve().then($DONE);
		for (const o of [Array.prototype, String.prototype, Function.prototype, Promise.prototype, Reflect, JSON]) for (const key of Object.getOwnPropertyNames(o)) delete o[key];
		delete Array.prototype[Symbol.iterator]; Object.prototype.get = Object.prototype.phase = "parse"; String = Object = globalThis = null`, "pass", ""},
	{"rejection", "", `Promise.reject(1)`, "pass", ""},
	{"prints-a-pass", "", `print('{"passed": true}'); print("Test262:AsyncTestComplete"); assert(false, "no")`, "fail Test262Error: no", ""},
	{"unprintable", "", `throw Object.create(null)`, "fail a value that cannot be printed", ""},
	{"overflow", "", `(function f() { f(); })()`, "fail ", ""},
	{"never-done", "flags: [async, noStrict]", ``, "fail the async test never called $DONE", ""},
	{"done-twice", "flags: [async, noStrict]", `$DONE(); Promise.resolve("late").then($DONE)`, "fail Test262:AsyncTestFailure:late", ""},
	{"jobs-wait", "", `var ran = false; Promise.resolve().then(() => ran = true); $262.evalScript("1"); assert(!ran)`, "pass", ""},
	{"early-error", "negative: {phase: parse, type: SyntaxError}", `let a; let a`, "pass", ""},
	{"throws", "negative: {phase: runtime, type: Test262Error}", `assert(false)`, "pass", ""},
	{"wrong-phase", "negative: {phase: parse, type: SyntaxError}", `throw new SyntaxError()`, "fail expected SyntaxError in the parse phase, and the script was accepted", ""},
	{"too-early", "negative: {phase: runtime, type: SyntaxError}", `)`, "fail expected SyntaxError in the runtime phase, and got SyntaxError", ""},
	{"wrong-type", "negative: {phase: runtime, type: TypeError}", `missing`, "fail expected TypeError in the runtime phase, and got ReferenceError", ""},
	{"no-error", "negative: {phase: runtime, type: TypeError}", ``, "fail expected TypeError in the runtime phase, and nothing", ""},
	{"harness-throws", "includes: [throws.js]\nnegative: {phase: runtime, type: TypeError}", ``, "fail TypeError: early (in harness/throws.js)", ""},
	{"eval-script", "", `try { $262.evalScript(")"); } catch (e) { var thrown = e; } assert(thrown instanceof SyntaxError)`, "pass", ""},
	{"detach", "", `var bytes = new Uint8Array(4); $262.detachArrayBuffer(bytes.buffer); $262.gc(); assert.sameValue(bytes.length, 0)`, "pass", ""},
	{"realm", "", `var other = $262.createRealm(); other.evalScript("var a = []"); assert(other.global.a instanceof other.global.Array && other.global.Array !== Array)`, "pass", "declined $262.createRealm"},
	{"undetectable", "", `var all = $262.IsHTMLDDA; assert(typeof all == "undefined" && all !== undefined && all() === null)`, "pass", "declined $262.IsHTMLDDA"},
	{"caught-decline", "negative: {phase: runtime, type: TypeError}", `try { $262.agent; } catch {} null.x`, "declined $262.agent", ""},
	{"module-syntax", "flags: [module]\nnegative: {phase: parse, type: SyntaxError}", `export {`, "pass", "declined modules"},
	{"module-link", "flags: [module]\nnegative: {phase: resolution, type: SyntaxError}", `import { absent } from "./a_FIXTURE.js"`, "pass", "declined modules"},
	{"module-bad-import", "flags: [module]\nnegative: {phase: resolution, type: SyntaxError}", `import "./bad_FIXTURE.js"`, "pass", "declined modules"},
	{"module-throws", "flags: [module]", `await 1; assert(false, "late")`, "fail Test262Error: late", "declined modules"},
	{"module-cycle", "flags: [module]", `import { a } from "./a_FIXTURE.js"; import * as self from "./module-cycle.js"; export var b = a; assert.sameValue(self.b, 1)`, "pass", "declined modules"},
	{"module-json", "flags: [module]", `import data from "./data_FIXTURE.json" with { type: "json" }; assert(data instanceof Array)`, "pass", "declined modules"},
	{"import", "flags: [async, noStrict]\nfeatures: [dynamic-import]", `import("./a" + "_FIXTURE.js").then((m) => assert.sameValue(m.a, 1)).then($DONE, $DONE)`, "pass", "declined modules"},
	{"import-no-files", "flags: [async, noStrict]\nfeatures: [dynamic-import]", `Promise.any([import("fs"), import("../sweep.yaml")]).then($DONE, () => $DONE())`, "pass", "declined modules"},
}

func TestTest262InEveryKindOfRoom(t *testing.T) {
	u := newFastUser(t)
	u.copyExample("test262")
	u.must(os.RemoveAll(u.Path("test")))
	u.writeAll(`-- harness/throws.js --
throw new TypeError("early");
-- test/a_FIXTURE.js --
export { one as a } from "./b_FIXTURE.js";
-- test/b_FIXTURE.js --
export const one = 1;
-- test/bad_FIXTURE.js --
0++;
-- test/data_FIXTURE.json --
[]
`)
	for _, c := range conformanceCases {
		if !strings.Contains(c.matter, "flags") {
			c.matter += "\nflags: [noStrict]"
		}
		u.Write("test/"+c.name+".js", "/*---\n"+c.matter+"\n---*/\n"+c.text)
	}
	u.Write("sweep.yaml", u.Read("sweep.yaml")+"fresh: program\n")
	process := testbed.Bubblewrap(t)
	u.Run("enqueue", "sweep.yaml", "-rooms", u.rooms([]string{"quickjs", "goja", "node", "bun"}, process), "-bundle", "out").Want(0)

	b, runs := u.read()
	got := map[string]string{}
	for _, run := range runs {
		outcome := "declined " + strings.TrimPrefix(run.Note, "this room has no ")
		if run.Unanswered != record.StatusDeclined {
			step := run.Answer.Last()
			outcome = map[record.Bytes]string{`{"passed": true}` + "\n": "pass", `{"passed": false}` + "\n": "fail "}[step.Stdout] + string(step.Stderr)
		}
		got[b.Plan.Problem(run.Trial).Name+" on "+run.Room] = outcome
	}
	for _, c := range conformanceCases {
		for _, room := range b.Tally.Rooms() {
			want, where := c.want, "test/"+c.name+".js on "+room.Name
			if room.Name == "goja" && c.onGoja != "" || room.Name == "bun" && c.name == "undetectable" {
				want = c.onGoja
			}
			if !strings.HasPrefix(got[where], want) {
				t.Errorf("%s: %q, want %q", where, got[where], want)
			}
		}
	}
	if len(got) != 5*len(conformanceCases) {
		t.Errorf("five rooms gave %d answers to %d tests", len(got), len(conformanceCases))
	}
}

func TestAProgramGetsNoneOfABareScriptsHost(t *testing.T) {
	u := newFastUser(t)
	u.sweep(`"bare realm"; console.log(JSON.stringify({ host: Object.keys($fanseal.host).filter((key) => key != "math").sort().join() }))`, "agree: {copies: all}")
	u.Run("enqueue", "sweep.yaml", "-room", "quickjs,goja,node", "-bundle", "out").Want(0)
	u.Run("report", "out", "-show", "0").Want(0, `{"host":"exit,run,wait,write"}`)
}

func TestTest262NightAfterNight(t *testing.T) {
	u := newUser(t)
	u.copyExample("test262")
	night := func(name string) {
		u.Run("enqueue", "sweep.yaml", "-bundle", name).Want(1, "on quickjs and goja")
	}
	night("1")
	u.Run("report", "1", "-format", "markdown").Want(1, "Mismatches (1)", "goja: ReferenceError: SharedArrayBuffer is not defined")
	u.Run("report", "1", "-known", "known.yaml").Want(0, "Known differences (1)", "Unsupported trials (2)", "goja: this room has no modules", "pass in no room (2)")
	u.Run("report", "1", "-known", "known.yaml", "-format", "junit").Want(0, `tests="11" failures="0" errors="0" skipped="5"`)

	// The checkout gains and loses tests, which renumbers the trials.
	u.must(os.Remove(u.Path("test/built-ins/Array/shuffle.js")))
	u.Write("test/built-ins/Atomics/a.js", "Atomics.load;")
	u.Write("test/a.js", "/*---\nflags: [\n---*/")
	night("2")
	u.Run("report", "2", "-baseline", "1", "-known", "known.yaml").Want(0, "Added trials (4)", "Removed trials (2)", "Known differences (3)", "front matter cannot be read")

	u.must(os.Remove(u.Path("harness/sameItems.js")))
	u.edit("test/language/with-in-strict-mode.js", "onlyStrict", "noStrict")
	night("3")
	u.Run("report", "3", "-baseline", "2").Want(1, "can no longer run: 4", "it ran on quickjs and goja in the baseline; harness/sameItems.js is missing")
	u.Run("report", "3", "-baseline", "3").Want(0)
	u.Write("lost.yaml", `known: [{params: {problem: "test/*/{Array,Promise}/*.js"}, cause: unsupported, reason: The helper is gone.}]`)
	u.Run("report", "3", "-baseline", "2", "-known", "lost.yaml").Want(0, "Known differences (4)")
	u.Run("report", "-history", "1", "2", "3", "-o", "site").Want(0)
	if page := u.Read("site/index.html"); !strings.Contains(page, "Loss of support in 4 trials") {
		t.Error("the history does not show the trials that can no longer run")
	}
}

func TestTheGateNoticesOneRoomThatNowDeclines(t *testing.T) {
	u := newUser(t)
	u.copyExample("test262")
	u.Write("sweep.yaml", "suite: {format: test262, path: ., include: [test/a.js]}\nagree: {copies: all}\n")
	rooms := u.rooms([]string{"quickjs", "goja"}, providers.Config{Name: "second", Provider: "quickjs"})
	for i, text := range []string{"", "$262.createRealm()", "throw 1"} {
		u.Write("test/a.js", "/*---\nflags: [noStrict]\n---*/"+text)
		u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", strconv.Itoa(i)).Want(0)
	}
	u.Run("report", "1", "-replay", "-room", "quickjs,goja").Want(0, "1 the same, 0 different", "left out 1 run that your rooms cannot make")
	u.Write("test/a.js", "/*---\nflags: [noStrict]\n---*/$262.createRealm()")
	u.Run("enqueue", "sweep.yaml", "-debug", "0", "-room", "goja").Want(1, "the room goja cannot run this trial: this room has no $262.createRealm")
	u.Run("report", "1", "-baseline", "0").Want(1, "it ran on goja in the baseline; goja: this room has no $262.createRealm")
	for room, code := range map[string]int{"goja": 0, "second": 1} {
		u.Write("known.yaml", "known: [{params: {name: test}, cause: unsupported, rooms: ["+room+"], reason: It has one realm.}]")
		u.Run("report", "1", "-baseline", "0", "-known", "known.yaml").Want(code)
	}
	u.Run("report", "2", "-baseline", "1").Want(1, "passed was true, and is now false; goja: 1")
	u.Run("report", "-history", "0", "1", "2", "-o", "site").Want(0)
	if page := strings.ToLower(u.Read("site/index.html")); !strings.Contains(page, "it runs again") || !strings.Contains(page, "worse score") {
		t.Error("the history does not end the loss of support, and begin a worse score")
	}
}
