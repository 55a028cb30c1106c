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
	// limit is zero where the engine applies its own.
	limit int64
}

func (w *heapWatch) start() {
	w.samples = [3]metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"},
	}
	runtime.GC()
	w.baseLive, _, w.baseTotal = w.read()
}

func (w *heapWatch) read() (live, objects, total int64) {
	metrics.Read(w.samples[:])
	return int64(w.samples[0].Value.Uint64()), int64(w.samples[1].Value.Uint64()), int64(w.samples[2].Value.Uint64())
}

func (w *heapWatch) setLimit(limit int64) {
	if limit == w.limit {
		return
	}
	if limit < w.limit {
		runtime.GC() // or an earlier job's heap would count against this one
	}
	w.limit = limit
	debug.SetMemoryLimit(w.baseTotal + limit + limit/4 + garbageBytes/2)
}

// check reports whether the heap is over the limit, and whether the child has grown too large to keep.
func (w *heapWatch) check() (over, tooLarge bool) {
	live, objects, total := w.read()
	// The live size is only as recent as the last collection, so it can miss one huge block.
	over = live-w.baseLive > w.limit || objects-w.baseTotal > 2*w.limit+garbageBytes
	return over && w.limit > 0, total-w.baseTotal > maxGrowthBytes
}
