package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	// computesInJS takes about a tenth of a second in an embedded engine, for each unit of work.
	computesInJS = "let sum = 0; for (let i = 0; i < params.work * 4e5; i++) sum += i % 7; console.log(sum)"
	// inPython takes a name that shows from outside, and then computes or sleeps for some tenths of a second.
	inPython = `import time
open("/proc/self/comm", "w").write("model-written")
end = time.process_time() + params["work"] / 10
while time.process_time() < end: pass
time.sleep(params.get("sleep", 0) / 10)
print("done")`
)

// pythonInTwoRooms writes a Python sweep for two rooms of one kind, and returns the arguments that run it.
func (u user) pythonInTwoRooms(program string, room providers.Config, lines ...string) []string {
	u.Write("trial.py", program)
	u.Write("sweep.yaml", "program: trial.py\n"+strings.Join(lines, "\n")+"\n")
	return []string{"sweep.yaml", "-rooms", u.rooms(nil, room, renamed(room, "other")), "-bundle", "out"}
}

func procText(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

func descendants(pid int) (all []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		for word := range strings.FieldsSeq(procText(pid, "task/"+filepath.Base(thread)+"/children")) {
			child, _ := strconv.Atoi(word)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// awaitProgram returns a process in which the command is running inPython or computesInJS.
func awaitProgram(tb testing.TB, command *clitest.Process) (found int) {
	tb.Helper()
	clitest.Eventually(tb, "a program runs", func() bool {
		if command.Ended() {
			tb.Fatalf("the command ended first:\n%s", command.Output())
		}
		return slices.ContainsFunc(descendants(command.Pid), func(pid int) bool {
			found = pid
			stat := strings.Fields(procText(pid, "stat"))
			if len(stat) < 14 || stat[2] == "Z" {
				return false
			}
			ticks, _ := strconv.Atoi(stat[13])
			return stat[1] == "(model-written)" || strings.Contains(procText(pid, "cmdline"), "-fanseal-embedded-room") && ticks > 15
		})
	})
	return found
}

func signalAll(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// wantAll checks that every trial of the bundle "out" has this outcome.
func (u user) wantAll(want string) {
	u.TB.Helper()
	for _, trial := range u.Trials("out") {
		if got := strings.TrimSpace(fmt.Sprint(trial.Verdict, " ", trial.Cause)); got != want {
			u.TB.Errorf("trial %d is %q, want %q", trial.Trial, got, want)
		}
	}
}

// inBothLanguages gives a test the arguments of a sweep, in the embedded rooms and in two bubblewrap rooms.
func inBothLanguages(t *testing.T, slots int, lines []string, test func(u user, args []string)) {
	if testing.Short() {
		t.Skip("it computes for seconds")
	}
	t.Parallel()
	t.Run("javascript", func(t *testing.T) {
		u := newUser(t)
		rooms := u.rooms(nil, providers.Config{Name: "a", Provider: "quickjs", Concurrency: slots}, providers.Config{Name: "b", Provider: "goja", Concurrency: slots})
		test(u, []string{u.sweep(computesInJS, lines...), "-rooms", rooms, "-bundle", "out"})
	})
	t.Run("python", func(t *testing.T) {
		u, room := newUser(t), testbed.Bubblewrap(t)
		room.Concurrency = slots
		test(u, u.pythonInTwoRooms(inPython, room, lines...))
	})
}

// Twelve runs on one processor starve each other.
func TestStarvedRunsScoreAsOnAQuietMachine(t *testing.T) {
	inBothLanguages(t, 6, []string{"parameters: {work: [2]}", "seeds: 6", "limits: {time: 1500ms}"}, func(u user, args []string) {
		_, allowed, _ := strings.Cut(procText(os.Getpid(), "status"), "Cpus_allowed_list:\t")
		first := allowed[:strings.IndexAny(allowed, "-,\n")]
		u.Run(need.Program(u.TB, "taskset"), append([]string{"-c", first, "enqueue"}, args...)...).Want(0)
		u.wantAll("agreed")
		_, runs := u.read()
		for _, run := range runs {
			if run.Unanswered == "" && run.CPUMicros == 0 {
				u.TB.Errorf("a run of trial %d has no processor time", run.Trial)
			}
		}
	})
}

func TestAKilledParentTimesNothingOut(t *testing.T) {
	u := newUser(t)
	// A command, since a forked Python has no shells above it.
	u.Write("sweep.yaml", `command: [sh, -c, "printf model-written >/proc/self/comm; sleep 2; echo done"]`+"\nlimits: {time: 5s}\n")
	room := testbed.Bubblewrap(t)
	run := u.Start("enqueue", "sweep.yaml", "-rooms", u.rooms(nil, room, renamed(room, "other")), "-bundle", "out")
	// The sandbox's first process may become its clock only after the program has started.
	var sandbox []int
	clitest.Eventually(t, "a program runs under its clock", func() bool {
		program := awaitProgram(t, run)
		return slices.ContainsFunc(descendants(run.Pid), func(pid int) bool {
			sandbox = descendants(pid)
			return procText(pid, "comm") == "timeout\n" && slices.Contains(sandbox, program)
		})
	})
	// Stopped first, no shell can report another's death.
	shells := slices.DeleteFunc(sandbox, func(pid int) bool { return procText(pid, "comm") != "sh\n" })
	signalAll(syscall.SIGSTOP, shells...)
	signalAll(syscall.SIGKILL, shells...)
	run.Wait().Want(0)
	u.wantAll("agreed")
	if _, runs := u.read(); len(runs) != 3 {
		t.Errorf("there are %d runs, want the one that was cut off and two copies", len(runs))
	}
}

func TestAPausedMachineTimesNothingOut(t *testing.T) {
	inBothLanguages(t, 1, []string{"parameters: {work: [4]}", "limits: {time: 3s}"}, func(u user, args []string) {
		command := u.Start("enqueue", args...)
		awaitProgram(u.TB, command)
		all := append(descendants(command.Pid), command.Pid)
		signalAll(syscall.SIGSTOP, all...)
		time.Sleep(3500 * time.Millisecond)
		// The harness wakes first, and finds its runs unfinished.
		slices.Reverse(all)
		signalAll(syscall.SIGCONT, all...)
		command.Wait().Want(0)
		u.wantAll("agreed")
	})
}

func TestCtrlZLetsNoSleeperPass(t *testing.T) {
	u := newUser(t)
	command := u.Start("enqueue", u.pythonInTwoRooms(inPython, testbed.Bubblewrap(t), "parameters: {work: [0], sleep: [20]}", "seeds: 2", "limits: {time: 1s}")...)
	awaitProgram(t, command)
	time.Sleep(300 * time.Millisecond)
	// The sandboxes go on, and their programs finish.
	signalAll(syscall.SIGSTOP, command.Pid)
	time.Sleep(2500 * time.Millisecond)
	signalAll(syscall.SIGCONT, command.Pid)
	command.Wait()
	u.wantAll("failed timeout")
}

func TestAKilledProgramIsRunAgain(t *testing.T) {
	inBothLanguages(t, 1, []string{"parameters: {work: [5]}"}, func(u user, args []string) {
		command := u.Start("enqueue", args...)
		signalAll(syscall.SIGKILL, awaitProgram(u.TB, command))
		command.Wait().Want(0)
		u.wantAll("agreed")
		// No guest of an embedded room can send a signal, so there the room is to blame for certain.
		_, runs := u.read()
		for _, run := range runs {
			if run.Provider != "bubblewrap" && run.Unanswered == record.StatusCrashed {
				u.TB.Errorf("the kill in %s counts against the program", run.Room)
			}
		}
	})
}

func TestSignalsAreAsUnderAShell(t *testing.T) {
	u := newUser(t)
	const program = `import json, signal
ignored = [int(each) for each in signal.Signals if signal.getsignal(each) == signal.SIG_IGN and each not in (signal.SIGPIPE, signal.SIGXFSZ)]
assert not ignored and signal.getsignal(signal.SIGINT) is signal.default_int_handler, ignored`
	args := u.pythonInTwoRooms(program, testbed.Bubblewrap(t))
	u.Run("/bin/sh", append([]string{"-c", `trap '' HUP INT TSTP; exec enqueue "$@"`, "sh"}, args...)...).Want(0)
	u.wantAll("agreed")
}

// One image has a shell and the other has none, so the two rooms apply the limit in different ways.
func TestForkedChildrenMeetOneMemoryRuleInDocker(t *testing.T) {
	u := newUser(t)
	u.Write("trial.py", `import os, time
shared = b"x" * (24 << 20)
for _ in range(6):
    if os.fork() == 0:
        own = b"x" * (1 << 30) if params["children"] == "hog" else time.sleep(1)
        os._exit(0)
    if params["children"] == "hog": break
os.wait()
print("the last line")`)
	u.Write("sweep.yaml", "program: trial.py\nparameters: {children: [share, hog]}\nlimits: {memory: 64MiB}\n")
	full := testbed.Docker(t, testbed.Runc)
	bare := renamed(full, "bare")
	bare.Image = testbed.PythonImage
	u.Run("enqueue", "sweep.yaml", "-rooms", u.rooms(nil, full, bare), "-bundle", "out")
	u.wantOutcomes("children", map[string]string{"share": "agreed", "hog": "failed memory"})
}
