package pool_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
)

func TestAnInterruptDoesNotWaitOutAStoreThatIsAway(t *testing.T) {
	inBubble(t, "the store goes away once it has the plan", func(t *testing.T) {
		r, start := newRig(t, 200, "x", "y"), time.Now()
		r.store.refuse = func(n int) error {
			if n > 1 {
				return bundle.ErrUnavailable
			}
			return nil
		}
		// The clock is the bubble's own.
		err := r.run(after(t, time.Minute))
		if took := time.Since(start) - time.Minute; took > time.Second || err == nil || !strings.Contains(err.Error(), "runs may be lost") {
			t.Errorf("%v after the interrupt: %v", took, err)
		}
		r.store.refuse = nil
		r.finishAgreed()
	})
}
