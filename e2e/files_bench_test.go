//go:build linux

package e2e_test

import (
	"math/rand/v2"
	"os"
	"testing"
)

func BenchmarkALargeFileBesideASmallOne(b *testing.B) {
	u := newUser(b)
	data := make([]byte, 200e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	sweep := u.commandSweep("tail -c $1 data.bin | cksum", "files: data.bin", "parameters: {k: {range: [1, 1000, 1]}}")
	var small, large, verify cost
	for b.Loop() {
		u.Write("data.bin", string(data[:1000]))
		small.add(u.measure("enqueue", sweep))
		u.Write("data.bin", string(data))
		u.must(os.RemoveAll(u.Path("out")))
		large.add(u.measure("enqueue", sweep, "-bundle", "out"))
		verify.add(u.measure("report", "out", "-verify"))
	}
	b.ReportMetric(small.wall.Seconds()/float64(b.N), "small-s")
	b.ReportMetric(large.wall.Seconds()/float64(b.N), "large-s")
	b.ReportMetric(large.wall.Seconds()/small.wall.Seconds(), "x-as-long")
	b.ReportMetric(large.peakMB, "peak-MB")
	b.ReportMetric(verify.wall.Seconds()/float64(b.N), "verify-s")
}
