package docker

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/docker/docker/client"
)

// A slowEngine answers no removal until its container has died, and no ping if it hangs.
type slowEngine struct {
	dies  time.Time
	hangs bool
}

func (e slowEngine) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.hangs || !strings.HasSuffix(r.URL.Path, "/_ping") {
		select {
		case <-time.After(time.Until(e.dies)):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: r}, nil
}

func TestRemovalWaitsForASlowContainerButNotForAHungEngine(t *testing.T) {
	for name, c := range map[string]struct {
		diesAfter, returnsAfter time.Duration
		hangs, removed          bool
	}{
		"slow container":   {diesAfter: 70 * time.Second, returnsAfter: 70 * time.Second, removed: true},
		"wedged container": {diesAfter: time.Hour, returnsAfter: 3 * time.Minute},
		"hung engine":      {diesAfter: time.Hour, returnsAfter: 25 * time.Second, hangs: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			engine, err := client.NewClientWithOpts(client.WithHTTPClient(&http.Client{Transport: slowEngine{start.Add(c.diesAfter), c.hangs}}))
			if err != nil {
				t.Fatal(err)
			}
			err = (&host{client: engine}).remove("id")
			if waited := time.Since(start); (err == nil) != c.removed || waited != c.returnsAfter {
				t.Errorf("%s: got %v after %v", name, err, waited)
			}
		})
	}
}
