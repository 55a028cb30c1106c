package docker

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// A message is what the engine says in the course of a pull or a build.
type message struct {
	ID, Status, Stream string
	ProgressDetail     progress
	Aux                json.RawMessage
	Error              string
	// Newer engines fill in only this, and not Error.
	ErrorDetail *struct {
		Code    int
		Message string
	}
}

type progress struct{ Current, Total int64 }

// A stepError is a command of a Dockerfile that failed.
type stepError struct{ error }

// readMessages takes the engine's messages to their end, since a failure comes among them, and closes the body.
func readMessages(body io.ReadCloser, each func(*message)) error {
	defer func() { _ = body.Close() }() // it is only read
	for decoder := json.NewDecoder(body); ; {
		var m message
		switch err := decoder.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errors.Join(io.ErrUnexpectedEOF, err)
		case m.Error != "" || m.ErrorDetail != nil:
			return m.failure()
		}
		each(&m)
	}
}

func (m *message) failure() error {
	text, code := m.Error, 0
	if detail := m.ErrorDetail; detail != nil {
		text, code = cmp.Or(detail.Message, text, "the engine gives no reason"), detail.Code
	}
	if code != 0 || strings.Contains(text, ": exit code: ") {
		return stepError{errors.New(text)}
	}
	return errors.New(text)
}
