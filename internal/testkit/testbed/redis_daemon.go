package testbed

import (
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
)

// A daemon is a server that a test started.
type daemon struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
	// exit is set once exited is closed.
	exit error
}

// startDaemon starts a server in dir, and waits until ready returns nil.
func startDaemon(dir string, ready func() error, program string, args ...string) (*daemon, error) {
	d := &daemon{command: exec.Command(program, args...), log: filepath.Join(dir, "log"), exited: make(chan struct{})}
	log, err := os.Create(d.log)
	if err != nil {
		return nil, err
	}
	d.command.Dir, d.command.Stdout, d.command.Stderr, d.command.SysProcAttr = dir, log, log, diesWithTest()
	if err := errors.Join(d.command.Start(), log.Close()); err != nil {
		return nil, err
	}
	go func() {
		d.exit = d.command.Wait()
		close(d.exited)
	}()
	for deadline := time.Now().Add(3 * time.Minute); ; {
		if err = ready(); err == nil {
			return d, nil
		}
		select {
		case <-d.exited:
			err = errors.Join(err, d.exit)
		case <-time.After(20 * time.Millisecond):
			if time.Now().Before(deadline) {
				continue
			}
		}
		said, errLog := os.ReadFile(d.log)
		return nil, errors.Join(fmt.Errorf("%s did not start: %w\n%s", program, err, said[max(len(said)-2000, 0):]), errLog, d.kill())
	}
}

func (d *daemon) kill() error {
	if err := d.command.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-d.exited
	return nil
}

var portsGiven sync.Map

// sparePort returns a free port below those that the kernel hands out, so it stays free while its server restarts.
func sparePort() string {
	for {
		port := strconv.Itoa(12000 + rand.N(18000))
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
}
