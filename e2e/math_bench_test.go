//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"testing"
)

// Each figure is the CPU time of the whole enqueue process, over that of the same sweep under math: native.
// The program does little but call the function, and opening the room is under a tenth of either.
func BenchmarkPortableMathsBesideTheEngines(b *testing.B) {
	u := newUser(b)
	for _, room := range []string{"quickjs", "goja", "wasm"} {
		for _, work := range [][2]string{{"sin", "Math.sin(x)"}, {"exp", "Math.exp(x)"}, {"pow", "Math.pow(x, 1.7)"}, {"operator", "x ** 1.7"}} {
			b.Run(room+"/"+work[0], func(b *testing.B) {
				u.Write("trial.js", fmt.Sprintf(`let total = 0;
					for (let x = 0.01; x < 10; x += 1e-5) total += %s;
					console.log(JSON.stringify({ total }));`, work[1]))
				u.Write("sweep.yaml", "program: trial.js\nseeds: 4\nagree: {copies: 1}\nlimits: {time: 5m}\n")
				run := func(settings ...string) cost {
					u.must(os.RemoveAll(u.Path("out")))
					return u.measure("enqueue", append([]string{"sweep.yaml", "-room", room, "-bundle", "out"}, settings...)...)
				}
				run("seeds=1") // The wasm room compiles its engine on first use.
				var portable, native cost
				for b.Loop() {
					for range 3 {
						portable.add(run("math=portable"))
						native.add(run("math=native"))
					}
				}
				b.ReportMetric(portable.cpu.Seconds()/float64(3*b.N), "portable-cpu-s")
				b.ReportMetric(native.cpu.Seconds()/float64(3*b.N), "native-cpu-s")
				b.ReportMetric(portable.cpu.Seconds()/native.cpu.Seconds(), "x-native")
			})
		}
	}
}
