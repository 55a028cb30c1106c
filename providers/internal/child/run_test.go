package child

import (
	"bytes"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/providers/internal/mark"
)

// A guest that has broken out of its engine writes the child's side of the pipe.
func FuzzTranscript(f *testing.F) {
	out, done := appendFrame(nil, frameStdout, []byte("12345")), appendFrame(nil, frameDone, []byte{0, 0})
	f.Add(slices.Concat(out, done))
	f.Add(slices.Concat(out, out, done))
	f.Add(appendFrame(nil, frameDone, nil))
	f.Add(appendHeader(nil, frameStderr, 1<<30))
	f.Fuzz(func(t *testing.T, sent []byte) {
		const limit = 8
		frames := newFrameReader(bytes.NewReader(sent), chunkBytes)
		got := transcript{stdout: mark.Buffer{Limit: limit}, stderr: mark.Buffer{Limit: limit}}
		err := got.read(frames)
		if len(got.stdout.Bytes) > limit || len(got.stderr.Bytes) > limit || cap(frames.payload) > 2*chunkBytes {
			t.Errorf("kept %d and %d bytes, in a buffer of %d", len(got.stdout.Bytes), len(got.stderr.Bytes), cap(frames.payload))
		}
		endings := 0
		for _, ended := range []bool{err != nil, got.done, got.overflowed()} {
			if ended {
				endings++
			}
		}
		if endings != 1 {
			t.Errorf("want one of an error, an answer and an overflow; got %v and %+v", err, &got)
		}
	})
}
