//go:build unix

package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/record"
)

var embeddedRooms = []string{"quickjs", "goja", "wasm"}

// writeAll writes the files of a txtar archive into the user's folder.
func (u user) writeAll(archive string) {
	u.TB.Helper()
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	u.must(err)
	u.must(os.CopyFS(u.Dir, files))
}

// everyRoom writes a rooms file with the embedded rooms, any further built-in ones, and one that has node.
func (u user) everyRoom(builtIn ...string) string {
	u.TB.Helper()
	u.needWasm()
	return u.rooms(append(builtIn, embeddedRooms...), testbed.Bubblewrap(u.TB))
}

// nodeRooms writes a rooms file with the given embedded rooms and two that have node.
func (u user) nodeRooms(builtIn ...string) string {
	u.TB.Helper()
	first := testbed.Bubblewrap(u.TB)
	second := first
	second.Name = "second"
	return u.rooms(builtIn, first, second)
}

// outputs returns what each room gave for each candidate file of the bundle "out", or for "" if it has none.
func (u user) outputs() map[string]map[string]record.Output {
	u.TB.Helper()
	b, runs := u.read()
	all := map[string]map[string]record.Output{}
	for _, run := range runs {
		name := ""
		if entry := b.Plan.Entry(b.Plan.CandidateOf(run.Trial)); entry != nil {
			name = entry.Name
		}
		if all[name] == nil {
			all[name] = map[string]record.Output{}
		}
		if run.Answer != nil {
			all[name][run.Room] = run.Answer.Last()
		}
	}
	return all
}

// wantStdout checks that each candidate printed its text and succeeded, in that many rooms.
func (u user) wantStdout(rooms int, want map[string]string) {
	u.TB.Helper()
	outputs := u.outputs()
	for name, stdout := range want {
		if len(outputs[name]) != rooms {
			u.TB.Errorf("%s ran in %d rooms, want %d", name, len(outputs[name]), rooms)
		}
		for room, got := range outputs[name] {
			if string(got.Stdout) != stdout || got.ExitCode != 0 {
				u.TB.Errorf("%s in %s: exit %d and %q, want %q\n%s", name, room, got.ExitCode, got.Stdout, stdout, got.Stderr)
			}
		}
	}
}

func TestJavaScriptProgramsDoAsUnderNode(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/javascript.txtar")
	need.NoError(t, err)
	// One async generator changes how its whole stage is sent, so those programs get a sweep of their own.
	groups := map[string]string{}
	for _, file := range archive.Files {
		if folder, _, _ := strings.Cut(file.Name, "/"); strings.HasPrefix(folder, "node-") {
			groups[folder] = "node"
		} else if bytes.Contains(file.Data, []byte("async function*")) {
			groups[folder] = "generators"
		} else if groups[folder] == "" {
			groups[folder] = "plain"
		}
	}
	if len(groups) < 50 {
		t.Fatalf("there are only %d programs", len(groups))
	}
	for _, group := range []string{"plain", "generators", "node"} {
		t.Run(group, func(t *testing.T) {
			u := newUser(t)
			own := slices.DeleteFunc(slices.Clone(archive.Files), func(file txtar.File) bool { return groups[strings.Split(file.Name, "/")[0]] != group })
			u.writeAll(string(txtar.Format(&txtar.Archive{Files: own})))
			need.Program(t, "bun")
			rooms, copies := u.everyRoom("node", "bun"), 6
			if group == "node" {
				rooms, copies = u.nodeRooms("quickjs"), 2
			}
			u.Write("sweep.yaml", "candidates: {files: '*/main.*'}\nfiles: ['*/**']\nagree: {copies: all}\nlimits: {time: 2m}\n")
			u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", "out")
			outputs := u.outputs()
			for _, file := range own {
				if !strings.HasPrefix(path.Base(file.Name), "main.") {
					continue
				}
				// A name is only as long as it must be.
				got, want := outputs[file.Name], u.Run(need.Program(t, "node"), file.Name)
				if got == nil {
					got = outputs[path.Base(file.Name)]
				}
				if len(got) != copies {
					t.Errorf("%s ran in %v", file.Name, slices.Collect(maps.Keys(got)))
				}
				for room, out := range got {
					if string(out.Stdout) != want.Stdout || out.ExitCode != want.Code {
						t.Errorf("%s in %s: exit %d and\n%s\nwant exit %d and\n%s\nstderr: %s", file.Name, room, out.ExitCode, out.Stdout, want.Code, want.Stdout, out.Stderr)
					}
				}
			}
		})
	}
}

