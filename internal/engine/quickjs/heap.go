package quickjs

import (
	"bytes"
	"errors"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/memory"
)

const (
	regionBytes = 2 << 20
	// A block in the region follows a header that holds its size and keeps it aligned.
	headerBytes = 16
)

// A heap is all the memory of one QuickJS runtime. Blocks come from a region at
// a fixed address until that is full, and then from an ordinary allocator. So a
// runtime that fits in the region can be saved and restored by copying it, and
// small programs make no system call.
type heap struct {
	owner, overflow memory.Allocator

	base, next uintptr
	// touched is the highest that next has been since the last restore.
	touched uintptr
	image   []byte

	limit    lib.Tsize_t
	exceeded func()
}

func (h *heap) open() (err error) {
	h.base, err = h.owner.UintptrCalloc(regionBytes)
	h.next, h.touched, h.limit = h.base, h.base, regionBytes/2
	return err
}

func (h *heap) close() error { return errors.Join(h.overflow.Close(), h.owner.Close()) }

func (h *heap) save() { h.image = bytes.Clone(span(h.base, h.next-h.base)) }

// restore puts every byte back as it was at save.
func (h *heap) restore() error {
	used := span(h.base, h.touched-h.base)
	clear(used[copy(used, h.image):])
	h.next = h.base + uintptr(len(h.image))
	h.touched = h.next
	return h.overflow.Close()
}

func (h *heap) inRegion(block uintptr) bool { return block-h.base < regionBytes }

// The four methods below are QuickJS's JSMallocFunctions. They keep its count
// of the bytes in use, by which it times the collection of cycles.

func (h *heap) malloc(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	h.admit(state, 0, size)
	return h.take(tls, state, size)
}

func (h *heap) free(tls *libc.TLS, state, block uintptr) {
	if block == 0 {
		return
	}
	size := h.usableSize(tls, block)
	at[lib.TJSMallocState](state).Fmalloc_size -= size
	switch {
	case !h.inRegion(block):
		if h.overflow.UintptrFree(block) != nil {
			h.exceeded()
		}
	case block+uintptr(size) == h.next:
		h.next = block - headerBytes
	}
}

func (h *heap) realloc(tls *libc.TLS, state, block uintptr, size lib.Tsize_t) uintptr {
	old := h.usableSize(tls, block)
	switch {
	case size == 0:
		h.free(tls, state, block)
		return 0
	case size <= old && size >= old/2:
		return block
	}
	h.admit(state, old, size)
	moved := h.take(tls, state, size)
	copy(span(moved, uintptr(size)), span(block, uintptr(old)))
	h.free(tls, state, block)
	return moved
}

func (h *heap) usableSize(_ *libc.TLS, block uintptr) lib.Tsize_t {
	switch {
	case block == 0:
		return 0
	case h.inRegion(block):
		return *at[lib.Tsize_t](block - headerBytes)
	}
	return lib.Tsize_t(memory.UintptrUsableSize(block))
}

func (h *heap) admit(state uintptr, released, size lib.Tsize_t) {
	if size > h.limit || at[lib.TJSMallocState](state).Fmalloc_size-released+size > h.limit {
		h.exceeded()
	}
}

func (h *heap) take(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	size = (max(size, 1) + headerBytes - 1) &^ (headerBytes - 1)
	block := h.next + headerBytes
	if end := block + uintptr(size); end <= h.base+regionBytes {
		*at[lib.Tsize_t](h.next) = size
		h.next, h.touched = end, max(h.touched, end)
	} else {
		var err error
		if block, err = h.overflow.UintptrMalloc(int(size)); err != nil {
			h.exceeded()
		}
	}
	at[lib.TJSMallocState](state).Fmalloc_size += h.usableSize(tls, block)
	return block
}

// at and span view memory that is outside Go's heap.
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func span(address, size uintptr) []byte { return unsafe.Slice(at[byte](address), size) }
