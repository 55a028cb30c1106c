//go:build unix

package fleet_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestCartpoleThroughRedisAndS3(t *testing.T) {
	s := newBucketSite(t)
	s.serve("quickjs", "goja", "wasm")
	s.enqueue(cartpole, "-dry-run").Wait().Want(0, "wasm")
	s.startCartpole().Wait().Want(0)
	if refused, err := s.redis.Client.ACLLog(t.Context(), 1).Result(); err != nil || len(refused) > 0 {
		t.Errorf("the ACL refused a worker: %+v, %v", refused, err)
	}
	s.redis.Stop()
	s.Env = append(s.Env, s.s3.Env(testbed.S3Reader)...)
	if report := s.wantCartpole(); len(report.Rooms) != 3 {
		t.Errorf("the rooms are %+v", report.Rooms)
	}
}

func TestStatusCancelAndResume(t *testing.T) {
	s := newBucketSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	s.awaitStored()
	s.Run("report", s.bundle, "-verify").Want(4, "intact, unsealed")
	batch := string(s.Report(s.bundle).Batch)
	for _, line := range []string{`quickjs +quickjs +process +javascript:quickjs +1 +1 `, batch + ` +cartpole +\d+/256 .*` + s.bundle} {
		if status := s.status(); !regexp.MustCompile(line).MatchString(status) {
			t.Errorf("no line fits %s in\n%s", line, status)
		}
	}

	s.enqueue("-cancel", batch).Wait().Want(0)
	run.Wait().Want(3, "cancelled", "resume with")
	s.enqueue("-cancel", batch).Wait().Want(2, "no such batch")
	gate.open()
	s.startCartpole().Wait().Want(0, "resuming batch "+batch)
	s.wantCartpole()
}

func TestTooFewRooms(t *testing.T) {
	s := newSite(t)
	s.serve("quickjs")
	s.enqueue(cartpole, "-bundle", s.bundle, "-wait", "2s").Wait().Want(3, "needs 2 rooms that differ by engine", "has only quickjs")
	run := s.startCartpole()
	s.awaitStatus("waiting: the program needs 2 rooms")
	s.serve("goja")
	run.Wait().Want(0)
	s.wantCartpole()
}

func TestWorkersJoinAndLeave(t *testing.T) {
	s := newSite(t)
	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	s.must(gate.worker.Signal(syscall.SIGTERM))
	gate.worker.Await("draining")
	gate.open()
	gate.worker.Wait().Want(0)
	run.Await("has only quickjs")
	s.serve("goja", "goja")
	run.Wait().Want(0)
	if runs := s.wantCartpole().Totals.Runs; runs != 512 {
		t.Errorf("%d runs, want 512: a worker that drains wastes none", runs)
	}
}

func TestAWorkerThatDescribesItsRoomDifferentlyIsRefused(t *testing.T) {
	s := newSite(t)
	s.serve("goja")
	rooms := s.Write("rooms.yaml", "rooms: [{name: goja, provider: goja, where: elsewhere}]")
	s.startWorker(s.url, "goja", "-rooms", rooms).Wait().Want(2, `where is "elsewhere" here and unset there`)
}

func TestARoomsUserCanOnlyServeItsRoom(t *testing.T) {
	s := newSite(t)
	s.url = s.roomURL("goja")
	s.startWorker(s.url, "quickjs").Wait().Want(2, "may not serve the room quickjs")
	s.enqueue("-status").Wait().Want(2, "may not do that")
	s.enqueue(cartpole, "-detach").Wait().Want(2, "may not do that")
	s.enqueue(cartpole, "-bundle", s.bundle).Wait().Want(3, "may not do that")
	s.keep(s.Start("worker", "-redis", s.url, "-harness", "-bundles", "bundles")).Wait().Want(2, "may not do that")
}

