//go:build unix

package fleet_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestServeFollowsABucketThroughOutages(t *testing.T) {
	s := newBucketSite(t)
	var trouble atomic.Pointer[testbed.Interceptor]
	s.s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		isReader := strings.Contains(r.Header.Get("Authorization"), "="+testbed.S3Reader+"/")
		if isReader && r.Method != http.MethodGet {
			t.Errorf("report sent a %s", r.Method)
		}
		if misbehave := trouble.Load(); isReader && misbehave != nil {
			(*misbehave)(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	})
	reader := *s.User
	reader.Env = append(slices.Clone(s.Env), s.s3.Env(testbed.S3Reader)...)
	server := reader.Serve(s.bundle)
	s.keep(server.Process)
	server.Shows("Waiting for the bundle.")

	gate := s.serveGated("quickjs")
	run := s.startCartpole()
	gate.await()
	const unfinished = "of 256 trials have a verdict"
	server.Shows("Following the batch.", "This batch is unfinished.", unfinished)

	trouble.Store(new(testbed.Interceptor(busy)))
	server.Shows("This page is stale.", "the store answered 503", unfinished)
	server.Await("This page is stale.")
	trouble.Store(nil)
	server.Shows("Following the batch.")

	answer := make(chan struct{})
	trouble.Store(new(testbed.Interceptor(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		select {
		case <-answer:
			store.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})))
	server.Shows("This page is stale.", unfinished)
	close(answer)

	gate.open()
	run.Wait().Want(0)
	server.Shows("The batch is sealed.", "512")
	server.Stop(os.Interrupt).Want(0)
}
