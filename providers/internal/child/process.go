package child

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

// startTime allows for compiling WebAssembly on a loaded machine.
const startTime = 3 * time.Minute

var errTooCostly = errors.New("compiling took too much time or memory")

// A process is the parent's handle on one child. One run uses it at a time.
type process struct {
	ready
	// name is the child's part of an instance: its process ID and a random tag.
	name string
	runs int
	// module is zero in a child that runs scripts.
	module module
	// memoryBytes is the job limit from which the kernel's limit was last set.
	memoryBytes int64

	cmd           owner.Process
	stdin, stdout *os.File
	frames        *frameReader
	// message is the frame being written, and encoder adds values to it.
	message bytes.Buffer
	encoder *gob.Encoder

	// stderr keeps the start, where the Go runtime says why it gave up. It may be read once the child is closed.
	stderr  mark.Buffer
	closing sync.Once
}

func startProcess(ctx context.Context, provider string, setup Setup) (*process, error) {
	p, err := spawn(provider)
	if err != nil {
		return nil, fmt.Errorf("starting the %s room's child process: %w", provider, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	inTime := context.AfterFunc(ctx, p.kill)
	err = p.setUp(setup)
	if !inTime() {
		err = ctx.Err()
	}
	if err != nil {
		p.close()
		if p.diedOf(marker) {
			err = errors.New("this program must call embedded.ServeIfChild at the start of main or TestMain")
		}
		if errors.Is(err, context.DeadlineExceeded) || p.diedOfMemory() {
			err = fmt.Errorf("%w: %w", errTooCostly, err)
		}
		return nil, fmt.Errorf("the %s room's child process did not start: %w (%s)", provider, err, p.exitReason())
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
	defer func() { _, _ = childIn.Close(), childOut.Close() }()
	p := &process{stdin: stdin, stdout: stdout, frames: newFrameReader(stdout, chunkBytes), stderr: mark.Buffer{Limit: 1024}}
	p.encoder = gob.NewEncoder(&p.message)
	cmd := exec.Command(executable, marker, provider)
	cmd.Env, cmd.SysProcAttr = []string{}, attributes()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, &p.stderr
	if p.cmd, err = owner.Start(cmd); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	p.name = fmt.Sprintf("%d-%08x", cmd.Process.Pid, rand.Uint32())
	return p, nil
}

func (p *process) setUp(setup Setup) error {
	if err := p.write(frameSetup, func() error { return p.encoder.Encode(setup) }); err != nil {
		return err
	}
	p.message = bytes.Buffer{} // it is as large as the module
	kind, payload, err := p.frames.next()
	switch {
	case err != nil:
		return err
	case kind != frameReady:
		return errors.New(string(payload))
	}
	return json.Unmarshal(payload, &p.ready)
}

// write sends the frame whose payload fill adds to p.message.
func (p *process) write(kind frameKind, fill func() error) error {
	p.message.Reset()
	p.message.Write(make([]byte, headerBytes))
	if err := fill(); err != nil {
		return err
	}
	frame := p.message.Bytes()
	appendHeader(frame[:0], kind, len(frame)-headerBytes)
	_, err := p.stdin.Write(frame)
	return err
}

// kill may be called at any time. What the child has sent can still be read.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

// close kills the child and waits for it.
func (p *process) close() {
	p.closing.Do(func() {
		p.kill()
		<-p.cmd.Exited
		_, _ = p.stdin.Close(), p.stdout.Close()
	})
}

// exitReason says how a closed child ended.
func (p *process) exitReason() string {
	line, _, _ := strings.Cut(strings.TrimSpace(string(p.stderr.Bytes)), "\n")
	if line == "" {
		return p.cmd.ProcessState.String()
	}
	return fmt.Sprintf("%s: %.200q", p.cmd.ProcessState, line)
}

func (p *process) diedOfMemory() bool {
	return p.diedOf("out of memory", "cannot allocate memory", "ThreadSanitizer failed to allocate")
}

// diedOf reports whether a closed child gave one of these reasons for dying.
func (p *process) diedOf(reasons ...string) bool {
	return slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(string(p.stderr.Bytes), reason) })
}
