package liveio

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers/bubblewrap"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	goleak.VerifyTestMain(m)
}

// A client talks to a server with no sweep, in a bubblewrap room.
type client struct {
	t        *testing.T
	folder   string
	attempts string
	requests io.Writer
	// interrupt is Ctrl-C, and finish ends the requests and seals the bundle.
	interrupt context.CancelFunc
	finish    func() error

	mu   sync.Mutex
	last int
	// lines has what the server has said, by its id as JSON.
	lines map[string]chan string
}

func newClient(t *testing.T) *client {
	t.Helper()
	t.Parallel()
	task, err := sweep.LoadLive("")
	need.NoError(t, err)
	room := testbed.Bubblewrap(t)
	room.Languages = []record.Language{record.Processes}
	c := &client{t: t, folder: t.TempDir(), attempts: t.TempDir(), lines: map[string]chan string{}}
	recorder, err := live.Begin(t.Context(), live.Config{Plan: task.Plan, Open: bubblewrap.Open, Room: room, Store: bundle.Folder(c.folder), Key: bundletest.Key(t)})
	need.NoError(t, err)
	in, requests, err := os.Pipe()
	need.NoError(t, err)
	t.Cleanup(func() { need.NoError(t, in.Close()) })
	ctx, interrupt := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, recorder, in, c, c.attempts) }()
	c.requests, c.interrupt = requests, interrupt
	c.finish = sync.OnceValue(func() error {
		defer interrupt()
		need.NoError(t, requests.Close())
		err := <-served
		need.NoError(t, recorder.Close(context.Background()))
		return err
	})
	t.Cleanup(func() { need.NoError(t, c.finish()) })
	return c
}

func (c *client) linesOf(id string) chan string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lines[id] == nil {
		c.lines[id] = make(chan string, 1000)
	}
	return c.lines[id]
}

// Write takes one line from the server.
func (c *client) Write(line []byte) (int, error) {
	var message struct{ ID json.RawMessage }
	err := json.Unmarshal(line, &message)
	c.linesOf(string(message.ID)) <- string(line)
	return len(line), err
}

func (c *client) sendLine(line string) {
	if _, err := fmt.Fprintln(c.requests, line); err != nil {
		c.t.Error(err)
	}
}

// send makes a request of these keys, and returns its id.
func (c *client) send(keys string) string {
	c.mu.Lock()
	c.last++
	id := fmt.Sprint(c.last)
	c.mu.Unlock()
	c.sendLine(`{"id": ` + id + ", " + keys + "}")
	return id
}

// hear returns the next line with that id, which must have all the texts.
func (c *client) hear(id string, texts ...string) (line string) {
	c.t.Helper()
	select {
	case line = <-c.linesOf(id):
	case <-time.After(hostedtest.Ample):
		c.t.Errorf("the request %s got no answer", id)
	}
	for _, text := range texts {
		if !strings.Contains(line, text) {
			c.t.Errorf("got %.500s, want %s", line, text)
		}
	}
	return line
}

// open returns the key that names a new session, with a comma after it.
func (c *client) open(keys string) string {
	c.t.Helper()
	var opened struct{ Session int }
	if err := json.Unmarshal([]byte(c.hear(c.send(`"open": {`+keys+"}"), `"ok":true`)), &opened); err != nil {
		c.t.Error(err)
	}
	return fmt.Sprintf(`"session": %d, `, opened.Session)
}

// sealed ends the server, and checks its bundle.
func (c *client) sealed() (b *bundle.Bundle, runs []*bundle.Run) {
	c.t.Helper()
	need.NoError(c.t, c.finish())
	b, err := bundle.Read(c.t.Context(), bundle.InStore(bundle.Folder(c.folder)), func(_ *bundle.Bundle, run *bundle.Run) { runs = append(runs, run) })
	if need.NoError(c.t, err); !b.Sealed {
		c.t.Error("the bundle is not sealed")
	}
	return b, runs
}
