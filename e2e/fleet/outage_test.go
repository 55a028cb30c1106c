//go:build unix

package fleet_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestRedisIsAwayAtTheStart(t *testing.T) {
	s := newSite(t)
	sweep, waiting := s.sweepOf("small", upTo(2)), "for Redis at redis://"+s.redis.Addr
	s.redis.Stop()
	for _, mode := range [][]string{{sweep}, {sweep, "-dry-run"}, {sweep, "-detach", "-bundle", "b"}, {"-status"}} {
		s.enqueue(append(mode, "-wait", "300ms")...).Wait().Want(3, "gave up waiting "+waiting, "connection refused")
	}
	s.startHarness("bundles", "-wait", "0s").Wait().Want(3, "gave up waiting "+waiting)
	s.enqueue(s.Write("bad.yaml", "progarm: x"), "-detach", "-bundle", "b", "-wait", "1h").Wait().Want(2, "progarm")

	interrupted, run := s.enqueue(sweep, "-wait", "1h"), s.enqueue(sweep, "-bundle", s.bundle, "-wait", "1h")
	workers := []*clitest.Process{s.startWorker(s.url, "quickjs", "-wait", "1h"), s.startWorker(s.url, "goja", "-wait", "1h")}
	for _, process := range append(workers, interrupted, run) {
		process.Await("waiting up to 1h0m0s " + waiting)
	}
	interrupted.Stop(os.Interrupt).Want(3, "interrupted while waiting "+waiting)
	s.redis.Start()
	run.Wait().Want(0, "is back")
	s.Run("report", s.bundle, "-verify").Want(0)
}

func TestAWrongRedisIsNotWaitedFor(t *testing.T) {
	s := newSite(t)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	sweep, webAddress := s.sweepOf("small", upTo(2)), web.Listener.Addr().String()
	for url, says := range map[string]string{
		"redis://:wrong@" + s.redis.Addr: "WRONGPASS",
		s.redis.URL() + "/9999":          "out of range",
		"http://" + s.redis.Addr:         "must start with redis://",
		"redis://" + webAddress:          "host, port and scheme",
		"rediss://" + webAddress:         "host, port and scheme",
	} {
		s.url = url
		s.enqueue(sweep, "-wait", "5m").Wait().Want(2, says)
	}
}

func TestRedisAcceptsAndNeverAnswers(t *testing.T) {
	s := newSite(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer func() { s.must(listener.Close()) }()
	s.url = "redis://" + listener.Addr().String()
	run := s.enqueue(s.sweepOf("small", upTo(2)), "-wait", "1h")
	run.Await("waiting for Redis at " + s.url + ", which has not answered")
	run.Stop(os.Interrupt).Want(3, "interrupted while waiting for Redis")
}

func busy(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

// silent holds a request until its client gives up, which the server notices only once it has read the body.
func silent(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// putsOf limits a misbehaviour to the writes of the objects whose names hold the text.
func putsOf(text string, misbehave func(http.ResponseWriter, *http.Request, http.Handler)) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, text) {
			misbehave(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}
}

func TestS3IsAwayAtTheStart(t *testing.T) {
	s := newBucketSite(t)
	s.Env = append(s.Env, "AWS_MAX_ATTEMPTS=1")
	sweep := s.sweepOf("small", upTo(2))
	start := func(wait string) *clitest.Process {
		return s.keep(s.Start("enqueue", sweep, "-bundle", s.bundle, "-wait", wait))
	}
	harness := s.startHarness(s.s3.URL)
	harness.Await("taking detached batches")

	s.s3.Intercept(putsOf("/segments/", busy))
	start("0s").Wait().Want(3, "gave up waiting for "+s.bundle)
	s.s3.Intercept(busy)
	start("300ms").Wait().Want(3, "gave up waiting for "+s.bundle, "503")
	s.startHarness(s.s3.URL, "-wait", "0s").Wait().Want(3, "gave up waiting for "+s.s3.URL)
	s.detach(sweep, "-wait", "0s").Want(3, "503")

	run, detached := start("1h"), s.enqueue(sweep, "-detach", "-bundle", "detached", "-wait", "1h")
	run.Await("waiting up to 1h0m0s for " + s.bundle)
	detached.Await("waiting up to 1h0m0s for the harness worker's store")
	s.s3.Intercept(nil)
	detached.Wait().Want(0)
	run.Wait().Want(0, "is back")
	s.Run("report", s.bundle, "-verify").Want(0)

	s.Env = append(s.Env, "AWS_SECRET_ACCESS_KEY=wrong")
	start("5m").Wait().Want(2, "credentials are wrong")
}

func TestS3AcceptsAndNeverAnswers(t *testing.T) {
	s := newBucketSite(t)
	sweep, waiting := s.sweepOf("small", upTo(2)), "waiting for "+s.bundle+", which has not answered"
	s.s3.Intercept(silent)
	brief := s.keep(s.Start("enqueue", sweep, "-bundle", s.bundle, "-wait", "0s"))
	for _, process := range []*clitest.Process{s.Start("enqueue", sweep, "-bundle", s.bundle, "-wait", "1h"), s.Start("report", s.bundle)} {
		s.keep(process).Await(waiting)
		process.Stop(os.Interrupt).Want(3, "interrupted while")
	}
	brief.Wait().Want(3, "gave up waiting for "+s.bundle)

	// The store falls silent once it has the plan.
	s.s3.Intercept(putsOf("/segments/00000002", silent))
	run := s.keep(s.Start("enqueue", sweep, "-bundle", s.bundle))
	run.Await("into " + s.bundle) // on a busy machine, storing the plan can earn the same notice
	run.Await(waiting)
	run.Stop(os.Interrupt).Want(3, "gave up waiting for the store", "resume with")
	s.s3.Intercept(nil)
	s.Run("enqueue", sweep, "-bundle", s.bundle).Want(0, "resuming")
}
