//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

const numpyTrial = "import json\nfrom work import simulate\nprint(json.dumps({'energy': simulate(%s)}))\n"

// A numpyUser has 5 ms of numpy to run many times.
type numpyUser struct {
	user
	python string
}

func newNumpyUser(b *testing.B) numpyUser {
	u := newUser(b)
	testbed.Bubblewrap(b)
	install := exec.Command(filepath.Join(clitest.Root(), "scripts", "bench-python.sh"))
	install.Stderr = os.Stderr
	said, err := install.Output()
	u.must(err)
	venv := strings.TrimSpace(string(said))
	u.activate(venv)
	u.must(os.CopyFS(u.Dir, os.DirFS("testdata/numpy")))
	return numpyUser{u, venv + "/bin/python3"}
}

// enqueue returns the seconds of the whole process, in the default rooms. Each trial is two of the runs.
func (u numpyUser) enqueue(runs int, start string) float64 {
	u.Write("trial.py", fmt.Sprintf(numpyTrial, "params['k']"))
	u.Write("command.py", "import sys\n"+fmt.Sprintf(numpyTrial, "int(sys.argv[1])"))
	sweep := u.Write("sweep.yaml", fmt.Sprintf("%s\nfiles: work.py\nparameters: {k: {range: [1, %d, 1]}}\n", start, runs/2))
	u.must(os.RemoveAll(u.Path("out")))
	took := u.measure("enqueue", sweep, "-bundle", "out").wall
	u.wantCounts("out", grade.Counts{Trials: runs / 2, Agreed: runs / 2})
	return took.Seconds()
}

// bare runs a baseline, and returns its seconds and its output. Its only variable spares it BLAS's threads, as a sandbox's does.
func (u numpyUser) bare(args ...string) (float64, string) {
	start := time.Now()
	result := u.Run(need.Program(u.TB, "env"), append([]string{"-i", "OPENBLAS_NUM_THREADS=1"}, args...)...).Want(0)
	return time.Since(start).Seconds(), result.Stdout
}

func BenchmarkNumpyBesideAShellLoop(b *testing.B) {
	const runs = 400
	u := newNumpyUser(b)
	var seeds strings.Builder
	for run := range runs {
		fmt.Fprintln(&seeds, run/2)
	}
	var program, command, loop float64
	for b.Loop() {
		program += u.enqueue(runs, "program: trial.py")
		command += u.enqueue(runs, `command: [python3, command.py, "${k}"]`)
		took, _ := u.bare(need.Program(b, "xargs"), "-P2", "-n1", "-a", u.Write("seeds", seeds.String()), u.python, "command.py")
		loop += took
	}
	b.ReportMetric(program/float64(b.N), "enqueue-s")
	b.ReportMetric(loop/float64(b.N), "xargs-s")
	b.ReportMetric(loop/program, "x-as-fast")
	b.ReportMetric(loop/command, "command-x-as-fast")
}

// The pool is timed once it is warm. joblib and Optuna are timed as enqueue is, as whole processes.
func BenchmarkNumpyBesideAPoolAndPeers(b *testing.B) {
	const runs = 4000
	u := newNumpyUser(b)
	var ours float64
	theirs := map[string]float64{}
	for b.Loop() {
		ours += u.enqueue(runs, "program: trial.py")
		for _, tool := range []string{"pool", "joblib", "optuna"} {
			took, said := u.bare(u.python, "peers.py", tool, strconv.Itoa(runs))
			if tool == "pool" {
				_, err := fmt.Sscan(said, &took)
				u.must(err)
			}
			theirs[tool] += took
		}
	}
	b.ReportMetric(ours/float64(b.N), "enqueue-s")
	for tool, took := range theirs {
		b.ReportMetric(took/float64(b.N), tool+"-s")
		b.ReportMetric(ours/took, "x-as-long-as-"+tool)
	}
}

// One trial that does nothing is nearly all opening.
func BenchmarkOpeningTheLocalRooms(b *testing.B) {
	const times = 10
	u := newNumpyUser(b)
	u.Write("empty.py", "")
	sweep := u.Write("sweep.yaml", "program: empty.py\n")
	var ours, theirs float64
	for b.Loop() {
		for range times {
			ours += u.measure("enqueue", sweep).wall.Seconds()
			took, _ := u.bare(u.python, "empty.py")
			theirs += took
		}
	}
	b.ReportMetric(ours/float64(times*b.N), "enqueue-s")
	b.ReportMetric(ours/theirs, "x-as-long-as-python3")
}