func TestEmbeddedRoomsHaveTheSameGlobals(t *testing.T) {
	u := newUser(t)
	u.needWasm()
	u.writeAll(`-- sweep.yaml --
candidates: {files: "*.js"}
agree: {copies: all}
-- btoa.js --
console.log(btoa("a"))
-- all.js --
console.log(Object.getOwnPropertyNames(globalThis).sort().join(), Object.keys(globalThis).sort().join())
-- each.js --
console.log(typeof atob, typeof performance, typeof queueMicrotask, typeof DOMException, typeof WeakRef, typeof Array.fromAsync, typeof Symbol.dispose, typeof Atomics)
`)
	u.Run("enqueue", "sweep.yaml", "-room", strings.Join(embeddedRooms, ","), "-bundle", "out").Want(0)
	u.wantStdout(3, map[string]string{"btoa.js": "YQ==\n", "each.js": "function object function function function function symbol undefined\n"})
}

func TestACandidateImportsTheFileBesideIt(t *testing.T) {
	u := newUser(t)
	u.writeAll(`-- sweep.yaml --
program: trial.js
candidates: {files: "subs/*/main.js"}
files: [util.js, subs/imports/util.js, subs/requires/util.js]
-- trial.js --
console.log(whose)
-- util.js --
exports.name = "the root's"
-- subs/imports/util.js --
export const name = "its own"
-- subs/requires/util.js --
exports.name = "its own too"
-- subs/undeclared/util.js --
exports.name = "not declared"
-- subs/requires/main.js --
const whose = require("./util").name
`)
	for _, folder := range []string{"imports", "undeclared", "alone"} {
		u.writeAll("-- subs/" + folder + "/main.js --\n" + `import { name } from "./util.js"; const whose = name`)
	}
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0,
		`undeclared/main.js:1: "./util.js" is there, but is not among the files`, "since there is no subs/alone/util.js it gets the declared file util.js")
	u.wantStdout(2, map[string]string{"imports/main.js": "its own\n", "requires/main.js": "its own too\n", "alone/main.js": "the root's\n"})
	if got := u.outcomes("out", "name")["undeclared/main.js"]; got != "failed exit" {
		t.Errorf("the candidate whose file is not declared %s", got)
	}
}

func TestACandidateIsAModuleOfItsProgram(t *testing.T) {
	u := newUser(t)
	u.writeAll(`-- sweep.yaml --
program: trial.js
candidates: {files: "subs/*.js"}
agree: {copies: all}
-- trial.js --
function performance() { return 2 }
console.assert(double(1) == 2)
if (require.main === module) console.log(double(4))
-- subs/exports.js --
exports.double = (x) => performance() * x
-- subs/function.js --
module.exports = function double(x) { return 2 * x }
if (!module.parent) console.log("alone")
-- subs/main.js --
const double = (x) => 2 * x
function test() { require("assert").equal(double(1), 2); console.log("alone") }
if (require.main === module) test()
`)
	if said := u.Run("enqueue", "sweep.yaml", "-rooms", u.everyRoom(), "-bundle", "out").Want(0); strings.Contains(said.Stderr, "needs node") {
		t.Errorf("code that does not run needs nothing, but enqueue said:\n%s", said.Stderr)
	}
	u.wantStdout(4, map[string]string{"exports.js": "8\n", "function.js": "8\n", "main.js": "8\n"})
}

func TestAProgramThatNeedsNodeGoesToItsRooms(t *testing.T) {
	u := newUser(t)
	for source, why := range map[string]string{
		`require("node:assert")`: `require("node:assert")`, `import fs from "fs"`: `its import of "fs"`,
		`Buffer.from("a")`: "Buffer", `process.stdin.resume()`: "process.stdin",
	} {
		u.Run("enqueue", u.sweep(source), "-dry-run").Want(0, "trial.js needs node, for "+why, "local-2: provider bubblewrap")
	}
	u.Run("enqueue", u.sweep(`if (typeof Buffer == "function") Buffer.from("a"); try { require("fs") } catch {}`), "-dry-run").Want(0)

	sweep := u.sweep(`require("node:assert").ok(true); console.log(Buffer.from("a")[0])`)
	u.Run("enqueue", sweep, "-rooms", u.nodeRooms("quickjs", "goja"), "-bundle", "out").Want(0, "quickjs sits out")
	u.wantStdout(2, map[string]string{"": "97\n"})
}

