package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/retry"
)

// startDaemon starts a server in dir, and waits until ready returns nil. kill ends the server and waits for it.
func startDaemon(dir string, ready func() error, program string, args ...string) (kill func(), err error) {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = dir, log, log, diesWithTest()
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return nil, err
	}
	// running ends when the server does, with its exit status as the cause.
	running, exited := context.WithCancelCause(context.Background())
	go func() { exited(command.Wait()) }()
	kill = func() {
		_ = command.Process.Kill() // it may have ended already
		<-running.Done()
	}
	policy := retry.Policy{First: 20 * time.Millisecond, Max: 100 * time.Millisecond, Deadline: time.Now().Add(3 * time.Minute)}
	if err := policy.Do(running, ready, func(error) (time.Duration, bool) { return 0, true }); err != nil {
		said, errLog := os.ReadFile(log.Name())
		err = fmt.Errorf("%s did not start: %w\n%s", program, errors.Join(err, context.Cause(running)), said[max(len(said)-2000, 0):])
		kill()
		return nil, errors.Join(err, errLog)
	}
	return kill, nil
}

var portsGiven sync.Map

// sparePort returns a free port. It is below those that the kernel and try-fleet.sh
// pick from, so it stays free while its server restarts.
func sparePort() string {
	for {
		port := strconv.Itoa(10000 + rand.N(10000))
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
}
