// Package child makes a room out of an embedded engine. Guests run in
// long-lived children, which are this same executable started again with an
// empty environment, and which lock themselves before they see a guest.
//
// Parent and child exchange frames over the child's stdin and stdout:
//
//	parent: setup            child: ready, or failure
//	parent: job              child: any number of stdout, stderr, CPU, slept, file and content, then done
//
// The parent trusts nothing that a child sends after ready. It owns the time
// and output limits, and enforces both by killing. On Linux a child cannot
// understate its processor time, since the parent reads that too.
package child

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/fanseal/fanseal/providers/internal/confine"
)

// marker is a child's first argument. A program that does not serve children
// takes it for an unknown flag and exits.
const marker = "-fanseal-embedded-room"

type frameKind byte

const (
	frameSetup   frameKind = iota + 1 // a Setup, as a gob
	frameReady                        // ready, as JSON
	frameJob                          // the memory limit in 8 bytes, then the code or, for a module, the request as a gob
	frameStdout                       // bytes
	frameStderr                       // bytes
	frameDone                         // the exit code, then flags
	frameFailure                      // why the child cannot serve
	frameCPU                          // the job's processor time so far, in 8 bytes of nanoseconds
	frameSlept                        // the time that the job has slept so far, likewise
	frameFile                         // the path of an output
	frameContent                      // bytes of the last output named
)

// The flags of frameDone.
const (
	flagOutOfMemory = 1 << iota
	// flagReplace asks for the child to be replaced, since it holds much memory or its engine has failed.
	flagReplace
)

const (
	headerBytes = 5
	// chunkBytes bounds a child's frames.
	chunkBytes = 32 << 10
	// maxJobBytes bounds a parent's.
	maxJobBytes = 1 << 30
)

type ready struct {
	Identity string
	Lock     confine.Lock
}

func appendHeader(dst []byte, kind frameKind, size int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, byte(kind)), uint32(size))
}

func appendFrame(dst []byte, kind frameKind, payload []byte) []byte {
	return append(appendHeader(dst, kind, len(payload)), payload...)
}

type frameReader struct {
	in      *bufio.Reader
	limit   uint32
	header  [headerBytes]byte
	payload []byte
}

func newFrameReader(in io.Reader, limit uint32) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(in, 2*chunkBytes), limit: limit}
}

// next returns a frame whose payload is valid until the next call.
func (r *frameReader) next() (frameKind, []byte, error) {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(r.header[1:])
	if size > r.limit {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, r.limit)
	}
	r.payload = slices.Grow(r.payload[:0], int(size))[:size]
	_, err := io.ReadFull(r.in, r.payload)
	return frameKind(r.header[0]), r.payload, err
}