func TestACandidateThatNeedsNodeFailsAlone(t *testing.T) {
	u := newUser(t)
	u.writeAll(`-- sweep.yaml --
program: trial.js
candidates: {files: "subs/*.js"}
-- trial.js --
console.log(new Buffer().size)
-- subs/plain.js --
class Buffer { size = 1 }
-- subs/tested.js --
import assert from "node:assert"
class Buffer { size = 2 }
assert.ok(new Buffer())
`)
	u.Run("enqueue", "sweep.yaml", "-room", "quickjs,goja", "-bundle", "embedded").Want(0, `tested.js needs node, for its import of "node:assert"`)
	u.Run("report", "embedded", "-show", "1").Want(0, "this room has none of node's modules")
	if got := u.outcomes("embedded", "name")["plain.js"]; got != "agreed" {
		t.Errorf("the candidate that needs no node %s", got)
	}
	u.Run("enqueue", "sweep.yaml", "-rooms", u.nodeRooms("quickjs", "goja"), "-bundle", "out").Want(0)
	u.wantStdout(2, map[string]string{"plain.js": "1\n", "tested.js": "2\n"})
}

func TestWhatTheEmbeddedRoomsLackIsNamedBeforeTheBatch(t *testing.T) {
	u := newUser(t)
	u.Run("enqueue", u.sweep(`console.log((1e4).toLocaleString())`), "-dry-run").Want(0, "trial.js uses toLocaleString")
	u.Write("README.md", "notes")
	u.Run("enqueue", u.sweep("1", "files: [README.md]"), "-dry-run").Want(0, "nothing imports the declared file README.md")
}

func TestTimersThatOutlastTheLimitTimeOut(t *testing.T) {
	u := newUser(t)
	u.writeAll(`-- sweep.yaml --
candidates: {files: "*.js"}
agree: {copies: all}
limits: {time: 500ms}
-- sleeps.js --
setTimeout(() => console.log("woke"), 3600e3)
-- repeats.js --
setInterval(() => {}, 50)
`)
	u.Run("enqueue", "sweep.yaml", "-rooms", u.everyRoom(), "-bundle", "out").Want(1)
	u.wantOutcomes("name", map[string]string{"sleeps.js": "failed timeout", "repeats.js": "failed timeout"})
	for name, rooms := range u.outputs() {
		for room, out := range rooms {
			if !out.TimedOut {
				t.Errorf("%s in %s: exit %d\n%s", name, room, out.ExitCode, out.Stderr)
			}
		}
	}
}

func TestPortableMathsChangesOnlyMaths(t *testing.T) {
	for _, maths := range []string{"portable", "native"} {
		t.Run(maths, func(t *testing.T) {
			u := newUser(t)
			u.writeAll(fmt.Sprintf(`-- sweep.yaml --
candidates: {files: "*.js"}
agree: {copies: all}
math: %s
-- name.js --
console.log(Math.cos.name, Math.hypot.length)
-- delegates.js --
async function* pass() { yield* { [Symbol.asyncIterator]: () => ({ next: () => ({ value: Promise.resolve(1) }) }) } }
pass().next().then(({ value }) => console.log(value instanceof Promise))
-- using.js --
{ using file = { [Symbol.dispose]() { console.log("closed") } }; console.log("open") }
-- source.js --
function kept( x ) { return x /* as written */ }
console.log(new Function("return " + (x => x ** 2))()(3), String(kept))
`, maths))
			u.Run("enqueue", "sweep.yaml", "-rooms", u.everyRoom(), "-bundle", "out")
			u.wantStdout(4, map[string]string{
				"name.js": "cos 2\n", "delegates.js": "true\n", "using.js": "open\nclosed\n",
				"source.js": "9 function kept( x ) { return x /* as written */ }\n",
			})
		})
	}
}

func TestALoneProgramIsAScript(t *testing.T) {
	u := newUser(t)
	sweep := u.sweep(`"use strict"; var x = 1; function f() {} let y = 2; console.log(globalThis.x, this.f === f, globalThis.y, Function("return y")())`, "agree: {copies: all}")
	u.Run("enqueue", sweep, "-rooms", u.everyRoom(), "-bundle", "out")
	u.wantStdout(4, map[string]string{"": "1 true undefined 2\n"})
}
