package lasting

import (
	"context"
	"io"
	"sync"
)

// A feed is a script's input. It differs from a pipe in that a sender can give up.
type feed struct {
	pieces chan string
	ended  chan struct{}
	end    func()
	// rest is what the reader has taken and not yet returned.
	rest string
}

func newFeed() *feed {
	ended := make(chan struct{})
	return &feed{pieces: make(chan string), ended: ended, end: sync.OnceFunc(func() { close(ended) })}
}

func (f *feed) Read(buffer []byte) (int, error) {
	if f.rest == "" {
		select {
		case f.rest = <-f.pieces:
		case <-f.ended:
			return 0, io.EOF
		}
	}
	n := copy(buffer, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

// send reports whether the reader took all of text before the feed or ctx ended.
func (f *feed) send(ctx context.Context, text string) bool {
	const pieceBytes = 32 << 10
	for text != "" && !happened(f.ended) {
		size := min(len(text), pieceBytes)
		select {
		case f.pieces <- text[:size]:
			text = text[size:]
		case <-f.ended:
		case <-ctx.Done():
			return false
		}
	}
	return text == ""
}
