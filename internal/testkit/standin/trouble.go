package standin

import (
	"slices"
	"time"
)

// A Call is a kind of request, whatever the service names it.
type Call string

// The calls.
const (
	SignIn   Call = "sign in"
	Create   Call = "create"
	Read     Call = "read"
	Upload   Call = "upload"
	Exec     Call = "exec"
	Download Call = "download"
	Delete   Call = "delete"
	List     Call = "list"
)

// A Trouble is a way for one call to go wrong.
type Trouble int

// The troubles. The zero Trouble is none.
const (
	// Throttle refuses the call as over a rate limit, and asks for a wait of RetryAfter.
	Throttle Trouble = iota + 1
	// Fail answers with an internal error that quotes the request's credentials.
	Fail
	// LoseReply carries the call out and drops the connection.
	LoseReply
	// Cut carries the call out and drops the connection in the middle of the reply.
	Cut
	// Redirect sends an HTTP client to an address that fails the test when it is used.
	Redirect
)

// RetryAfter is the wait that Throttle asks for.
const RetryAfter = time.Second

// Inject makes the next n calls of a kind go wrong.
func (s *Service) Inject(call Call, trouble Trouble, n int) {
	s.locked(func() { s.troubles[call] = append(s.troubles[call], slices.Repeat([]Trouble{trouble}, n)...) })
}

// Heal cancels the injected troubles that no call has met yet.
func (s *Service) Heal() { s.locked(func() { clear(s.troubles) }) }

// Before runs hook when the next call of a kind arrives.
func (s *Service) Before(call Call, hook func()) { s.locked(func() { s.hooks[call] = hook }) }

// Calls counts the calls that have arrived: of the given kinds, or else of all.
func (s *Service) Calls(kinds ...Call) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, count := range s.calls {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			n += count
		}
	}
	return n
}

// Arrive counts a call and returns the trouble that it meets.
func (s *Service) Arrive(call Call) (trouble Trouble) {
	var hook func()
	s.locked(func() {
		s.calls[call]++
		hook = s.hooks[call]
		delete(s.hooks, call)
		if queue := s.troubles[call]; len(queue) > 0 {
			trouble, s.troubles[call] = queue[0], queue[1:]
		}
	})
	if hook != nil {
		hook()
	}
	return trouble
}
