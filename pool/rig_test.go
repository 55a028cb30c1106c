package pool_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	goleak.VerifyTestMain(m)
}

// A fakeRoom answers as a test says. These tests are about the harness; real rooms have the conformance suite.
type fakeRoom struct {
	name   string
	engine record.Engine
	tier   record.Tier
	price  float64
	slots  int
	takes  time.Duration
	// smokeBill is what each smoke test is billed.
	smokeBill time.Duration
	// smoke, if set, takes the place of that test.
	smoke func(context.Context) error
	// key, if set, countersigns.
	key *record.PrivateKey
	// answer defaults to printing the seed. It is called under the room's lock.
	answer func(seed int, request *record.Request) (string, error)
	// job, if set, takes its place for a test that needs more than stdout.
	job func(providers.Job) (providers.Answer, error)

	// embedded makes it a room without files.
	embedded bool
	// killsEvery, if set, is how often something kills whatever runs there.
	killsEvery time.Duration

	mu sync.Mutex
	// down makes every run fail, the smoke test too.
	down bool
	runs int
}

var (
	seedInCode = regexp.MustCompile(`seed\\":(\d+)`)
	waitInCode = regexp.MustCompile(`end = Date\.now\(\) \+ ([\de]+)`)
)

func (r *fakeRoom) Traits() record.Traits {
	return record.Traits{
		Provider: "fake", Isolation: max(r.tier, record.Process), Projects: !r.embedded,
		Engines: map[record.Language]record.Engine{record.JavaScript: r.engine, record.Shell: "sh"},
	}
}

func (r *fakeRoom) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	smoke := strings.Contains(string(job.Request.Code)+strings.Join(job.Request.Steps, ""), "6 * 7")
	if smoke && r.smoke != nil {
		return providers.Answer{}, r.smoke(ctx)
	}
	if !smoke {
		takes, killed := r.takes, (<-chan time.Time)(nil)
		if match := waitInCode.FindStringSubmatch(string(job.Request.Code)); match != nil {
			ms, _ := strconv.ParseFloat(match[1], 64)
			takes = time.Duration(ms) * time.Millisecond
		}
		if now := time.Now(); r.killsEvery > 0 {
			killed = time.After(now.Truncate(r.killsEvery).Add(r.killsEvery).Sub(now))
		}
		select {
		case <-killed:
			return providers.Answer{}, fault(providers.Crashed, true)
		case <-time.After(takes):
		case <-ctx.Done():
			return providers.Answer{}, &providers.FaultError{Kind: providers.Cancelled, Ran: true, Err: ctx.Err()}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		return providers.Answer{}, fault(providers.Broken, false)
	}
	stdout, err := "42\n", error(nil)
	if !smoke {
		if r.runs++; r.job != nil {
			return r.job(job)
		}
		if match := seedInCode.FindStringSubmatch(string(job.Request.Code)); match != nil {
			stdout = match[1]
		}
		if seed, _ := strconv.Atoi(stdout); r.answer != nil {
			stdout, err = r.answer(seed, job.Request)
		}
	}
	answer := answerOf(job.Request, record.Bytes(stdout))
	if smoke {
		answer.Billed = r.smokeBill
	}
	return answer, err
}

func answerOf(request *record.Request, text record.Bytes) providers.Answer {
	result := record.Result{Kind: request.Kind, Output: record.Output{Stdout: text}}
	if request.Kind == record.KindProject {
		result = record.Result{Kind: request.Kind, Outcome: record.OutcomeCompleted}
	}
	for _, command := range request.Steps {
		result.Steps = append(result.Steps, record.Step{Command: command, Output: record.Output{Stdout: text}})
	}
	for _, path := range request.Artifacts {
		result.Artifacts = append(result.Artifacts, record.File{Path: path, Content: text})
	}
	return providers.Answer{Result: result, Ending: record.EndOK}
}

func (r *fakeRoom) OpenSession(context.Context, providers.SessionSpec) (providers.Session, error) {
	return r, nil
}

func (r *fakeRoom) Call(ctx context.Context, request *record.Request) (providers.Answer, error) {
	return r.Run(ctx, providers.Job{Request: request})
}

func (r *fakeRoom) Close() error { return nil }

func (r *fakeRoom) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

func fault(kind providers.FaultKind, ran bool) error {
	return &providers.FaultError{Kind: kind, Ran: ran, Err: errors.New("the fake room is " + string(kind))}
}

// A memoryStore is a store that a test can make fail.
type memoryStore struct {
	mu      sync.Mutex
	objects map[string][]byte
	// refuse, if set, may fail the write of the n-th object, counting from 0.
	refuse func(n int) error
}

func (s *memoryStore) List(_ context.Context, folder string) (names []string, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.objects {
		if strings.HasPrefix(name, folder+"/") {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s *memoryStore) Open(_ context.Context, name string) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[name] == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(s.objects[name])), nil
}

func (s *memoryStore) Create(_ context.Context, name string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refuse != nil {
		if err := s.refuse(len(s.objects)); err != nil {
			return err
		}
	}
	if old := s.objects[name]; old != nil && !bytes.Equal(old, data) {
		return bundle.ErrConflict
	}
	s.objects[name] = bytes.Clone(data)
	return nil
}

