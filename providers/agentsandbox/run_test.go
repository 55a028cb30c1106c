package agentsandbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/kubestandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

// always is more failures than any call is tried.
const always = 100

// openPython opens a room that is spared the probe for sessions.
func openPython(t *testing.T, server *kubestandin.Server) *lifecycle.Room {
	t.Helper()
	config := server.Config
	config.Languages = []record.Language{record.Python}
	return mustOpen(t, config)
}

func newest(server *kubestandin.Server) *standin.Box { return server.Boxes()[server.Created()-1] }

func TestRefusedJobsClaimNothing(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := mustOpen(t, server.Config)
	made := server.Created()
	job := simpleJob(t)
	job.MemoryBytes = 577 << 20
	faults(t, r, job, providers.Refused, false, "576 MiB", "768Mi")
	job = simpleJob(t)
	job.Request.Files = append(job.Request.Files, record.File{Path: "data", Size: 60 << 20})
	faults(t, r, job, providers.Refused, false, "68 MiB in /tmp", "has 64 MiB")
	_, err := r.OpenSession(t.Context(), sessionSpec("/workshop"))
	isFault(t, err, providers.Refused, false, "/workshop", "emptyDir")
	spec := sessionSpec("/work")
	spec.Needs.Image = "other:2"
	_, err = r.OpenSession(t.Context(), spec)
	isFault(t, err, providers.Refused, false, "other:2", "standin.test/room:1")
	if server.Created() != made {
		t.Error("a claim was made")
	}
}

func TestLargeJobAndOutput(t *testing.T) {
	r := openPython(t, standIn(t, kubestandin.Cluster{}, 0))
	data := strings.Repeat("0123456789abcde\n", 5<<20/16)
	job := python(t, "print(open('data.txt').read(), end='')", guest.File{Name: "data.txt", Content: []byte(data)})
	job.OutputBytes = 6 << 20
	if answer, err := r.Run(t.Context(), job); err != nil || string(answer.Result.Last().Stdout) != data {
		t.Errorf("got %d bytes back of %d: %v", len(answer.Result.Last().Stdout), len(data), err)
	}
}

func TestAFullClusterIsBusy(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := openPython(t, server)
	busy := func(wait time.Duration, word string) {
		t.Helper()
		if fault := faults(t, r, simpleJob(t), providers.Busy, false, word); fault.RetryAfter != wait || fault.Billed != 0 {
			t.Errorf("%v: the wait is %v and the bill %v", fault.Err, fault.RetryAfter, fault.Billed)
		}
	}
	server.Inject(standin.Create, standin.Throttle, 1)
	busy(standin.RetryAfter, "429")
	server.SetQuota(0)
	busy(fullPause, "exceeded quota")
	server.SetQuota(1)
	become(server, kubestandin.Cluster{NotReady: `ReconcilerError: Error seen: pods "p" is forbidden: exceeded quota: pods`})
	busy(fullPause, "exceeded quota")
}

// An earlyDeadline ends the time to start once the room has seen its SandboxClaim and watches it again.
type earlyDeadline struct {
	lifecycle.Backend
	server *kubestandin.Server
}

func (b earlyDeadline) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	ctx, expire := context.WithCancel(ctx)
	defer expire()
	b.server.Before(standin.List, func() { b.server.Before(standin.List, expire) })
	return b.Backend.Create(expiring{ctx}, order)
}

// An expiring context reports its end as a deadline.
type expiring struct{ context.Context }

