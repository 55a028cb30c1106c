package liveio

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const ok = `"ok":true`

var editEvery = flag.Int("edit-every", 40, "of so many calls in the largest bundle, one is dropped and changed")

func failure(c code) string { return `"code":"` + string(c) + `"` }

func TestEachRequestAndEachErrorThatASessionSurvives(t *testing.T) {
	c := newClient(t)
	c.hear(c.send(`"about": true`), `"batch":"`, `"provider":"bubblewrap"`)
	session := c.open(`"label": "first", "workdir": "/srv/app", "env": {"A": "a", "B": "b"}, "memory": "64MiB"`)
	for _, step := range [][]string{
		{`"run": "pwd; echo $A$B >&2; exit 3", "env": {"B": "c"}`, `"exit_code":3,"ending":"exit","stdout":"/srv/app\n","stderr":"ac\n"`},
		{`"write": "in/blob", "content": {"base64": "/wA="}`, ok},
		{`"exec": ["cat", "blob", "-"], "cwd": "in", "stdin": "x"`, `"ending":"ok","stdout":{"base64":"/wB4"}`},
		{`"read": "/srv/app/in/blob", "max_bytes": 1`, `"content":{"base64":"/w=="}`},
		{`"exec": ["wc", "-c"], "stdin": "` + strings.Repeat("x", 300_000) + `"`, `"stdout":"300000\n"`},
		{`"write": "/tmp/empty", "content": ""`, ok},
		{`"read": "/tmp/empty"`, `"content":""`},
		{`"run": "sleep 600", "timeout": "50ms"`, `"ending":"timeout"`},
		{`"exec": ["no-such-program"]`, `"exit_code":127`},
		{`"label": "second"`, ok},

		{`"read": "absent"`, failure(codeNotFound)},
		{`"read": "in"`, failure("is_folder")},
		{`"write": "in", "content": "x"`, failure("is_folder")},
		{`"write": "in/blob/below", "content": "x"`, failure("not_folder")},
		{`"write": "/usr/bin/new", "content": "x"`, failure("permission")},
		{`"write": "/dev/full", "content": "x"`, failure("no_space")},
		{`"run": "true", "user": "root"`, failure(codeUnsupported)},
		{`"process": "absent", "do": "kill"`, failure("no_process")},
		{`"process": "absent", "do": "wait"`, failure(codeBadRequest)},
		{`"rnu": "true"`, failure(codeBadRequest)},
		{`"run": "true", "run": "false"`, failure(codeBadRequest)},
		{`"label": ""`, failure(codeBadRequest)},
		{`"close": true, "run": "true"`, failure(codeBadRequest)},
		{`"close": false`, failure(codeBadRequest)},

		{`"run": "echo alive"`, `"stdout":"alive\n"`},
		{`"close": true`, `"outputs":{}`, `"attempt":"` + c.attempts},
		{`"run": "true"`, failure(codeBadRequest), "no such session"},
	} {
		c.hear(c.send(session+step[0]), step[1:]...)
	}
	for keys, want := range map[string]code{
		`"run": "true"`:                      codeBadRequest,
		`"open": true`:                       codeBadRequest,
		`"open": {"memroy": 1}`:              codeBadRequest,
		`"open": {"context": "."}`:           codeBadRequest,
		`"open": {"workdir": "relative"}`:    codeBadRequest,
		`"open": {"env": {"A": "\u0000"}}`:   codeBadRequest,
		`"open": {"image": "python:3-slim"}`: codeUnsupported,
	} {
		c.hear(c.send(keys), failure(want))
	}
	if _, runs := c.sealed(); runs[0].Asked.Label != "first" || !slices.ContainsFunc(runs, func(r *bundle.Run) bool { return r.Asked.Label == "second" }) {
		t.Error("the bundle lacks a label")
	}
}