// An interceptor is the in-process queue, with hooks that let a test change what the harness sees.
type interceptor struct {
	*pool.Local
	onReport func(*pool.Report) []*pool.Report
	onFleet  func(*pool.Fleet) error
	// onTask changes a copy of each task on its way to a worker.
	onTask func(*pool.Task)
}

func (m *interceptor) Send(ctx context.Context, room string, tasks []*pool.Task, sources plan.Sources) error {
	tasks = slices.Clone(tasks)
	for i, task := range tasks {
		if m.onTask != nil {
			tasks[i] = new(*task)
			m.onTask(tasks[i])
		}
	}
	return m.Local.Send(ctx, room, tasks, sources)
}

func (m *interceptor) Receive(ctx context.Context) (all []*pool.Report, err error) {
	reports, err := m.Local.Receive(ctx)
	if m.onReport == nil {
		return reports, err
	}
	for _, report := range reports {
		all = append(all, m.onReport(report)...)
	}
	return all, err
}

func (m *interceptor) Poll(ctx context.Context, progress pool.Progress) (pool.Fleet, error) {
	fleet, err := m.Local.Poll(ctx, progress)
	if m.onFleet != nil {
		fleet.Offers = append([]pool.Offer(nil), fleet.Offers...)
		err = m.onFleet(&fleet)
	}
	return fleet, err
}

// A rig is a plan of numbered seeds, its rooms and its store.
type rig struct {
	t       *testing.T
	plan    *plan.Plan
	rooms   []*fakeRoom
	terms   bundle.Terms
	options pool.Options
	store   memoryStore
	queue   interceptor
	// opensPaid has the batch open the paid rooms, as enqueue does. Otherwise they open as a fleet's do.
	opensPaid bool
}

// newRig makes a room for each engine. They are named a, b, c and so on.
func newRig(t *testing.T, trials int, engines ...record.Engine) *rig {
	r := &rig{t: t, plan: bundletest.Plan("rig"), options: pool.Options{Wait: 30 * time.Second, Triage: 1000}}
	r.plan.Seeds, r.store.objects = bundletest.Numbers(trials), map[string][]byte{}
	for i, engine := range engines {
		r.rooms = append(r.rooms, &fakeRoom{name: string(rune('a' + i)), engine: engine, slots: 2, takes: 50 * time.Millisecond})
	}
	return r
}

// run begins or resumes the batch.
func (r *rig) run(ctx context.Context) error {
	r.t.Helper()
	batch, err := pool.Open(ctx, &r.store, bundletest.Key(r.t), record.NewBatchID(), r.plan, r.terms)
	if err != nil {
		return err
	}
	var workers []*pool.Worker
	var satOut []bundle.SatOut
	for _, room := range r.rooms {
		openWorker := pool.OpenWorker
		if room.price > 0 && r.opensPaid {
			openWorker = batch.OpenWorker
		}
		open := func(context.Context, providers.Config) (providers.Room, error) { return room, nil }
		worker, err := openWorker(ctx, open, providers.Config{Name: room.name, Concurrency: room.slots, USDPerSecond: room.price})
		if err != nil && r.opensPaid {
			satOut = append(satOut, bundle.SatOut{Room: record.Room{Name: room.name}, Reason: err.Error()})
			continue
		} else if err != nil {
			r.t.Fatal(err)
		}
		defer func() { _ = worker.Close() }()
		if room.key != nil {
			worker.Countersign(room.key)
		}
		workers = append(workers, worker)
	}
	r.queue.Local = pool.NewLocal(workers, satOut)
	defer r.queue.Close()
	return batch.Run(ctx, &r.queue, r.options)
}

// read verifies the bundle as a user would, and returns it with its runs.
func (r *rig) read() (b *bundle.Bundle, runs []*bundle.Run) {
	r.t.Helper()
	b, err := bundle.Read(r.t.Context(), bundle.InStore(&r.store), func(_ *bundle.Bundle, run *bundle.Run) { runs = append(runs, run) })
	if err != nil {
		r.t.Fatal(err)
	}
	return b, runs
}

// finish runs the batch to its seal.
func (r *rig) finish() (*bundle.Bundle, []*bundle.Run) {
	r.t.Helper()
	if err := r.run(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	b, runs := r.read()
	if !b.Sealed {
		r.t.Fatal("the bundle is not sealed")
	}
	return b, runs
}

// finishAgreed also wants every trial agreed.
func (r *rig) finishAgreed() (*bundle.Bundle, []*bundle.Run) {
	r.t.Helper()
	b, runs := r.finish()
	if counts := b.Tally.Counts(); counts.Agreed != counts.Trials {
		r.t.Fatalf("the counts are %+v", counts)
	}
	return b, runs
}

func count(runs []*bundle.Run, is func(*bundle.Run) bool) (n int) {
	for _, run := range runs {
		if is(run) {
			n++
		}
	}
	return n
}

func unanswered(runs []*bundle.Run, status record.Status) int {
	return count(runs, func(run *bundle.Run) bool { return run.Unanswered == status })
}
