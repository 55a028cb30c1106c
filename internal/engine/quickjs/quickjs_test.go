package quickjs

import (
	"bytes"
	"io"
	"testing"

	"github.com/fanseal/fanseal/internal/engine"
)

func TestNothingIsLeftOfARun(t *testing.T) {
	e, err := New()
	if err != nil {
		t.Fatal(err)
	}
	m := e.(*machine)
	pristine := bytes.Clone(span(m.heap.base, regionBytes))
	for code, want := range map[string]engine.Outcome{
		`Object.prototype.mark = Symbol.for("mark"); Promise.reject(1)`:        {ExitCode: 1},
		`var big = Array(9999).fill().map(() => "mark".repeat(99))`:            {},
		`[1].forEach(() => JSON.stringify({toJSON: () => __fanseal.exit(4)}))`: {ExitCode: 4},
		`for (const a = []; ; ) a.push("mark" + a.length)`:                     {OutOfMemory: true},
	} {
		got, err := e.Run(engine.Job{Code: code, MemoryBytes: 16 << 20, Stdout: io.Discard, Stderr: io.Discard})
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v", code, got, err)
		}
		if !bytes.Equal(span(m.heap.base, regionBytes), pristine) {
			t.Errorf("%s: the heap differs from a new engine's", code)
		}
		if slots := m.tls.StackSlots(); slots != 0 {
			t.Errorf("%s: %d frames are left on the C stack", code, slots)
		}
	}
	if err := e.Close(); err != nil {
		t.Error(err)
	}
}
