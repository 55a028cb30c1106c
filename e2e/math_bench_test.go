//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"testing"
)

// Each figure is the CPU time of the whole enqueue process, over that of the same sweep under math: native.
// The program does little but call the function, a million times a run.
func BenchmarkPortableMathsBesideTheEngines(b *testing.B) {
	const program = "let total = 0;\nfor (let x = 0.01; x < 10; x += 1e-5) total += %s;\nconsole.log(JSON.stringify({ total }));"
	for _, room := range []string{"quickjs", "goja", "wasm"} {
		for _, work := range [][2]string{{"sin", "Math.sin(x)"}, {"exp", "Math.exp(x)"}, {"pow", "Math.pow(x, 1.7)"}, {"operator", "x ** 1.7"}} {
			b.Run(room+"/"+work[0], func(b *testing.B) {
				u := newUser(b)
				u.Write("trial.js", fmt.Sprintf(program, work[1]))
				run := func(math string, seeds int) cost {
					u.Write("sweep.yaml", fmt.Sprintf("program: trial.js\nmath: %s\nseeds: %d\nagree: {copies: 1}\nlimits: {time: 5m}\n", math, seeds))
					u.must(os.RemoveAll(u.Path("out")))
					return u.measure("enqueue", "sweep.yaml", "-room", room, "-bundle", "out")
				}
				run("native", 1) // The wasm room compiles its engine on first use.
				var portable, native cost
				for b.Loop() {
					portable.add(run("portable", 10))
					native.add(run("native", 10))
				}
				b.ReportMetric(portable.cpu.Seconds()/float64(b.N), "portable-cpu-s")
				b.ReportMetric(native.cpu.Seconds()/float64(b.N), "native-cpu-s")
				b.ReportMetric(portable.cpu.Seconds()/native.cpu.Seconds(), "x-native")
			})
		}
	}
}
