package serving

import (
	"context"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Smoke smoke-tests the room in the given engines, and returns the time to bill for that.
func (r *Room) Smoke(ctx context.Context, engines map[record.Language]record.Engine) (billed time.Duration, err error) {
	m := &metered{Room: r, engines: engines}
	err = providers.Smoke(ctx, m)
	return m.billed, err
}

// A metered room adds up its bills. It takes one job at a time.
type metered struct {
	*Room
	engines map[record.Language]record.Engine
	billed  time.Duration
}

func (m *metered) Traits() record.Traits {
	traits := m.About.Traits
	traits.Engines = m.engines
	return traits
}

func (m *metered) Run(ctx context.Context, job providers.Job) (answer providers.Answer, err error) {
	m.billed += m.Do(job.Request, func() (providers.Answer, error) {
		answer, err = m.Room.Run(ctx, job)
		return answer, err
	}).Billed
	return answer, err
}

func (m *metered) OpenSession(ctx context.Context, spec providers.SessionSpec) (providers.Session, error) {
	session, err := m.Room.OpenSession(ctx, spec)
	if err != nil {
		m.billed += m.Bill(providers.AsFault(err).Billed)
		return nil, err
	}
	return meteredSession{session.sandbox, session, m}, nil
}

type meteredSession struct {
	providers.Session
	timed *Session
	room  *metered
}

func (s meteredSession) Close() error {
	billed, err := s.timed.close()
	s.room.billed += billed
	return err
}
