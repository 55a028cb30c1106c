package watch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/watch"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// recorded returns a sealed bundle of four trials, whose segments can be given out one by one. Its first trial prints no extra.
func recorded(t *testing.T, name string, offset int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := bt.Plan(name)
		p.Scoring.Metric, p.CandidateAxes = plan.Metric{Name: "cost", Goal: plan.Minimize, Reduce: plan.Mean}, []plan.Axis{bt.Axis("n", bt.Numbers(4)...)}
		_, written := bt.Write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
			if ask.Attempt == 1 {
				time.Sleep(1500 * time.Millisecond)
			}
			if ask.Trial == 0 {
				return bt.Answer{Stdout: fmt.Sprintf(`{"cost":%d}`, offset)}
			}
			return bt.Answer{Stdout: fmt.Sprintf(`{"cost":%d,"extra":%[1]d}`, offset+ask.Trial)}
		}})
		need.NoError(t, os.CopyFS(dir, os.DirFS(written)))
	})
	return dir
}

// A scene is a Watch of a folder that the test fills.
type scene struct {
	*watch.Watch
	t       *testing.T
	dir     string
	notices []string
}

func newScene(t *testing.T, change func(*watch.Options)) *scene {
	s := &scene{t: t, dir: filepath.Join(t.TempDir(), "out")}
	options := watch.Options{Location: "out", Place: watch.OnDisk(s.dir), Charts: []byte("charts"), Notice: func(text string) { s.notices = append(s.notices, text) }}
	if change != nil {
		change(&options)
	}
	s.Watch = watch.New(options)
	return s
}

// fill makes the folder hold the bundle up to its first so many trials. Five is all of it.
func (s *scene) fill(from string, trials int) {
	s.t.Helper()
	need.NoError(s.t, errors.Join(os.RemoveAll(s.dir), os.CopyFS(s.dir, os.DirFS(from))))
	for trials < 5 {
		b, err := bundle.Read(s.t.Context(), bundle.InStore(bundle.Folder(s.dir)), nil)
		if need.NoError(s.t, err); b.Tally.Counts().Agreed <= trials && !b.Sealed {
			return
		}
		need.NoError(s.t, os.Remove(s.lastSegment()))
	}
}

func (s *scene) lastSegment() string {
	names, err := filepath.Glob(filepath.Join(s.dir, "segments", "*"))
	need.NoError(s.t, err)
	return names[len(names)-1]
}

func (s *scene) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	s.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://127.0.0.1:1234"+path, nil))
	return response
}

// look looks once, and checks that the page, its status and the latest notice all say the text. It returns the page.
func (s *scene) look(text string) (page string, status scoreboard.Status) {
	s.t.Helper()
	sealed, err := s.Look(s.t.Context())
	page = s.get("/").Body.String()
	need.NoError(s.t, json.Unmarshal(s.get("/status").Body.Bytes(), &status))
	for _, said := range []string{page, status.Title + " " + status.Detail, s.notices[len(s.notices)-1]} {
		if !strings.Contains(said, text) || sealed != status.Final {
			s.t.Fatalf("want %q, got %+v and %v, after %q", text, status, err, s.notices)
		}
	}
	return page, status
}

func (s *scene) want(page string, has bool, text string) {
	s.t.Helper()
	if strings.Contains(page, text) != has {
		s.t.Errorf("whether the page has %q is not %t", text, has)
	}
}

func TestItFollowsFromNothingToTheSeal(t *testing.T) {
	full, s := recorded(t, "demo", 0), newScene(t, nil)
	s.look("Waiting for the bundle.")
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("it made the folder")
	}
	for trials := 1; trials < 4; trials++ {
		s.fill(full, trials)
		page, _ := s.look("Following the batch.")
		s.want(page, true, fmt.Sprintf("unfinished: %d of 4 trials", trials))
	}
	s.fill(full, 5)
	page, status := s.look("The batch is sealed.")
	if s.want(page, false, "This batch is unfinished"); len(s.notices) != 3 || status.Alarm || !status.Final {
		t.Errorf("%+v, after %q", status, s.notices)
	}
}

func TestDamageWithdrawsThePageUntilItIsRepaired(t *testing.T) {
	full, s := recorded(t, "demo", 0), newScene(t, nil)
	s.fill(full, 2)
	s.look("Following")
	need.NoError(t, os.Truncate(s.lastSegment(), 100))
	page, status := s.look("fails verification")
	if s.want(page, false, "trials have a verdict"); status.Version != "" || !status.Alarm {
		t.Errorf("got %+v", status)
	}
	if err := s.Follow(t.Context()); cli.CodeOf(err) != cli.Unverified {
		t.Errorf("damage at the start gave %v", err)
	}
	s.fill(full, 3)
	s.look("Following")
}

func TestAReplacedBundleIsSaidToBe(t *testing.T) {
	first := recorded(t, "demo", 0)
	for name, c := range map[string]struct {
		dir    string
		trials int
		says   string
	}{
		"another batch":        {recorded(t, "other", 0), 2, "and is now batch"},
		"cut":                  {first, 1, "no longer starts with"},
		"other runs, and more": {recorded(t, "demo", 7), 3, "no longer starts with"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, nil)
			s.fill(first, 2)
			s.look("Following")
			s.fill(c.dir, c.trials)
			s.look(c.says)
			s.fill(c.dir, 5)
			s.look("The bundle was replaced.")
		})
	}
}