// Only a room with many users can give the first.
func TestTheCodesOfOtherRefusals(t *testing.T) {
	for detail, want := range map[string]code{"ada: " + string(providers.NoUser): "no_user", "something else": codeRefused} {
		if got := codeOf(refusal(&record.Result{Outcome: providers.OutcomeRefused, OutcomeDetail: detail})); got != want {
			t.Errorf("%q has the code %s", detail, got)
		}
	}
}

func TestAProcessIsFollowedAndItsAttemptIsInOrder(t *testing.T) {
	c := newClient(t)
	session := c.open(`"env": {"A": "a"}`)
	cat := c.send(session + `"start": ["cat"], "process": "p"`)
	c.hear(cat, `"started":true`)
	c.hear(c.send(session+`"start": ["true"], "process": "p"`), failure(codeBadRequest))
	c.sendLine(`{"id": ` + cat + `, "about": true}`)
	c.hear(cat, failure(codeBadRequest), "still to be answered")
	c.hear(c.send(session+`"process": "p", "stdin": "one"`), ok)
	c.hear(cat, `"stdout":"one"`)
	c.hear(c.send(session+`"process": "p", "do": "end_input"`), ok)
	c.hear(cat, `"exit_code":0,"ending":"ok","stdout":""`)
	streamed := c.send(session + `"run": "printf two >&2", "stream": true`)
	c.hear(streamed, `"stderr":"two"`)
	c.hear(streamed, ok, `"stderr":""`)

	if _, runs := c.sealed(); runs[len(runs)-1].Answer.Last().Stderr != "two" ||
		!slices.ContainsFunc(runs, func(r *bundle.Run) bool {
			return r.Asked.Action() == record.ActionWait && r.Answer.Last().Stdout == "one"
		}) {
		t.Error("the bundle lacks output that was streamed")
	}
	c.editCalls(1)
	files, _ := filepath.Glob(c.attempts + "/*.jsonl")
	text, err := os.ReadFile(files[0])
	need.NoError(t, err)
	const want = `{"start":["cat"],"process":"p","env":{"A":"a"}}
{"process":"p","stdin":"one"}
{"process":"p","do":"end_input"}
{"process":"p","do":"wait"}
{"exec":["sh","-c","printf two >&2"],"env":{"A":"a"}}
`
	if string(text) != want {
		t.Errorf("the attempt is\n%s", text)
	}
}

// startSleeper returns the id of a command that has begun, and does not end by itself.
func (c *client) startSleeper(session string) string {
	c.t.Helper()
	id := c.send(session + `"run": "echo begun; exec sleep 600", "stream": true`)
	c.hear(id, "begun")
	return id
}

func TestWhatIsCutShortIsStillAnsweredAndRecorded(t *testing.T) {
	c := newClient(t)
	first, second := c.open(""), c.open("")
	cancelled, closed, abandoned := c.startSleeper(first), c.startSleeper(first), c.startSleeper(second)
	c.hear(c.send(`"cancel": `+cancelled), ok)
	c.hear(cancelled, `"exit_code":137`)
	c.hear(c.send(first+`"run": "ps -eo args | grep -c 'sleep 60[0]'"`), `"stdout":"1\n"`)
	c.hear(c.send(first+`"close": true`), ok)
	c.hear(closed, `"exit_code":137`)
	_, runs := c.sealed()
	c.hear(abandoned, `"exit_code":137`)
	if runs = slices.DeleteFunc(runs, func(r *bundle.Run) bool { return r.Answer.Last().Stdout != "begun\n" }); len(runs) != 3 {
		t.Errorf("the bundle has the output of %d", len(runs))
	}
}

func TestAnInterruptLosesTheSessionsAndSeals(t *testing.T) {
	c := newClient(t)
	sleeper := c.startSleeper(c.open(""))
	c.interrupt()
	c.hear(sleeper)
	if _, runs := c.sealed(); len(runs) != 2 {
		t.Errorf("the bundle has %d calls", len(runs))
	}
}

