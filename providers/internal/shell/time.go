package shell

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/providers/internal/meter"
)

// look shows what the sandbox's processes are doing.
func (s *session) look() meter.Reading {
	if s.sandbox.Look != nil {
		return s.sandbox.Look()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reported
}

// noteReport takes the mark "seen TICKS AWAKE". A step that forges one gains no processor
// time, since the count never falls, and sleeps no longer than a starved step may wait.
func (s *session) noteReport(words string) bool {
	var ticks uint32
	var awake bool
	if _, err := fmt.Sscanf(words, "seen %d %t", &ticks, &awake); err != nil {
		return false
	}
	s.reported = meter.Reading{CPU: max(s.reported.CPU, time.Duration(ticks)*meter.Tick)}
	if awake {
		s.reported.State = meter.Awake
	}
	s.lookAsked.Store(false)
	return true
}

// expire ends the session at its lifetime.
func (s *session) expire() {
	for tick := time.Tick(s.age.Interval()); !s.outlived(); {
		select {
		case <-tick:
		case <-s.life.Done():
			return
		}
	}
	_ = s.destroy() // Close reports it
}

// outlived charges the lifetime as a run's time limit is charged, and ends the session's life if it is up.
func (s *session) outlived() bool {
	s.ageMu.Lock()
	defer s.ageMu.Unlock()
	if !s.age.Look() {
		return false
	}
	if _, starved := s.age.Verdict(s.spec.Lifetime); starved != nil {
		s.end(starved)
	}
	s.end(errLifetime)
	return true
}

// Expired reports whether the session has ended at its lifetime.
func (s *session) Expired() bool { return errors.Is(context.Cause(s.life), errLifetime) }
