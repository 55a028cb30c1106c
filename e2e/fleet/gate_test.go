//go:build unix

package fleet_test

import (
	"bytes"
	"context"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// A gate sits between goja's only worker and Redis. It lets a seeded number of
// reports through and holds the next, so the cart-pole sweep stops in mid-flight
// with one task claimed, whatever the machine's speed. Heartbeats pass, and no
// program is running, so the wait neither loses the worker nor times out a run.
type gate struct {
	worker *clitest.Process
	link   *testbed.Link

	site    *site
	permits chan struct{}
	holding atomic.Bool
}

// serveGated starts goja's worker behind a gate, and a worker for each of the other rooms.
func (s *site) serveGated(others ...string) *gate {
	s.TB.Helper()
	name := fnv.New64()
	name.Write([]byte(s.TB.Name()))
	runs := 5 + rand.New(rand.NewPCG(*seed, name.Sum64())).IntN(100)
	s.TB.Logf("seed %d: the fault comes after %d runs", *seed, runs)

	g := &gate{link: s.redis.NewLink(s.TB), site: s, permits: make(chan struct{}, runs)}
	g.allow(runs)
	g.link.BeforeRequest(func(ctx context.Context, request []byte) {
		if !bytes.Contains(request, []byte("\r\nreport\r\n")) {
			return
		}
		g.holding.Store(len(g.permits) == 0)
		select {
		case <-g.permits:
		case <-ctx.Done():
		}
	})
	g.worker = s.startWorker(strings.Replace(s.roomURL("goja"), s.redis.Addr, g.link.Addr, 1), "goja")
	s.serve(others...)
	g.worker.Await("msg=serving room=")
	return g
}

// await returns once the gate holds a report.
func (g *gate) await() {
	g.site.TB.Helper()
	g.site.until("the batch reaches the gate", g.holding.Load)
}

// allow lets some more reports through.
func (g *gate) allow(reports int) {
	for range reports {
		g.permits <- struct{}{}
	}
}

// open lets every report through.
func (g *gate) open() { close(g.permits) }