func TestPasswordsStayOutOfErrors(t *testing.T) {
	s := newSite(t)
	s.Env = append(s.Env, "FANSEAL_REDIS_PASSWORD="+s.redis.Password)
	s.Run("enqueue", "-status", "-redis", "redis://"+s.redis.Addr).Want(0, "no room has a worker")
	s.url = "redis://:wrong" + s.redis.Password + "@" + s.redis.Addr
	s.enqueue("-status").Wait().Want(2, "WRONGPASS")
	s.url = s.redis.URL() + "/not/a/number"
	s.enqueue("-status").Wait().Want(2, "database number")
	s.redis.Stop()
	if said := s.startWorker(s.redis.URL(), "goja").Wait().Want(2, "cannot reach Redis at redis://"+s.redis.Addr).Stderr; strings.Count(said, "\n") != 1 {
		t.Errorf("more than the one error was printed:\n%s", said)
	}
}

func (s *site) get(url string) (status int, text string) {
	s.TB.Helper()
	response, err := http.Get(url)
	s.must(err)
	body, err := io.ReadAll(response.Body)
	s.must(errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(body)
}

func TestMetricsFollowACancelledRunAndAnOutage(t *testing.T) {
	s := newSite(t)
	worker := s.startWorker(s.url, "goja", "-metrics", "127.0.0.1:0", "-log", "json")
	worker.Await(`"msg":"serving"`)
	address := "http://" + regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(worker.Output())[1]
	await := func(path string, status int, text string) {
		s.until(path+" says "+text, func() bool {
			got, body := s.get(address + path)
			return got == status && strings.Contains(body, text)
		})
	}
	s.standIn(standIn{name: "other", slots: 1}, nil)
	s.Write("endless.js", "while (params.x == 2) {}\nconsole.log(42)")
	run := s.enqueue(s.Write("endless.yaml", "program: endless.js\nparameters: {x: [1, 2]}\nlimits: {time: 10m}"), "-bundle", s.bundle)
	await("/healthz", http.StatusOK, "ok")
	await("/metrics", http.StatusOK, `fanseal_runs_total{ending="ok",room="goja"} 1`)
	s.until("the first task no longer counts as running", func() bool { return s.processed("goja") > 0 })
	await("/metrics", http.StatusOK, `fanseal_tasks_running{room="goja"} 1`)
	run.Stop(syscall.SIGINT).Want(3)
	await("/metrics", http.StatusOK, `fanseal_faults_total{kind="cancelled",room="goja"} 1`)
	await("/metrics", http.StatusOK, `fanseal_tasks_running{room="goja"} 0`)
	s.redis.Stop()
	await("/healthz", http.StatusServiceUnavailable, "Redis")
	s.redis.Start()
	await("/healthz", http.StatusOK, "ok")
}

func TestAJSONLogHasNoPlainText(t *testing.T) {
	s := newSite(t)
	s.Run("enqueue", "-keygen", "open.key").Want(0)
	s.must(os.Chmod(s.Path("open.key"), 0o644))
	log := s.Run("worker", "-redis", s.url, "-room", "goja", "-key", "open.key", "-metrics", "no port", "-log", "json").
		Want(2, "others can read", "smoke test", "cannot serve metrics").Stderr
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this is not JSON: %s", line)
		}
	}
}

func TestALargeBatchDoesNotStarveASmallOne(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"a", "b"} {
		s.standIn(standIn{name: name, slots: 2, nap: 20 * time.Millisecond}, nil)
	}
	large := s.enqueue(s.sweepOf("large", upTo(100_000)), "-bundle", "large")
	s.until("the large batch is under way", func() bool { return s.processed("a") > 50 })
	s.enqueue(s.sweepOf("small", upTo(100)), "-bundle", s.bundle).Wait().Want(0)
	large.Stop(syscall.SIGINT).Want(3)

	small := s.runs()
	from, to := small[0].StartedMS, small[len(small)-1].StartedMS
	s.bundle = s.Path("large")
	meanwhile := 0
	for _, run := range s.runs() {
		if run.StartedMS >= from && run.StartedMS <= to {
			meanwhile++
		}
	}
	if meanwhile < len(small)/4 || meanwhile > 4*len(small) {
		t.Errorf("the large batch had %d runs while the small one had %d", meanwhile, len(small))
	}
}
