package lasting

import (
	"cmp"
	"context"
	"time"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// killTime is how long a process may take to die.
const killTime = 30 * time.Second

// A job is a process that is watched until it ends.
type job struct {
	*process
	began time.Time
	// stops takes the first reason to kill it.
	stops chan record.Ending
	// turn is held by the call that feeds it.
	turn chan struct{}
	// done is closed once the outcome is set.
	done chan struct{}
	outcome
}

// An outcome is how a process ended. With an error, the output is what came before it.
type outcome struct {
	output      record.Output
	outOfMemory bool
	took        time.Duration
	err         error
}

// launch returns once the command has started.
func (m *machine) launch(ctx context.Context, c command) (*job, error) {
	p, err := m.begin(ctx, c)
	if err != nil {
		return nil, err
	}
	j := &job{process: p, began: time.Now(), stops: make(chan record.Ending, 1), turn: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(j.done)
		if j.err = j.watch(); j.err != nil {
			j.output.ExitCode = cmp.Or(j.output.ExitCode, boot.ExitKilled)
		}
	}()
	return j, nil
}

// watch waits for the process to end, or for a reason to kill it.
func (j *job) watch() error {
	m := j.machine
	var stoppedFor record.Ending
	select {
	case <-j.over:
	case <-j.gone:
	case stoppedFor = <-j.stops:
	}
	j.took = time.Since(j.began)
	output, exited := j.finish()
	if j.input.end(); exited {
		stoppedFor = ""
	} else {
		output.ExitCode = boot.ExitKilled
	}
	j.output, _ = boot.Conclude(output, stoppedFor)
	unexplained := stoppedFor == "" && j.output.ExitCode == boot.ExitKilled && !output.StdoutTruncated && !output.StderrTruncated
	if stoppedFor == record.EndTimeout || unexplained {
		// It may be the host that hung or killed it, and not its own doing.
		if err := m.HostFailure(); err != nil {
			return err
		}
	}
	if !exited {
		if unexplained {
			// Its output broke off. If the sandbox still works, something in it killed the script's own shell.
			if j.execution.err != nil {
				return j.execution.err
			}
			if err := m.write(m.life, m.owner(), nil); err != nil {
				return err
			}
		}
		j.signal("KILL")
		if err := j.await(m.life, j.gone, killTime); err != nil {
			return err
		}
	}
	j.outOfMemory = unexplained && m.killedForMemory(j.began)
	if j.output.ExitCode == boot.ExitKilled {
		return context.Cause(m.life)
	}
	return nil
}

// stop kills the process. An exit is what a caller's kill looks like.
func (j *job) stop(why record.Ending) {
	select {
	case j.stops <- why:
	default:
	}
}

// wait returns how the process ended. It kills it after limit, or once stop is closed.
func (j *job) wait(ctx context.Context, limit time.Duration, stop <-chan struct{}) outcome {
	for late := time.After(limit); ; {
		select {
		case <-j.done:
			return j.outcome
		case <-ctx.Done():
			return outcome{output: record.Output{ExitCode: boot.ExitKilled}, err: context.Cause(ctx)}
		case <-late:
			j.stop(record.EndTimeout)
		case <-stop:
			j.stop(record.EndExit)
			stop = nil
		}
	}
}

// run runs a command to its end. Its error is that of a command that did not start.
func (m *machine) run(ctx context.Context, c command, input record.Bytes, limit time.Duration) (outcome, error) {
	c.fed = input != ""
	j, err := m.launch(ctx, c)
	if err != nil {
		return outcome{}, err
	}
	go func() {
		j.input.send(ctx, string(input))
		j.input.end()
	}()
	return j.wait(ctx, limit, c.streams.Stop), nil
}
