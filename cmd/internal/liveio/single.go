package liveio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/record"
)

// answerSingle serves a request that has no id.
func (s *server) answerSingle(ctx context.Context, line []byte) *reply {
	r := new(reply)
	err := s.doSingle(ctx, line, r)
	if errors.Is(err, live.ErrClosed) && s.single != nil {
		r.Ended, err = true, errors.Join(err, s.endSingle(ctx, r))
	}
	if r.OK = err == nil; !r.OK {
		r.Error = err.Error()
	}
	return r
}

func (s *server) doSingle(ctx context.Context, line []byte, r *reply) (err error) {
	var keys map[string]json.RawMessage
	is := func(verb string) bool { return len(keys) == 1 && string(keys[verb]) == "true" }
	switch {
	case json.Unmarshal(line, &keys) != nil:
		return errors.New(`a request is a JSON object, such as {"open": true} or {"run": "ls"}`)
	case is("open") && s.single != nil:
		return errors.New(`a session is open; send {"close": true} first`)
	case is("open"):
		if s.single, err = s.recorder.Open(ctx); err == nil {
			r.Trial = new(s.single.Trial())
		}
		return err
	case s.single == nil:
		return errors.New(`no session is open; send {"open": true} first`)
	case is("close"):
		err = s.endSingle(ctx, r)
		r.Ended = err != nil
		return err
	}
	call, err := attempt.ParseCall(line)
	switch {
	case err != nil:
		return err
	case call.Write != "":
		return s.single.Write(ctx, call.Write, []byte(call.Content))
	case call.Read != "":
		content, err := s.single.Read(ctx, call.Read)
		if err == nil {
			r.Content = new(record.Bytes(content))
		}
		return err
	}
	output, err := s.single.Run(ctx, call.Run)
	if err == nil {
		r.runOutput = &runOutput{ExitCode: output.ExitCode, Ending: output.Ending, Stdout: output.Stdout, Stderr: output.Stderr}
	}
	return err
}

// endSingle saves the attempt even when the session ends badly.
func (s *server) endSingle(ctx context.Context, r *reply) error {
	session := s.single
	s.single = nil
	files, closeErr := session.Close(ctx)
	path := s.attemptPath(session, "")
	r.Trial, r.Outputs, r.Attempt = new(session.Trial()), outputsOf(files), path
	return cmp.Or(cli.WriteFile(path, cli.Bytes(session.Attempt())), closeErr)
}

// closeSingle closes the session if it is open. Nobody gets its files.
func (s *server) closeSingle(ctx context.Context) error {
	if s.single == nil {
		return nil
	}
	if err := s.endSingle(ctx, new(reply)); !errors.Is(err, live.ErrOutputs) {
		return err
	}
	return nil
}
