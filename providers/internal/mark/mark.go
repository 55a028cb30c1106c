// Package mark lets fanseal's scripts in a sandbox send messages on the streams that
// also carry a program's output. A mark is the byte 0x1e, a random token, a colon,
// a few words and a newline, written all at once.
package mark

import (
	"bytes"

	"github.com/fanseal/fanseal/record"
)

// maxWords bounds what stands between a mark's prefix and its newline.
const maxWords = 64

// Prefix returns how the marks with this token begin.
func Prefix(token string) string { return "\x1e" + token + ":" }

// A Scanner splits what is written to it into marks and data, however it is cut up.
type Scanner struct {
	prefix []byte
	data   func([]byte)
	mark   func(words string) bool
	// held is the tail that may yet turn out to be a mark.
	held []byte
}

// NewScanner returns a scanner that calls data and mark in the stream's order.
// A mark that mark rejects is passed on as data.
func NewScanner(token string, data func([]byte), mark func(words string) bool) *Scanner {
	return &Scanner{prefix: []byte(Prefix(token)), data: data, mark: mark}
}

// Scan takes the next part of the stream.
func (s *Scanner) Scan(rest []byte) {
	if len(s.held) > 0 {
		rest = append(s.held, rest...)
	}
	for {
		at := s.nextMark(rest)
		s.data(rest[:at])
		rest = rest[at:]
		if len(rest) <= len(s.prefix) {
			break
		}
		tail := rest[len(s.prefix):]
		words, _, whole := bytes.Cut(tail[:min(len(tail), maxWords)], []byte("\n"))
		if !whole && len(tail) < maxWords {
			break
		}
		if whole && s.mark(string(words)) {
			rest = tail[len(words)+1:]
		} else {
			s.data(s.prefix)
			rest = tail
		}
	}
	s.held = bytes.Clone(rest)
}

// nextMark returns where the first mark begins, even one cut off by the end of data.
func (s *Scanner) nextMark(data []byte) int {
	if at := bytes.Index(data, s.prefix); at >= 0 {
		return at
	}
	tail := max(0, len(data)-len(s.prefix))
	if at := bytes.LastIndexByte(data[tail:], s.prefix[0]); at >= 0 && bytes.HasPrefix(s.prefix, data[tail+at:]) {
		return tail + at
	}
	return len(data)
}

// A Buffer keeps the first bytes of a stream.
type Buffer struct {
	Limit int64
	Bytes []byte
	// Truncated is set once there was more than Limit.
	Truncated bool
}

// Write takes the next part of the stream. It never fails.
func (b *Buffer) Write(data []byte) (int, error) {
	b.Add(data)
	return len(data), nil
}

// Add is Write for a caller that needs no result.
func (b *Buffer) Add(data []byte) {
	if free := max(b.Limit-int64(len(b.Bytes)), 0); int64(len(data)) > free {
		data, b.Truncated = data[:free], true
	}
	b.Bytes = append(b.Bytes, data...)
}

// Output returns the record of a program that wrote these two streams.
func Output(exitCode int, stdout, stderr Buffer) record.Output {
	return record.Output{
		ExitCode: exitCode,
		Stdout:   record.Bytes(stdout.Bytes), StdoutTruncated: stdout.Truncated,
		Stderr: record.Bytes(stderr.Bytes), StderrTruncated: stderr.Truncated,
	}
}
