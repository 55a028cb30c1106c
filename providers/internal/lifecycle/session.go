package lifecycle

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// OfferSessions adds the shell to the room's languages if a session in this work folder works.
func (r *Room) OfferSessions(ctx context.Context, workdir string) error {
	r.traits.Engines[record.Shell] = shell.Engine
	err := whenFree(ctx, func() error { return shell.Probe(ctx, workdir, r.OpenSession) })
	if err != nil {
		delete(r.traits.Engines, record.Shell)
	}
	return err
}

// OpenSession implements [providers.SessionRoom].
func (r *Room) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	if spec.Needs.Language == record.Processes || spec.Needs.Language == record.System {
		return r.openLasting(spec)
	}
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	hangUp := func() { _, _ = stdoutEnd.Close(), stderrEnd.Close() } // a pipe always closes
	order := Order{Limit: spec.Lifetime, MemoryBytes: spec.MemoryBytes, Workdir: spec.Workdir, Stdout: stdoutEnd, Stderr: stderrEnd}
	if err := cmp.Or(shell.Admit(r.traits, spec), r.admit(order)); err != nil {
		return nil, err
	}
	if r.patient() {
		order.Limit = guest.LongestWall(order.Limit)
	}
	in, err := r.acquire(ctx, order)
	if err != nil {
		hangUp()
		return nil, err
	}
	details := in.sandbox.details()
	go func() {
		<-details.Gone
		hangUp()
	}()
	sandbox := details.Shell
	sandbox.Instance, sandbox.Stdout, sandbox.Stderr = details.ID, stdout, stderr
	sandbox.Longest = order.Limit
	sandbox.Destroy = func() error {
		hangUp()
		_, err := r.destroy(in)
		return err
	}
	session, err := shell.Open(ctx, spec, sandbox)
	// The shell reports every failure of the backend as a broken room.
	if kind, _ := classify(err); kind == providers.Unusable {
		providers.AsFault(err).Kind = kind
	}
	if err == nil && r.Config.USDPerSecond > 0 {
		session = &billedSession{Session: session, paidUntil: in.asked}
	}
	return session, err
}

// A billedSession charges each call with the sandbox's life since the call before.
type billedSession struct {
	shell.Session
	paidUntil time.Time
}

func (s *billedSession) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	answer, err := s.Session.Call(ctx, request)
	billed := time.Since(s.paidUntil)
	s.paidUntil = s.paidUntil.Add(billed)
	if err != nil {
		providers.AsFault(err).Billed = billed
	} else {
		answer.Billed = billed
	}
	return answer, err
}
