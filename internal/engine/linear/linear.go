// Package linear holds a WebAssembly module's memory for wazero.
package linear

import (
	"github.com/tetratelabs/wazero/experimental"
	"modernc.org/memory"
)

// A Memory backs one module at a time with one mapping outside Go's heap, so that
// growing never copies. The system commits only the pages that are used.
type Memory struct {
	// MayGrow decides whether the module may have this many bytes. It must refuse more than were reserved.
	MayGrow func(size uint64) bool

	owner   memory.Allocator
	mapping []byte
	size    uint64
}

// Reserved is the size of the mapping.
func (m *Memory) Reserved() uint64 { return uint64(len(m.mapping)) }

// Reserve makes sure that the mapping holds limit bytes. No module may be using it.
func (m *Memory) Reserve(limit uint64) (err error) {
	if m.Reserved() >= limit {
		return nil
	}
	if err := m.Release(); err != nil {
		return err
	}
	m.mapping, err = m.owner.Malloc(int(limit))
	return err
}

// Release gives the mapping back to the system.
func (m *Memory) Release() error {
	m.mapping, m.size = nil, 0
	return m.owner.Close()
}

// Allocate implements [experimental.MemoryAllocator].
func (m *Memory) Allocate(_, _ uint64) experimental.LinearMemory {
	m.size = 0
	return m
}

// Reallocate zeroes what it adds, since an earlier run may have used it.
func (m *Memory) Reallocate(size uint64) []byte {
	if !m.MayGrow(size) {
		return nil
	}
	clear(m.mapping[m.size:size])
	m.size = size
	return m.Bytes()
}

// Free keeps the mapping for the next module.
func (*Memory) Free() {}

// Bytes returns what the module has.
func (m *Memory) Bytes() []byte { return m.mapping[:m.size:m.size] }
