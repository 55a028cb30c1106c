package e2bstandin

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

// proxied routes a request to a sandbox's daemon by its headers.
func (s *Server) proxied(next func(http.ResponseWriter, *http.Request, *standin.Box) *standin.Refusal) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		box := s.Find(r.Header.Get("E2b-Sandbox-Id"))
		if box == nil || r.Header.Get("E2b-Sandbox-Port") != "49983" {
			return standin.Refuse(http.StatusBadGateway, "the sandbox was not found")
		}
		token, _ := s.tokens.Load(box.ID)
		switch {
		case r.Header.Get("X-API-Key") != "":
			return standin.Refuse(http.StatusBadRequest, "the team's key was sent to a sandbox")
		case r.Header.Get("X-Access-Token") != token:
			return standin.Refuse(http.StatusUnauthorized, "invalid access token")
		}
		return next(w, r, box)
	}
}

func upload(w http.ResponseWriter, r *http.Request, box *standin.Box) *standin.Refusal {
	query := r.URL.Query()
	if query.Get("username") != "user" {
		return standin.Refuse(http.StatusUnauthorized, "unknown user")
	}
	parts, refusal := standin.ReadParts(r, "file")
	if refusal != nil {
		return refusal
	}
	if err := box.WriteFile(query.Get("path"), parts[0]); err != nil {
		return standin.Refuse(http.StatusInternalServerError, "%v", err)
	}
	return standin.Reply(w, http.StatusOK, []standin.Object{{"path": query.Get("path"), "type": "file"}})
}

type startRequest struct {
	Process struct {
		Cmd  string   `json:"cmd"`
		Args []string `json:"args"`
	} `json:"process"`
	Stdin *bool `json:"stdin"`
}

func readStart(r *http.Request) (request startRequest, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) < 5 || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
		return request, errors.New("the request is not one enveloped message")
	}
	decoder := json.NewDecoder(bytes.NewReader(body[5:]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, err
	}
	if request.Stdin == nil || *request.Stdin {
		return request, errors.New("the stand-in does not keep stdin open")
	}
	return request, nil
}

func start(w http.ResponseWriter, r *http.Request, box *standin.Box) *standin.Refusal {
	if r.Header.Get("Content-Type") != "application/connect+json" || r.Header.Get("Connect-Protocol-Version") != "1" {
		return standin.Refuse(http.StatusUnsupportedMediaType, "not a Connect stream")
	}
	w.Header().Set("Content-Type", "application/connect+json")
	out := &stream{w: w}
	request, err := readStart(r)
	if err != nil {
		return out.fail("invalid_argument", err.Error())
	}
	if user, _, _ := r.BasicAuth(); user != "user" {
		return out.fail("unauthenticated", "invalid username")
	}
	// As in envd, a client that hangs up stops nothing.
	ctx := context.WithoutCancel(r.Context())
	if text := r.Header.Get("Connect-Timeout-Ms"); text != "" {
		ms, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return out.fail("invalid_argument", "invalid timeout")
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
		defer cancel()
	}
	out.event("start", standin.Object{"pid": 2})
	out.event("keepalive", standin.Object{})
	argv := append([]string{request.Process.Cmd}, request.Process.Args...)
	code, err := box.Exec(ctx, argv, nil, out.output("stdout"), out.output("stderr"))
	if errors.Is(err, context.DeadlineExceeded) {
		return out.fail("deadline_exceeded", err.Error())
	} else if err != nil {
		return out.fail("unavailable", err.Error())
	}
	end := standin.Object{"exited": true, "status": fmt.Sprint("exit status ", code)}
	if code != 0 {
		end["exitCode"] = code
	}
	out.event("end", end)
	out.frame(2, standin.Object{})
	return nil
}

type stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (s *stream) frame(flags byte, message standin.Object) {
	data := standin.Encode(message)
	s.mu.Lock()
	defer s.mu.Unlock()
	standin.Send(s.w, append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(data))), data...))
}

func (s *stream) event(name string, content standin.Object) {
	s.frame(0, standin.Object{"event": standin.Object{name: content}})
}

// fail ends the stream with an error, which Connect sends under HTTP 200.
func (s *stream) fail(code, message string) *standin.Refusal {
	s.frame(2, standin.Object{"error": standin.Object{"code": code, "message": message}})
	return nil
}

func (s *stream) output(name string) standin.WriterFunc {
	return func(data []byte) { s.event("data", standin.Object{name: data}) }
}
