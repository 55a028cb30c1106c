package wasm

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

const limit = 16 << 20

func newMachine(t *testing.T, cacheDir string) *machine {
	t.Helper()
	module, err := npmasset.QuickJS.Load(t.Context(), os.Stderr)
	if err != nil {
		need.Missing(t, err.Error())
	}
	e, err := New(module, cacheDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e.(*machine)
}

func TestNothingIsLeftOfARun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	const mark = `var mark = "left" + "over";`
	for code, want := range map[string]engine.Outcome{
		`Object.prototype.mark = Symbol.for(mark); Promise.reject(1)`:          {ExitCode: 1},
		`var big = mark.repeat(1 << 20)`:                                       {},
		`[1].forEach(() => JSON.stringify({toJSON: () => __fanseal.exit(4)}))`: {ExitCode: 4},
		`for (const a = []; ; ) a.push(mark + a.length)`:                       {OutOfMemory: true},
	} {
		got, err := m.Run(engine.Job{Code: mark + code, MemoryBytes: limit, Stdout: io.Discard, Stderr: io.Discard})
		if err != nil || got != want || !bytes.Contains(m.memory.Bytes(), []byte("leftover")) {
			t.Fatalf("%s: got %+v, %v", code, got, err)
		}
		m.restore(limit)
		if !bytes.Equal(m.memory.Bytes(), m.image) || m.module.ExportedGlobal("__stack_pointer").Get() != m.stackPointer {
			t.Errorf("%s: the module differs from its image", code)
		}
		// The mapping is reused, so look at what the next run would get by growing.
		if _, ok := m.module.Memory().Grow(uint32(limit-len(m.image)) / pageBytes); !ok || bytes.Contains(m.memory.Bytes(), []byte("leftover")) {
			t.Errorf("%s: grown memory is not blank", code)
		}
	}
}

func TestDamagedCacheIsPassedOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	newMachine(t, dir)
	files, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	if err != nil || len(files) != 2 {
		t.Fatalf("the cache holds %v (%v), want the engine and the bridge", files, err)
	}
	for _, file := range files {
		need.NoError(t, os.Truncate(file, 100))
	}
	var out strings.Builder
	_, err = newMachine(t, dir).Run(engine.Job{Code: `__fanseal.write(1, "ok")`, MemoryBytes: limit, Stdout: &out})
	if err != nil || out.String() != "ok" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestNotAModule(t *testing.T) {
	for _, module := range []string{"text", "\x00asm\x01\x00\x00\x00"} {
		if _, err := New([]byte(module), ""); err == nil {
			t.Errorf("%q was accepted", module)
		}
	}
}
