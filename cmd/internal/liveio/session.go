package liveio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A session is a lasting one, with its attempt file.
type session struct {
	*live.Session
	server  *server
	attempt string
	// env is that of every command, which an attempt has to repeat.
	env []string
	// open ends when the session begins to close.
	open context.Context
	shut context.CancelFunc
	// calls is held for reading by each call.
	calls sync.RWMutex

	mu sync.Mutex
	// processes has a lock for each that was started. What is done to one holds it for reading, so that its end is written last.
	processes map[string]*sync.RWMutex
}

func newSession(s *server, opened *live.Session, spec live.Spec) *session {
	open, shut := context.WithCancel(context.Background())
	return &session{
		Session: opened, server: s, attempt: s.attemptPath(opened, spec.Label), env: spec.Sandbox.Env,
		open: open, shut: shut, processes: map[string]*sync.RWMutex{},
	}
}

// An event tells of a request that is still to be answered.
type event struct {
	ID      json.RawMessage `json:"id"`
	Started bool            `json:"started,omitempty"`
	Stdout  record.Bytes    `json:"stdout,omitempty"`
	Stderr  record.Bytes    `json:"stderr,omitempty"`
}

type eventWriter func(record.Bytes)

func (w eventWriter) Write(data []byte) (int, error) {
	if len(data) > 0 {
		w(record.Bytes(data))
	}
	return len(data), nil
}

func (s *session) serve(ctx context.Context, r *request, answer *reply) error {
	var stream bool
	call, err := attempt.ReadLasting(r.node, nil, append(keep("id", "session"), input.Into("stream", &stream, input.Switch))...)
	if err != nil {
		return err
	}
	s.calls.RLock()
	defer s.calls.RUnlock()
	wanted, stop := context.WithCancel(r.wanted)
	defer stop()
	defer context.AfterFunc(s.open, stop)()
	streams := providers.Streams{Stop: wanted.Done()}
	if stream = stream || call.Action == record.ActionStart; stream {
		streams.Stdout = eventWriter(func(data record.Bytes) { s.server.send(event{ID: r.id, Stdout: data}) })
		streams.Stderr = eventWriter(func(data record.Bytes) { s.server.send(event{ID: r.id, Stderr: data}) })
	}
	var result *record.Result
	var ending record.Ending
	switch {
	case call.Action == record.ActionWait:
		return errors.New("the answer to a start comes when its process ends, so there is no need to wait")
	case call.Action == record.ActionStart:
		result, ending, err = s.runProcess(ctx, r, call, streams)
	case call.Process != "":
		result, err = s.tellProcess(ctx, call, streams)
	default:
		began := time.Now()
		if result, ending, err = s.call(ctx, call, streams); wanted.Err() != nil && call.Action == record.ActionExec {
			call.TimeMS = time.Since(began).Milliseconds() + 1 // played again, it is cut short at the same point
		}
		err = cmp.Or(err, s.note(call))
	}
	if err != nil {
		return err
	}
	return fill(answer, call, result, ending, stream)
}

func fill(answer *reply, call attempt.Lasting, result *record.Result, ending record.Ending, streamed bool) error {
	switch last := result.Last(); {
	case result.Outcome != record.OutcomeCompleted:
		return refusal(result)
	case len(call.Argv) > 0 && streamed:
		answer.runOutput = &runOutput{ExitCode: last.ExitCode, Ending: ending}
	case len(call.Argv) > 0:
		answer.runOutput = &runOutput{ExitCode: last.ExitCode, Ending: ending, Stdout: last.Stdout, Stderr: last.Stderr}
	case call.Read == "":
	case len(result.Artifacts) == 0:
		return codedError{fmt.Errorf("%s: no such file", call.Read), codeNotFound}
	case result.ArtifactsTruncated && call.ReadBytes == 0:
		return codedError{fmt.Errorf("%s is larger than the limit of %s", call.Read, input.FormatSize(attempt.MaxFileBytes)), codeTooLarge}
	default:
		answer.Content = &result.Artifacts[0].Content
	}
	return nil
}

func (s *session) call(ctx context.Context, call attempt.Lasting, streams providers.Streams) (*record.Result, record.Ending, error) {
	recipe := plan.Recipe{Template: call.Template(), TimeoutMS: call.TimeMS}
	request, err := recipe.Request(nil)
	if err != nil {
		return nil, "", err
	}
	if call.Read != "" {
		request.ReadBytes = cmp.Or(call.ReadBytes, attempt.MaxFileBytes)
	}
	result, ending, err := s.Call(ctx, *request, streams)
	return result, ending, lost(err)
}

// runProcess makes two calls: one that starts the process, and one that ends when it does.
func (s *session) runProcess(ctx context.Context, r *request, start attempt.Lasting, streams providers.Streams) (*record.Result, record.Ending, error) {
	lock, name := new(sync.RWMutex), start.Process
	s.mu.Lock()
	_, taken := s.processes[name]
	if !taken {
		s.processes[name] = lock
	}
	if s.mu.Unlock(); taken {
		return nil, "", fmt.Errorf("a process is named %s already", input.Quote(name))
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.processes, name)
	}()
	result, ending, err := s.call(ctx, start, streams)
	if err = cmp.Or(err, s.note(start)); err != nil || ending != record.EndOK {
		return result, ending, err
	}
	s.server.send(event{ID: r.id, Started: true})
	wait := attempt.Lasting{Action: record.ActionWait, Process: name, TimeMS: start.TimeMS}
	result, ending, err = s.call(ctx, wait, providers.Streams{Stop: streams.Stop})
	lock.Lock()
	defer lock.Unlock()
	switch {
	case err != nil || s.open.Err() != nil: // played again, it stays for the task's own end
	case r.wanted.Err() != nil:
		err = cmp.Or(s.note(attempt.Lasting{Action: record.ActionKill, Process: name}), s.note(wait))
	default:
		err = s.note(wait)
	}
	return result, ending, err
}

func (s *session) tellProcess(ctx context.Context, call attempt.Lasting, streams providers.Streams) (*record.Result, error) {
	s.mu.Lock()
	lock := s.processes[call.Process]
	if s.mu.Unlock(); lock != nil {
		lock.RLock()
		defer lock.RUnlock()
	}
	result, _, err := s.call(ctx, call, streams)
	return result, cmp.Or(err, s.note(call))
}

// note adds a call to the attempt file.
func (s *session) note(call attempt.Lasting) error {
	if len(call.Argv) > 0 {
		call.Env = slices.Concat(s.env, call.Env)
	}
	line, err := call.Line(s.keepFile)
	return lost(cmp.Or(err, s.appendToAttempt(line)))
}

func (s *session) appendToAttempt(line []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.MkdirAll(s.server.attempts, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(s.attempt, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// keeping lets one file be kept at a time, since many sessions write the same.
var keeping sync.Mutex

func (s *session) keepFile(digest record.Digest, content record.Bytes) error {
	keeping.Lock()
	defer keeping.Unlock()
	path := filepath.Join(s.server.attempts, attempt.FilesFolder, digest.String())
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return cli.WriteFile(path, cli.Bytes([]byte(content)))
}

// close stops what still runs, so that its output is in the record, and returns the task's output files.
func (s *session) close(ctx context.Context) ([]record.File, error) {
	s.shut()
	s.calls.Lock()
	defer s.calls.Unlock()
	files, err := s.Close(ctx)
	return files, cmp.Or(s.appendToAttempt(nil), err)
}
