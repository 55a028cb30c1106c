package embedded_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// say prints a line in a bare job.
const say = `var say = (text) => __fanseal.write(1, text + "\n");`

func TestHostContract(t *testing.T) {
	// Reading this as a source map would be a syntax error.
	notAMap := filepath.Join(t.TempDir(), "host.map")
	if err := os.WriteFile(notAMap, []byte("not JSON"), 0o600); err != nil {
		t.Fatal(err)
	}
	mapComment := "1\n//# sourceMappingURL=" + filepath.ToSlash(notAMap)
	cases := []struct {
		name, code string
		exitCode   int
		stdout     string
		inStderr   string
	}{
		{name: "sloppy global script", code: `undeclared = 1; var v = 2; say(this.undeclared + this.v)`, stdout: "3\n"},
		{name: "the host can be deleted", code: `var h = __fanseal; h.write(1, delete globalThis.__fanseal + typeof __fanseal)`, stdout: "trueundefined"},
		{name: "text is UTF-8", code: `say("\0\xe9\u20ac\ud83d\ude00"); say("\xe9")`, stdout: "\x00é€😀\né\n"},
		{name: "a NUL in the code", code: "say('a\x00b')", stdout: "a\x00b\n"},
		{name: "a rope", code: `let s = ""; for (let i = 0; i < 100; i++) s += "x".repeat(999); say(s)`, stdout: strings.Repeat("x", 99900) + "\n"},
		{name: "odd arguments", code: `var w = __fanseal.write; w(); w(1); w(3, "x"); w(1, {toString() { w(1, "y") }}); __fanseal.exit()`},
		{name: "jobs follow the script", code: `Promise.resolve().then(() => say(2)).then(() => say(3)); say(1)`, stdout: "1\n2\n3\n"},
		{name: "a throw drops the jobs", code: `Promise.resolve().then(() => __fanseal.exit(0)); throw 7`, exitCode: 1, inStderr: "7"},
		{name: "exit in a job", code: `(async () => { try { await 0; __fanseal.exit(5) } catch { say("caught") } })().finally(() => say("later"))`, exitCode: 5},
		{name: "exit in an iterator", code: `function* g() { try { yield } finally { say("closed"); for (;;); } } for (const _ of g()) __fanseal.exit(6)`, exitCode: 6},
		{name: "exit takes the low byte", code: `__fanseal.exit(-1)`, exitCode: 255},
		{name: "the first rejection is reported", code: `for (let i = 0; i < 50; i++) Promise.reject("no. " + i + ".")`, exitCode: 1, inStderr: "no. 0."},
		{name: "handled rejections hold no memory", code: `(async () => { for (let i = 0; i < 200; i++) await Promise.reject(new ArrayBuffer(1 << 20)).catch(() => {}) })()`},
		{name: "the runtime reports", code: `function __fanseal_uncaught(e) { say("got " + e.message) } throw new Error("it")`, exitCode: 1, stdout: "got it\n"},
		{name: "the runtime reports a rejection", code: `function __fanseal_uncaught(e) { say(e) } Promise.reject("it")`, exitCode: 1, stdout: "it\n"},
		{name: "the runtime reports an overflow", code: `function __fanseal_uncaught(e) { say(/stack/.test(e.message)) } (function f() { f(); f() })()`, exitCode: 1, stdout: "true\n"},
		{name: "an unprintable exception", code: `throw Object.create(null)`, exitCode: 1, inStderr: "cannot be printed"},
		{name: "a syntax error", code: `say(1); }`, exitCode: 1, inStderr: "SyntaxError"},
		{name: "stacks have lines", code: "\n\nnull.x", exitCode: 1, inStderr: "main.js:3"},
		{name: "stacks have lines in eval", code: `(0, eval)("\n\n\n\nthrow new Error()")`, exitCode: 1, inStderr: ":5:"},
		{name: "source maps are off", code: "eval(" + strconv.Quote(mapComment) + "); Function(" + strconv.Quote(mapComment) + ");" + mapComment},
		{name: "the zone is UTC", code: `say(new Date(0).getHours() + " " + new Date(1.6e12).getTimezoneOffset())`, stdout: "0 0\n"},
		{name: "recursion of a useful depth", code: `const sum = (n) => n ? n + sum(n - 1) : 0; say(sum(2000))`, stdout: "2001000\n"},
		{name: "garbage does not count", code: `for (let i = 0; i < 300; i++) { const a = {b: new ArrayBuffer(1 << 20)}; a.self = a } say("ok")`, stdout: "ok\n"},
		{name: "half the limit is usable", code: `const a = []; while (a.length < 32) a.push(new ArrayBuffer(1 << 20)); say(a.length)`, stdout: "32\n"},
		{name: "growing values keep their content", code: `const a = []; for (let i = 0; i < 5000; i++) a.push("x".repeat(999) + i); say(a.join("").length + a[4321].slice(-5))`, stdout: "5013890x4321\n"},
	}
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				out := run(t, room, bare(say+c.code)).Result.Output
				if out.ExitCode != c.exitCode || string(out.Stdout) != c.stdout ||
					!strings.Contains(string(out.Stderr), c.inStderr) || c.inStderr == "" && out.Stderr != "" {
					t.Errorf("exit code %d, stdout %.200q, stderr %.400q", out.ExitCode, out.Stdout, out.Stderr)
				}
			})
		}
	})
}

