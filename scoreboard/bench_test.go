package scoreboard_test

import (
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
)

// BenchmarkOutputs writes each output of a batch of 50,000 trials, beside the
// time that verifying the bundle takes, which every report does first.
func BenchmarkOutputs(b *testing.B) { benchmarkOutputs(b, large(5), "page", "json", "jsonl", "csv") }

// BenchmarkSuiteOutputs does the same for 164 problems with 200 samples from each of 5 entrants, and for 10,000 tests in 3 rooms.
func BenchmarkSuiteOutputs(b *testing.B) {
	b.Run("samples", func(b *testing.B) { benchmarkOutputs(b, manySamples(164, 200), "site", "json", "summary") })
	b.Run("tests", func(b *testing.B) { benchmarkOutputs(b, engines(10_000), "site", "json", "summary") })
}

func benchmarkOutputs(b *testing.B, batch bt.Batch, names ...string) {
	_, dir := bt.Write(b, batch)
	start := time.Now()
	read, err := bundle.Read(b.Context(), bundle.InStore(bundle.Folder(dir)), nil)
	must(b, err)
	verifying := time.Since(start)
	for _, name := range names {
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				if name != "site" {
					size = len(render(b, outputs[name], read))
					continue
				}
				files := site(b, read, scoreboard.Options{})
				size = len(allOf(files))
				b.ReportMetric(float64(len(files["index.html"]))/1e6, "page-MB")
			}
			b.ReportMetric(float64(size)/1e6, "MB")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/verifying.Seconds(), "x-verify")
		})
	}
}
