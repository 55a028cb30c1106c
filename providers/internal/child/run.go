package child

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/confine"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

// killedCode is the exit code of a program stopped at a limit, as a shell reports SIGKILL.
const killedCode = 137

// errNotSent is a child that did not take its job, which therefore did not run.
var errNotSent = errors.New("the child process did not take the job")

// A transcript is what a child has said about one job.
type transcript struct {
	stdout, stderr  mark.Buffer
	outputs         outputs
	done            bool
	exitCode, flags byte
	cpu, slept      atomic.Int64
}

// run runs one job. Unless reusable is set, the child has been closed.
func (p *process) run(ctx context.Context, job providers.Job) (answer providers.Answer, reusable bool, err error) {
	p.runs++
	instance := p.name + "/" + strconv.Itoa(p.runs)
	uncancelled := context.AfterFunc(ctx, p.kill)
	t := transcript{stdout: mark.Buffer{Limit: job.OutputBytes}, stderr: mark.Buffer{Limit: job.OutputBytes}, outputs: outputs{free: job.OutputBytes}}
	endWatch := p.watch(job.Request.Timeout(), &t)
	if err = p.send(job); err == nil {
		err = t.read(p.frames)
	}
	clock := endWatch()
	timedOut, starved := clock.Verdict(job.Request.Timeout())
	cancelled, overslept := !uncancelled(), t.overslept(job.Request.Timeout())
	// A module that was refused memory has ended by itself, and a new child would have to load it again.
	sound := t.flags == 0 || t.flags == flagOutOfMemory && job.Language == record.WASI
	if reusable = t.done && sound && !cancelled && !clock.Stopped && !overslept; !reusable {
		p.close()
	}
	fault := func(kind providers.FaultKind, err error) (providers.Answer, bool, error) {
		return providers.Answer{}, false, &providers.FaultError{Kind: kind, Ran: true, Instance: instance, CPU: clock.CPU, Err: err}
	}

	out := mark.Output(killedCode, t.stdout, t.stderr)
	outOfMemory := t.flags&flagOutOfMemory != 0
	switch {
	case t.outputs.truncated:
		out.ExitCode = 0 // only a success has outputs
	case outOfMemory || t.overflowed():
	case t.done && !overslept && clock.CPU <= job.Request.Timeout():
		out.ExitCode = int(t.exitCode)
	case timedOut || overslept:
		out.TimedOut = true
	case cancelled:
		return fault(providers.Cancelled, ctx.Err())
	case starved != nil:
		return fault(starved.Kind, starved.Err)
	case p.diedOfMemory():
		outOfMemory = true
	case p.diedOf("stack overflow"):
		// goja's parsers and JSON recurse on Go's stack with no check.
		out.ExitCode, out.Stderr = 1, out.Stderr+"RangeError: Maximum call stack size exceeded\n"
		out.Stderr = out.Stderr[:min(int64(len(out.Stderr)), job.OutputBytes)]
	case errors.Is(err, errNotSent):
		return answer, false, &providers.FaultError{Kind: providers.Broken, Err: fmt.Errorf("%w (%s)", err, p.exitReason())}
	case (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) && !p.diedOf("fatal error: ", "panic: "):
		// A guest can send no signal.
		return fault(providers.Broken, fmt.Errorf("the child process was killed from outside (%s)", p.exitReason()))
	default:
		return fault(providers.Crashed, fmt.Errorf("the engine went down under the program: %w (%s)", err, p.exitReason()))
	}
	answer = providers.Answer{Result: record.Result{Kind: record.KindJavaScript, Output: out}, Instance: instance, CPU: clock.CPU}
	if job.Language == record.WASI {
		if answer.Result, err = t.outputs.result(job, out); err != nil {
			p.close()
			return fault(providers.Crashed, err)
		}
	}
	if answer.Ending = answer.Result.Ending(); outOfMemory && answer.Ending == record.EndExit {
		answer.Ending = record.EndMemory
	}
	return answer, reusable, nil
}

// watch kills the child once its job is out of time, until end is called.
func (p *process) watch(limit time.Duration, t *transcript) (end func() meter.Usage) {
	pid := p.cmd.Process.Pid
	before, used := cpuOf(pid), time.Duration(0)
	// The meter charges processor time alone, since a guest sleeps only by its child, which reports that.
	clock := meter.Start(limit, guest.LongestWall(limit), func() meter.Reading { return meter.Reading{CPU: used, State: meter.Awake} })
	look := func() bool {
		used = max(cpuOf(pid)-before, time.Duration(t.cpu.Load()))
		return clock.Look()
	}
	var mu sync.Mutex
	var timer *time.Timer
	var ended bool
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(clock.Interval(), func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case ended:
		case look() || t.overslept(limit):
			p.kill()
		default:
			timer.Reset(clock.Interval())
		}
	})
	return func() meter.Usage {
		mu.Lock()
		defer mu.Unlock()
		ended = true
		timer.Stop()
		look()
		return clock.Usage
	}
}

func (p *process) send(job providers.Job) error {
	memoryBytes := min(max(job.MemoryBytes, 1), maxMemoryBytes)
	if p.Lock.DataBytes > 0 && memoryBytes != p.memoryBytes {
		if err := confine.LimitData(p.cmd.Process.Pid, p.Lock.DataBytes+dataAllowance(memoryBytes)); err != nil {
			return fmt.Errorf("%w: limiting its memory: %w", errNotSent, err)
		}
		p.memoryBytes = memoryBytes
	}
	err := p.write(frameJob, func() error {
		p.message.Write(binary.BigEndian.AppendUint64(nil, uint64(memoryBytes)))
		if job.Language == record.WASI {
			return p.encoder.Encode(p.module.leaveOut(*job.Request))
		}
		p.message.WriteString(string(job.Request.Code))
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	return nil
}

// read takes frames until the job is done or its output is over the limit.
func (t *transcript) read(frames *frameReader) error {
	for !t.done && !t.overflowed() {
		kind, payload, err := frames.next()
		switch {
		case err != nil:
			return err
		case kind == frameStdout:
			t.stdout.Add(payload)
		case kind == frameStderr:
			t.stderr.Add(payload)
		case kind == frameFile:
			t.outputs.start(string(payload))
		case kind == frameContent && len(t.outputs.paths) > 0:
			t.outputs.add(payload)
		case kind == frameDone && len(payload) == 2:
			t.done, t.exitCode, t.flags = true, payload[0], payload[1]
		case kind == frameCPU && len(payload) == 8:
			t.cpu.Store(int64(binary.BigEndian.Uint64(payload)))
		case kind == frameSlept && len(payload) == 8:
			t.slept.Store(int64(binary.BigEndian.Uint64(payload)))
		case kind == frameFailure:
			return fmt.Errorf("%.300q", payload)
		default:
			return fmt.Errorf("an unexpected frame of kind %d", kind)
		}
	}
	return nil
}

// overslept reports whether the job's sleep took it past its limit.
func (t *transcript) overslept(limit time.Duration) bool {
	slept := t.slept.Load()
	return slept > 0 && slept > int64(limit)-t.cpu.Load()
}

func (t *transcript) overflowed() bool {
	return t.stdout.Truncated || t.stderr.Truncated || t.outputs.truncated
}
