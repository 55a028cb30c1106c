package hosted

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

// A countingHost's sandboxes only exist.
type countingHost struct{ live atomic.Int64 }

func (h *countingHost) Start(context.Context, Spec) (*Sandbox, error) {
	h.live.Add(1)
	return &Sandbox{Destroy: func() error { h.live.Add(-1); return nil }}, nil
}

func (h *countingHost) Close() error { return nil }

func TestStock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := new(countingHost)
		stock := newStock(host, 2)
		stock.warm = 3
		seen := map[*unit]bool{}
		take := func(language record.Language, memory, timeoutMS int64, wantWarm bool, wantLive int64) {
			t.Helper()
			job := providers.Job{Language: language, Request: &record.Request{TimeoutMS: timeoutMS}, Limits: providers.Limits{MemoryBytes: memory}}
			u := stock.take(job, func() (*boot.Launch, Spec) { return nil, Spec{MemoryBytes: memory} })
			if u != nil {
				if seen[u] || u.memoryBytes != memory {
					t.Errorf("got a used sandbox, or one with other limits: %+v", u)
				}
				seen[u] = true
				stock.discard(u)
			}
			synctest.Wait()
			if live := host.live.Load(); (u != nil) != wantWarm || live != wantLive {
				t.Errorf("warm: %v, want %v; %d sandboxes, want %d", u != nil, wantWarm, live, wantLive)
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
		if err := stock.close(); err != nil || host.live.Load() != 0 {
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