func (c expiring) Err() error {
	if c.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestClaimsThatNeverBecomeReady(t *testing.T) {
	const (
		pending = "DependenciesNotReady: Pod exists with phase: Pending"
		noImage = `{"status": {"containerStatuses": [{"state": {"running": null, "waiting": {"reason": "ImagePullBackOff"}}}]}}`
	)
	for word, c := range map[string]struct {
		cluster kubestandin.Cluster
		kind    providers.FaultKind
	}{
		"WarmPoolNotFound": {kubestandin.Cluster{NotReady: "WarmPoolNotFound: gone"}, providers.Unusable},
		"PodSecurity":      {kubestandin.Cluster{NotReady: `ReconcilerError: pods "p" is forbidden: violates PodSecurity`}, providers.Unusable},
		"PodFailed":        {kubestandin.Cluster{NotReady: "PodFailed: Pod failed"}, providers.Broken},
		"ImagePullBackOff": {kubestandin.Cluster{NotReady: pending, Pod: noImage}, providers.Broken},
		"no node has room": {kubestandin.Cluster{NotReady: pending, Pod: inSpec(`{"nodeName": ""}`)}, providers.Busy},
		"--extensions":     {kubestandin.Cluster{NoController: true}, providers.Broken},
	} {
		t.Run(word, func(t *testing.T) {
			server := standIn(t, kubestandin.Cluster{}, 0)
			r := openPython(t, server)
			if c.cluster.NotReady == pending || c.cluster.NoController {
				r.Backend = earlyDeadline{r.Backend, server}
			}
			become(server, c.cluster)
			faults(t, r, simpleJob(t), c.kind, false, word)
		})
	}
}

func TestPassingTroublesCostNoSecondSandbox(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := openPython(t, server)
	for call, troubles := range map[standin.Call][]standin.Trouble{
		standin.Create: {standin.LoseReply, standin.Cut, standin.Fail},
		standin.Read:   {standin.Throttle, standin.Cut},
		standin.List:   {standin.Cut, standin.LoseReply, standin.Fail},
		standin.Exec:   {standin.Throttle, standin.Fail},
		standin.Delete: {standin.Fail, standin.LoseReply},
	} {
		made, calls := server.Created(), server.Calls(call)
		for _, trouble := range troubles {
			server.Inject(call, trouble, 1)
		}
		works(t, r)
		if made, calls = server.Created()-made, server.Calls(call)-calls; made != 1 || calls <= len(troubles) || server.Alive() != 0 {
			t.Errorf("%s: %d calls made %d claims, and left %d", call, calls, made, server.Alive())
		}
	}
}

func TestAClaimWithNoReplyIsDeleted(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := openPython(t, server)
	server.Inject(standin.Create, standin.LoseReply, always)
	fault := faults(t, r, simpleJob(t), providers.Broken, false, "no reply")
	if made := server.Created(); made != 2 || server.Alive() != 0 || fault.Billed < newest(server).Lived() {
		t.Errorf("Open and one run made %d claims, left %d and billed %v", made, server.Alive(), fault.Billed)
	}
}

// A nameRecorder notes the names of the sandboxes that may exist.
type nameRecorder struct {
	lifecycle.Backend
	names []string
}

func (b *nameRecorder) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	made, err := b.Backend.Create(ctx, order)
	if made != nil {
		b.names = append(b.names, made.(*sandbox).Name)
	}
	return made, err
}

func TestACancelledClaimThatArrivesLateIsDeletedByClose(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := openPython(t, server)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	asked := &nameRecorder{Backend: r.Backend}
	r.Backend = asked
	server.Inject(standin.Create, standin.Fail, always)
	server.Before(standin.Create, cancel)
	_, err := r.Run(ctx, simpleJob(t))
	isFault(t, err, providers.Cancelled, false)
	strays := 0
	for _, name := range asked.names {
		if _, err := server.Create(standin.Spec{Name: name, Labels: owner.Labels(time.Now().Add(time.Hour))}); err == nil {
			strays++
		}
	}
	if err := r.Close(); err != nil || strays != 1 || server.Alive() != 0 {
		t.Errorf("of %d strays Close left %d: %v", strays, server.Alive(), err)
	}
}

func TestCredentials(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := mustOpen(t, server.Config)
	for _, call := range []standin.Call{standin.Create, standin.Exec, standin.Delete} {
		server.Before(call, server.RotateToken)
		works(t, r)
	}
	server.Inject(standin.Create, standin.Redirect, 1)
	faults(t, r, simpleJob(t), providers.Broken, false, "307")
	server.Inject(standin.Read, standin.Fail, always)
	if text := faults(t, r, simpleJob(t), providers.Broken, false, "[redacted]").Err.Error(); server.Leaks(text) || strings.Contains(text, "\x1b") {
		t.Errorf("the server's words were passed on as they came: %q", text)
	}
	server.Heal()
	server.Revoke()
	faults(t, r, simpleJob(t), providers.Unusable, false, "401")
	_, err := r.OpenSession(t.Context(), sessionSpec("/work"))
	isFault(t, err, providers.Unusable, false, "401")
}

