package wasi_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/wasitest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/providers/wasi"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	goleak.VerifyTestMain(m)
}

func open(t *testing.T, provider providers.Provider) providers.Room {
	if provider.Name == "node-wasi" {
		need.Program(t, "bwrap")
		need.Program(t, "node")
	}
	room, err := provider.Open(t.Context(), providers.Config{Name: provider.Name, Provider: provider.Name, Concurrency: 2})
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, room.Close()) })
	return room
}

func TestConformance(t *testing.T) {
	for _, provider := range wasi.Providers() {
		t.Run(provider.Name, func(t *testing.T) {
			t.Parallel()
			conformance.RunWith(t, open(t, provider), conformance.Options{MemoryBytes: 16 << 20})
		})
	}
}

func run(t *testing.T, room providers.Room, module []byte, timeoutMS int64, args ...string) providers.Answer {
	t.Helper()
	answer, err := room.Run(t.Context(), providers.Job{
		Request: &record.Request{
			Protocol: record.Protocol, TimeoutMS: timeoutMS, Kind: record.KindProject, Steps: []string{"exec"},
			Argv: append([]string{"./sim.wasm"}, args...), Files: []record.File{record.HashedFile("sim.wasm", module)},
		},
		Language: record.WASI, Limits: providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 1 << 10},
	})
	need.NoError(t, err)
	return answer
}

// Machine code cannot be interrupted, so this output must be sent from another thread.
const loopsIfAsked = `#include <unistd.h>
int main(int argc, char **argv) { write(1, "begun\n", 6); for (volatile int more = argc > 1; more;); }`

func TestAModuleIsCompiledOnce(t *testing.T) {
	module, temp := wasitest.Build(t, loopsIfAsked), t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	room := open(t, wasi.Providers()[0])
	cached := func() []os.FileInfo {
		paths, _ := filepath.Glob(filepath.Join(temp, "*", "*", "*"))
		var files []os.FileInfo
		for _, path := range paths {
			file, err := os.Stat(path)
			need.NoError(t, err)
			files = append(files, file)
		}
		return files
	}
	run(t, room, module, 60_000)
	before := cached()

	answer := run(t, room, module, 500, "loop")
	if !strings.HasSuffix(answer.Instance, "/2") || answer.Ending != record.EndTimeout || answer.Result.Last().Stdout != "begun\n" {
		t.Errorf("want the same child to time out and keep its output, got %s: %s", answer.Instance, conformance.Describe(answer))
	}
	if answer := run(t, room, module, 60_000); answer.Ending != record.EndOK || len(before) != 1 || !slices.EqualFunc(before, cached(), os.SameFile) {
		t.Errorf("the next child did not use the first one's machine code: %s", conformance.Describe(answer))
	}
	need.NoError(t, room.Close())
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("the room left %v", left)
	}
}

func TestOnlyTheLatestModulesKeepAChild(t *testing.T) {
	room, module := open(t, wasi.Providers()[1]), wasitest.Build(t, loopsIfAsked)
	// An empty custom section makes it another module.
	instance := func(name byte) string { return run(t, room, append(module, 0, 2, 1, name), 60_000).Instance }
	for _, name := range []byte("abcdefghij") {
		instance(name)
	}
	if recent, oldest := instance('i'), instance('a'); !strings.HasSuffix(recent, "/2") || !strings.HasSuffix(oldest, "/1") {
		t.Errorf("the instances are %s and %s, want an old child and a new one", recent, oldest)
	}
}

func TestNodeWASISaysWhatItNeeds(t *testing.T) {
	t.Setenv("PATH", "")
	if _, err := wasi.Providers()[2].Open(t.Context(), providers.Config{}); err == nil || !strings.Contains(err.Error(), "needs node 20 or later, and bubblewrap") {
		t.Errorf("got the error %v", err)
	}
}
