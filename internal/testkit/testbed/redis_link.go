package testbed

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// A Link is a network path to a test's Redis that can fail.
type Link struct {
	// Addr is the address to use in place of the server's.
	Addr string

	mu sync.Mutex
	// up ends when the link is cut.
	up  context.Context
	cut context.CancelFunc
	// The next request or reply that holds the text trigger breaks its connection.
	trigger []byte
	inReply bool
	lost    int

	beforeRequest atomic.Pointer[func(context.Context, []byte)]
}

// NewLink starts forwarding to the server.
func (r *Redis) NewLink(tb testing.TB) *Link {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	need.NoError(tb, err)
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

// BeforeRequest shows the hook what each client sends, and delays that until it returns. ctx ends if the connection breaks.
func (l *Link) BeforeRequest(hook func(ctx context.Context, request []byte)) {
	l.beforeRequest.Store(&hook)
}

// LoseReplyTo lets the next request that holds the text take effect, and breaks its connection before the reply.
func (l *Link) LoseReplyTo(text string) { l.setTrigger(text, false) }

// LoseReplyWith breaks the connection in place of the next reply that holds the text.
func (l *Link) LoseReplyWith(text string) { l.setTrigger(text, true) }

func (l *Link) setTrigger(text string, inReply bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trigger, l.inReply = []byte(text), inReply
}

// Lost counts the replies that were lost.
func (l *Link) Lost() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost
}

func (l *Link) triggers(data []byte, reply bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trigger == nil || reply != l.inReply || !bytes.Contains(data, l.trigger) {
		return false
	}
	l.trigger = nil
	l.lost++
	return true
}

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(data []byte) (int, error) { return f(data) }

// carry forwards one connection. On any error it closes both ends.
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
		if hook := l.beforeRequest.Load(); hook != nil {
			(*hook)(ctx, data)
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if l.triggers(data, false) {
			lose.Store(true)
		}
		return server.Write(data)
	})
	forward(server, func(data []byte) (int, error) {
		if lose.Load() || l.triggers(data, true) {
			return 0, io.ErrClosedPipe
		}
		return client.Write(data)
	})
	both.Wait()
}
