// Package serving opens a room, and makes a record of each of its answers. A batch's
// workers and live sessions share it, so that they time and bill runs the same way.
package serving

import (
	"context"
	"errors"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A Room is an open room that has passed its smoke test.
type Room struct {
	providers.Room
	About record.Room
	// Opening is the time to bill for examining the room and for that test.
	Opening time.Duration
}

// Open opens a room and smoke-tests it. An error that cost something is a [*providers.FaultError] with the bill.
func Open(ctx context.Context, open providers.Opener, config providers.Config) (*Room, error) {
	config.Concurrency = max(config.Concurrency, 1)
	room, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	r := &Room{Room: room, About: record.Room{
		Name: config.Name, Traits: room.Traits(), Where: config.Where, USDPerSecond: config.USDPerSecond,
	}}
	if examined, ok := room.(interface{ Billed() time.Duration }); ok {
		r.Opening = r.Bill(examined.Billed())
	}
	billed, err := r.Smoke(ctx, r.About.Engines)
	if r.Opening += billed; err != nil {
		fault := *providers.AsFault(err)
		fault.Billed, fault.Err = r.Opening, errors.Join(err, room.Close())
		return nil, &fault
	}
	return r, nil
}

// A Call is the outcome of one request, with its unsigned record. It has a Result or a Fault.
type Call struct {
	Record record.Record
	Result *record.Result
	Ending record.Ending
	Fault  *providers.FaultError
	// Billed is zero in a room that costs nothing, and CPU in one that cannot tell.
	Billed, CPU time.Duration
}

// Do calls send, which runs the request, and records the outcome and how long it took.
func (r *Room) Do(request *record.Request, send func() (providers.Answer, error)) *Call {
	start := time.Now()
	answer, err := send()
	took := time.Since(start)
	call := &Call{Record: record.Record{
		Request: request.Digest(), Provider: r.About.Provider, Isolation: r.About.Isolation,
		Environment: r.About.Environment, Policy: r.About.Policy, Instance: answer.Instance,
		StartedMS: start.UnixMilli(), EndedMS: start.Add(took).UnixMilli(),
	}}
	if err != nil {
		call.Fault = providers.AsFault(err)
		call.Record.Instance, answer.Billed, answer.CPU = call.Fault.Instance, call.Fault.Billed, call.Fault.CPU
	} else {
		call.Result, call.Ending, call.Record.Result = &answer.Result, answer.Ending, answer.Result.Digest()
	}
	if answer.Environment != "" {
		call.Record.Environment = answer.Environment
	}
	// If the provider states no billed time, the measured time is billed.
	if answer.Billed == 0 && (err == nil || call.Fault.Ran) {
		answer.Billed = took
	}
	call.Billed, call.CPU = r.Bill(answer.Billed), answer.CPU
	return call
}

// Bill rounds a sandbox's lifetime up to a millisecond. In a free room it returns 0.
func (r *Room) Bill(life time.Duration) time.Duration {
	if !r.About.Paid() {
		return 0
	}
	return (life + time.Millisecond - 1).Truncate(time.Millisecond)
}

// A Session is an open sandbox with a limit on its lifetime.
type Session struct {
	room     *Room
	sandbox  providers.Session
	start    time.Time
	lifetime time.Duration
}

// OpenSession starts a session. Its error is a [*providers.FaultError].
func (r *Room) OpenSession(ctx context.Context, spec providers.SessionSpec) (*Session, error) {
	if err := providers.Admit(r.About.Traits, spec.Needs); err != nil {
		return nil, err
	}
	sessionRoom, ok := r.Room.(providers.SessionRoom)
	if !ok {
		return nil, &providers.FaultError{Kind: providers.Refused, Err: errors.New("the room does not keep sessions")}
	}
	start := time.Now()
	sandbox, err := sessionRoom.OpenSession(ctx, spec)
	if err != nil {
		return nil, err
	}
	return &Session{room: r, sandbox: sandbox, start: start, lifetime: spec.Lifetime}, nil
}

// Call makes one call, and reports whether the session's time ran out during it.
// Only a [providers.LastingSession] uses the streams.
func (s *Session) Call(ctx context.Context, request *record.Request, streams providers.Streams) (call *Call, expired bool) {
	lifetime, cancel := context.WithDeadline(ctx, s.start.Add(s.lifetime))
	defer cancel()
	over := func() bool { return lifetime.Err() != nil }
	if timed, ok := s.sandbox.(interface{ Expired() bool }); ok {
		lifetime, over = ctx, timed.Expired
	}
	call = s.room.Do(request, func() (providers.Answer, error) {
		if lasting, ok := s.sandbox.(providers.LastingSession); ok {
			return lasting.Stream(lifetime, request, streams)
		}
		return s.sandbox.Call(lifetime, request)
	})
	call.Billed = 0 // Close returns the bill for the whole session
	return call, call.Fault != nil && ctx.Err() == nil && over()
}

// Close destroys the sandbox and returns its billable time. One that could not
// be destroyed lives until its own deadline, and is billed until then.
func (s *Session) Close() time.Duration {
	billed, _ := s.close() // the bill covers a failure
	return billed
}

func (s *Session) close() (billed time.Duration, err error) {
	life := s.room.About.Longest(s.lifetime)
	if err = s.sandbox.Close(); err == nil {
		life = min(life, time.Since(s.start))
	}
	return s.room.Bill(life), err
}
