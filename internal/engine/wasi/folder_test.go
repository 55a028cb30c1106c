package wasi

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/tetratelabs/wazero/experimental/sys"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

func TestAFileBehavesAsASliceAndGivesItsMemoryBack(t *testing.T) {
	const limit, span = 1 << 20, 3 * blockBytes
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := bytes.Repeat([]byte("base"), random.IntN(span/4))
		m := &machine{budget: budget{free: limit}}
		work, err := m.workFolder(&record.Request{Files: []record.File{{Path: "f", Content: record.Bytes(want)}}})
		need.NoError(t, err)
		f, _ := work.OpenFile("f", sys.O_RDWR, 0)
		resize := func(size int) { want = append(want, make([]byte, max(size-len(want), 0))...)[:size] }
		for step := range 10 {
			at, data := random.IntN(span), bytes.Repeat([]byte{byte(step + 1)}, 1+random.IntN(span/2))
			if random.IntN(2) == 0 {
				resize(at)
				_ = f.Truncate(int64(at))
			} else {
				resize(max(len(want), at+len(data)))
				copy(want[at:], data)
				_, _ = f.Pwrite(data, int64(at))
			}
			from, got := random.IntN(len(want)+1), bytes.Repeat([]byte{0xff}, 2*span)
			if size, _ := f.Pread(got, int64(from)); !bytes.Equal(got[:size], want[from:]) {
				t.Fatalf("after step %d the file differs from byte %d on", step, from)
			}
		}
		if _, _ = work.Unlink("f"), f.Close(); m.budget.free != limit {
			t.Fatalf("%d bytes are still taken", limit-m.budget.free)
		}
	}
}
