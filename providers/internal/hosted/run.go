package hosted

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

const (
	// endTime is how long a sandbox may outlive its program.
	endTime = 5 * time.Second
	// weighTime is how often a sandbox with no memory limit of its own is weighed.
	weighTime = 20 * time.Millisecond
)

func (r *Room) options(language record.Language) boot.Options {
	options := r.facts.Options(r.config, language)
	options.Light = r.facts.Shell
	return options
}

// plan returns a launch, and the sandbox for it, that could wait this long for a job like this one.
func (r *Room) plan(options boot.Options, job providers.Job, wait time.Duration) (*boot.Launch, Spec) {
	options.Paths, options.MemoryBytes = r.paths, job.MemoryBytes
	options.Lifetime = wait + boot.StartTime + job.Request.Timeout() + endTime
	launch := boot.New(options)
	spec := Spec{
		Argv: launch.Argv(), Stdout: launch.Stdout(), Stderr: launch.Stderr(),
		MemoryBytes: job.MemoryBytes, Lifetime: options.Lifetime,
	}
	if !options.Light {
		spec.MemoryBytes += SpareBytes // for the supervisor
	}
	return launch, spec
}

// Run implements [providers.Room].
func (r *Room) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if err := providers.Admit(r.traits, job.Needs()); err != nil {
		return providers.Answer{}, err
	}
	if err := boot.Check(job); err != nil {
		return providers.Answer{}, err
	}
	options := r.options(job.Language)
	warm := r.stock.take(job, func() (*boot.Launch, Spec) { return r.plan(options, job, idleTime) })
	if warm == nil {
		return r.runOnce(ctx, options, job)
	}
	// One that was started before the host's last failure is no reason to fail now.
	if err := warm.await(ctx); err != nil || warm.gone() {
		r.stock.discard(warm)
		return r.runOnce(ctx, options, job)
	}
	return r.runIn(ctx, warm, job)
}

// runOnce runs a job in a sandbox that is started for it.
func (r *Room) runOnce(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
	launch, spec := r.plan(options, job, 0)
	unit, err := r.stock.startNow(ctx, launch, spec)
	if err != nil {
		return providers.Answer{}, err
	}
	return r.runIn(ctx, unit, job)
}

func (r *Room) runIn(ctx context.Context, unit *unit, job providers.Job) (providers.Answer, error) {
	defer r.stock.discard(unit)
	launch, sandbox := unit.launch, unit.sandbox
	payload, err := launch.Payload(job)
	if err != nil {
		return providers.Answer{}, err
	}
	// A failed write shows as a program that does not start.
	r.stock.work.Go(func() { _, _ = sandbox.Stdin.Write(payload) })
	heavy := wait(ctx, unit)

	evidence := boot.Evidence{OutOfMemory: heavy}
	if !heavy && ctx.Err() == nil && launch.InDoubt() {
		evidence = sandbox.Examine()
	}
	evidence.Instance = sandbox.ID
	answer, err := launch.Answer(ctx, evidence)
	if answer.Ending == record.EndTimeout {
		// The silence may have been the host's.
		if blame := sandbox.Examine().Err; blame != nil {
			answer, err = providers.Answer{}, &providers.FaultError{Kind: providers.Broken, Ran: true, Instance: sandbox.ID, Err: blame}
		}
	}
	if r.config.USDPerSecond > 0 {
		r.stock.destroy(unit)
		return bill(answer, err, time.Since(unit.asked))
	}
	return answer, err
}

// wait is [boot.Launch.Wait]. It also ends, and reports so, if the sandbox weighs too much.
func wait(ctx context.Context, unit *unit) (heavy bool) {
	ctx, cancel := context.WithCancel(ctx)
	var scale sync.WaitGroup
	if weigh := unit.sandbox.Weigh; weigh != nil {
		scale.Go(func() {
			defer cancel()
			for tick := time.Tick(weighTime); !heavy; heavy = weigh() > unit.memoryBytes+SpareBytes {
				select {
				case <-tick:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	unit.launch.Wait(ctx, unit.sandbox.Gone)
	cancel()
	scale.Wait()
	return heavy
}

// OpenSession implements [providers.SessionRoom].
func (r *Room) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	if err := shell.Admit(r.traits, spec); err != nil {
		return nil, err
	}
	start := time.Now()
	session, err := r.openSession(ctx, spec)
	if err == nil && r.config.USDPerSecond > 0 {
		session = &billedSession{Session: session, paidUntil: start}
	}
	return session, err
}

// A billedSession charges each call with the sandbox's life since the call before.
type billedSession struct {
	providers.Session
	paidUntil time.Time
}

func (s *billedSession) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	answer, err := s.Session.Call(ctx, request)
	billed := time.Since(s.paidUntil)
	s.paidUntil = s.paidUntil.Add(billed)
	return bill(answer, err, billed)
}

// bill takes an error that is nil or a fault.
func bill(answer providers.Answer, err error, billed time.Duration) (providers.Answer, error) {
	if err != nil {
		providers.AsFault(err).Billed = billed
	} else {
		answer.Billed = billed
	}
	return answer, err
}

func (r *Room) openSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	hangUp := func() { _, _ = stdoutEnd.Close(), stderrEnd.Close() } // a pipe always closes
	unit, err := r.stock.startNow(ctx, nil, Spec{
		Argv: shell.Argv(), Stdout: stdoutEnd, Stderr: stderrEnd,
		MemoryBytes: spec.MemoryBytes, Workdir: spec.Workdir, Lifetime: spec.Lifetime + shell.Grace,
	})
	if err != nil {
		hangUp()
		return nil, err
	}
	sandbox := unit.sandbox
	go func() {
		<-sandbox.Gone
		hangUp()
	}()
	return shell.Open(ctx, spec, shell.Sandbox{
		Instance: sandbox.ID, Stdin: sandbox.Stdin, Stdout: stdout, Stderr: stderr,
		Weigh: sandbox.Weigh, WeighInside: sandbox.WeighInside,
		Blame: func() error { return sandbox.Examine().Err },
		Destroy: func() error {
			hangUp()
			return sandbox.Destroy()
		},
	})
}
