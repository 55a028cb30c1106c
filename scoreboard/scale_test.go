//go:build unix

package scoreboard_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/npmasset"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/scoreboard"
)

// BenchmarkSite does what report does with 10,000 candidates: it verifies the bundle, and writes the page with
// its details. Its ratios are to the first step alone, which is -verify. Signing a million trials takes minutes.
func BenchmarkSite(b *testing.B) {
	b.Run("trials=100k", func(b *testing.B) { benchmarkSite(b, large(10)) })
	b.Run("trials=1M", func(b *testing.B) {
		batch := large(100)
		batch.Plan.Agree.Copies = 1
		benchmarkSite(b, batch)
	})
}

func benchmarkSite(b *testing.B, batch bt.Batch) {
	echarts, err := npmasset.ECharts.Load(b.Context(), nil)
	if err != nil {
		need.Missing(b, err.Error())
	}
	_, dir := bt.Write(b, batch)
	out := b.TempDir()
	must(b, os.Mkdir(filepath.Join(out, scoreboard.DetailsFolder), 0o700))
	for b.Loop() {
		stopWatching := watchMemory()
		start := clocksNow(b)
		read, err := bundle.Read(b.Context(), bundle.InStore(bundle.Folder(dir)), nil)
		must(b, err)
		verified, sizes := clocksNow(b), map[bool]int{}
		must(b, scoreboard.Site(b.Context(), read, scoreboard.Options{}, func(name string, content []byte) error {
			sizes[scoreboard.IsDetails(name)] += len(content)
			return os.WriteFile(filepath.Join(out, name), content, 0o600)
		}))
		end := clocksNow(b)
		b.ReportMetric(stopWatching()/1e6, "MB-memory")
		b.ReportMetric(float64(sizes[false]+len(echarts))/1e6, "MB-first-view")
		b.ReportMetric(float64(sizes[true])/1e6, "MB-details")
		b.ReportMetric((end.cpu-start.cpu).Seconds()/(verified.cpu-start.cpu).Seconds(), "x-verify-cpu")
		b.ReportMetric(end.wall.Sub(start.wall).Seconds()/verified.wall.Sub(start.wall).Seconds(), "x-verify-wall")
	}
	if found := reachable(b, out); found != batch.Plan.Candidates() {
		b.Errorf("%d of %d candidates can be reached", found, batch.Plan.Candidates())
	}
}

// reachable counts the candidates that have both a row for the filter and a view.
func reachable(b *testing.B, dir string) (found int) {
	names, err := filepath.Glob(filepath.Join(dir, scoreboard.DetailsFolder, "*"))
	must(b, err)
	start, hasRow, hasView := regexp.MustCompile(`^\{"candidate":(\d+),`), map[string]bool{}, map[string]bool{}
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(b, err)
		for line := range bytes.Lines(content) {
			if match := start.FindSubmatch(line); match != nil && bytes.Contains(line, []byte(`"trials":[{`)) {
				hasView[string(match[1])] = true
			} else if match != nil {
				hasRow[string(match[1])] = true
			}
		}
	}
	for candidate := range hasRow {
		if hasView[candidate] {
			found++
		}
	}
	return found
}

type clocks struct {
	wall time.Time
	cpu  time.Duration
}

func clocksNow(b *testing.B) clocks {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return clocks{time.Now(), time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
}

// watchMemory returns a function that gives the most bytes that the process has held since.
func watchMemory() (stop func() float64) {
	debug.FreeOSMemory()
	peak := make(chan float64)
	go func() {
		samples := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := 0.0; ; {
			runtimemetrics.Read(samples)
			most = max(most, float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()))
			select {
			case peak <- most:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-peak }
}
