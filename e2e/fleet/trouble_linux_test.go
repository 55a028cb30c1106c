package fleet_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

var (
	troubleTrials = flag.Int("trials", 100, "the trials of the troubled fleet, in fifties")
	busyLoops     = flag.Int("loops", 2, "the busy loops beside the troubled fleet")
)

// Of each candidate's 50 trials, most are brief and two compute for a good part of
// the limit. One throws. The first candidate also has one that never ends.
const troubleProgram = `
if (params.seed === 7) throw new Error("no");
if (params.seed === 9 && params.gain === 1) for (;;);
let x = params.gain * 7919 + params.seed;
for (let i = params.seed % 25 === 3 ? 1e6 : 1e4; i > 0; i--) x = (x * 31 + i) % 1000003;
console.log(JSON.stringify({ x }));
`

const troubleRooms = `rooms: [quickjs, goja, {name: hit-engine, provider: quickjs}, {name: hit-jail, provider: bubblewrap, languages: [javascript]}]`

// TestATroubledFleetScoresAsAQuietMachineDoes has two healthy rooms, a sick one, and two whose children
// are killed every second. Beside busy loops, one worker is killed, another paused, and then everything.
func TestATroubledFleetScoresAsAQuietMachineDoes(t *testing.T) {
	testbed.Bubblewrap(t)
	s := newSite(t)
	s.Write("trial.js", troubleProgram)
	sweep := s.Write("sweep.yaml", fmt.Sprintf("program: trial.js\nparameters: {gain: %s}\nseeds: 50\nmetric: x\nlimits: {time: 2s}\n", upTo(*troubleTrials/50)))
	s.Run("enqueue", sweep, "-bundle", "quiet").Want(0)

	rooms := s.workers.Write("rooms.yaml", troubleRooms)
	serve := func(room string) *clitest.Process {
		worker := s.startWorker(s.redis.URL(), room, "-rooms", rooms)
		worker.Await("msg=serving room=")
		return worker
	}
	healthy, paused, hitEngine, hitJail := serve("quickjs"), serve("goja"), serve("hit-engine"), serve("hit-jail")
	s.standIn(standIn{name: "sick", slots: 2, sick: true}, nil)
	for range *busyLoops {
		s.Start("/bin/sh", "-c", "while kill -0 $PPID; do :; done")
	}
	run := s.enqueue(sweep, "-bundle", s.bundle, "-wait", "10m")

	random := rand.New(rand.NewPCG(*seed, 0))
	progress := func() {
		more := s.processed("goja") + 1 + random.IntN(*troubleTrials/20)
		s.until("the batch goes on", func() bool { return run.Ended() || s.processed("goja") >= more })
	}
	stopKilling := keepKilling(t, hitEngine, hitJail)
	progress()
	pause(12*time.Second, run, healthy, paused, hitEngine, hitJail)
	progress()
	pause(10*time.Second, paused)
	progress()
	stopKilling()
	hitEngine.Stop(os.Kill)
	keepKilling(t, serve("hit-engine"), hitJail)
	<-run.Done
	run.Wait().Want(0, "resting the room sick")
	s.Run("report", s.bundle, "-verify").Want(0)

	quiet := s.Trials("quiet")
	for i, got := range s.Trials(s.bundle) {
		if want := quiet[i]; got.Verdict != want.Verdict || got.Cause != want.Cause || !reflect.DeepEqual(got.Metrics, want.Metrics) {
			t.Errorf("trial %d is %s %s %s, and on a quiet machine %s %s %s", i, got.Verdict, got.Cause, got.Metrics, want.Verdict, want.Cause, want.Metrics)
		}
	}
	if got, want := s.Report(s.bundle).Candidates, s.Report("quiet").Candidates; !reflect.DeepEqual(got, want) {
		t.Errorf("the ranking is %+v, and on a quiet machine %+v", got, want)
	}
	if quiet[9].Cause != grade.CauseTimeout || s.Report("quiet").Totals.Failed != *troubleTrials/50+1 {
		t.Errorf("the quiet machine gave %+v", s.Report("quiet").Totals)
	}
	logTrouble(t, s.runs())
}

func logTrouble(t *testing.T, runs []*bundle.Run) {
	counts := map[string]int{}
	for _, run := range runs {
		if run.Answer == nil {
			counts[run.Room+" "+string(run.Unanswered)]++
		} else if !run.Answer.Last().TimedOut && run.Duration() > 2*time.Second {
			counts["answered after more than the limit, by the clock"]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%s: %d of %d runs", what, counts[what], len(runs))
	}
}

// keepKilling kills one of each worker's descendants every second, until stop is called or the test ends.
func keepKilling(t *testing.T, workers ...*clitest.Process) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var killer sync.WaitGroup
	killer.Go(func() {
		for random := rand.New(rand.NewPCG(*seed, 1)); retry.Sleep(ctx, time.Second); {
			for _, worker := range workers {
				if pids := descendants(worker.Pid); len(pids) > 0 {
					send(syscall.SIGKILL, pids[random.IntN(len(pids))])
				}
			}
		}
	})
	stop = func() {
		cancel()
		killer.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// pause stops the processes and all that they started, as a machine's pause would.
func pause(length time.Duration, processes ...*clitest.Process) {
	var pids []int
	for _, process := range processes {
		if process.Signal(syscall.SIGSTOP) == nil {
			pids = append(append(pids, process.Pid), descendants(process.Pid)...)
		}
	}
	send(syscall.SIGSTOP, pids...)
	time.Sleep(length)
	slices.Reverse(pids)
	send(syscall.SIGCONT, pids...)
}

func send(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}
