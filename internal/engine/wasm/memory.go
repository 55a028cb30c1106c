package wasm

import (
	"github.com/tetratelabs/wazero/experimental"
	"modernc.org/memory"
)

// A linearMemory backs a module with one mapping outside Go's heap, so that
// growing never copies. The system commits only the pages that are used.
type linearMemory struct {
	owner   memory.Allocator
	mapping []byte
	size    uint64

	limit    uint64
	exceeded func()
}

// reserve makes sure that the mapping holds limit bytes. No module may be using it.
func (l *linearMemory) reserve(limit uint64) (err error) {
	if uint64(len(l.mapping)) >= limit {
		return nil
	}
	if err := l.release(); err != nil {
		return err
	}
	l.mapping, err = l.owner.Malloc(int(limit))
	return err
}

func (l *linearMemory) release() error {
	l.mapping = nil
	return l.owner.Close()
}

// Allocate implements [experimental.MemoryAllocator].
func (l *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory {
	l.size = 0
	return l
}

// Reallocate zeroes what it adds, since an earlier run may have used it.
func (l *linearMemory) Reallocate(size uint64) []byte {
	if size > l.limit {
		l.exceeded()
	}
	clear(l.mapping[l.size:size])
	l.size = size
	return l.mapping[:size:size]
}

// Free keeps the mapping for the next module.
func (*linearMemory) Free() {}

func (l *linearMemory) bytes() []byte { return l.mapping[:l.size] }
