package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhenItGivesUp(t *testing.T) {
	passing, lasting := errors.New("passing"), errors.New("lasting")
	for name, c := range map[string]struct {
		policy           Policy
		deadline, cancel time.Duration
		asked            time.Duration
		errs             []error
		want             error
		calls            int
		least, most      time.Duration
	}{
		"at a success":       {errs: []error{passing, passing, nil}, calls: 3, least: 1500 * time.Millisecond, most: 3 * time.Second},
		"at a lasting error": {errs: []error{passing, lasting}, want: lasting, calls: 2, most: time.Second},
		"after its tries":    {policy: Policy{Tries: 9, Max: time.Second}, want: passing, calls: 9, least: 4 * time.Second, most: 8 * time.Second},
		"after asked pauses": {policy: Policy{Tries: 2}, asked: time.Minute, want: passing, calls: 2, least: time.Minute, most: 61 * time.Second},
		"before a deadline":  {deadline: 90 * time.Second, asked: time.Minute, want: passing, calls: 2, least: time.Minute, most: 61 * time.Second},
		"when cancelled":     {cancel: time.Second, asked: time.Minute, want: passing, calls: 1, least: time.Second, most: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			start, calls := time.Now(), 0
			if c.policy.First = time.Second; c.deadline > 0 {
				c.policy.Deadline = start.Add(c.deadline)
			}
			if c.cancel > 0 {
				time.AfterFunc(c.cancel, cancel)
			}
			err := c.policy.Do(ctx, func() error {
				if calls++; calls <= len(c.errs) {
					return c.errs[calls-1]
				}
				return passing
			}, func(err error) (time.Duration, bool) { return c.asked, errors.Is(err, passing) })
			if took := time.Since(start); !errors.Is(err, c.want) || calls != c.calls || took < c.least || took > c.most {
				t.Errorf("%s: got %v after %d calls and %v", name, err, calls, took)
			}
		})
	}
}
