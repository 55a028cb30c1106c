package standin

import "time"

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
func (f *Service) Inject(call Call, trouble Trouble, n int) {
	f.locked(func() {
		for range n {
			f.troubles[call] = append(f.troubles[call], trouble)
		}
	})
}

// Heal withdraws the troubles that have not struck yet.
func (f *Service) Heal() { f.locked(func() { clear(f.troubles) }) }

// Before runs hook when the next call of a kind arrives.
func (f *Service) Before(call Call, hook func()) { f.locked(func() { f.hooks[call] = hook }) }

// Calls counts the calls that have arrived: of the given kinds, or else of all.
func (f *Service) Calls(kinds ...Call) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, kind := range kinds {
		n += f.calls[kind]
	}
	if len(kinds) == 0 {
		for _, count := range f.calls {
			n += count
		}
	}
	return n
}

// Arrive counts a call and returns the trouble that it meets.
func (f *Service) Arrive(call Call) (trouble Trouble) {
	var hook func()
	f.locked(func() {
		f.calls[call]++
		hook = f.hooks[call]
		delete(f.hooks, call)
		if queue := f.troubles[call]; len(queue) > 0 {
			trouble, f.troubles[call] = queue[0], queue[1:]
		}
	})
	if hook != nil {
		hook()
	}
	return trouble
}
