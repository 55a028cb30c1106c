package guest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/goja"
	"github.com/fanseal/fanseal/internal/engine/quickjs"
	"github.com/fanseal/fanseal/sweep/plan"
)

// beside reports a script's time in each engine over a baseline's. It takes the
// quickest run of each, which other load disturbs least.
func beside(b *testing.B, code, baseline string) {
	b.Helper()
	for name, open := range map[string]func() (engine.Engine, error){"quickjs": quickjs.New, "goja": goja.New} {
		b.Run(name, func(b *testing.B) {
			machine, err := open()
			if err != nil {
				b.Fatal(err)
			}
			least := [2]time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for i, script := range []string{code, baseline} {
					start := time.Now()
					outcome, err := machine.Run(engine.Job{Code: script, MemoryBytes: 256 << 20, Stdout: io.Discard, Stderr: io.Discard})
					if err != nil || outcome.ExitCode != 0 {
						b.Fatal(outcome, err)
					}
					least[i] = min(least[i], time.Since(start))
				}
			}
			b.ReportMetric(least[0].Seconds()*1000, "ms")
			b.ReportMetric(least[1].Seconds()*1000, "baseline-ms")
			b.ReportMetric(least[0].Seconds()/least[1].Seconds(), "x-baseline")
			if err := machine.Close(); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkEmptyProgram(b *testing.B) { beside(b, string(program("").request(b).Code), ";") }

func BenchmarkBesideRuntime1(b *testing.B) {
	for name, s := range map[string]stage{
		"empty": program(""), "a number": program("console.log(6 * 7)"), "several values": program("console.log('x', 6 * 7)"), "an object": program("console.log(params)"),
		"cart-pole": {main: testdata(b, "cartpole.js"), params: []string{"kp", "40", "kd", "7.5", "theta0", "0.1"}},
	} {
		first := s
		first.runtime = 1
		b.Run(name, func(b *testing.B) { beside(b, string(s.request(b).Code), string(first.request(b).Code)) })
	}
}

func BenchmarkAllOfMathUnused(b *testing.B) {
	beside(b, string(program("const all = Math").request(b).Code), string(program("").request(b).Code))
}

func BenchmarkCartPole(b *testing.B) {
	portable := stage{main: testdata(b, "cartpole.js"), params: []string{"kp", "40", "kd", "7.5", "theta0", "0.1"}}
	native := portable
	native.math = plan.MathNative
	b.Run("runtime beside the bare engine", func(b *testing.B) {
		const prelude = `var params = {kp: 40, kd: 7.5, theta0: 0.1}, console = {log: (line) => __fanseal.write(1, line)};`
		beside(b, string(native.request(b).Code), prelude+"(function () {"+strings.TrimPrefix(native.main, "cartpole.js")+"})()")
	})
	b.Run("portable beside native", func(b *testing.B) { beside(b, string(portable.request(b).Code), string(native.request(b).Code)) })
}

func BenchmarkBuild200Candidates(b *testing.B) {
	s := stage{main: testdata(b, "cartpole.js")}
	for i := range 200 {
		s.candidates = append(s.candidates, fmt.Sprintf("c%d.js\nfunction control(x) { return %[1]d * Math.tanh(x ** 3) }", i))
	}
	for b.Loop() {
		s.plan(b)
	}
}
