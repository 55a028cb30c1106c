package bundle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/fanseal/fanseal/record"
)

// A rawLine is a line as it was read, and then what checking it found.
type rawLine struct {
	file   string
	number int
	text   []byte
	// endsFile is set on the last line of a segment or an exported file.
	endsFile bool

	digest record.Digest
	line   line
	err    error
}

func (r *rawLine) damage(err error) error {
	return &DamageError{File: r.file, Line: r.number, Err: err}
}

// lines yields the lines of the files in order, and stops after an error.
func (s Source) lines(ctx context.Context, files []string) iter.Seq2[*rawLine, error] {
	return func(yield func(*rawLine, error) bool) {
		reader := lineReader{outer: bufio.NewReaderSize(nil, 64<<10), inner: bufio.NewReaderSize(nil, 64<<10)}
		for _, name := range files {
			file, err := s.open(ctx, name)
			if err == nil {
				err = errors.Join(reader.read(name, file, yield), file.Close())
			}
			if errors.Is(err, errStopped) {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

var errStopped = errors.New("the reader stopped")

// A lineReader numbers lines across files, and reuses its buffers.
type lineReader struct {
	outer, inner *bufio.Reader
	unzip        gzip.Reader
	count        int
}

// An ioError is a failure to fetch bytes, which says nothing about the bundle.
type ioError struct{ error }

func (e ioError) Unwrap() error { return e.error }

type markErrors struct{ io.Reader }

func (m markErrors) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, ioError{err}
	}
	return n, err
}

func (r *lineReader) read(name string, file io.Reader, yield func(*rawLine, error) bool) error {
	fail := func(err error) error {
		if _, ok := errors.AsType[ioError](err); ok {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short here")
		}
		return &DamageError{File: name, Line: r.count + 1, Err: err}
	}
	r.outer.Reset(markErrors{file})
	in := r.outer
	if magic, _ := in.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if err := r.unzip.Reset(r.outer); err != nil {
			return fail(err)
		}
		r.inner.Reset(&r.unzip)
		in = r.inner
	}
	for {
		text, err := readLine(in)
		if err != nil {
			return fail(err)
		}
		r.count++
		_, err = in.Peek(1)
		last := errors.Is(err, io.EOF)
		if !yield(&rawLine{file: name, number: r.count, text: text, endsFile: last}, nil) {
			return errStopped
		}
		if last {
			return nil
		}
		if err != nil {
			return fail(err)
		}
	}
}

// readLine returns a line without its newline, which it must have.
func readLine(in *bufio.Reader) ([]byte, error) {
	var text []byte
	for {
		part, err := in.ReadSlice('\n')
		if text = append(text, part...); len(text) > maxLineBytes {
			return nil, fmt.Errorf("the line is longer than the limit of %d MiB", maxLineBytes>>20)
		}
		if err == nil {
			return text[:len(text)-1], nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// nextLine returns the next line, or nil at the end.
type nextLine func() (*rawLine, error)

func (s Source) pull(ctx context.Context, files []string) (next nextLine, stop func()) {
	pull, stop := iter.Pull2(s.lines(ctx, files))
	return func() (*rawLine, error) {
		raw, err, _ := pull()
		return raw, err
	}, stop
}

// A chunk is a run of lines that one goroutine checks.
type chunk struct {
	lines []*rawLine
	// err is what ended the reading after these lines.
	err  error
	done chan struct{}
}

const chunkBytes = 128 << 10

// inOrder runs check on the lines on every core, and use on each in turn.
func inOrder(ctx context.Context, next nextLine, check func(*rawLine), use func(*rawLine) error) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	// The channel's size bounds both the memory in flight and the goroutines.
	chunks := make(chan *chunk, 2*runtime.GOMAXPROCS(0))
	running.Go(func() {
		defer close(chunks)
		for more := true; more; {
			c := &chunk{done: make(chan struct{})}
			more = c.fill(next)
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
	}
	return ctx.Err()
}

// fill reads the chunk's lines and reports whether more may follow.
func (c *chunk) fill(next nextLine) bool {
	for size := 0; size < chunkBytes; {
		raw, err := next()
		if c.err = err; raw == nil {
			return false
		}
		c.lines = append(c.lines, raw)
		size += len(raw.text) + 64
	}
	return true
}
