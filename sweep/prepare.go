package sweep

import (
	"context"

	"github.com/fanseal/fanseal/sweep/internal/suite"
)

type (
	// A Runner runs each request in a sandbox of its own, in a room that can serve the plan's first stage, and
	// under the plan's limits on memory and output. Its error is a room's trouble, never a program's.
	Runner = suite.Runner
	// An Answer is what came of one of a [Runner]'s requests.
	Answer = suite.Answer
)

// Unprepared is why no problem of a plan can run until [Sweep.Prepare] has been called.
const Unprepared = suite.Unprepared

// NeedsPreparing reports whether the plan lacks something that only running a suite's own code can tell.
func (s *Sweep) NeedsPreparing() bool { return s.prepare != nil }

// Prepare completes the plan, if it needs that. The plan's identity stays as it is.
func (s *Sweep) Prepare(ctx context.Context, run Runner) error {
	if s.prepare == nil {
		return nil
	}
	err := s.prepare(ctx, run)
	if err == nil {
		s.prepare = nil
	}
	return err
}

// prepareWith has the plan checked again once a reader has added to it.
func (l *loader) prepareWith(prepare func(context.Context, Runner) error) {
	if prepare == nil {
		return
	}
	l.prepare = func(ctx context.Context, run Runner) error {
		if err := prepare(ctx, run); err != nil {
			return err
		}
		_, err := l.finish()
		return err
	}
}
