package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A keepingBackend takes 1s for each step, and does what a job's script says.
type keepingBackend struct {
	mu         sync.Mutex
	made, gone int
	lived      time.Duration
}

type keptSandbox struct {
	Details
	backend *keepingBackend
	asked   time.Time
	dead    bool
}

func (b *keepingBackend) Create(context.Context, Order) (Sandbox, error) {
	b.made++
	defer time.Sleep(time.Second)
	return &keptSandbox{Details: Details{ID: fmt.Sprint(b.made)}, backend: b, asked: time.Now()}, nil
}

func (b *keepingBackend) Disconnect() error { return nil }

func (s *keptSandbox) Run(_ context.Context, job providers.Job) (providers.Answer, error) {
	if s.dead {
		return providers.Answer{}, errors.New("it is gone")
	}
	time.Sleep(time.Second)
	s.Reusable, s.dead = job.Request.Code != "dirty", job.Request.Code == "die"
	if job.Request.Code == "loop" {
		return providers.Answer{Ending: record.EndTimeout}, nil
	}
	return providers.Answer{Ending: record.EndOK}, nil
}

func (s *keptSandbox) Destroy(context.Context) error {
	time.Sleep(time.Second)
	s.backend.mu.Lock()
	defer s.backend.mu.Unlock()
	s.backend.gone++
	s.backend.lived += time.Since(s.asked)
	return nil
}

func TestKeptSandboxes(t *testing.T) {
	type step struct {
		code, script, instance string
		after                  time.Duration
	}
	var aMinute []step
	for run := range 59 {
		aMinute = append(aMinute, step{code: "a", instance: fmt.Sprint("2/", run+1)})
	}
	for name, steps := range map[string][]step{
		"one for each code":     {{"a", "", "2/1", 0}, {"b", "", "3/1", 0}, {"b", "", "3/2", 0}},
		"the same code":         {{"a", "", "2/1", 0}, {"a", "", "2/2", time.Second}, {"a", "", "2/3", 0}},
		"unknown code":          {{"", "", "2/1", 0}, {"", "", "3/1", 0}},
		"not confirmed clean":   {{"a", "", "2/1", 0}, {"a", "dirty", "2/2", 0}, {"a", "", "3/1", 0}},
		"after a limit":         {{"a", "loop", "2/1", 0}, {"a", "", "3/1", 0}},
		"dead while it waited":  {{"a", "die", "2/1", 0}, {"a", "", "3/1", 0}},
		"too long a wait":       {{"a", "", "2/1", 0}, {"a", "", "3/1", 3 * time.Second}},
		"for a minute, at most": slices.Concat(aMinute, []step{{"a", "", "3/1", 0}}),
	} {
		synctest.Test(t, func(t *testing.T) {
			backend := new(keepingBackend)
			room := New(backend, providers.Config{USDPerSecond: 1}, Profile{
				StartTime: time.Minute, Slack: time.Second, DestroyTime: time.Minute, Keeps: func(job providers.Job) bool { return job.Shared },
			})
			room.Offer(record.Traits{Engines: map[record.Language]record.Engine{record.JavaScript: "v8"}})
			var billed time.Duration
			for i, step := range slices.Concat([]step{{code: "a", instance: "1"}}, steps) {
				time.Sleep(step.after)
				request := &record.Request{Kind: record.KindJavaScript, TimeoutMS: 10_000, Code: record.Bytes(step.script)}
				job := providers.Job{Language: record.JavaScript, Request: request, Shared: i > 0}
				if step.code != "" {
					job.Code = record.Sum([]byte(step.code))
				}
				answer, err := room.Run(t.Context(), job)
				if billed += answer.Billed; err != nil || answer.Instance != step.instance {
					t.Errorf("%s: run %d was in %q, not %q: %v", name, i, answer.Instance, step.instance, err)
				}
			}
			if err := room.Close(); err != nil || backend.gone != backend.made {
				t.Errorf("%s: %d of %d sandboxes were destroyed: %v", name, backend.gone, backend.made, err)
			}
			if over := (billed - backend.lived).Round(time.Second); over < 0 || over > time.Duration(backend.made-1)*paidIdleTime {
				t.Errorf("%s: %v was billed for %d sandboxes that lived %v", name, billed, backend.made, backend.lived)
			}
		})
	}
}
