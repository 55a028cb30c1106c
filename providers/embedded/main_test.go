package embedded_test

import (
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/providers/quickjs"
	"github.com/fanseal/fanseal/providers/wasm"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	goleak.VerifyTestMain(m)
}

var (
	names   = []string{"quickjs", "goja", "wasm"}
	openers = map[string]providers.Opener{"quickjs": quickjs.Open, "goja": goja.Open, "wasm": wasm.Open}
)

func wasmModule(tb testing.TB) []byte {
	tb.Helper()
	module, err := npmasset.QuickJS.Load(tb.Context(), os.Stderr)
	if err != nil {
		need.Missing(tb, err.Error())
	}
	return module
}

func open(tb testing.TB, name string) providers.Room {
	tb.Helper()
	if name == "wasm" {
		wasmModule(tb)
	}
	room, err := openers[name](tb.Context(), providers.Config{Name: name, Provider: name, Concurrency: 2})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := room.Close(); err != nil {
			tb.Error(err)
		}
	})
	return room
}

func inEachRoom(t *testing.T, test func(*testing.T, providers.Room)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t, name))
		})
	}
}

// bare returns a job that runs code without the guest runtime.
func bare(code string) providers.Job {
	request := &record.Request{
		Protocol: record.Protocol, TimeoutMS: (2 * time.Minute).Milliseconds(),
		Kind: record.KindJavaScript, Code: record.Bytes(code),
	}
	return providers.Job{Request: request, Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 1 << 20}}
}

func run(tb testing.TB, room providers.Room, job providers.Job) providers.Answer {
	tb.Helper()
	answer, err := room.Run(tb.Context(), job)
	if err == nil {
		err = answer.Result.Check(job.Request, answer.Ending, job.OutputBytes)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return answer
}

func TestConformance(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		// The race detector slows the engines tenfold and more, so the hog gets little to fill.
		conformance.RunWith(t, room, conformance.Options{MemoryBytes: 16 << 20})
	})
}
