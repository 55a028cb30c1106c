package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
)

const (
	segmentInterval = time.Second
	// segmentBytes and backlogBytes count lines before compression.
	segmentBytes = 4 << 20
	backlogBytes = 4 * segmentBytes
	// maxOutage is how long a store may be unavailable before the writer gives up.
	maxOutage = 15 * time.Minute
	// A write is overdue after writeTime, and a second more for each slowRate bytes.
	writeTime = 5 * time.Second
	slowRate  = 256 << 10
)

// A segmenter signs, chains, compresses and stores queued lines in the background.
type segmenter struct {
	store  Store
	format format
	key    *record.PrivateKey

	// These are used by one goroutine at a time: the one that is writing a segment.
	segments int
	lines    int
	head     record.Digest
	zip      *gzip.Writer

	// together is held while lines are queued that must go into one segment.
	together sync.Mutex
	mu       sync.Mutex
	pending  []line
	// pendingBytes counts the pending lines, and writingBytes those being stored.
	pendingBytes, writingBytes int
	state                      WriterStatus
	// due is when the write in progress should have ended. It is zero if there is none.
	due time.Time
	// unstored counts the runs among the pending lines and those being stored.
	unstored int
	// bases has the digest of each stored line that fixes trials.
	bases []record.Digest

	wake, progress chan struct{}
	closing, done  chan struct{}
	closeOnce      sync.Once
	abort          context.CancelFunc
}

func newSegmenter(store Store, key *record.PrivateKey, b *Bundle, segments int) *segmenter {
	return &segmenter{
		store: store, format: b.format, key: key, segments: segments, lines: b.Lines, head: b.Head,
		zip: gzip.NewWriter(nil), state: WriterStatus{Reserved: b.reserved}, bases: slices.Clone(b.bases),
		wake: make(chan struct{}, 1), progress: make(chan struct{}, 1),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *segmenter) queue(l line, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, l)
	s.pendingBytes += size
	s.state.Queued++
	if l.header().Type == typeRun {
		s.unstored++
	}
	// A paid run is waiting for its reservation to be stored.
	if s.pendingBytes >= segmentBytes || l.header().Type == typeReserve {
		signal(s.wake)
	}
}

func (s *segmenter) status() WriterStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.state
	status.Backlogged = s.pendingBytes+s.writingBytes >= backlogBytes || status.Outage != nil
	status.Stored = s.pendingBytes+s.writingBytes == 0
	status.Overdue = !s.due.IsZero() && time.Now().After(s.due)
	return status
}

func (s *segmenter) storedBases() []record.Digest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.bases)
}

func (s *segmenter) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	signal(s.progress)
}

// start begins the background work. That outlives ctx, so that a cancelled batch still stores its runs.
func (s *segmenter) start(ctx context.Context) {
	ctx, s.abort = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(s.done)
		ticker := time.NewTicker(segmentInterval)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-s.wake:
			case <-s.closing:
				last = true
			}
			if err := s.flush(ctx); err != nil {
				s.update(func() { s.state.Err = err })
				return
			}
		}
	}()
}

