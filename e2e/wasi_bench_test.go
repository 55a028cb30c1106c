//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/wasitest"
)

// Each figure is the CPU time that a room charged for a run, over that of the same C as a plain process.
func BenchmarkWASIBesideNativeC(b *testing.B) {
	source, err := os.ReadFile("testdata/heavy.c")
	need.NoError(b, err)
	u := newUser(b)
	u.Write("heavy.wasm", string(wasitest.Build(b, string(source), "-ffp-contract=off")))
	u.Run(need.Program(b, "clang"), "-O2", "-ffp-contract=off", "-o", "heavy", u.Write("heavy.c", string(source)), "-lm").Want(0)
	for _, room := range []struct {
		name   string
		trials int
	}{{"wazero", 10}, {"node-wasi", 10}, {"wazero-interpreter", 1}} {
		for _, simulation := range []string{"bodies", "pendulum", "darts"} {
			b.Run(room.name+"/"+simulation, func(b *testing.B) {
				u.Write("sweep.yaml", fmt.Sprintf("command: [heavy.wasm, %s]\nseeds: %d\nagree: {copies: 1}\nlimits: {time: 5m}\n", simulation, room.trials))
				var ours, native time.Duration
				for b.Loop() {
					u.must(os.RemoveAll(u.Path("out")))
					u.Run("enqueue", "sweep.yaml", "-room", room.name, "-bundle", "out").Want(0)
					_, runs := u.read()
					for _, run := range runs {
						ours += time.Duration(run.CPUMicros) * time.Microsecond
						native += u.measure(u.Path("heavy"), simulation).cpu
					}
				}
				b.ReportMetric(1000*native.Seconds()/float64(b.N*room.trials), "native-ms/run")
				b.ReportMetric(ours.Seconds()/native.Seconds(), "x-native")
			})
		}
	}
}