func TestARefusedExecRanNothing(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := mustOpen(t, server.Config)
	server.Inject(standin.Exec, standin.Fail, always)
	faults(t, r, simpleJob(t), providers.Broken, false, "500")
	_, err := r.OpenSession(t.Context(), sessionSpec("/work"))
	isFault(t, err, providers.Broken, false, "500")
}

func TestCommandsThatAreCutShort(t *testing.T) {
	const program = "import time\nprint('" + kubestandin.Trigger + "', flush=True)\ntime.sleep(100)"
	for name, c := range map[string]struct {
		interruption kubestandin.Interruption
		kind         providers.FaultKind
		word         string
	}{
		"drop":    {kubestandin.Drop, providers.Broken, "running in the pod"},
		"hang up": {kubestandin.HangUp, providers.Broken, "ended the stream"},
		"evict":   {kubestandin.Evict, providers.Broken, "evicted"},
		"crash":   {kubestandin.Crash, providers.Crashed, "went down"},
	} {
		t.Run(name, func(t *testing.T) {
			server := standIn(t, kubestandin.Cluster{Interruption: c.interruption}, 0)
			r := mustOpen(t, server.Config)
			commands := server.Calls(standin.Exec)
			fault := faults(t, r, python(t, program), c.kind, true, c.word)
			if commands = server.Calls(standin.Exec) - commands; commands != 1 || fault.Instance != newest(server).ID {
				t.Errorf("the program was started %d times, and the fault names the pod %q", commands, fault.Instance)
			}
			_, err := mustOpenSession(t, r).Call(t.Context(), step("echo "+kubestandin.Trigger+"; sleep 100"))
			isFault(t, err, c.kind, true, c.word)
		})
	}
	t.Run("out of memory", func(t *testing.T) {
		r := openPython(t, standIn(t, kubestandin.Cluster{Interruption: kubestandin.OutOfMemory}, 0))
		if answer, err := r.Run(t.Context(), python(t, program)); err != nil || answer.Ending != record.EndMemory {
			t.Errorf("got %+v, %v; want the memory limit", answer, err)
		}
	})
}

func TestLifetimeAndBill(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{ClockAhead: time.Hour, Pod: inSpec(`{"terminationGracePeriodSeconds": 30}`)}, 0)
	server.Config.USDPerSecond = 0.001
	r := openPython(t, server)
	answer, traits, limit := works(t, r), r.Traits(), simpleJob(t).Request.Timeout()
	box := newest(server)
	if answer.Billed < box.Lived() || answer.Billed > traits.Longest(limit) {
		t.Errorf("billed %v for a pod that lived %v", answer.Billed, box.Lived())
	}
	if box.Lifetime <= limit || box.Lifetime+30*time.Second > traits.Longest(limit) {
		t.Errorf("the cluster would end the claim after %v; the job may take %v, and the room promises %v", box.Lifetime, limit, traits.Longest(limit))
	}
}

func TestAFailedDeleteKeepsTheAnswer(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	var notices strings.Builder
	server.Config.Notices = &notices
	r := mustOpen(t, server.Config)
	server.Inject(standin.Delete, standin.Fail, always)
	answer, traits := works(t, r), r.Traits()
	if want := traits.Longest(simpleJob(t).Request.Timeout()); answer.Billed != want {
		t.Errorf("billed %v for a pod that is still there, want its longest life, %v", answer.Billed, want)
	}
	mentions(t, notices.String(), newest(server).Name, "may still exist")
	session, err := r.OpenSession(t.Context(), sessionSpec("/work"))
	if err != nil {
		t.Fatal(err)
	}
	if session.Close() == nil || server.Alive() != 2 {
		t.Errorf("the session closed without an error, or not both claims are left: %d", server.Alive())
	}
	server.Heal()
	if err := r.Close(); err != nil || server.Alive() != 0 {
		t.Errorf("Close left %d claims: %v", server.Alive(), err)
	}
}

func TestCreatesArePaced(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	server.Config.CreatesPerSecond = 0.001
	r := openPython(t, server)
	ctx, cancel := context.WithTimeout(t.Context(), ample)
	defer cancel()
	_, err := r.Run(ctx, simpleJob(t))
	if isFault(t, err, providers.Busy, false); server.Created() != 1 {
		t.Error("a second claim was made at once")
	}
}
