package dockerstandin

import (
	"bytes"
	"context"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

const (
	longestGrant = 300 * time.Second
	// captureLimit bounds an exec's stdout and stderr together.
	captureLimit = 4 << 20
)

// A grant is an endpoint credential.
type grant struct {
	uid         string
	permissions []string
	until       time.Time
	expired     bool
}

func (s *Server) issue(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	request, refusal := standin.Decode[struct {
		Permissions []string
		TTL         string
	}](r)
	b := s.lookUp(r.PathValue("uid"))
	ttl, ok := seconds(request.TTL)
	switch {
	case refusal != nil:
		return refusal
	case b == nil:
		return notFound()
	case !ok || ttl > longestGrant || len(request.Permissions) == 0:
		return standin.Refuse(http.StatusBadRequest, "a credential needs permissions and lasts at most 300s")
	case b.status != "running":
		return standin.Refuse(http.StatusConflict, "the sandbox is not running")
	}
	token, g := s.Secret(), &grant{uid: b.ID, permissions: request.Permissions, until: time.Now().Add(ttl)}
	s.grants[token] = g
	return standin.Reply(w, http.StatusOK, standin.Object{
		"token": token, "expireTime": g.until.UTC(), "permissions": g.permissions,
		"sandbox": "sandboxes/" + b.ID, "audience": b.ID,
	})
}

// refuseExpired refuses a request whose credential has expired.
func (s *Server) refuseExpired(r *http.Request) *standin.Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.grants[bearer(r)]; g.expired || time.Now().After(g.until) {
		return &standin.Refusal{Status: http.StatusUnauthorized, Reason: "ENDPOINT_CREDENTIAL_EXPIRED", Message: "the credential has expired"}
	}
	return nil
}

func (s *Server) granted(permission string, next func(http.ResponseWriter, *http.Request, *standin.Box) *standin.Refusal) standin.Handler {
	return func(w http.ResponseWriter, r *http.Request) *standin.Refusal {
		s.mu.Lock()
		g := s.grants[bearer(r)]
		s.mu.Unlock()
		box := s.Find(r.PathValue("uid"))
		switch {
		case box == nil:
			return notFound()
		case g == nil || g.uid != box.ID:
			return standin.Refuse(http.StatusUnauthorized, "invalid endpoint credential")
		case !slices.Contains(g.permissions, permission):
			return standin.Refuse(http.StatusForbidden, "the credential lacks %s", permission)
		}
		// The service cuts off a command whose credential expires, so there the check comes after it.
		if refusal := s.refuseExpired(r); refusal != nil && permission != "sandboxesExec" {
			return refusal
		}
		return next(w, r, box)
	}
}

func upload(w http.ResponseWriter, r *http.Request, box *standin.Box) *standin.Refusal {
	parts, refusal := standin.ReadParts(r, "metadata", "content")
	if refusal != nil {
		return refusal
	}
	var metadata struct{ Path string }
	err := json.Unmarshal(parts[0], &metadata)
	if err == nil {
		err = box.WriteFile(metadata.Path, parts[1])
	}
	if err != nil {
		return standin.Refuse(http.StatusBadRequest, "%v", err)
	}
	return standin.Reply(w, http.StatusOK, standin.Object{"filesWritten": 1})
}

func download(w http.ResponseWriter, r *http.Request, box *standin.Box) *standin.Refusal {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	add := func(name, kind string, content []byte) {
		// Writes to a buffer cannot fail.
		part, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Disposition": {"attachment; name=" + name}, "Content-Type": {kind}})
		_, _ = part.Write(content)
	}
	for _, path := range r.URL.Query()["paths"] {
		content, err := box.ReadFile(path)
		if err != nil {
			add("error", "application/json", standin.Encode(standin.Object{"path": path, "failure": standin.Object{"code": "notFound"}}))
			continue
		}
		add("metadata", "application/json", standin.Encode(standin.Object{"path": path, "mode": 0o644}))
		add("content", "application/octet-stream", content)
	}
	_ = parts.Close()
	w.Header().Set("Content-Type", "multipart/mixed; boundary="+parts.Boundary())
	standin.Send(w, body.Bytes())
	return nil
}

func (s *Server) exec(w http.ResponseWriter, r *http.Request, box *standin.Box) *standin.Refusal {
	request, refusal := standin.Decode[struct{ Cmd []string }](r)
	if refusal != nil {
		return refusal
	}
	if len(request.Cmd) == 0 || r.Header.Get("Idempotency-Key") != "" {
		return standin.Refuse(http.StatusBadRequest, "an exec takes a command and no idempotency key")
	}
	var stdout, stderr bytes.Buffer
	// As in the service, a client that hangs up stops nothing.
	code, err := box.Exec(context.WithoutCancel(r.Context()), request.Cmd, nil, &stdout, &stderr)
	if err != nil {
		return standin.Refuse(http.StatusServiceUnavailable, "%v", err)
	}
	if refusal := s.refuseExpired(r); refusal != nil {
		return refusal
	}
	kept := stdout.Next(captureLimit)
	reply := standin.Object{"stdout": kept, "stderr": stderr.Next(captureLimit - len(kept))}
	if code != 0 {
		reply["exitCode"] = code
	}
	if stdout.Len()+stderr.Len() > 0 {
		reply["incomplete"] = true
	}
	return standin.Reply(w, http.StatusOK, reply)
}
