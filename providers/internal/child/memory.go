package child

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbageBytes allows for garbage that has not been collected yet.
	garbageBytes = 32 << 20
	// maxGrowthBytes is how far Go's memory may grow before the child is replaced.
	maxGrowthBytes = 128 << 20
	// maxMemoryBytes is beyond any machine, and keeps the sums below from overflowing.
	maxMemoryBytes = 1 << 46
)

// dataAllowance is the kernel's bound on a child's growth. It only backs up the
// engine's own limit, so it allows for a block that is being moved, for
// the deepest stack and for what earlier runs left mapped.
func dataAllowance(memoryBytes int64) int64 {
	return shadowFactor * (2*memoryBytes + 2*maxStackBytes + maxGrowthBytes)
}

// A heapWatch applies the memory limit to Go's heap, where goja keeps its values.
type heapWatch struct {
	samples             [3]metrics.Sample
	baseLive, baseTotal int64
	limit               int64
	// enforced is false where the engine applies its own limit.
	enforced bool
	// manual keeps collections for between runs, unless a run's garbage passes its limit.
	manual bool
}

func (w *heapWatch) start(enforced bool) {
	w.enforced = enforced
	w.samples = [3]metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"},
	}
	runtime.GC()
	w.baseLive, _, w.baseTotal = w.read()
	// A heap of some tens of MiB is traded for few collections, however large the engine's own part.
	percent := int(min(max(100*2*garbageBytes/w.baseLive, 5), 400))
	if w.manual {
		percent = -1
	}
	debug.SetGCPercent(percent)
}

func (w *heapWatch) read() (live, objects, total int64) {
	metrics.Read(w.samples[:])
	return int64(w.samples[0].Value.Uint64()), int64(w.samples[1].Value.Uint64()), int64(w.samples[2].Value.Uint64())
}

func (w *heapWatch) setLimit(limit int64) {
	if limit == w.limit || !w.enforced && !w.manual {
		return
	}
	if limit < w.limit {
		runtime.GC() // or an earlier job's heap would count against this one
	}
	w.limit = limit
	debug.SetMemoryLimit(w.baseTotal + limit + limit/4 + garbageBytes/2)
}

// tidy is called after each run.
func (w *heapWatch) tidy() {
	if !w.manual {
		return
	}
	if _, objects, _ := w.read(); objects-w.baseLive > garbageBytes/2 {
		runtime.GC()
	}
}

// check reports whether the heap is over the limit, and whether the child has grown too large to keep.
func (w *heapWatch) check() (over, tooLarge bool) {
	live, objects, total := w.read()
	// The live size is only as recent as the last collection, so it can miss one huge block.
	over = live-w.baseLive > w.limit || objects-w.baseTotal > 2*w.limit+garbageBytes
	return over && w.enforced, total-w.baseTotal > maxGrowthBytes
}
