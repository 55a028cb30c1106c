package scoreboard_test

import (
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
)

// BenchmarkOutputs writes each output of a batch of 50,000 trials, beside the
// time that verifying the bundle takes, which every report does first.
func BenchmarkOutputs(b *testing.B) {
	_, dir := bt.Write(b, large(5))
	start := time.Now()
	read, err := bundle.Read(b.Context(), bundle.InStore(bundle.Folder(dir)), nil)
	must(b, err)
	verifying := time.Since(start)
	for _, name := range []string{"page", "json", "jsonl", "csv"} {
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(render(b, outputs[name], read))
			}
			b.ReportMetric(float64(size)/1e6, "MB")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/verifying.Seconds(), "x-verify")
		})
	}
}
