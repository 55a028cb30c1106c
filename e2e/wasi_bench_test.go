//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/wasitest"
)

// A room's figure is the CPU time of a whole batch, with compiling and signing, over that of the same runs as plain processes.
func BenchmarkWASIBesideNativeC(b *testing.B) {
	source, err := os.ReadFile("testdata/bodies.c")
	need.NoError(b, err)
	module := wasitest.Build(b, string(source), "-ffp-contract=off")
	for _, room := range []struct {
		name   string
		trials int
	}{{"wazero", 40}, {"node-wasi", 40}, {"wazero-interpreter", 1}} {
		b.Run(room.name, func(b *testing.B) {
			u := newUser(b)
			u.Write("bodies.wasm", string(module))
			u.Run(need.Program(b, "clang"), "-O2", "-ffp-contract=off", "-o", "bodies", u.Write("bodies.c", string(source)), "-lm").Want(0)
			u.Write("sweep.yaml", fmt.Sprintf("program: bodies.wasm\nseeds: %d\nagree: {copies: 1}\nlimits: {time: 5m}\n", room.trials))
			var ours, native cost
			for b.Loop() {
				ours.add(u.measure("enqueue", "sweep.yaml", "-room", room.name))
				for range room.trials {
					native.add(u.measure(u.Path("bodies")))
				}
			}
			b.ReportMetric(1000*ours.cpu.Seconds()/float64(b.N*room.trials), "wasi-ms/run")
			b.ReportMetric(1000*native.cpu.Seconds()/float64(b.N*room.trials), "native-ms/run")
			b.ReportMetric(ours.cpu.Seconds()/native.cpu.Seconds(), "x-native")
		})
	}
}
