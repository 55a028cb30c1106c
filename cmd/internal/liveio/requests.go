package liveio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/attempt"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A request is one that has an id.
type request struct {
	node *input.Node
	id   json.RawMessage
	// wanted ends when the client cancels the request, or goes.
	wanted context.Context
}

func keep(keys ...string) (fields []input.Field) {
	for _, key := range keys {
		fields = append(fields, input.Keep(key, new(*input.Node)))
	}
	return fields
}

// only refuses a request that has any other key, beside its id.
func (r *request) only(keys ...string) error {
	if err := r.node.Fields(keep(append(keys, "id")...)...); err != nil {
		return input.First(err)
	}
	return nil
}

func (s *server) serve(ctx context.Context, r *request, answer *reply) error {
	switch has := func(key string) bool { return r.node.Get(key) != nil }; {
	case has("about"):
		answer.Batch, answer.Room = s.recorder.Batch(), new(s.recorder.Room())
		return r.only("about")
	case has("open"):
		return s.open(ctx, r, answer)
	case has("cancel"):
		return s.cancel(r)
	case !has("session"):
		return errors.New(`a request with an id names its session; get one with {"id": 1, "open": {}}`)
	}
	number, err := input.Whole(0, plan.MaxTrials)(r.node.Get("session"))
	s.mu.Lock()
	session := s.sessions[number]
	s.mu.Unlock()
	switch {
	case err != nil:
		return err
	case session == nil:
		return errors.New("no such session is open")
	case r.node.Get("close") != nil:
		if err := r.only("session", "close"); err != nil {
			return err
		}
		if sure, _ := input.Switch(r.node.Get("close")); !sure {
			return r.node.Get("close").Want("true")
		}
		return s.close(ctx, session, answer)
	case r.node.Get("label") != nil:
		label, err := input.Label(r.node.Get("label"))
		if err = errors.Join(err, r.only("session", "label")); err == nil {
			_, _, err = session.Call(ctx, record.Request{Label: label}, providers.Streams{})
			err = lost(err)
		}
		return err
	}
	return session.serve(ctx, r, answer)
}

func (s *server) cancel(r *request) error {
	id, err := r.node.Get("cancel").JSON()
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.pending[id]; stop != nil {
		stop()
	}
	return errors.Join(err, r.only("cancel"))
}

// readSpec also returns the session's build context, if it has one.
func (s *server) readSpec(node *input.Node) (spec live.Spec, archive record.File, err error) {
	if node.Kind != input.Map {
		return spec, archive, node.Want("a map, which may be empty")
	}
	var dockerfile, folder string
	var excluded []string
	var cpus float64
	var lifetimeMS int64
	sandbox := &spec.Sandbox
	err = node.Fields(
		input.Into("label", &spec.Label, input.Label),
		input.Into("image", &sandbox.Image, input.Word),
		input.Into("dockerfile", &dockerfile, input.Word),
		input.Into("context", &folder, input.Word),
		input.Into("exclude", &excluded, input.Each(input.Word)),
		input.Into("workdir", &sandbox.Workdir, attempt.ReadWorkdir),
		input.Into("env", &sandbox.Env, attempt.ReadEnv),
		input.Into("memory", &sandbox.MemoryBytes, input.Size(1<<20, plan.MaxMemoryBytes)),
		input.Into("cpus", &cpus, input.Positive),
		input.Into("network", &sandbox.Network, input.Switch),
		input.Into("time", &lifetimeMS, input.Milliseconds(plan.MaxTimeMS)),
	)
	sandbox.MilliCPUs, spec.Lifetime = int64(math.Ceil(min(cpus, 1e6)*1000)), time.Duration(lifetimeMS)*time.Millisecond
	switch {
	case err != nil || dockerfile+folder == "":
	case dockerfile == "" || sandbox.Image != "":
		err = errors.New("a session has an image, or else a dockerfile and perhaps its context")
	default:
		archive, err = s.packer.Pack(dockerfile, cmp.Or(folder, filepath.Dir(dockerfile)), excluded)
		spec.Context = []byte(archive.Content)
	}
	return spec, archive, err
}

func (s *server) open(ctx context.Context, r *request, answer *reply) error {
	spec, archive, err := s.readSpec(r.node.Get("open"))
	if err = errors.Join(err, r.only("open")); err != nil {
		return err
	}
	// A build may take long, so a cancelled request ends it.
	opening, abort := context.WithCancel(ctx)
	defer context.AfterFunc(r.wanted, abort)()
	opened, err := s.recorder.OpenLasting(opening, spec)
	if err != nil {
		return lost(err)
	}
	session := newSession(s, opened, spec)
	line, err := attempt.Opening{Image: spec.Sandbox.Image, Workdir: spec.Sandbox.Workdir, Context: archive}.Line(session.keepFile)
	if err = cmp.Or(err, session.appendToAttempt(line)); err != nil {
		_, _ = session.close(ctx) // the first error says why
		return lost(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[opened.Trial()] = session
	answer.Session, answer.Attempt = new(opened.Trial()), session.attempt
	return nil
}

// close answers once the session's record is stored, so that no score rests on one that could be lost.
func (s *server) close(ctx context.Context, session *session, answer *reply) error {
	files, err := session.close(ctx)
	s.mu.Lock()
	delete(s.sessions, session.Trial())
	s.mu.Unlock()
	answer.Attempt, answer.Outputs = session.attempt, outputsOf(files)
	if errors.Is(err, live.ErrOutputs) {
		return codedError{err, codeTooLarge}
	}
	return lost(errors.Join(err, s.recorder.Flush(ctx)))
}

// closeAll is called once no request is wanted any more.
func (s *server) closeAll(ctx context.Context) error {
	s.serving.Wait()
	sessions := slices.Collect(maps.Values(s.sessions))
	errs := make([]error, len(sessions))
	var closing sync.WaitGroup
	for i, session := range sessions {
		closing.Go(func() {
			// Nobody gets these sessions' files.
			if _, err := session.close(ctx); !errors.Is(err, live.ErrOutputs) {
				errs[i] = err
			}
		})
	}
	closing.Wait()
	return errors.Join(errs...)
}

func outputsOf(files []record.File) *map[string]record.Bytes {
	outputs := map[string]record.Bytes{}
	for _, file := range files {
		outputs[file.Path] = file.Content
	}
	return &outputs
}
