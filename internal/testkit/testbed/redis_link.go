package testbed

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Link is a network path to a test's Redis that can fail.
type Link struct {
	// Addr stands in for the server's.
	Addr string

	mu sync.Mutex
	// up ends when the link is cut.
	up  context.Context
	cut context.CancelFunc
	// doomed is the text whose next appearance breaks a connection.
	doomed  []byte
	inReply bool
	lost    int
}

// NewLink starts forwarding to the server.
func (r *Redis) NewLink(tb testing.TB) *Link {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	l := &Link{Addr: listener.Addr().String()}
	l.Mend()
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { l.carry(client, r.Addr) })
		}
	})
	tb.Cleanup(func() {
		if err := listener.Close(); err != nil {
			tb.Error(err)
		}
		l.Cut()
		running.Wait()
	})
	return l
}

// Cut breaks every connection, and every new one until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
}

// Mend undoes Cut.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.cut = context.WithCancel(context.Background())
}

// LoseReplyTo lets the next request that holds the text take effect, and breaks its connection before the reply.
func (l *Link) LoseReplyTo(text string) { l.doom(text, false) }

// LoseReplyWith breaks the connection in place of the next reply that holds the text.
func (l *Link) LoseReplyWith(text string) { l.doom(text, true) }

func (l *Link) doom(text string, inReply bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doomed, l.inReply = []byte(text), inReply
}

// Lost counts the replies that were lost.
func (l *Link) Lost() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost
}

func (l *Link) strikes(data []byte, reply bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.doomed == nil || reply != l.inReply || !bytes.Contains(data, l.doomed) {
		return false
	}
	l.doomed = nil
	l.lost++
	return true
}

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(data []byte) (int, error) { return f(data) }

// carry ignores its errors: a broken connection is what both ends then see.
func (l *Link) carry(client net.Conn, target string) {
	l.mu.Lock()
	ctx, hangUp := context.WithCancel(l.up)
	l.mu.Unlock()
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })

	var lose atomic.Bool
	var both sync.WaitGroup
	forward := func(from net.Conn, write writeFunc) {
		both.Go(func() {
			defer hangUp()
			_, _ = io.Copy(write, from)
		})
	}
	forward(client, func(data []byte) (int, error) {
		if l.strikes(data, false) {
			lose.Store(true)
		}
		return server.Write(data)
	})
	forward(server, func(data []byte) (int, error) {
		if lose.Load() || l.strikes(data, true) {
			return 0, io.ErrClosedPipe
		}
		return client.Write(data)
	})
	both.Wait()
}
