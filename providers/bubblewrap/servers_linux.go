package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

const (
	// serverIdleTime is how long a fork server waits for another run.
	serverIdleTime = 20 * time.Second
	// mostRefusals bounds what a long-lived room remembers, and mostNotices what it says.
	mostRefusals, mostNotices = 1000, 3
)

// servers are one room's fork servers. Rooms share none, so that the copies of a trial differ in their addresses, as fresh ones do.
type servers struct {
	host   *host
	notice func(format string, args ...any)
	// most is how many are kept, unless more are in use.
	most     int
	stopping sync.WaitGroup

	mu sync.Mutex
	// live has the one that was used last at its end.
	live    []*server
	refused map[record.Digest]bool
	// proven is set by the first fork that works, and impossible if one fails before that.
	proven, impossible bool
	said               []string
	failure            error
}

func newServers(h *host, concurrency int, notice func(string, ...any)) *servers {
	// Two more than the slots, so that a lone slot keeps a program's, its checker's and the smoke test's.
	return &servers{host: h, notice: notice, most: max(concurrency, 1) + 2, refused: map[record.Digest]bool{}}
}

// serverKey covers all that a server is told, so a run finds nothing in its memory that another job has put there.
func serverKey(fork *boot.Fork, spec hosted.Spec) record.Digest {
	return record.Sum(fmt.Appendf(nil, "%q %q %q %q %t %d %q %s",
		fork.Interpreter, fork.Main, fork.Imports, fork.Env, fork.Script == "", spec.MemoryBytes, spec.LargeFiles, fork.Fixed))
}

// Refuses implements [hosted.Forker].
func (s *servers) Refuses(fork *boot.Fork, spec hosted.Spec) bool {
	key := serverKey(fork, spec)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.impossible || s.refused[key]
}

// Fork implements [hosted.Forker].
func (s *servers) Fork(ctx context.Context, fork *boot.Fork, spec hosted.Spec, token string, args []string) *hosted.Sandbox {
	one := s.take(fork, spec)
	if one == nil {
		return nil
	}
	if err := one.await(ctx); err != nil || slices.ContainsFunc(fork.Names, func(name string) bool { return one.lookedFor[name] }) {
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			s.refuse(one, err)
		}
		s.release(one)
		return nil
	}
	sandbox, err := one.fork(ctx, spec, fork.Script, token, args)
	s.noteFork(one, err)
	if err != nil {
		s.release(one)
		return nil
	}
	destroy := sandbox.Destroy
	sandbox.Destroy = func() error {
		defer s.release(one)
		return destroy()
	}
	return sandbox
}

// take returns the server for a job, which may still be starting, or nil if none can be started.
func (s *servers) take(fork *boot.Fork, spec hosted.Spec) *server {
	key := serverKey(fork, spec)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(func(one *server) bool { return lifecycle.Closed(one.sandbox.Gone) })
	var one *server
	if at := slices.IndexFunc(s.live, func(one *server) bool { return one.key == key && !one.spent }); at >= 0 {
		one = s.live[at]
		s.live = slices.Delete(s.live, at, at+1)
	} else {
		var err error
		if one, err = s.host.startServer(fork, spec); err != nil {
			return nil // a fresh sandbox meets the same trouble, and reports it
		}
		one.key = key
		one.expiry = time.AfterFunc(serverIdleTime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.drop(func(other *server) bool { return other == one })
		})
	}
	one.users++
	s.live = append(s.live, one)
	if oldest := slices.IndexFunc(s.live, func(one *server) bool { return one.users == 0 }); oldest >= 0 && len(s.live) > s.most {
		s.live[oldest].spent = true
		s.drop(func(one *server) bool { return one.spent })
	}
	return one
}

func (s *servers) release(one *server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	one.users--
	one.expiry.Reset(serverIdleTime)
	s.drop(func(one *server) bool { return one.spent })
}

// drop stops the unwanted servers that no run is using. The caller holds the lock.
func (s *servers) drop(unwanted func(*server) bool) {
	s.live = slices.DeleteFunc(s.live, func(one *server) bool {
		if one.users > 0 || !unwanted(one) {
			return false
		}
		one.expiry.Stop()
		s.stopping.Go(func() {
			if err := one.stop(); err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.failure = err
			}
		})
		return true
	})
}

// refuse leaves a server's jobs to fresh interpreters from now on.
func (s *servers) refuse(one *server, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refused) >= mostRefusals {
		clear(s.refused)
	}
	one.spent, s.refused[one.key] = true, true
	// An import that fails is for the program to report.
	if unfit, ok := errors.AsType[unfitError](why); ok {
		s.say("each run imports its libraries afresh, which is slower: " + string(unfit))
	}
}

func (s *servers) noteFork(one *server, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.proven, one.spent = s.proven || err == nil, one.spent || err != nil && !errors.Is(err, context.Canceled)
	if !s.proven && errors.Is(err, errNoNamespaces) {
		s.impossible = true
		s.say("each Python run starts an interpreter, which is slower, because " + err.Error())
	}
}

func (s *servers) say(text string) {
	if len(s.said) < mostNotices && !slices.Contains(s.said, text) {
		s.said = append(s.said, text)
		s.notice("%s", text)
	}
}

// close is called once no run is left.
func (s *servers) close() error {
	s.mu.Lock()
	s.drop(func(*server) bool { return true })
	s.mu.Unlock()
	s.stopping.Wait()
	return s.failure
}