func (s *segmenter) close(ctx context.Context) error {
	s.closeOnce.Do(func() { close(s.closing) })
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	s.abort()
	<-s.done
	err := s.status().Err
	if errors.Is(err, context.Canceled) {
		err = fmt.Errorf("gave up waiting for the store: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.unstored > 0 {
		err = fmt.Errorf("%w; the last %s may be lost", err, plain.Count(s.unstored, "run"))
	}
	return err
}

func (s *segmenter) flush(ctx context.Context) error {
	s.together.Lock()
	s.mu.Lock()
	lines := s.pending
	s.pending, s.writingBytes, s.pendingBytes = nil, s.pendingBytes, 0
	s.mu.Unlock()
	s.together.Unlock()
	if len(lines) == 0 {
		return nil
	}
	if err := s.write(ctx, lines); err != nil {
		return err
	}
	s.update(func() {
		s.writingBytes = 0
		s.state.Written += len(lines)
		for _, l := range lines {
			switch l := l.(type) {
			case *reserveLine:
				s.state.Reserved = l.ID
			case *runLine:
				s.unstored--
			}
		}
	})
	return nil
}

// write stores the lines as one segment. It adds a checkpoint at the end, or just before a seal.
func (s *segmenter) write(ctx context.Context, lines []line) error {
	end := len(lines)
	checkpoint := &checkpointLine{head: head{Type: typeCheckpoint}, UnixMS: time.Now().UnixMilli()}
	if seal, ok := lines[end-1].(*sealLine); ok {
		end, checkpoint.UnixMS = end-1, seal.EndedMS
	}
	checkpoint.Lines = s.lines + end
	// A seal that is timestamped comes alone, and names the checkpoint that ends the segment before.
	if seal, ok := lines[0].(*sealLine); !ok || seal.Timestamp == nil {
		lines = slices.Insert(lines, end, line(checkpoint))
	}

	var segment bytes.Buffer
	s.zip.Reset(&segment)
	var text []byte
	var texts [][]byte
	var bases []record.Digest
	prev := s.head
	for i, l := range lines {
		if len(texts) == 0 {
			// Sources may be a gigabyte together, so few are encoded at once.
			ahead := lines[i:]
			if kind := l.header().Type; kind == typePlan || kind == typeSources {
				ahead = ahead[:min(len(ahead), runtime.GOMAXPROCS(0))]
			}
			var err error
			if texts, err = s.encode(ahead); err != nil {
				return err
			}
		}
		text, texts = link(text[:0], texts[0], prev), texts[1:]
		if _, ok := l.(signedLine); ok {
			text = sign(text, s.key)
		}
		if prev = record.Sum(text); fixesTrials(l.header().Type) {
			bases = append(bases, prev)
		}
		text = append(text, '\n')
		if _, err := s.zip.Write(text); err != nil {
			return err
		}
	}
	if err := s.zip.Close(); err != nil {
		return err
	}
	if err := s.create(ctx, segmentName(s.segments+1), segment.Bytes()); err != nil {
		return err
	}
	s.segments, s.lines, s.head = s.segments+1, s.lines+len(lines), prev
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bases = append(s.bases, bases...)
	return nil
}

// encode signs the receipts and encodes the lines on every core. Only the chain is sequential.
func (s *segmenter) encode(lines []line) ([][]byte, error) {
	texts := make([][]byte, len(lines))
	step := runtime.GOMAXPROCS(0)
	var group errgroup.Group
	for first := range min(step, len(lines)) {
		group.Go(func() (err error) {
			for i := first; i < len(lines) && err == nil; i += step {
				if texts[i], err = s.format.encodeLine(lines[i], s.key); err == nil {
					err = checkWritten(texts[i])
				}
			}
			return err
		})
	}
	return texts, group.Wait()
}

// checkEncoding refuses a line that would not be read back as it is, such as one
// with text that is not UTF-8. Only these lines hold text that no rule has checked.
func (s *segmenter) checkEncoding(l line) error {
	run, isRun := l.(*runLine)
	if kind := l.header().Type; kind != typeRoom && kind != typeStart && kind != typeRound && (!isRun || run.Asked == nil) {
		return nil
	}
	text, err := s.format.encodeLine(l, s.key)
	if err != nil {
		return err
	}
	_, err = s.format.decodeLine(text, true)
	return cmp.Or(checkWritten(text), err)
}

func (s *segmenter) setDue(due time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.due = due
}

// create stores an object, and keeps trying while the store is unavailable.
func (s *segmenter) create(ctx context.Context, name string, data []byte) error {
	s.setDue(time.Now().Add(writeTime + time.Duration(len(data)/slowRate)*time.Second))
	defer s.setDue(time.Time{})
	policy := retry.Policy{First: 100 * time.Millisecond, Max: 3 * time.Second, Deadline: time.Now().Add(maxOutage)}
	return policy.Do(ctx, func() error {
		if err := s.store.Create(ctx, name, data); err != nil {
			return fmt.Errorf("storing %s: %w", name, err)
		}
		s.update(func() { s.state.Outage = nil })
		return nil
	}, func(err error) (time.Duration, bool) {
		// Until the plan is stored no run is at stake, and the caller decides how long to wait.
		if !errors.Is(err, ErrUnavailable) || s.segments == 0 {
			return 0, false
		}
		s.update(func() { s.state.Outage = err })
		return 0, true
	})
}