func TestRandomAndClockAreLive(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		seen := map[string]bool{}
		for range 5 {
			before := time.Now().UnixMilli()
			out := run(t, room, bare(say+`say(Math.random() + " " + Date.now())`)).Result.Stdout
			random, clock, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
			if now, err := strconv.ParseInt(clock, 10, 64); err != nil || now < before || now > time.Now().UnixMilli() {
				t.Errorf("Date.now() is %q in a run that began at %d", clock, before)
			}
			if seen[random] {
				t.Errorf("Math.random() began with %s twice", random)
			}
			seen[random] = true
		}
	})
}

func TestMemoryEndings(t *testing.T) {
	hogs := map[string]string{
		"caught":       `try { const a = []; for (;;) a.push(new ArrayBuffer(1 << 20)) } catch (e) { __fanseal.exit(1) }`,
		"small blocks": `let list; for (;;) list = {list, pad: [1, 2, 3, 4, 5, 6, 7, 8]}`,
		"one block":    `new ArrayBuffer(300 << 20)`,
		"a vast block": `new ArrayBuffer(2 ** 31 - 1)`,
	}
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		for name, code := range hogs {
			job := bare(code)
			job.MemoryBytes = 16 << 20
			if answer := run(t, room, job); answer.Ending != record.EndMemory {
				t.Errorf("%s: ending %s, stderr %.200q", name, answer.Ending, answer.Result.Stderr)
			}
		}
		// Saying so does not make it so.
		if answer := run(t, room, bare(`throw new Error("out of memory")`)); answer.Ending != record.EndExit {
			t.Errorf("a false alarm has the ending %s", answer.Ending)
		}
	})
}

func TestEachJobHasItsOwnMemoryLimit(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		job := bare(`var kept = new ArrayBuffer(48 << 20)`)
		for _, step := range []struct {
			mebibytes int64
			want      record.Ending
		}{{64, record.EndOK}, {4, record.EndMemory}, {1 << 20, record.EndOK}} {
			job.MemoryBytes = step.mebibytes << 20
			if got := run(t, room, job).Ending; got != step.want {
				t.Errorf("under %d MiB the ending is %s, want %s", step.mebibytes, got, step.want)
			}
		}
	})
}

func TestOutputSurvivesAKill(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		job := bare(say + `say("before"); for (;;);`)
		job.Request.TimeoutMS = 5000
		if answer := run(t, room, job); answer.Ending != record.EndTimeout || answer.Result.Stdout != "before\n" {
			t.Errorf("a timeout gave %+v", answer)
		}
		job = bare(say + `say("before"); for (const a = []; ; ) a.push({})`)
		job.MemoryBytes = 16 << 20
		if answer := run(t, room, job); answer.Ending != record.EndMemory || answer.Result.Stdout != "before\n" {
			t.Errorf("the memory limit gave %+v", answer)
		}
	})
}

func TestNativeRecursionIsNoCrash(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		for _, code := range []string{
			`JSON.parse("[".repeat(1e6))`,
			`const a = {get x() { return this.x }}; a.x`,
			`const f = () => [0].map(f); f()`,
		} {
			job := bare(code)
			job.MemoryBytes = 1 << 30
			if answer := run(t, room, job); answer.Ending != record.EndExit {
				t.Errorf("%s: ending %s, stderr %.200q", code, answer.Ending, answer.Result.Stderr)
			}
		}
	})
}
