package lifecycle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A slowBackend takes 1s to create a sandbox, 2s to run a job and 4s to fail to destroy it.
type slowBackend struct{ destroyed int }

type slowSandbox struct {
	Details
	backend *slowBackend
}

var errStuck = errors.New("it is stuck")

func (b *slowBackend) Create(context.Context, Order) (Sandbox, error) {
	time.Sleep(time.Second)
	return &slowSandbox{Details{ID: "id"}, b}, nil
}

func (b *slowBackend) Disconnect() error { return nil }

func (s *slowSandbox) Run(context.Context, providers.Job) (providers.Answer, error) {
	time.Sleep(2 * time.Second)
	return providers.Answer{}, nil
}

func (s *slowSandbox) Destroy(context.Context) error {
	time.Sleep(4 * time.Second)
	s.backend.destroyed++
	return errStuck
}

func TestWhatALocalRoomWaitsFor(t *testing.T) {
	job := providers.Job{Language: record.JavaScript, Request: &record.Request{Kind: record.KindJavaScript, TimeoutMS: 10_000}}
	for name, c := range map[string]struct {
		price                     float64
		cancelAfter, took, billed time.Duration
	}{
		"free":                   {cancelAfter: time.Hour, took: 3 * time.Second},
		"priced":                 {price: 1, cancelAfter: time.Hour, took: 7 * time.Second, billed: 7 * time.Second},
		"cancelled in mid-start": {price: 1, cancelAfter: time.Millisecond, took: time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			backend := new(slowBackend)
			room := New(backend, providers.Config{Warm: new(0), USDPerSecond: c.price}, Profile{Local: true, StartTime: time.Minute})
			room.Offer(record.Traits{Engines: map[record.Language]record.Engine{record.JavaScript: "v8"}})
			ctx, cancel := context.WithTimeout(t.Context(), c.cancelAfter)
			defer cancel()
			start := time.Now()
			answer, err := room.Run(ctx, job)
			if took := time.Since(start); took != c.took || answer.Billed != c.billed {
				t.Errorf("%s: took %v and billed %v", name, took, answer.Billed)
			}
			if ctx.Err() == nil && (err != nil || answer.Instance != "id") {
				t.Errorf("%s: got %+v, %v", name, answer, err)
			} else if fault := providers.AsFault(err); ctx.Err() != nil && (fault.Kind != providers.Cancelled || fault.Ran) {
				t.Errorf("%s: got %+v", name, fault)
			}
			if err := room.Close(); !errors.Is(err, errStuck) || backend.destroyed != 1 {
				t.Errorf("%s: Close returned %v after %d were destroyed", name, err, backend.destroyed)
			}
		})
	}
}
