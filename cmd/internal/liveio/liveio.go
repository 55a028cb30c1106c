// Package liveio serves live sessions over JSON lines. docs/live.md has the protocol.
//
// A request with an id is served beside the others, and belongs to one of many lasting
// sessions. One without is answered before the next is read, and belongs to the single session.
package liveio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/record"
)

// maxLineBytes leaves space for the largest file in base64.
const maxLineBytes = attempt.MaxFileBytes * 3 / 2

// A reply has "ok", and then either "error" or what the request asks for.
type reply struct {
	ID    json.RawMessage `json:"id,omitempty"`
	OK    bool            `json:"ok"`
	Error string          `json:"error,omitempty"`
	Code  code            `json:"code,omitempty"`
	// Ended is set when the request's failure also ended the session.
	Ended bool `json:"ended,omitempty"`

	Batch   record.BatchID `json:"batch,omitempty"`
	Room    *record.Room   `json:"room,omitempty"`
	Session *int           `json:"session,omitempty"`
	Trial   *int           `json:"trial,omitempty"`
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

// A server serves one client.
type server struct {
	recorder *live.Recorder
	attempts string
	packer   taskfiles.Packer
	single   *live.Session

	outMu sync.Mutex
	out   *json.Encoder
	// hangUp stops the reading of requests.
	hangUp context.CancelCauseFunc

	mu       sync.Mutex
	sessions map[int]*session
	// pending has, by its id, a way to stop each request that has yet to be answered.
	pending map[string]context.CancelFunc
	serving sync.WaitGroup
}

// Serve answers requests until in ends or ctx does, and then stops what still runs and closes the sessions.
// Each session's calls are saved in the folder attempts.
func Serve(ctx context.Context, recorder *live.Recorder, in io.Reader, out io.Writer, attempts string) error {
	s := &server{recorder: recorder, attempts: attempts, out: json.NewEncoder(out), sessions: map[int]*session{}, pending: map[string]context.CancelFunc{}}
	reading, hangUp := context.WithCancelCause(ctx)
	s.hangUp = hangUp
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(splitLongLines())
	for scan(reading, lines) {
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\xef\xbb\xbf"))); len(line) > 0 {
			s.take(ctx, reading, line)
		}
	}
	var err error
	switch {
	case ctx.Err() != nil:
	case reading.Err() != nil:
		err = context.Cause(reading)
	case lines.Err() != nil:
		err = fmt.Errorf("reading a request, of at most %d MiB: %w", maxLineBytes>>20, lines.Err())
	}
	hangUp(nil)
	return errors.Join(err, s.closeAll(ctx), s.closeSingle(ctx))
}

// splitLongLines is [bufio.ScanLines], but does not search a line again for each piece of it that arrives.
func splitLongLines() bufio.SplitFunc {
	var searched int
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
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

func (s *server) send(message any) {
	s.outMu.Lock()
	defer s.outMu.Unlock()
	if err := s.out.Encode(message); err != nil {
		s.hangUp(err)
	}
}

// take starts on one request. The end of ctx loses its session, and that of reading only stops the request.
func (s *server) take(ctx, reading context.Context, line []byte) {
	var named struct{ ID json.RawMessage }
	node, err := input.ParseJSON(input.Place{}, string(line))
	if err != nil {
		_ = json.Unmarshal(line, &named) // it may be JSON still, with a key twice
	} else if id := node.Get("id"); id != nil {
		var text string
		text, err = id.JSON()
		named.ID = json.RawMessage(text)
	}
	if len(named.ID) == 0 {
		s.send(s.answerSingle(ctx, line))
		return
	}
	wanted, stop := context.WithCancel(reading)
	r := &request{node: node, id: named.ID, wanted: wanted}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, taken := s.pending[string(r.id)]
	if !taken {
		s.pending[string(r.id)] = stop
	} else if err == nil {
		err = errors.New("another request has this id, and is still to be answered")
	}
	s.serving.Go(func() {
		defer stop()
		answer := &reply{ID: r.id}
		if err == nil {
			err = s.serve(ctx, r, answer)
		}
		if answer.OK = err == nil; err != nil {
			answer.Error, answer.Code = err.Error(), codeOf(err)
			answer.Ended = answer.Code == codeLost
		}
		if s.mu.Lock(); !taken {
			delete(s.pending, string(r.id))
		}
		s.mu.Unlock()
		s.send(answer)
	})
}

var wordInName = regexp.MustCompile(`\w+`)

// attemptPath has the label's words, since a ranking and a checker know an attempt by its name.
func (s *server) attemptPath(session *live.Session, label string) string {
	words := append([]string{strconv.Itoa(session.Trial())}, wordInName.FindAllString(label, -1)...)
	return filepath.Join(s.attempts, fmt.Sprintf("%.8s-%.120s.jsonl", s.recorder.Batch(), strings.Join(words, "-")))
}
