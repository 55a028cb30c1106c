//go:build linux

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

// BenchmarkBesideTheRelease runs this enqueue and the first release's in turn,
// and reports the medians of their ratios. Below 1, this one is faster.
func BenchmarkBesideTheRelease(b *testing.B) {
	source := b.TempDir()
	// Both are copied alike, so that only their code differs.
	copying := exec.Command("sh", "-ec", `cp "$1/enqueue" "$0/ours"; cp "$2/enqueue" "$0/release"; sync`, source, clitest.Build(b), clitest.Release(b))
	if said, err := copying.CombinedOutput(); err != nil {
		b.Fatalf("copying the commands: %v\n%s", err, said)
	}
	commands := []string{filepath.Join(source, "ours"), filepath.Join(source, "release")}
	compare := func(b *testing.B, u user, sweep string, pairs int) {
		var wall, cpu []float64
		for b.Loop() {
			for pair := range pairs {
				var costs [2]cost
				for _, i := range []int{pair % 2, 1 - pair%2} {
					u.must(os.RemoveAll(u.Path("out")))
					costs[i] = u.measure(commands[i], sweep, "-bundle", "out")
				}
				wall = append(wall, costs[0].wall.Seconds()/costs[1].wall.Seconds())
				cpu = append(cpu, costs[0].cpu.Seconds()/costs[1].cpu.Seconds())
			}
		}
		slices.Sort(wall)
		slices.Sort(cpu)
		b.Logf("ratios of wall time: %.2f", wall)
		b.ReportMetric(wall[len(wall)/2], "x-time")
		b.ReportMetric(cpu[len(cpu)/2], "x-cpu")
	}
	b.Run("Cartpole", func(b *testing.B) { compare(b, newUser(b), cartpole, 21) })
	b.Run("EmptyTrials", func(b *testing.B) {
		u := newUser(b)
		compare(b, u, u.emptySweep(5000), 21)
	})
}