func TestAnotherSignerIsNeverShown(t *testing.T) {
	trust, err := cli.LoadTrust(t.Context(), []string{"../../../e2e/testdata/format-1/throwaway.key.pub"})
	need.NoError(t, err)
	s := newScene(t, func(o *watch.Options) { o.Trust = trust })
	s.look("Waiting")
	s.fill(recorded(t, "demo", 0), 5)
	page, _ := s.look("none of those given with -pub")
	s.want(page, false, "n=0")
}

func TestItWaitsForTheMetricToRankBy(t *testing.T) {
	full := recorded(t, "demo", 0)
	s := newScene(t, func(o *watch.Options) { o.View = scoreboard.Options{Metric: "extra", Goal: plan.Maximize} })
	s.fill(full, 1)
	s.look("no trial has the numeric metric")
	s.fill(full, 5)
	page, _ := s.look("sealed")
	s.want(page, true, "This is not the planned rule.")
}

// A slowStore counts the readings of a bundle, and can be slow or away.
type slowStore struct {
	bundle.Store
	delay    time.Duration
	away     bool
	readings int
}

func (s *slowStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if s.away {
		return nil, bundle.ErrUnavailable
	}
	if name == "harness.pub" {
		s.readings++
		time.Sleep(s.delay)
	}
	return s.Store.Open(ctx, name)
}

func TestAnOutageKeepsThePageAndSaysThatItIsStale(t *testing.T) {
	store := &slowStore{}
	s := newScene(t, func(o *watch.Options) { o.Place = watch.InBucket(store) })
	store.Store = bundle.Folder(s.dir)
	s.fill(recorded(t, "demo", 0), 2)
	s.look("Following")
	if s.look("Following"); store.readings != 1 {
		t.Errorf("a bundle that had not changed was read %d times", store.readings)
	}
	store.away = true
	page, _ := s.look("This page is stale.")
	s.want(page, true, "2 of 4 trials")
	store.away = false
	s.look("Following")
	need.NoError(t, os.RemoveAll(s.dir))
	page, _ = s.look("no longer at out")
	s.want(page, true, "2 of 4 trials")
}

func TestItRestsInProportionToAReading(t *testing.T) {
	full := recorded(t, "demo", 0)
	synctest.Test(t, func(t *testing.T) {
		store, looks := &slowStore{delay: 10 * time.Second}, 0
		s := newScene(t, func(o *watch.Options) {
			o.Place = func(context.Context) (bundle.Source, string, error) {
				looks++
				return bundle.InStore(store), strings.Repeat("+", looks), nil
			}
		})
		store.Store = bundle.Folder(s.dir)
		s.fill(full, 2)
		ctx, cancel := context.WithTimeout(t.Context(), 950*time.Second)
		defer cancel()
		if err := s.Follow(ctx); err != nil || store.readings != 10 {
			t.Errorf("%d readings of 10 s in 950 s, and %v", store.readings, err)
		}
	})
}

func TestOnlyThePageIsServedAndOnlyToLoopback(t *testing.T) {
	s := newScene(t, nil)
	s.fill(recorded(t, "demo", 0), 5)
	s.look("sealed")
	for request, want := range map[string]int{
		"GET localhost:1 /": 200, "HEAD 127.0.0.1:1 /index.html": 200, "GET [::1]:1 /echarts.min.js": 200, "GET LOCALHOST /status": 200,
		"GET foreign.test:1 /": 403, "GET localhost.foreign.test /status": 403, "GET 127.0.0.1.foreign.test /": 403, "GET 0.0.0.0:1 /": 403, "GET  /": 403,
		"POST localhost /": 405, "PUT localhost /index.html": 405, "DELETE localhost /": 405, "OPTIONS localhost /": 405,
		"GET localhost /harness.pub": 404, "GET localhost /segments/00000001.jsonl.gz": 404, "GET localhost /../out/harness.pub": 404,
		"GET localhost " + filepath.ToSlash(s.dir) + "/harness.pub": 404,
	} {
		words, response := strings.Split(request, " "), httptest.NewRecorder()
		r := httptest.NewRequest(words[0], words[2], nil)
		r.Host, r.Header["Origin"] = words[1], []string{"http://foreign.test"}
		s.ServeHTTP(response, r)
		if header := fmt.Sprint(response.Header()); response.Code != want || strings.Contains(header, "Access-Control") || !strings.Contains(header, "same-origin") {
			t.Errorf("%s gave %d with %s", request, response.Code, header)
		}
		if want != 200 && response.Body.Len() > 100 {
			t.Errorf("%s was refused with %.200s", request, response.Body)
		}
	}
}

func TestListenIsOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{"", "0", ":0", "localhost:0", "127.0.0.1:0"} {
		listener, err := watch.Listen(address)
		need.NoError(t, err)
		if _, err := watch.Listen(listener.Addr().String()); !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") || !strings.Contains(fmt.Sprint(err), "another port") {
			t.Errorf("%q gave %s, and then %v", address, listener.Addr(), err)
		}
		need.NoError(t, listener.Close())
	}
	for address, want := range map[string]string{
		"192.0.2.1:0": "not a loopback", "foreign.test:0": "not a loopback", "localhost": "no port", "65536": "no port", "127.0.0.1:http": "no port",
	} {
		if _, err := watch.Listen(address); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v", address, err)
		}
	}
}
