package hosted

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

const (
	// endTime is how long a sandbox may outlive its program.
	endTime = 5 * time.Second
	// memoryPollTime is how often a sandbox with no memory limit of its own is measured.
	memoryPollTime = 20 * time.Millisecond
)

type backend struct {
	room *lifecycle.Room
	host Host
	// paths are the interpreters' paths, where the search path will not do.
	paths map[record.Language]string
	// forker is set by [Room.ForkWith].
	forker Forker
	// hidden is set once a sandbox could not be seen from here. Runs then need a supervisor to time them.
	hidden atomic.Bool
}

type sandbox struct {
	lifecycle.Details
	started *Sandbox
	// launch is the command that waits for a run's job. A session has none.
	launch      *boot.Launch
	memoryBytes int64
}

func (b *backend) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	var launch *boot.Launch
	spec := Spec{
		Argv: shell.Argv(), Stdout: order.Stdout, Stderr: order.Stderr,
		MemoryBytes: order.MemoryBytes, Workdir: order.Workdir, Lifetime: order.Limit + shell.Grace,
	}
	switch {
	case order.Lasting:
		spec.Lasting, spec.Lifetime = true, order.Limit+b.room.Slack
		spec.Argv = lasting.InitArgv(spec.Lifetime)
	case b.wantsServer(order):
		launch, spec = b.planServer(order)
	case order.Workdir == "":
		launch, spec = b.plan(order)
	}
	if started := b.fork(ctx, order, launch, spec); started != nil {
		return b.adopt(started, launch, spec), nil
	}
	return b.start(order, launch, spec)
}

func (b *backend) start(order lifecycle.Order, launch *boot.Launch, spec Spec) (lifecycle.Sandbox, error) {
	// The caller cannot cancel this: a half-made sandbox could not be destroyed.
	ctx, cancel := context.WithTimeout(context.Background(), order.StartTime)
	defer cancel()
	started, err := b.host.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return b.adopt(started, launch, spec), nil
}

func (b *backend) adopt(started *Sandbox, launch *boot.Launch, spec Spec) *sandbox {
	b.hidden.Store(started.Look == nil)
	s := &sandbox{started: started, launch: launch, memoryBytes: spec.MemoryBytes}
	s.ID, s.Gone, s.Lasting = started.ID, started.Gone, started.Lasting()
	s.Shell = shell.Sandbox{
		Stdin: started.Stdin, Look: started.Look, MemoryUsed: started.MemoryUsed, PollMeminfo: started.PollMeminfo,
		HostFailure: func() error { return started.Examine().Err },
	}
	return s
}

// plan returns the launch for a run, and the sandbox that it needs.
func (b *backend) plan(order lifecycle.Order) (*boot.Launch, Spec) {
	options, spec := b.prepare(order)
	options.Lifetime = spec.Lifetime
	launch := boot.New(options)
	spec.Argv, spec.Stdout, spec.Stderr = launch.Argv(), launch.Stdout(), launch.Stderr()
	return launch, spec
}

// prepare returns how an order's programs are started here, and its sandbox without the command.
func (b *backend) prepare(order lifecycle.Order) (boot.Options, Spec) {
	options := order.Options
	options.ShellParent = options.ShellParent || b.room.Facts.Shell && !b.hidden.Load()
	options.Paths, options.MemoryBytes, options.Mounted = b.paths, order.MemoryBytes, true
	spec := Spec{MemoryBytes: order.MemoryBytes, LargeFiles: order.LargeFiles, Lifetime: order.Idle + order.Kept + order.Limit + b.room.Slack}
	if !options.ShellParent {
		spec.MemoryBytes += SpareBytes // for the supervisor
	}
	return options, spec
}

func (b *backend) Disconnect() error { return b.host.Close() }

func (s *sandbox) Destroy(context.Context) error { return s.started.Destroy() }

func (s *sandbox) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	payload, err := s.launch.Payload(job)
	if err != nil {
		return providers.Answer{}, err
	}
	// A failed write shows as a program that does not start. Destroy ends one that is stuck.
	go func() { _, _ = s.started.Stdin.Write(payload) }()
	evidence := boot.Evidence{OutOfMemory: s.wait(ctx)}
	if !evidence.OutOfMemory && ctx.Err() == nil && s.launch.InDoubt() {
		// A hung host is slow to examine, and what that finds must outlast the run's deadline.
		evidence, ctx = s.started.Examine(), context.WithoutCancel(ctx)
	}
	answer, err := s.launch.Answer(ctx, evidence)
	if answer.Ending == record.EndTimeout {
		// It may be the host that hung, and not the program.
		if err := s.started.Examine().Err; err != nil {
			return providers.Answer{}, &providers.FaultError{Kind: providers.Broken, Ran: true, CPU: answer.CPU, Err: err}
		}
	}
	s.Reusable = err == nil && s.launch.Again()
	return answer, err
}

// wait is [boot.Launch.Wait], but also returns if the sandbox goes over its memory limit.
func (s *sandbox) wait(ctx context.Context) (outOfMemory bool) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	if memoryUsed := s.started.MemoryUsed; memoryUsed != nil {
		watcher.Go(func() {
			defer cancel()
			for tick := time.Tick(memoryPollTime); !outOfMemory; outOfMemory = memoryUsed() > s.memoryBytes+SpareBytes {
				select {
				case <-tick:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	began := time.Now()
	s.launch.Wait(ctx, s.Gone, s.started.Look)
	cancel()
	watcher.Wait()
	if peak := s.started.MemoryPeak; peak != nil && s.launch.IsServer() && time.Since(began) > memoryPollTime {
		return outOfMemory || peak() > s.memoryBytes+SpareBytes
	}
	return outOfMemory
}
