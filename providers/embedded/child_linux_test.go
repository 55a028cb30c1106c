package embedded_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// childOf runs an empty program and returns the ID of the process that ran it.
func childOf(t testing.TB, room providers.Room) int {
	t.Helper()
	digits, _, _ := strings.Cut(run(t, room, bare("")).Instance, "-")
	pid, err := strconv.Atoi(digits)
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

func gone(pid int) bool {
	status := procFile(pid, "status")
	return status == "" || strings.Contains(status, "State:\tZ") && strings.Contains(status, "Threads:\t1\n")
}

// busy reports whether a process has used a fifth of a second more CPU than at the first call.
func busy(pid int) func() bool {
	ticks := func() (n int) {
		_, stat, _ := strings.Cut(procFile(pid, "stat"), ") ")
		if fields := strings.Fields(stat); len(fields) > 11 {
			n, _ = strconv.Atoi(fields[11])
		}
		return n
	}
	start := ticks()
	return func() bool { return ticks() >= start+20 }
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func kill(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

// loop starts an endless loop in the room's idle child, and returns once it is running.
func loop(ctx context.Context, t *testing.T, room providers.Room) (pid int, result <-chan error) {
	t.Helper()
	pid = childOf(t, room)
	running, done := busy(pid), make(chan error, 1)
	go func() {
		_, err := room.Run(ctx, bare("for (;;);"))
		done <- err
	}()
	await(t, "the loop", running)
	return pid, done
}

func TestChildIsAsThePolicySays(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		traits, pid := room.Traits(), childOf(t, room)
		want := map[string]string{"quickjs": "libquickjs", "goja": "goja", "wasm": npmasset.QuickJS.Digest.String()}[traits.Provider]
		if !strings.Contains(traits.Environment, want) {
			t.Errorf("the environment %q does not name %s", traits.Environment, want)
		}
		if !strings.Contains(traits.Policy, ", seccomp, rlimit") {
			t.Errorf("the policy is %q", traits.Policy)
		}
		if environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); err != nil || len(environ) > 0 {
			t.Errorf("the child has %d bytes of environment (%v)", len(environ), err)
		}
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		for _, thread := range threads {
			if !strings.Contains(procFile(pid, "task/"+filepath.Base(thread)+"/status"), "Seccomp:\t2") {
				t.Errorf("%s has no filter", thread)
			}
		}
		_, limit, _ := strings.Cut(procFile(pid, "limits"), "Max data size")
		if len(threads) == 0 || strings.HasPrefix(strings.TrimSpace(limit), "unlimited") {
			t.Errorf("the child has %d threads and the data limit %.40q", len(threads), limit)
		}
	})
}

func TestChildIsKeptUntilALimit(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		first := childOf(t, room)
		run(t, room, bare("throw 1"))
		run(t, room, bare("__fanseal.exit(2)"))
		if childOf(t, room) != first {
			t.Error("an ordinary failure cost a child")
		}
		timeout, flood := bare("for (;;);"), bare(`__fanseal.write(1, "over")`)
		timeout.Request.TimeoutMS, flood.OutputBytes = 10, 1
		for _, job := range []providers.Job{timeout, flood, bare("new ArrayBuffer(1 << 28)")} {
			pid := childOf(t, room)
			if ending := run(t, room, job).Ending; !gone(pid) {
				t.Errorf("the child outlived the ending %s", ending)
			}
		}
	})
}

func TestDeadChild(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		pid, result := loop(t.Context(), t, room)
		kill(t, pid, syscall.SIGKILL)
		if fault := providers.AsFault(<-result); fault.Kind != providers.Broken || !fault.Ran || fault.CPU == 0 {
			t.Errorf("a child that died in a run gave %+v", *fault)
		}
		idle := childOf(t, room)
		kill(t, idle, syscall.SIGKILL)
		await(t, "the idle child's end", func() bool { return gone(idle) })
		if answer := run(t, room, bare("")); answer.Ending != record.EndOK {
			t.Errorf("a child that died while idle gave %+v", answer)
		}
	})
}

func TestInterruptIsForTheParent(t *testing.T) {
	inEachRoom(t, func(t *testing.T, room providers.Room) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		pid, result := loop(ctx, t, room)
		if group, err := syscall.Getpgid(pid); err != nil || group == syscall.Getpgrp() {
			t.Errorf("the child is in the terminal's process group (%v)", err)
		}
		kill(t, pid, syscall.SIGINT)
		kill(t, pid, syscall.SIGTERM)
		await(t, "the loop to go on", busy(pid))
		cancel()
		if fault := providers.AsFault(<-result); fault.Kind != providers.Cancelled {
			t.Errorf("got %+v", *fault)
		}
	})
}

func TestCloseEndsARun(t *testing.T) {
	room := open(t, "goja")
	pid, result := loop(t.Context(), t, room)
	if err := room.Close(); err != nil {
		t.Fatal(err)
	}
	if fault := providers.AsFault(<-result); fault.Kind != providers.Cancelled || !gone(pid) {
		t.Errorf("got %+v; the child is gone: %v", *fault, gone(pid))
	}
	if _, err := room.Run(t.Context(), bare("")); providers.AsFault(err).Ran {
		t.Errorf("a closed room gave %v", err)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	const asParent = "FANSEAL_TEST_PARENT_OF"
	if name := os.Getenv(asParent); name != "" {
		pid, result := loop(t.Context(), t, open(t, name))
		fmt.Println(pid)
		t.Fatal(<-result)
	}
	wasmModule(t)
	for _, name := range names {
		parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChildDiesWithItsParent$")
		parent.Env = append(os.Environ(), asParent+"="+name)
		stdout, err := parent.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := parent.Start(); err != nil {
			t.Fatal(err)
		}
		var pid int
		_, err = fmt.Fscan(bufio.NewReader(stdout), &pid)
		kill(t, parent.Process.Pid, syscall.SIGKILL)
		if ended := parent.Wait(); err != nil || ended == nil {
			t.Fatalf("the parent named no child (%v) and ended with %v", err, ended)
		}
		await(t, "the "+name+" child's end", func() bool { return gone(pid) })
	}
}

func TestWasmWithoutItsEngine(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("FANSEAL_OFFLINE", "1")
	_, err := openers["wasm"](t.Context(), providers.Config{})
	if err == nil || !strings.Contains(err.Error(), "FANSEAL_OFFLINE") || !strings.Contains(err.Error(), "quickjs-wasi@3.7.1") {
		t.Errorf("got %v", err)
	}
}
