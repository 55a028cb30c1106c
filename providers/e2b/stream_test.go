package e2b

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fanseal/fanseal/providers/internal/remote"
)

var (
	started = envelope(0, []byte(`{"event":{"start":{"pid":2}}}`))
	closed  = envelope(lastFrame, []byte(`{}`))
	whole   = slices.Concat(started,
		envelope(0, []byte(`{"event":{"data":{"stdout":"/wA="}}}`)),
		envelope(0, []byte(`{"event":{"keepalive":{}}}`)),
		envelope(0, []byte(`{"event":{"data":{"stderr":"aGk="}}}`)),
		envelope(0, []byte(`{"event":{"end":{"exited":true}}}`)), closed)
)

func TestOnlyAWholeStreamSucceeds(t *testing.T) {
	var stdout, stderr strings.Builder
	if _, err := readProcess(bytes.NewReader(whole), &stdout, &stderr); err != nil || stdout.String() != "\xff\x00" || stderr.String() != "hi" {
		t.Fatalf("got %q, %q, %v", &stdout, &stderr, err)
	}
	for size := range whole {
		if _, err := readProcess(bytes.NewReader(whole[:size]), io.Discard, io.Discard); err == nil {
			t.Errorf("the first %d of %d bytes passed for the whole", size, len(whole))
		}
	}
}

func TestBadStreams(t *testing.T) {
	refusal := envelope(lastFrame, []byte(`{"error":{"code":"unauthenticated","message":"who"}}`))
	for _, c := range []struct {
		stream   []byte
		word     string
		noEffect bool
	}{
		{refusal, "unauthenticated: who", true},
		{slices.Concat(started, refusal), "unauthenticated", false},
		{slices.Concat(started, closed), "before the process", false},
		{[]byte{0, 0xff, 0xff, 0xff, 0xff}, "4294967295 bytes", false},
		{envelope(1, []byte("compressed")), "flags 0x1", false},
		{envelope(0, []byte(`{"event":{"data":{"stdout":"*"}}}`)), "damaged", false},
	} {
		_, err := readProcess(bytes.NewReader(c.stream), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.word) || remote.AsCallError(err).NoEffect != c.noEffect {
			t.Errorf("%q: got %v, want %q with NoEffect %t", c.stream, err, c.word, c.noEffect)
		}
	}
}

func FuzzReadProcess(f *testing.F) {
	f.Add(whole)
	f.Add(slices.Concat(started, envelope(lastFrame, []byte(`{"error":{"code":"invalid_argument"}}`))))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var atOnce, byByte bytes.Buffer
		_, err := readProcess(bytes.NewReader(stream), &atOnce, &atOnce)
		_, slowErr := readProcess(iotest.OneByteReader(bytes.NewReader(stream)), &byByte, &byByte)
		if (err == nil) != (slowErr == nil) || !bytes.Equal(atOnce.Bytes(), byByte.Bytes()) {
			t.Errorf("the reading depends on how the bytes arrive: %v, %v", err, slowErr)
		}
		if atOnce.Len() > len(stream) || atOnce.Len() > 0 && remote.AsCallError(err).NoEffect {
			t.Errorf("%d bytes gave %d of output and %v", len(stream), atOnce.Len(), err)
		}
	})
}
