//go:build unix

package fleet_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fanseal/fanseal/bundle"
)

func TestAStudyKilledInEachRoundHasTheSameWinner(t *testing.T) {
	s := newSite(t)
	s.Write("trial.js", `console.log("seed " + params.seed + ".\n" + JSON.stringify({cost: (params.x - 1) ** 2 + params.x * Math.random()}))`)
	sweep := s.Write("sweep.yaml", `{program: trial.js, parameters: {x: {uniform: [0, 3]}}, seeds: 4, metric: {name: cost, goal: minimize},
  search: {method: halton, candidates: 16, halving: {first: 1, keep: 0.5}, confirm: {top: 2, seeds: 3}}}`)
	s.Run("enqueue", sweep, "-bundle", "undisturbed").Want(0)

	// The link holds goja's first answer for a seed that only one round has, so that round cannot end.
	var stopAt atomic.Pointer[string]
	held, release := make(chan struct{}), make(chan struct{})
	link := s.redis.NewLink(t)
	link.BeforeRequest(func(ctx context.Context, request []byte) {
		if seed := stopAt.Load(); seed != nil && bytes.Contains(request, []byte("\r\nreport\r\n")) && bytes.Contains(request, []byte(*seed)) && stopAt.CompareAndSwap(seed, nil) {
			select {
			case held <- struct{}{}:
				<-release
			case <-ctx.Done():
			}
		}
	})
	s.startWorker(strings.Replace(s.roomURL("goja"), s.redis.Addr, link.Addr, 1), "goja").Await("msg=serving room=")
	s.serve("quickjs")
	args := []string{sweep, "-bundle", s.bundle, "-wait", "5m"}
	for round, seed := range []int{0, 1, 3, 1001} {
		stopAt.Store(new(fmt.Sprintf("seed %d.", seed)))
		run := s.enqueue(args...)
		select {
		case <-held:
		case <-run.Done:
			t.Fatalf("the study ended before round %d", round)
		}
		func() {
			defer func() { release <- struct{}{} }()
			s.until("the round is stored", func() bool {
				b, err := bundle.Read(t.Context(), bundle.InStore(bundle.Folder(s.bundle)), nil)
				return err == nil && b.Plan.Rounds() == round+1
			})
			run.Stop(os.Kill).Want(-1)
		}()
	}
	s.enqueue(args...).Wait().Want(0, "resuming")
	s.Run("report", s.bundle, "-verify").Want(0, "each promotion")
	if got, want := s.Report(s.bundle).Candidates, s.Report("undisturbed").Candidates; !reflect.DeepEqual(got, want) {
		t.Errorf("the ranking is\n%v\nand without the crashes\n%v", got, want)
	}
}

func TestAFleetReusesWhatALaptopRan(t *testing.T) {
	s := newSite(t)
	sweep := s.sweepOf("grid", upTo(8))
	s.Run("enqueue", sweep, "-bundle", "old").Want(0)
	s.serve("quickjs", "goja")
	s.enqueue(sweep, "x="+upTo(10), "-reuse", "old", "-dry-run").Wait().Want(0, "reuse: 16 runs from old, for 8 of the 10 trials")
	s.enqueue(sweep, "x="+upTo(10), "-reuse", "old", "-bundle", s.bundle).Wait().Want(0, "16 of 20 runs were reused")
	s.Run("report", s.bundle, "-verify").Want(0)
}
