// Package hostedtest holds the helpers that the tests of the docker and bubblewrap rooms share.
package hostedtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Ample is long enough for anything that should happen soon, on a loaded machine.
const Ample = 3 * time.Minute

// Limits are those of every job and session here.
var Limits = providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 1 << 20}

// Open opens a room, and closes it when the test ends.
func Open(tb testing.TB, open providers.Opener, config providers.Config) providers.Room {
	tb.Helper()
	room, err := open(tb.Context(), config)
	need.NoError(tb, err)
	tb.Cleanup(func() { need.NoError(tb, room.Close()) })
	return room
}

// Fails checks that a room does not open, and that the reason has all the phrases.
func Fails(t *testing.T, open providers.Opener, config providers.Config, phrases ...string) {
	t.Helper()
	room, err := open(t.Context(), config)
	if err == nil {
		t.Fatal("the room opened", room.Close())
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error lacks %q: %v", phrase, err)
		}
	}
}

// Offers checks a room's tier, and its engines as sorted words of the form language:engine.
func Offers(t *testing.T, room providers.Room, tier record.Tier, engines string) {
	t.Helper()
	traits := room.Traits()
	var words []string
	for language, engine := range traits.Engines {
		words = append(words, fmt.Sprintf("%s:%s", language, engine))
	}
	slices.Sort(words)
	if traits.Isolation != tier || strings.Join(words, " ") != engines || !strings.Contains(traits.Environment, "sha256:") {
		t.Fatalf("want tier %s, %s and a digest; got %+v", tier, engines, traits)
	}
}

// Script returns a job for node, without the guest runtime.
func Script(code string) providers.Job {
	request := &record.Request{Protocol: record.Protocol, Kind: record.KindJavaScript, TimeoutMS: Ample.Milliseconds(), Code: record.Bytes(code)}
	return providers.Job{Request: request, Language: record.JavaScript, Limits: Limits}
}

// Prints runs a script that must succeed with exactly this stdout.
func Prints(tb testing.TB, room providers.Room, code, want string) providers.Answer {
	tb.Helper()
	answer, err := room.Run(tb.Context(), Script(code))
	if err != nil || answer.Ending != record.EndOK || string(answer.Result.Stdout) != want {
		tb.Fatalf("want %q, got %+v and the error %v", want, answer, err)
	}
	return answer
}

// Session opens a session, and closes it when the test ends.
func Session(tb testing.TB, room providers.Room, workdir string) providers.Session {
	tb.Helper()
	session, err := room.(providers.SessionRoom).OpenSession(tb.Context(), providers.SessionSpec{Workdir: workdir, Lifetime: time.Hour, Limits: Limits})
	need.NoError(tb, err)
	tb.Cleanup(func() { need.NoError(tb, session.Close()) })
	return session
}

// Step returns a call that runs one command.
func Step(command string) *record.Request {
	return &record.Request{Protocol: record.Protocol, Kind: record.KindProject, TimeoutMS: Ample.Milliseconds(), Steps: []string{command}}
}

// Says runs a step that must succeed with exactly this stdout.
func Says(tb testing.TB, session providers.Session, command, want string) {
	tb.Helper()
	answer, err := session.Call(tb.Context(), Step(command))
	if err != nil || answer.Ending != record.EndOK || string(answer.Result.Last().Stdout) != want {
		tb.Fatalf("want %q, got %+v and the error %v", want, answer, err)
	}
}

// Eventually waits for a condition, for a third of [Ample], so that a sandbox's own deadline cannot satisfy it.
func Eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Ample / 3); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("gave up waiting until " + what)
		}
	}
}

// Command tests a room whose JavaScript engine is a command of the operator's.
func Command(t *testing.T, open providers.Opener, config providers.Config) {
	config.Languages = []record.Language{record.JavaScript}
	config.Command = []string{"node", "--title=it's custom"}
	Fails(t, open, config, "needs an engine")

	config.Engine = "custom"
	room := Open(t, open, config)
	Offers(t, room, record.Container, "javascript:custom")
	if err := providers.Smoke(t.Context(), room); err != nil {
		t.Error(err)
	}
	Prints(t, room, "console.log(process.title, require('path').basename(__filename), '%s\\\\é')", "it's custom main.js %s\\é\n")

	config.Command = []string{"no-such-engine"}
	Fails(t, open, config, "no-such-engine", "not found")
}
