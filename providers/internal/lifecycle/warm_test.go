package lifecycle

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// A countingBackend counts its sandboxes, which run nothing.
type countingBackend struct{ live atomic.Int64 }

type countedSandbox struct {
	Details
	live *atomic.Int64
}

func (b *countingBackend) Create(context.Context, Order) (Sandbox, error) {
	b.live.Add(1)
	return &countedSandbox{live: &b.live}, nil
}

func (b *countingBackend) Disconnect() error { return nil }

func (s *countedSandbox) Run(context.Context, providers.Job) (providers.Answer, error) {
	return providers.Answer{}, nil
}

func (s *countedSandbox) Destroy(context.Context) error {
	s.live.Add(-1)
	return nil
}

func TestWarmSandboxes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := new(countingBackend)
		room := New(host, providers.Config{Concurrency: 2, Warm: new(3)}, Profile{Local: true})
		room.Offer(record.Traits{})
		seen := map[*instance]bool{}
		take := func(language record.Language, memory int64, limit time.Duration, wantWarm bool, wantLive int64) {
			t.Helper()
			in := room.takeWarm(Order{Options: boot.Options{Language: language}, MemoryBytes: memory, Limit: limit})
			if in != nil {
				if seen[in] || in.order.MemoryBytes != memory {
					t.Errorf("got a used sandbox, or one with other limits: %+v", in)
				}
				seen[in] = true
				room.discard(in)
			}
			synctest.Wait()
			if live := host.live.Load(); (in != nil) != wantWarm || live != wantLive {
				t.Errorf("warm: %v, want %v; %d sandboxes, want %d", in != nil, wantWarm, live, wantLive)
			}
		}
		take(record.JavaScript, 1, 1, false, 2)
		take(record.JavaScript, 1, 1, true, 3)
		take(record.JavaScript, 1, 1, true, 3)
		take(record.Python, 1, 1, false, 5)
		take(record.JavaScript, 2, 1, false, 4)
		take(record.JavaScript, 2, 2, false, 4)
		take(record.Python, 1, 1, true, 5)
		time.Sleep(idleTime + time.Second)
		take(record.Python, 1, 1, false, 2)
		if err := room.Close(); err != nil || host.live.Load() != 0 {
			t.Errorf("closing left %d sandboxes and the error %v", host.live.Load(), err)
		}
	})
}

func TestWarmCount(t *testing.T) {
	for want, config := range map[int]providers.Config{
		0: {Concurrency: 2, Warm: new(3), USDPerSecond: 0.001},
		2: {Concurrency: 2},
		4: {Concurrency: 64},
		9: {Concurrency: 2, Warm: new(9)},
	} {
		if got := warmCount(config); got != want {
			t.Errorf("%+v keeps %d, want %d", config, got, want)
		}
	}
}
