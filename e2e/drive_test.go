//go:build unix

package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

// A driving is enqueue -drive, with this test as the optimiser.
type driving struct {
	user
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  clitest.Buffer
}

type told struct {
	OK         bool
	Error      string
	Round      int
	Candidates []clitest.Candidate
}

func (u user) drive(args ...string) *driving {
	u.TB.Helper()
	d := &driving{user: u, command: exec.CommandContext(u.TB.Context(), filepath.Join(clitest.Build(u.TB), "enqueue"), append(args, "-drive")...)}
	d.command.Dir, d.command.Env, d.command.Stderr = u.Dir, u.Env, &d.stderr
	in, err := d.command.StdinPipe()
	u.must(err)
	out, err := d.command.StdoutPipe()
	u.must(err)
	d.in, d.out = in, bufio.NewReader(out)
	u.must(d.command.Start())
	return d
}

func (d *driving) send(line string) (answer told) {
	d.TB.Helper()
	_, err := io.WriteString(d.in, line+"\n")
	d.must(err)
	text, err := d.out.ReadBytes('\n')
	if err != nil {
		d.TB.Fatalf("no answer to %.100s: %v\n%s", line, err, d.stderr.String())
	}
	d.must(json.Unmarshal(text, &answer))
	return answer
}

// want asks for values of kp, and checks the round and the order of the answer.
func (d *driving) want(round int, kps ...int) told {
	d.TB.Helper()
	var candidates []string
	for _, kp := range kps {
		candidates = append(candidates, fmt.Sprintf(`{"kp": %d}`, kp))
	}
	answer := d.send(`{"candidates": [` + strings.Join(candidates, ",") + `]}`)
	if !answer.OK || answer.Round != round || len(answer.Candidates) != len(kps) {
		d.TB.Fatalf("for %v the answer is %+v, want round %d", kps, answer, round)
	}
	for i, c := range answer.Candidates {
		if c.Params.Text("kp") != fmt.Sprint(kps[i]) || c.Metric == nil {
			d.TB.Errorf("for kp=%d the answer is %+v", kps[i], c)
		}
	}
	return answer
}

// end sends the signal, or with none ends stdin, and checks the exit code and that stdout has nothing more.
func (d *driving) end(signal os.Signal, code int) {
	d.TB.Helper()
	if signal != nil {
		d.must(d.command.Process.Signal(signal))
	} else {
		d.must(d.in.Close())
	}
	rest, err := io.ReadAll(d.out)
	d.must(err)
	if err := d.command.Wait(); d.command.ProcessState.ExitCode() != code || len(rest) > 0 {
		d.TB.Fatalf("it ended with %v and %q, want %d\n%s", err, rest, code, d.stderr.String())
	}
}

func TestADrivenStudyGoesOnAfterBadLinesAndRunsAPointOnce(t *testing.T) {
	u := newUser(t)
	d := u.drive(u.sweep(bowl, "seeds: 2", lowestCost), "-bundle", "out")
	d.want(0, 3, 7, 3)
	for line, says := range map[string]string{
		`kp=3`:                            "not JSON",
		`{"candidates": [{"kp": NaN}]}`:   "NaN",
		`{"candidates": [{"kp": 1}, 2]}`:  "candidates[1]",
		`{"candidates": [{"seed": 1}]}`:   "seed",
		`{"seal": "no"}`:                  "candidates",
		`"` + strings.Repeat("x", 17<<20): "longer than the limit",
	} {
		if answer := d.send(line); answer.OK || !strings.Contains(answer.Error, says) {
			t.Errorf("for %.50s the answer is %+v, want %q", line, answer, says)
		}
	}
	if answer := d.send("\r\n\xef\xbb\xbf" + `{"candidates": [{"kp": 7.0}]}` + "\r"); !answer.OK || answer.Round != 0 {
		t.Errorf("the answer is %+v", answer)
	}
	best := d.want(1, 3, 9).Candidates[1]
	d.end(nil, 0)
	report := u.Report("out")
	if !report.Sealed || report.Totals.Runs != 3*2*2 || !sameJSON(report.Candidates[0], best) {
		t.Errorf("the report is %+v, and the best answer %+v", report, best)
	}
	u.Run("report", "out", "-verify").Want(0, "an outside program chose the candidates, in 2 signed rounds")
	u.Run("report", "out", "-replay").Want(0)
	u.wantOnPage("out", "An outside program chose the candidates.", "kp=9 is clearly first")
}

func TestADrivenStudyResumesWithAllThatItWasTold(t *testing.T) {
	u := newUser(t)
	args := []string{u.sweep(bowl, "seeds: 2", lowestCost, "search: {confirm: {top: 2, seeds: 3}}"), "-bundle", "out"}
	for round, signal := range []os.Signal{os.Kill, syscall.SIGINT, os.Kill} {
		d := u.drive(args...)
		for earlier := range round + 1 {
			d.want(earlier, 10+earlier)
		}
		d.end(signal, map[os.Signal]int{os.Kill: -1, syscall.SIGINT: 3}[signal])
		if totals := u.Report("out").Totals; totals.Candidates != round+1 || totals.Runs != 4*(round+1) {
			t.Fatalf("after round %d the totals are %+v", round, totals)
		}
	}
	d := u.drive(args...)
	if !d.send(`{"seal": false}`).OK {
		t.Error("the study will not stay open")
	}
	d.end(nil, 3)
	u.Run("report", "out", "-verify").Want(4, "between rounds")
	u.Run("enqueue", args...).Want(2, "search.method was -drive")

	u.drive(args...).end(nil, 0)
	if ranking := u.Report("out").Candidates; ranking[0].Trials != 3 || ranking[1].Trials != 3 || ranking[2].Trials != 2 {
		t.Errorf("the finalists were not confirmed: %+v", ranking)
	}

	again := u.drive(args[0], "-reuse", "out", "-bundle", "again")
	again.want(0, 11, 20)
	again.want(1, 10)
	again.end(nil, 0)
	u.Run("report", "again", "-verify").Want(0, "20 runs reused")
}

func TestControlsGuardADrivenStudyOfFiles(t *testing.T) {
	u := newUser(t)
	u.writeAll(`
-- sweep.yaml --
{candidates: {files: "c/*.js"}, controls: {must_pass: [good.js]}, pass: ok, metric: gain}
-- good.js --
console.log('{"ok": true, "gain": 0}')
-- c/once.js --
console.log(JSON.stringify({ok: true, gain: params.k}))
-- c/twice.js --
console.log(JSON.stringify({ok: true, gain: 2 * params.k}))
`)
	const ask = `{"candidates": [{"k": 3, "name": "twice.js"}, {"name": "once.js", "k": 4}]}`
	d := u.drive("sweep.yaml", "-bundle", "out")
	if answer := d.send(ask); !answer.OK || *answer.Candidates[0].Metric != 6 || *answer.Candidates[1].Metric != 4 {
		t.Errorf("the answer is %+v", answer)
	}
	d.end(nil, 0)
	if trials := u.Trials("out"); len(trials) != 2 || trials[0].Trial != 1 {
		t.Errorf("the trials are %+v", trials)
	}
	u.wantOnPage("out", "twice.js, k=3 ranks first", "as expected")
	u.Run("report", "out", "-baseline", "out").Want(0)

	u.edit("good.js", "true", "false")
	d = u.drive("sweep.yaml", "-bundle", "stopped")
	_, err := io.WriteString(d.in, ask+"\n")
	u.must(err)
	d.end(nil, 1)
	u.Run("report", "stopped", "-verify").Want(0, "sealed as stopped")
	u.wantOnPage("stopped", "This batch was stopped.")
}
