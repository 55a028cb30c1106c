package agentsandbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

// startLasting makes the pod a lasting session's sandbox, which ends with the driver.
func (s *sandbox) startLasting(ctx context.Context, order lifecycle.Order) {
	init := s.startDriver(ctx, lasting.InitArgv(order.Limit+s.room.Slack), order)
	ending := sync.OnceValues(func() (bool, error) { return s.driverEnding(ctx) })
	// A kill for memory that spares the container cannot be seen from outside.
	examine := func() (outOfMemory bool, _ error) {
		if !lifecycle.Closed(s.Gone) {
			return false, nil
		}
		return ending()
	}
	s.Lasting = &lasting.Sandbox{
		Environment: s.pod.imageDigest(), Exec: s.exec, Init: init, Gone: s.Gone,
		HostFailure: func() error {
			_, err := examine()
			return err
		},
		KilledForMemory: func(time.Time) bool {
			outOfMemory, _ := examine()
			return outOfMemory
		},
	}
}

// drainInput runs its arguments in a group of their own, and then discards the input that they left.
// containerd does not end an exec while it is stuck writing to a command that has died.
const drainInput = `command -v setsid >/dev/null || exec "$@"
trap : HUP INT TERM
exec 3<&0 4>&2 2>/dev/null
(exec setsid "$@" 2>&4 3<&- 4>&-)
code=$?
cat <&3 >/dev/null 4>&- &
exit $code`

// exec is the pod's [lasting.Exec].
func (s *sandbox) exec(ctx context.Context, c lasting.Command) error {
	argv := append([]string{"/bin/sh", "-c", drainInput, "sh"}, c.Argv...)
	process := s.cluster.start(ctx, s.pod, s.bounded(argv), c.Stdin, c.Stdout, c.Stderr)
	<-process.Gone
	switch {
	case process.Err != nil:
		return &providers.FaultError{Kind: providers.Broken, Err: process.Err}
	case process.exitCode == 0:
		return &providers.FaultError{Kind: providers.Broken, Err: errors.New("the API server ended the stream before the command's answer")}
	}
	return nil
}
