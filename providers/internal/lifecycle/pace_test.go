package lifecycle

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCreatesThatMayWaitGoInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 8
		p := pace{interval: 10 * time.Second}
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				for range 20 {
					start := time.Now()
					err := p.do(t.Context(), false, func() (bool, error) { return false, nil })
					if waited := time.Since(start); err != nil || waited > callers*p.interval {
						t.Errorf("waited %v behind %d others: %v", waited, callers-1, err)
					}
					time.Sleep(time.Second)
				}
			})
		}
		group.Wait()
	})
}
