//go:build unix

package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Among a trial's parameters, these act on a stand-in room that has a process of its own.
const (
	// deadly takes that process down.
	deadly = "kills-its-worker"
	// endless is printed, and the run then never ends.
	endless = "holds-its-worker"
)

// A standIn is a room that only sleeps, and then prints what the smoke test expects.
type standIn struct {
	name  string
	slots int
	nap   time.Duration
	usd   float64
	// sick makes it crash on every trial, though on none of the worker's own checks.
	sick       bool
	ownProcess bool
}

func (standIn) Close() error { return nil }

func (standIn) Traits() record.Traits {
	return record.Traits{Provider: "stand-in", Isolation: record.Process, Engines: map[record.Language]record.Engine{record.JavaScript: "sleep"}}
}

func (r standIn) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if strings.Contains(string(job.Request.Code), deadly) {
		os.Exit(9)
	}
	if r.ownProcess && strings.Contains(string(job.Request.Code), endless) {
		fmt.Println(endless)
		<-ctx.Done()
	}
	if r.sick && strings.Contains(string(job.Request.Code), `\"seed\":`) {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: errors.New("the sandbox went down")}
	}
	select {
	case <-time.After(r.nap):
	case <-ctx.Done():
		return providers.Answer{}, ctx.Err()
	}
	answer := providers.Answer{Result: record.Result{Kind: record.KindJavaScript, Output: record.Output{Stdout: "42\n"}}, Ending: record.EndOK}
	if r.usd > 0 {
		answer.Billed = time.Second
	}
	return answer, nil
}

func (r standIn) worker(ctx context.Context) (*pool.Worker, error) {
	open := func(context.Context, providers.Config) (providers.Room, error) { return r, nil }
	return pool.OpenWorker(ctx, open, providers.Config{Name: r.name, Concurrency: r.slots, USDPerSecond: r.usd})
}

// A tamperingWorker can change each report before it is sent.
type tamperingWorker struct {
	*pool.Worker
	tamper func(*pool.Report)
}

type tamperingDelivery struct {
	pool.Delivery
	tamper func(*pool.Report)
}

func (m tamperingWorker) Handle(ctx context.Context, d pool.Delivery) error {
	return m.Worker.Handle(ctx, tamperingDelivery{d, m.tamper})
}

func (d tamperingDelivery) Report(ctx context.Context, report *pool.Report) error {
	if d.tamper != nil {
		d.tamper(report)
	}
	return d.Delivery.Report(ctx, report)
}

func (r standIn) serve(ctx context.Context, url string, tamper func(*pool.Report)) error {
	worker, err := r.worker(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	client, err := redisqueue.Connect(context.WithoutCancel(ctx), url)
	if err != nil {
		return err
	}
	return errors.Join(client.Serve(ctx, tamperingWorker{worker, tamper}, redisqueue.ServeOptions{}), client.Close())
}

// standIn serves the room from this process until the test ends. tamper, if set, may change each report.
func (s *site) standIn(room standIn, tamper func(*pool.Report)) {
	stopped := make(chan error, 1)
	go func() { stopped <- room.serve(s.TB.Context(), s.redis.URL(), tamper) }()
	s.TB.Cleanup(func() { s.must(<-stopped) })
	s.awaitRoom(room.name)
}

func (s *site) awaitRoom(name string) {
	s.TB.Helper()
	s.until(name+" is on offer", func() bool { return len(s.redis.Keys("fanseal:room:"+name+":about")) > 0 })
}

const standInWord = "serve-stand-in"

// startStandIn serves the room from a process of its own.
func (s *site) startStandIn(room standIn) *clitest.Process {
	s.TB.Helper()
	self, err := os.Executable()
	s.must(err)
	return s.workers.Start(self, standInWord, s.redis.URL(), room.name, strconv.Itoa(room.slots), room.nap.String())
}

func TestMain(m *testing.M) {
	if args := os.Args; len(args) == 6 && args[1] == standInWord {
		slots, errSlots := strconv.Atoi(args[4])
		nap, errNap := time.ParseDuration(args[5])
		fmt.Println(errSlots, errNap, standIn{name: args[3], slots: slots, nap: nap, ownProcess: true}.serve(context.Background(), args[2], nil))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// sweepOf writes a sweep for stand-in rooms, with the given values of its one parameter and any further lines.
func (s *site) sweepOf(name, values string, lines ...string) string {
	s.Write("nothing.js", "console.log(42)\n")
	return s.Write(name+".yaml", "name: "+name+"\nprogram: nothing.js\nparameters: {x: "+values+"}\n"+strings.Join(lines, "\n"))
}

func upTo(count int) string { return fmt.Sprintf("{range: [1, %d, 1]}", count) }
