// Package liveio serves live sessions over JSON lines: one request in, one
// reply out, with one session open at a time. docs/agents.md has the protocol.
package liveio

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// maxLineBytes leaves space for the largest file that an attempt can write, with its JSON escapes.
const maxLineBytes = 2 * plan.MaxSourceBytes

// A reply has "ok", and then either "error" or what the request asks for.
type reply struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	// Ended is set when the request's failure also ended the session.
	Ended bool `json:"ended,omitempty"`

	Trial *int `json:"trial,omitempty"`
	*runOutput
	Content *record.Bytes            `json:"content,omitempty"`
	Outputs *map[string]record.Bytes `json:"outputs,omitempty"`
	Attempt string                   `json:"attempt,omitempty"`
}

type runOutput struct {
	ExitCode int           `json:"exit_code"`
	Ending   record.Ending `json:"ending"`
	Stdout   record.Bytes  `json:"stdout"`
	Stderr   record.Bytes  `json:"stderr"`
}

type server struct {
	recorder *live.Recorder
	attempts string
	session  *live.Session
}

// Serve answers requests until in ends or ctx does, and then closes the open session.
// Each session's calls are saved in the folder attempts.
func Serve(ctx context.Context, recorder *live.Recorder, in io.Reader, out io.Writer, attempts string) (err error) {
	s := &server{recorder: recorder, attempts: attempts}
	defer func() {
		if s.session == nil {
			return
		}
		// Nobody gets this session's files.
		if closeErr := s.close(ctx, new(reply)); !errors.Is(closeErr, live.ErrOutputs) {
			err = errors.Join(err, closeErr)
		}
	}()
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for scan(ctx, lines) {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\xef\xbb\xbf")))
		if len(line) == 0 {
			continue
		}
		if err := json.NewEncoder(out).Encode(s.answer(ctx, line)); err != nil {
			return err
		}
	}
	if ctx.Err() == nil && lines.Err() != nil {
		return fmt.Errorf("reading a request, of at most %d MiB: %w", maxLineBytes>>20, lines.Err())
	}
	return nil
}

// scan reads a line in a goroutine, because a read from stdin cannot be interrupted when ctx ends.
func scan(ctx context.Context, lines *bufio.Scanner) bool {
	scanned := make(chan bool, 1)
	go func() { scanned <- lines.Scan() }()
	select {
	case more := <-scanned:
		return more
	case <-ctx.Done():
		return false
	}
}

func (s *server) answer(ctx context.Context, line []byte) *reply {
	r := new(reply)
	err := s.do(ctx, line, r)
	if errors.Is(err, live.ErrClosed) && s.session != nil {
		r.Ended, err = true, errors.Join(err, s.close(ctx, r))
	}
	if r.OK = err == nil; !r.OK {
		r.Error = err.Error()
	}
	return r
}

func (s *server) do(ctx context.Context, line []byte, r *reply) (err error) {
	var keys map[string]json.RawMessage
	is := func(verb string) bool { return len(keys) == 1 && string(keys[verb]) == "true" }
	switch {
	case json.Unmarshal(line, &keys) != nil:
		return errors.New(`a request is a JSON object, such as {"open": true} or {"run": "ls"}`)
	case is("open") && s.session != nil:
		return errors.New(`a session is open; send {"close": true} first`)
	case is("open"):
		if s.session, err = s.recorder.Open(ctx); err == nil {
			r.Trial = new(s.session.Trial())
		}
		return err
	case s.session == nil:
		return errors.New(`no session is open; send {"open": true} first`)
	case is("close"):
		err = s.close(ctx, r)
		r.Ended = err != nil
		return err
	}
	call, err := attempt.ParseCall(line)
	switch {
	case err != nil:
		return err
	case call.Write != "":
		return s.session.Write(ctx, call.Write, []byte(call.Content))
	case call.Read != "":
		content, err := s.session.Read(ctx, call.Read)
		if err == nil {
			r.Content = new(record.Bytes(content))
		}
		return err
	}
	output, err := s.session.Run(ctx, call.Run)
	if err == nil {
		r.runOutput = &runOutput{ExitCode: output.ExitCode, Ending: output.Ending, Stdout: output.Stdout, Stderr: output.Stderr}
	}
	return err
}

// close saves the attempt even when the session ends badly.
func (s *server) close(ctx context.Context, r *reply) error {
	session := s.session
	s.session = nil
	files, closeErr := session.Close(ctx)
	outputs := map[string]record.Bytes{}
	for _, file := range files {
		outputs[file.Path] = file.Content
	}
	path := filepath.Join(s.attempts, fmt.Sprintf("%.8s-%d.jsonl", s.recorder.Batch(), session.Trial()))
	r.Trial, r.Outputs, r.Attempt = new(session.Trial()), &outputs, path
	return cmp.Or(cli.WriteFile(path, cli.Bytes(session.Attempt())), closeErr)
}
