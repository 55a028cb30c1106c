package child

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/providers/internal/confine"
	"github.com/fanseal/fanseal/record"
)

const (
	// watchEvery is how often a long run's output is sent and its memory checked.
	watchEvery = 20 * time.Millisecond
	// A heartbeat fails once the parent is gone, which ends the child on any system.
	heartbeatEvery = time.Second
	maxStackBytes  = 256 << 20
	// compileBytes bounds the memory of a child until it has loaded its engine.
	compileBytes = shadowFactor * 8 << 30
)

// A Loader makes a child's engine from its room's [Setup].
type Loader func(Setup) (engine.Engine, error)

// ServeIfChild returns at once unless this process was started as a child.
// Then it serves with the loader of its provider, and exits.
func ServeIfChild(loaders map[string]Loader) {
	if len(os.Args) != 3 || os.Args[1] != marker || loaders[os.Args[2]] == nil {
		return
	}
	// The parent decides when a run ends, even if a signal goes to all its processes.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	time.Local = time.UTC
	s := &server{in: newFrameReader(os.Stdin, maxJobBytes)}
	s.decoder = gob.NewDecoder(&s.message)
	err := s.serve(loaders[os.Args[2]])
	if !errors.Is(err, io.EOF) {
		s.finish(frameFailure, fmt.Appendf(nil, "%.1000s", err))
	}
	os.Exit(0)
}

type server struct {
	in     *frameReader
	engine engine.Engine
	timer  *time.Timer
	// decoder reads the values that the frames add to message.
	message bytes.Buffer
	decoder *gob.Decoder

	// mu guards the rest, which a run shares with its watcher.
	mu       sync.Mutex
	pending  []byte
	heap     heapWatch
	running  bool
	lastBeat time.Time
	// cpuBefore is the processor time that the child had used before this job.
	cpuBefore time.Duration
	slept     time.Duration
}

func (s *server) serve(load Loader) error {
	_, payload, err := s.in.next()
	if err != nil {
		return err
	}
	var setup Setup
	if err := s.decode(payload, &setup); err != nil {
		return err
	}
	_ = confine.LimitData(0, compileBytes) // the lock reports a system that has no such limit
	debug.SetMaxStack(maxStackBytes)
	if s.engine, err = load(setup); err != nil {
		return err
	}
	// On more processors the collector would take CPU from the other children.
	runtime.GOMAXPROCS(1)
	if e, ok := s.engine.(engine.Native); ok && e.Native() {
		// The watcher needs a processor of its own, and a collection would stop it for good.
		runtime.GOMAXPROCS(2)
		s.heap.manual = true
	}
	s.heap.start(!s.engine.BoundsMemory())
	s.timer = time.AfterFunc(watchEvery, s.watch)
	hello, err := json.Marshal(ready{Identity: s.engine.Identity(), Lock: confine.Self()})
	if err != nil {
		return err
	}
	s.finish(frameReady, hello)
	for {
		kind, payload, err := s.in.next()
		if err != nil {
			return err
		}
		if kind != frameJob || len(payload) < 8 {
			return errors.New("the parent sent no job")
		}
		job := engine.Job{MemoryBytes: int64(binary.BigEndian.Uint64(payload))}
		if setup.ModulePath == "" {
			job.Code = string(payload[8:])
		} else {
			job.Request = new(record.Request)
			err = s.decode(payload[8:], job.Request)
		}
		if err == nil {
			err = s.run(job)
		}
		if err != nil {
			return err
		}
	}
}

func (s *server) decode(payload []byte, value any) error {
	s.message = *bytes.NewBuffer(payload)
	return s.decoder.Decode(value)
}

func (s *server) run(job engine.Job) error {
	s.mu.Lock()
	s.running, s.lastBeat = true, time.Now()
	s.heap.setLimit(job.MemoryBytes)
	s.cpuBefore, s.slept = ownCPU(), 0
	s.timer.Reset(watchEvery)
	s.mu.Unlock()

	job.Stdout, job.Stderr, job.Sleep, job.Output = stream{s, frameStdout}, stream{s, frameStderr}, s.sleep, s.output
	outcome, err := s.evaluate(job)
	if errors.Is(err, syscall.ENOMEM) {
		return err
	} else if err != nil {
		// The same program breaks the engine every time, so this is its result.
		reason, _, _ := strings.Cut(err.Error(), "\n")
		fmt.Fprintf(job.Stderr, "the engine failed on this program, which may run in a room with another engine: %.300s\n", reason)
		outcome.ExitCode = 1
	}

	s.mu.Lock()
	over, tooLarge := s.heap.check()
	s.heap.tidy()
	s.reportCPU()
	s.mu.Unlock()
	var flags byte
	if outcome.OutOfMemory || over {
		flags |= flagOutOfMemory
	}
	if tooLarge || err != nil {
		flags |= flagReplace
	}
	s.finish(frameDone, []byte{outcome.ExitCode, flags})
	return nil
}

// evaluate runs a job, and turns the engine's panic into an error.
func (s *server) evaluate(job engine.Job) (_ engine.Outcome, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	debug.SetPanicOnFault(true)
	return s.engine.Run(job)
}

func (s *server) reportCPU() {
	s.pending = binary.BigEndian.AppendUint64(appendHeader(s.pending, frameCPU, 8), uint64(ownCPU()-s.cpuBefore))
}

// sleep reports what the guest asked for, and not what a busy machine made of it.
func (s *server) sleep(total time.Duration) {
	for ; total > 0; total -= watchEvery {
		step := min(total, watchEvery)
		time.Sleep(step)
		s.mu.Lock()
		s.slept += step
		s.pending = binary.BigEndian.AppendUint64(appendHeader(s.pending, frameSlept, 8), uint64(s.slept))
		s.mu.Unlock()
	}
}

func (s *server) output(path string) io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = appendFrame(s.pending, frameFile, []byte(path))
	return stream{s, frameContent}
}

// finish sends the frame that ends an exchange.
func (s *server) finish(kind frameKind, payload []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running {
		s.running = false
		s.timer.Stop()
	}
	s.pending = appendFrame(s.pending, kind, payload)
	s.flush()
}

// watch checks a long run's memory, and sends its output so far, which a kill would lose.
func (s *server) watch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		return
	}
	if over, _ := s.heap.check(); over {
		s.pending = appendFrame(s.pending, frameDone, []byte{0, flagOutOfMemory})
		s.flush()
		return // the parent kills a child that says this
	}
	if time.Since(s.lastBeat) >= heartbeatEvery {
		s.lastBeat = time.Now()
		s.reportCPU()
	}
	s.flush()
	s.timer.Reset(watchEvery)
}

func (s *server) flush() {
	if len(s.pending) == 0 {
		return
	}
	if _, err := os.Stdout.Write(s.pending); err != nil {
		os.Exit(1) // the parent is gone
	}
	s.pending = s.pending[:0]
}

// A stream holds output back, so that a short run answers in one write.
type stream struct {
	*server
	kind frameKind
}

func (s stream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for rest := text; len(rest) > 0; {
		size := min(len(rest), chunkBytes)
		s.pending, rest = appendFrame(s.pending, s.kind, rest[:size]), rest[size:]
		if len(s.pending) >= chunkBytes {
			s.flush()
		}
	}
	return len(text), nil
}
