package lifecycle

import "context"

// A Stream is a call that runs a command in a sandbox and copies its output, in the background.
type Stream struct {
	// Gone is closed when the call has returned. Err is set by then.
	Gone   <-chan struct{}
	Err    error
	hangUp context.CancelFunc
}

// StartStream makes the call, until it returns or ctx ends.
func StartStream(ctx context.Context, call func(context.Context) error) *Stream {
	ctx, hangUp := context.WithCancel(ctx)
	gone := make(chan struct{})
	s := &Stream{Gone: gone, hangUp: hangUp}
	go func() {
		defer close(gone)
		s.Err = call(ctx)
	}()
	return s
}

// Stop hangs up and waits for the call to return. It does not kill the command.
func (s *Stream) Stop() {
	s.hangUp()
	<-s.Gone
}
