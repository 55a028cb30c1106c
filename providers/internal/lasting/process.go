package lasting

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/record"
)

//go:embed step.sh
var stepSh string

// exitNoPermission is step.sh's exit code for a folder that is there and cannot be entered.
const exitNoPermission = 1

// A command is what step.sh runs.
type command struct {
	argv, env    []string
	user, folder string
	// fed is set if it has an input. Otherwise it reads the end of file at once.
	fed         bool
	outputBytes int64
	streams     providers.Streams
	// token is in the command's marks. It is random if it is left empty.
	token string
}

// text returns the input on which step.sh starts the command. No word of it is in an argument, where hosts log it and bound it.
func (c *command) text() string {
	text, argv := `enter "$1" `+posix.Quote(c.folder)+"; ", c.argv
	if slices.ContainsFunc(c.env, func(pair string) bool { return !posix.Assignment.MatchString(pair) }) {
		argv = slices.Concat([]string{"/usr/bin/env", "--"}, c.env, argv)
	} else if len(c.env) > 0 {
		text += "export " + posix.Quote(c.env...) + "; "
	}
	if text += "exec " + posix.Quote(argv...); !c.fed {
		text += " </dev/null"
	}
	// A shell reads a line byte by byte, which for a short one is quicker than starting head.
	const shortBytes = 2 << 10
	if len(text) < shortBytes && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text + "\n"
	}
	return fmt.Sprintf("eval \"$(more %d)\"\n%s", len(text), text)
}

// A process is a command that has started.
type process struct {
	*execution
	// begun is signalled at the start mark or an end with none, and over at the end marks or past the output limit.
	begun, over chan struct{}

	mu             sync.Mutex
	stdout, stderr stream
	// groups are the process groups to signal, as kill takes them.
	groups string
	code   uint64
}

type stream struct {
	process        *process
	kept           mark.Buffer
	watcher        io.Writer
	started, ended bool
}

func (s *stream) keep(data []byte) {
	s.process.mu.Lock()
	defer s.process.mu.Unlock()
	if s.ended {
		return
	}
	before := len(s.kept.Bytes)
	if s.kept.Add(data); !s.started {
		return
	}
	if added := s.kept.Bytes[before:]; s.watcher != nil && len(added) > 0 {
		_, _ = s.watcher.Write(added) // the result has it anyway
	}
	if s.kept.Truncated {
		signal(s.process.over)
	}
}

func (s *stream) mark(words string) bool {
	p := s.process
	p.mu.Lock()
	defer p.mu.Unlock()
	verb, rest, _ := strings.Cut(words, " ")
	first, second, _ := strings.Cut(rest, " ")
	number, err := strconv.ParseUint(first, 10, 31)
	own, _ := strconv.ParseUint(second, 10, 30)
	switch {
	case err != nil || s.ended:
		return false
	case verb == "start" && !s.started && number > 1 && own > 1:
		// What came before is not the command's.
		s.started, s.kept, p.groups = true, mark.Buffer{Limit: s.kept.Limit}, fmt.Sprintf("-%d -%d", own, number)
		signal(p.begun)
	case verb == "end" && number < 256:
		if s.ended, p.code = true, number; p.stdout.ended && p.stderr.ended {
			signal(p.over)
			signal(p.begun)
		}
	default:
		return false
	}
	return true
}

// A folderError is a command that could not enter its folder, with what the shell said.
type folderError struct {
	refusalError
	output record.Output
}

func (e folderError) Unwrap() error { return e.refusalError }

// begin returns once the command has started.
func (m *machine) begin(ctx context.Context, c command) (*process, error) {
	if c.env = slices.Concat(m.env, c.env); c.token == "" {
		c.token = rand.Text()
	}
	p := &process{begun: make(chan struct{}, 1), over: make(chan struct{}, 1)}
	p.stdout = stream{process: p, kept: mark.Buffer{Limit: c.outputBytes}, watcher: c.streams.Stdout}
	p.stderr = stream{process: p, kept: mark.Buffer{Limit: c.outputBytes}, watcher: c.streams.Stderr}
	p.execution = m.script(stepSh, c.token, c.user,
		mark.NewScanner(c.token, p.stdout.keep, p.stdout.mark), mark.NewScanner(c.token, p.stderr.keep, p.stderr.mark))
	// Nothing more is sent before the start mark, since head may read ahead.
	go p.input.send(ctx, c.text())
	if err := p.await(ctx, p.begun, StartTime); err != nil {
		p.hangUp()
		return nil, err
	}
	if p.started() {
		return p, nil
	}
	p.input.end()
	output, _ := p.finish()
	why := providers.NotFolder
	if output.ExitCode == exitNoPermission {
		why = providers.NoPermission
	}
	return nil, folderError{refusalError{fmt.Errorf("%.200q: %s", c.folder, why)}, output}
}

func (p *process) started() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.groups != ""
}

// signal has init send a signal to the process's group.
func (p *process) signal(name string) {
	p.mu.Lock()
	line := name + " " + p.groups
	p.mu.Unlock()
	select {
	case p.machine.lines <- line:
	case <-p.machine.life.Done():
	}
}

// finish returns the output so far, and drops whatever comes later. exited is set if the command has ended.
func (p *process) finish() (_ record.Output, exited bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	output := mark.Output(int(p.code), p.stdout.kept, p.stderr.kept)
	exited = p.stdout.ended && p.stderr.ended
	p.stdout.ended, p.stderr.ended, p.stdout.kept, p.stderr.kept = true, true, mark.Buffer{}, mark.Buffer{}
	return output, exited
}
