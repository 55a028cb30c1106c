package bundle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/fanseal/fanseal/record"
)

// A rawLine is a line as it was read. Checking it fills in the last three fields.
type rawLine struct {
	file   string
	number int
	// text is valid until the line has been used.
	text []byte
	// endsFile is set on the last line of a segment or an exported file.
	endsFile bool

	digest record.Digest
	line   line
	err    error
}

// long reports whether the line fills the read-ahead, so that no other is read until it has been used.
func (r *rawLine) long() bool { return len(r.text) >= readAhead }

func (r *rawLine) damage(err error) error {
	return &DamageError{File: r.file, Line: r.number, Err: err}
}

// A lineReader reads the lines of a list of files, plain or gzipped, and numbers them across files.
type lineReader struct {
	source Source
	// files are those not yet finished. The first is open if file is not nil.
	files []string
	file  io.Closer
	// in is the one of stored and unzipped that holds the open file's text.
	in, stored, unzipped *bufio.Reader
	unzip                gzip.Reader
	count                int
	// long holds each long line in turn. Only the pages that a line reaches take memory.
	long []byte
	// err ends the reading. It may have been met just after a line that was whole.
	err error
}

func (s Source) lines(files []string) *lineReader {
	return &lineReader{source: s, files: files, stored: bufio.NewReaderSize(nil, 64<<10), unzipped: bufio.NewReaderSize(nil, 64<<10)}
}

// An ioError is a failure to fetch bytes, which says nothing about the bundle.
type ioError struct{ error }

func (e ioError) Unwrap() error { return e.error }

// markErrors turns the errors of a reader into ioErrors.
type markErrors struct{ io.Reader }

func (m markErrors) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, ioError{err}
	}
	return n, err
}

// next returns the next line, or nil at the end.
func (r *lineReader) next(ctx context.Context) (*rawLine, error) {
	if r.err == nil && r.file == nil && len(r.files) > 0 {
		r.err = r.open(ctx)
	}
	if r.err != nil || r.file == nil {
		return nil, r.err
	}
	text, err := r.readLine()
	if err != nil {
		return nil, r.explain(err)
	}
	r.count++
	raw := &rawLine{file: r.files[0], number: r.count, text: text}
	if _, err = r.in.Peek(1); errors.Is(err, io.EOF) {
		raw.endsFile, r.err = true, r.file.Close()
		r.file, r.files = nil, r.files[1:]
	} else if err != nil {
		r.err = r.explain(err)
	}
	return raw, nil
}

func (r *lineReader) open(ctx context.Context) error {
	file, err := r.source.open(ctx, r.files[0])
	if err != nil {
		return err
	}
	r.stored.Reset(markErrors{file})
	r.file, r.in = file, r.stored
	if magic, _ := r.stored.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if err := r.unzip.Reset(r.stored); err != nil {
			return r.explain(err)
		}
		r.unzipped.Reset(&r.unzip)
		r.in = r.unzipped
	}
	return nil
}

// close abandons a file that was not read to its end.
func (r *lineReader) close() {
	if r.file != nil {
		_ = r.file.Close() // nothing more is wanted from it
	}
}

// explain tells a file that could not be fetched from one that is damaged.
func (r *lineReader) explain(err error) error {
	if _, ok := errors.AsType[ioError](err); ok {
		return fmt.Errorf("reading %s: %w", r.files[0], err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short here")
	}
	return &DamageError{File: r.files[0], Line: r.count + 1, Err: err}
}

// readLine returns a line without its newline. A line that lacks one is an error.
func (r *lineReader) readLine() ([]byte, error) {
	// The first line is given the plan's limit, however a later format may start it.
	limit := maxPlanLineBytes
	for text := []byte(nil); ; {
		part, err := r.in.ReadSlice('\n')
		if text == nil && r.count > 0 {
			limit = lineLimit(typeOf(part))
		}
		switch size := len(text) + len(part); {
		case size > limit:
			return nil, tooLong(limit)
		case size > readAhead && len(text) <= readAhead:
			// Growing by steps would leave several times the line's size as garbage.
			if cap(r.long) < limit {
				r.long = make([]byte, 0, limit)
			}
			text = append(r.long, text...)
		}
		if text = append(text, part...); err == nil {
			return text[:len(text)-1], nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// A chunk is some consecutive lines, which one goroutine checks.
type chunk struct {
	lines []*rawLine
	// size is about how much memory the lines take.
	size int64
	// err is what ended the reading after these lines.
	err  error
	done chan struct{}
}

const (
	chunkBytes = 128 << 10
	// readAhead bounds the lines that have been read and not yet used.
	readAhead = 8 << 20
)

// inOrder calls check on many lines at once, and then use on each line in order.
func inOrder(ctx context.Context, lines *lineReader, check func(*rawLine), use func(*rawLine) error) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	// The channel's size bounds the goroutines, and space the memory in flight.
	space := semaphore.NewWeighted(readAhead)
	chunks := make(chan *chunk, 2*runtime.GOMAXPROCS(0))
	running.Go(func() {
		defer close(chunks)
		for more := true; more; {
			c := &chunk{done: make(chan struct{})}
			// A chunk takes one byte of space before it is read, and so waits for a long line before it.
			if space.Acquire(ctx, 1) != nil {
				return
			}
			more = c.fill(ctx, lines)
			if c.size = min(c.size, readAhead-1); space.Acquire(ctx, c.size) != nil {
				return
			}
			select {
			case chunks <- c:
			case <-ctx.Done():
				return
			}
			running.Go(func() {
				defer close(c.done)
				for _, raw := range c.lines {
					check(raw)
				}
			})
		}
	})
	for c := range chunks {
		<-c.done
		for _, raw := range c.lines {
			if err := use(raw); err != nil {
				return err
			}
		}
		if c.err != nil {
			return c.err
		}
		space.Release(c.size + 1)
	}
	return ctx.Err()
}

// fill reads the chunk's lines and reports whether more may follow.
func (c *chunk) fill(ctx context.Context, lines *lineReader) bool {
	for c.size < chunkBytes {
		raw, err := lines.next(ctx)
		if c.err = err; raw == nil {
			return false
		}
		c.lines = append(c.lines, raw)
		// Later lines are checked against the rounds and the rooms' keys. Filling the read-ahead keeps them waiting.
		if c.size += int64(len(raw.text)) + 64; fixesTrials(typeOf(raw.text)) || typeOf(raw.text) == typeRoom {
			c.size = readAhead
		}
	}
	return true
}

var planStart = regexp.MustCompile(`^\{"type":"plan","prev":"","format":(\d{1,9}),`)

// Format returns the number of the format that the bundle's first line names.
// It reads only the start of that line, and verifies nothing.
func (s Source) Format(ctx context.Context) (int, error) {
	files, err := s.files(ctx)
	if err != nil {
		return 0, err
	}
	lines := s.lines(files)
	defer lines.close()
	if err := lines.open(ctx); err != nil {
		return 0, err
	}
	start, err := lines.in.Peek(64)
	if err != nil {
		return 0, lines.explain(err)
	}
	match := planStart.FindSubmatch(start)
	if match == nil {
		return 0, lines.explain(errors.New("the bundle does not start with its plan"))
	}
	return strconv.Atoi(string(match[1]))
}
