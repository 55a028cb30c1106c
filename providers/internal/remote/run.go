package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
)

// markBytes is ample for what the supervisor adds to each stream.
const markBytes = 4 << 10

func (r *room) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if err := r.admit(job); err != nil {
		return providers.Answer{}, err
	}
	var answer providers.Answer
	run := func(caller, ctx context.Context, sandbox Sandbox, evidence Inspection) (err error) {
		if evidence.Policy != r.evidence.Policy || evidence.Tier != r.evidence.Tier {
			return Unusable("the room was opened under %q and a sandbox now has %q: open it again", r.evidence.Policy, evidence.Policy)
		}
		answer, err = r.execute(caller, ctx, sandbox, r.facts.Options(r.config, job.Language), job)
		if evidence.Environment != r.evidence.Environment {
			answer.Environment = evidence.Environment
		}
		return err
	}
	bill, err := r.lease(ctx, job.Request.Timeout(), r.terms.StartTime, job.MemoryBytes, run)
	if err != nil {
		return providers.Answer{}, err
	}
	answer.Instance, answer.Billed = bill.instance, bill.billed
	return answer, nil
}

func (r *room) admit(job providers.Job) error {
	if err := providers.Admit(r.traits, job.Needs()); err != nil {
		return err
	}
	var reason string
	if longest := r.terms.LongestJob; longest > 0 && job.Request.Timeout() > longest {
		reason = fmt.Sprintf("its time limit is over %v, the most that %s allows", longest, r.terms.Provider)
	} else if size := r.evidence.MemoryBytes; size > 0 && job.MemoryBytes > size-headroomBytes {
		reason = fmt.Sprintf("its memory limit is over %d MiB, the most that a sandbox of %d MiB leaves: lower it, or use a larger sandbox",
			max(0, size-headroomBytes)>>20, size>>20)
	} else {
		return boot.Check(job)
	}
	return &providers.FaultError{Kind: providers.Refused, Err: errors.New("the room refuses the job: " + reason)}
}

// execute runs a job in a sandbox that is up. ctx ends with the caller's, or at
// the run's deadline. The error is a [*providers.FaultError] if the job may have run.
func (r *room) execute(caller, ctx context.Context, sandbox Sandbox, options boot.Options, job providers.Job) (providers.Answer, error) {
	options.PayloadFile = "/tmp/." + newName()
	launch := boot.New(options)
	payload, err := launch.Payload(job)
	if err != nil {
		return providers.Answer{}, err
	}
	if err := sandbox.Upload(ctx, options.PayloadFile, payload); err != nil {
		return providers.Answer{}, err
	}
	lost := r.attend(ctx, sandbox, launch, job.OutputBytes)
	if AsCallError(lost).NoEffect {
		return providers.Answer{}, lost
	}
	answer, err := launch.Answer(caller, boot.Evidence{Err: lost})
	if err != nil && lost != nil && ctx.Err() == nil {
		if state, _, unknown := sandbox.State(ctx); unknown == nil && state == Down {
			err = &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: fmt.Errorf("the sandbox went down under the program: %w", lost)}
		}
	}
	return answer, err
}

// attend starts the launch's command and returns as soon as its outcome is
// known. Its error is why the command's output may be incomplete.
func (r *room) attend(ctx context.Context, sandbox Sandbox, launch *boot.Launch, outputBytes int64) error {
	command := Command{Argv: launch.Argv(), Stdout: launch.Stdout(), Stderr: launch.Stderr(), OutputBytes: outputBytes + markBytes}
	exec := func(ctx context.Context) error {
		return AtMostOnce(ctx, func() error { return sandbox.Exec(ctx, command) })
	}
	if r.terms.Buffered {
		return exec(ctx)
	}
	stream, hangUp := context.WithCancel(ctx)
	defer hangUp()
	gone := make(chan struct{})
	var err error
	go func() {
		defer close(gone)
		err = exec(stream)
	}()
	launch.Wait(ctx, gone)
	select {
	case <-gone:
		return err
	default:
		// What the stream says of being hung up on is no failure.
		hangUp()
		<-gone
		return context.Cause(ctx)
	}
}
