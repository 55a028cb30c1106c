package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

// noteBytes is how much is kept of what the engine or a tool says of a failure.
const noteBytes = 500

//go:embed step.sh
var stepSh string

// unknownUser matches the engine's refusal of a user that the image lacks.
var unknownUser = regexp.MustCompile(`unable to find (user|group)`)

// A command is what step.sh runs.
type command struct {
	argv, env    []string
	user, folder string
	outputBytes  int64
	// token is in the command's marks.
	token string
}

// A step is a command that has started.
type step struct {
	*process
	// begun is signalled at the start mark, and over at the end marks or past the output limit.
	begun, over chan struct{}

	mu             sync.Mutex
	stdout, stderr stream
	// early is what came before the start mark.
	early       mark.Buffer
	group, code uint64
}

type stream struct {
	step    *step
	scanner *mark.Scanner
	kept    mark.Buffer
	ended   bool
}

func (s *stream) Write(data []byte) (int, error) {
	s.step.mu.Lock()
	defer s.step.mu.Unlock()
	if !s.ended {
		s.scanner.Scan(data)
	}
	return len(data), nil
}

func (s *stream) keep(data []byte) {
	if s.step.group == 0 {
		s.step.early.Add(data)
	}
	if s.ended {
		return
	}
	if s.kept.Add(data); s.kept.Truncated {
		signal(s.step.over)
	}
}

func (s *stream) mark(words string) bool {
	verb, text, _ := strings.Cut(words, " ")
	switch number, err := strconv.ParseUint(text, 10, 31); {
	case err != nil || s.ended:
		return false
	case verb == "start" && s.step.group == 0 && number > 1:
		s.step.group = number
		signal(s.step.begun)
	case verb == "end" && number < 256:
		if s.ended, s.step.code = true, number; s.step.stdout.ended && s.step.stderr.ended {
			signal(s.step.over)
		}
	default:
		return false
	}
	return true
}

func newStep(c command) *step {
	s := &step{begun: make(chan struct{}, 1), over: make(chan struct{}, 1), early: mark.Buffer{Limit: noteBytes}}
	for _, each := range []*stream{&s.stdout, &s.stderr} {
		*each = stream{step: s, scanner: mark.NewScanner(c.token, each.keep, each.mark), kept: mark.Buffer{Limit: c.outputBytes}}
	}
	return s
}

// begin returns once the command has started.
func (m *machine) begin(ctx context.Context, c command) (_ *step, err error) {
	s := newStep(c)
	argv := append([]string{"/bin/sh", "-c", stepSh, "step", mark.Prefix(c.token), c.folder}, c.argv...)
	if s.process, err = m.exec(ctx, container.ExecOptions{Cmd: argv, Env: c.env, User: cmp.Or(c.user, m.image.user)}, &s.stdout, &s.stderr); err == nil {
		if err = s.await(ctx, s.begun, filesTime); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			err = fmt.Errorf("%w: %q", err, s.early.Bytes)
		}
	}
	if err != nil && unknownUser.MatchString(err.Error()) {
		return nil, refuse("the sandbox has no user %.80q", cmp.Or(c.user, m.image.user))
	}
	return s, err
}

// finish returns the output so far, and drops whatever comes later. exited is set if the command has ended.
func (s *step) finish() (_ record.Output, exited bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	output := mark.Output(int(s.code), s.stdout.kept, s.stderr.kept)
	exited = s.stdout.ended && s.stderr.ended
	s.stdout.ended, s.stderr.ended, s.stdout.kept, s.stderr.kept = true, true, mark.Buffer{}, mark.Buffer{}
	return output, exited
}

// run runs a command for up to limit, which it returns less the time taken. With an error, the output is what came before it.
func (m *machine) run(ctx context.Context, c command, limit time.Duration) (_ record.Output, left time.Duration, _ error) {
	c.token = rand.Text()
	s, err := m.begin(ctx, c)
	if err != nil {
		return record.Output{}, limit, err
	}
	began := time.Now()
	err = s.await(ctx, s.over, limit)
	left = limit - time.Since(began)
	output, exited := s.finish()
	var stoppedFor record.Ending
	switch {
	case exited:
		output, _ = boot.Conclude(output, "")
		return output, left, nil
	case errors.Is(err, errLate):
		// It may be the engine that hung, and not the step.
		if err := m.Examine().Err; err != nil {
			return output, left, err
		}
		stoppedFor = record.EndTimeout
	case errors.Is(err, errEnded):
		// Something killed the step's own shell. If the sandbox still works, that is how the step ended.
		if err := m.write(ctx, nil); err != nil {
			return output, left, err
		}
		output.ExitCode = boot.ExitKilled
	case err != nil:
		return output, left, err
	}
	go m.tell(strconv.FormatUint(s.group, 10))
	output, _ = boot.Conclude(output, stoppedFor)
	return output, left, s.await(ctx, s.gone, requestTimeout)
}
