package liveio

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
)

// A Host lets other processes share one recorder.
type Host struct {
	// Bundle is the location that each guest is told.
	Bundle string
	// Serve answers one client until it leaves, and Seal is called once all have.
	Serve func(in io.Reader, out io.Writer) error
	Seal  func() error

	listener net.Listener
	serving  sync.WaitGroup

	mu      sync.Mutex
	clients int
	err     error
}

// A greeting is the first line that a guest gets.
type greeting struct {
	Bundle string `json:"bundle"`
	PID    int    `json:"pid"`
}

// A farewell is the last line that a client gets, unless its record could not be stored.
type farewell struct {
	// Sealed is false while other clients remain.
	Sealed bool `json:"sealed"`
}

// Run serves the client on in and out, and every guest that connects before the last client leaves. It closes listener.
func (h *Host) Run(listener net.Listener, in io.Reader, out io.Writer) error {
	h.listener, h.clients = listener, 1
	h.serving.Go(func() { h.attend(in, out) })
	for {
		guest, err := listener.Accept()
		if err != nil {
			_ = listener.Close() // so that no guest waits for a greeting
			break
		}
		if !h.admit() {
			_ = guest.Close()
			continue
		}
		h.serving.Go(func() {
			// A guest that has gone already is noticed by the first read.
			_ = json.NewEncoder(guest).Encode(greeting{h.Bundle, os.Getpid()})
			h.attend(guest, guest)
			_ = guest.Close()
		})
	}
	h.serving.Wait()
	return h.err
}

func (h *Host) admit() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients > 0 {
		h.clients++
	}
	return h.clients > 0
}

func (h *Host) attend(in io.Reader, out io.Writer) {
	err := h.Serve(in, out)
	h.mu.Lock()
	h.clients--
	last := h.clients == 0
	h.mu.Unlock()
	if last {
		_ = h.listener.Close()
		err = errors.Join(err, h.Seal())
	}
	if err == nil {
		_ = json.NewEncoder(out).Encode(farewell{last}) // it need not have waited for this
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = errors.Join(h.err, err)
}
