package child

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// startTime allows for compiling WebAssembly on a loaded machine.
const startTime = 3 * time.Minute

// A process is the parent's handle on one child. One run uses it at a time.
type process struct {
	ready
	// name is the child's part of an instance: its process ID and a random tag.
	name string
	runs int
	// memoryBytes is the job limit from which the kernel's limit was last set.
	memoryBytes int64

	cmd           *exec.Cmd
	stdin, stdout *os.File
	frames        *frameReader
	request       []byte

	// stderr may be read once exited is closed.
	exited  chan struct{}
	stderr  stderrStart
	closing sync.Once
}

func startProcess(ctx context.Context, spec Spec) (*process, error) {
	p, err := spawn(spec.Provider.Name)
	if err != nil {
		return nil, fmt.Errorf("starting the %s room's child process: %w", spec.Provider.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	inTime := context.AfterFunc(ctx, p.kill)
	err = p.setUp(spec.Setup)
	if !inTime() {
		err = ctx.Err()
	}
	if err != nil {
		p.close()
		if strings.Contains(string(p.stderr), marker) {
			err = errors.New("this program must call embedded.ServeIfChild at the start of main or TestMain")
		}
		return nil, fmt.Errorf("the %s room's child process did not start: %w (%s)", spec.Provider.Name, err, p.exitReason())
	}
	return p, nil
}

func spawn(provider string) (*process, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, childIn.Close(), stdin.Close())
	}
	p := &process{stdin: stdin, stdout: stdout, frames: newFrameReader(stdout, chunkBytes), exited: make(chan struct{})}
	p.cmd = exec.Command(executable, marker, provider)
	p.cmd.Env, p.cmd.SysProcAttr = []string{}, attributes()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childIn, childOut, &p.stderr

	started := make(chan error)
	go func() {
		defer close(p.exited)
		// Linux kills the child when the thread that started it ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		_, _ = childIn.Close(), childOut.Close()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // the outcome is in ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	var tag [4]byte
	rand.Read(tag[:])
	p.name = fmt.Sprintf("%d-%s", p.cmd.Process.Pid, hex.EncodeToString(tag[:]))
	return p, nil
}

func (p *process) setUp(setup Setup) error {
	payload := slices.Concat([]byte(setup.CacheDir), []byte{0}, setup.Module)
	if _, err := p.stdin.Write(appendFrame(nil, frameSetup, payload)); err != nil {
		return err
	}
	kind, payload, err := p.frames.next()
	switch {
	case err != nil:
		return err
	case kind != frameReady:
		return errors.New(string(payload))
	}
	return json.Unmarshal(payload, &p.ready)
}

// kill may be called at any time. What the child has sent can still be read.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

// close kills the child and waits for it.
func (p *process) close() {
	p.closing.Do(func() {
		p.kill()
		<-p.exited
		_, _ = p.stdin.Close(), p.stdout.Close()
	})
}

// exitReason says how a closed child ended.
func (p *process) exitReason() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(p.stderr)), "\n")
	if line == "" {
		return p.cmd.ProcessState.String()
	}
	return fmt.Sprintf("%s: %.200q", p.cmd.ProcessState, line)
}

// A stderrStart keeps the start of a child's stderr, where the Go runtime says why it gave up.
type stderrStart []byte

func (h *stderrStart) Write(text []byte) (int, error) {
	const keep = 1024
	*h = append(*h, text[:min(len(text), keep-len(*h))]...)
	return len(text), nil
}