func TestManySessionsWithOverlappingCalls(t *testing.T) {
	const sessions, overlapping = 32, 2
	c := newClient(t)
	var opened, agents sync.WaitGroup
	opened.Add(sessions)
	for i := range sessions {
		agents.Go(func() {
			session := c.open(fmt.Sprintf(`"label": "agent %d"`, i))
			opened.Done()
			opened.Wait()
			var calls []string
			for range overlapping {
				calls = append(calls, c.send(session+fmt.Sprintf(`"run": "printf %d, >>/tmp/mine"`, i)))
			}
			for _, id := range calls {
				c.hear(id, `"ending":"ok"`)
			}
			c.hear(c.send(session+`"read": "/tmp/mine"`), `"content":"`+strings.Repeat(fmt.Sprint(i, ","), overlapping)+`"`)
			c.hear(c.send(session+`"close": true`), ok)
		})
	}
	agents.Wait()
	if b, runs := c.sealed(); b.Trials() != sessions || len(runs) != sessions*(overlapping+2) {
		t.Errorf("the bundle has %d sessions and %d calls", b.Trials(), len(runs))
	}
	c.editCalls(*editEvery)
}

// editCalls checks, for one call in so many, that the sealed bundle fails with it dropped or changed.
func (c *client) editCalls(every int) {
	var text bytes.Buffer
	segments, _ := filepath.Glob(c.folder + "/segments/*")
	for _, segment := range segments {
		zipped, err := os.ReadFile(segment)
		need.NoError(c.t, err)
		reader, err := gzip.NewReader(bytes.NewReader(zipped))
		need.NoError(c.t, err)
		_, err = text.ReadFrom(reader)
		need.NoError(c.t, err)
	}
	lines, path := slices.Collect(strings.Lines(text.String())), filepath.Join(c.t.TempDir(), "edited.jsonl")
	readWith := func(at int, line string) error {
		need.NoError(c.t, os.WriteFile(path, []byte(strings.Join(slices.Concat(lines[:at], []string{line}, lines[at+1:]), "")), 0o644))
		_, err := bundle.Read(c.t.Context(), bundle.InFile(path), nil)
		return err
	}
	need.NoError(c.t, readWith(0, lines[0]))
	var calls []int
	for at, line := range lines {
		if strings.HasPrefix(line, `{"type":"run"`) {
			calls = append(calls, at)
		}
	}
	if len(calls) == 0 {
		c.t.Fatal("the bundle has no calls")
	}
	for some := range slices.Chunk(calls, every) {
		at := some[len(some)-1]
		for _, instead := range []string{"", strings.Replace(lines[at], `"timeout_ms":8`, `"timeout_ms":7`, 1)} {
			if _, damaged := errors.AsType[*bundle.DamageError](readWith(at, instead)); !damaged {
				c.t.Errorf("line %d may be %.40q", at+1, instead)
			}
		}
	}
}

func TestRequestsWithNoIDGoOnBesideTheOthers(t *testing.T) {
	c := newClient(t)
	sleeper := c.startSleeper(c.open(""))
	for _, step := range [][2]string{
		{`{"run": "true"}`, "no session is open"},
		{`{"open": true}`, `{"ok":true,"trial":1}`},
		{`{"write": "a", "content": "mine"}`, `{"ok":true}`},
		{`{"run": "cat a; exit 3"}`, `{"ok":true,"exit_code":3,"ending":"exit","stdout":"mine","stderr":""}`},
		{`{"read": "a"}`, `{"ok":true,"content":"mine"}`},
		{`{"read": "absent"}`, "does not exist"},
		{`{"exec": ["true"]}`, `"ok":false`},
		{`{"close": true}`, `{"ok":true,"trial":1,"outputs":{},"attempt":`},
	} {
		c.sendLine(step[0])
		c.hear("", step[1])
	}
	c.sealed()
	c.hear(sleeper, ok)
}
