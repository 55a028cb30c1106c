package remote

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

const (
	// createGrace is how long a create goes on after it is cancelled, since its reply says what to delete.
	createGrace = 5 * time.Second
	// markBytes is ample for what the supervisor adds to each stream.
	markBytes = 4 << 10
)

type sandbox struct {
	lifecycle.Details
	*backend
	options boot.Options
	// calls is nil when the outcome of the create is unknown.
	calls Sandbox
	// keeper is nil unless the sandbox is kept, and used is set once it has had a job.
	keeper *boot.Keeper
	used   bool
}

const namePrefix = "fs-"

func newName() string { return namePrefix + strings.ToLower(rand.Text()[:16]) }

// Create waits for a quota only while a room's sandbox uses some of it, since that one will end.
func (b *backend) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	// The last such sandbox may end between a refusal and the listing, so it takes two of each.
	for try := 1; ; try++ {
		made, err := b.create(ctx, order)
		if !AsCallError(err).Quota {
			return made, err
		}
		listed, unknown := b.List(ctx)
		if unknown != nil || slices.ContainsFunc(listed, func(s Listed) bool { return strings.HasPrefix(s.Name, namePrefix) }) {
			return made, err
		}
		if try == 2 {
			return made, Unusable("%w; no room's sandbox is using the account's quota, so delete the others, stopped ones too, or have it raised", err)
		}
	}
}

func (b *backend) create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	s := &sandbox{backend: b, options: order.Options}
	// Each try has a new name, since a service replays the refusal of an idempotency key.
	s.Name = newName()
	if order.Kept > 0 {
		s.keeper = b.keeping.New()
	}
	lifetime := (order.Kept + order.Limit + runSlack + b.profile.DeleteTime).Truncate(time.Second)
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), order.StartTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		retry.Sleep(asking, createGrace)
		cancel()
	})()
	calls, err := b.service.Create(asking, Order{
		Name: s.Name, Labels: owner.Labels(time.Now().Add(order.StartTime + lifetime)),
		Lifetime: lifetime, MemoryBytes: order.MemoryBytes + lifecycle.HeadroomBytes,
	})
	switch failure := AsCallError(err); {
	case err == nil:
		s.calls, s.ID = calls, calls.ID()
		return s, s.awaitUp(ctx)
	case failure.NoEffect:
		return nil, err
	case failure.Kind == providers.Busy:
		failure.Kind = providers.Broken // it may have cost a sandbox
	}
	return s, err
}

func (s *sandbox) awaitUp(ctx context.Context) error {
	return Poll(ctx, func() (up bool, err error) {
		err = Repeat(ctx, func() error {
			state, reason, err := s.calls.State(ctx)
			if err == nil && state == Down {
				return fmt.Errorf("the sandbox did not start: %s", reason)
			}
			up = err == nil && state == Up
			return err
		})
		return up, err
	})
}

func (s *sandbox) Destroy(ctx context.Context) (err error) {
	if s.calls == nil {
		if s.ID, err = s.find(ctx, s.Name); err != nil {
			return err
		}
	}
	return Repeat(ctx, func() error { return s.service.Delete(ctx, Listed{ID: s.ID, Name: s.Name}) })
}

func (s *sandbox) inspect(ctx context.Context) (seen Inspection, err error) {
	err = Repeat(ctx, func() (err error) {
		seen, err = s.calls.Inspect(ctx)
		return err
	})
	seen.Environment, seen.Policy = s.profile.Secrets.Clean(seen.Environment), s.profile.Secrets.Clean(seen.Policy)
	return seen, err
}

func (s *sandbox) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	// An inspection may rest on the last reading of the state.
	if s.used {
		if err := s.awaitUp(ctx); err != nil {
			return providers.Answer{}, err
		}
	}
	s.used = true
	seen, err := s.inspect(ctx)
	if err != nil {
		return providers.Answer{}, err
	}
	if seen.Policy != s.first.Policy || seen.Tier != s.first.Tier {
		return providers.Answer{}, Unusable("the room was opened under %q and a sandbox now has %q: open it again", s.first.Policy, seen.Policy)
	}
	answer, err := s.execute(ctx, s.options, job)
	if seen.Environment != s.first.Environment {
		answer.Environment = seen.Environment
	}
	return answer, err
}

// execute uploads a job and runs it. The error is a [*providers.FaultError] if the job may have run.
func (s *sandbox) execute(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
	options.PayloadFile = "/tmp/." + newName()
	launch := s.keeper.Launch(options)
	payload, err := launch.Payload(job)
	if err == nil {
		err = launch.Upload(job, func(path string, content []byte) error { return s.calls.Upload(ctx, path, content) })
	}
	if err == nil {
		err = s.calls.Upload(ctx, options.PayloadFile, payload)
	}
	if err != nil {
		return providers.Answer{}, err
	}
	lost := s.exec(ctx, launch, boot.StreamBytes(job))
	if AsCallError(lost).NoEffect {
		return providers.Answer{}, lost
	}
	// If ctx has ended, lost already says so, and names the call.
	answer, err := launch.Answer(context.WithoutCancel(ctx), boot.Evidence{Err: lost})
	if err != nil && lost != nil && ctx.Err() == nil {
		if state, _, unknown := s.calls.State(ctx); unknown == nil && state == Down {
			err = &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: fmt.Errorf("the sandbox went down under the program: %w", lost)}
		}
	}
	return answer, err
}

// exec starts the launch's command and returns as soon as its outcome is known.
// Its error is why the command's output may be incomplete.
func (s *sandbox) exec(ctx context.Context, launch *boot.Launch, outputBytes int64) error {
	command := Command{Argv: launch.Command(), Stdout: launch.Stdout(), Stderr: launch.Stderr(), OutputBytes: outputBytes + markBytes}
	var exitCode int
	stream := lifecycle.StartStream(ctx, func(ctx context.Context) error {
		return AtMostOnce(ctx, func() (err error) {
			exitCode, err = s.calls.Exec(ctx, command)
			return err
		})
	})
	defer stream.Stop()
	if s.profile.Buffered {
		<-stream.Gone
	} else {
		launch.Wait(ctx, stream.Gone, nil)
	}
	if s.Reusable = launch.LeftClean(ctx, stream.Gone, &exitCode); lifecycle.Closed(stream.Gone) {
		return stream.Err
	}
	return context.Cause(ctx)
}
