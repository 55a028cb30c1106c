package boot

import (
	"context"
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// The engines of node and bun, on which the context server runs.
const (
	V8             record.Engine = "v8"
	JavaScriptCore record.Engine = "javascriptcore"
)

const (
	// oldestNode is the first major version of node that the context server runs on.
	oldestNode = 20
	// GarbageBytes is what a context server may hold of earlier runs, on top of a job's limit.
	GarbageBytes = 32 << 20
	// headStart is how long a script runs before it is looked at. A look costs as much as a short run.
	headStart = 20 * time.Millisecond
	// readyTime is how long the server may take to be rid of a run. A script that has caught its own exit may never let it.
	readyTime = 500 * time.Millisecond
)

var (
	//go:embed contexts.js
	contextsJS string
	//go:embed context.js
	contextJS string

	serverScript = sync.OnceValue(func() string {
		quoted := func(text string) string { return string(record.AppendQuoted(nil, text)) }
		return strings.NewReplacer("CONTEXT_JS", quoted(contextJS), "UNCAUGHT_JS", quoted(engine.UncaughtSource),
			"BARE_JS", quoted(guest.BareRunner()), "BARE_MARK", quoted(engine.BareMark)).Replace(contextsJS)
	})
)

// A server is the state of a launch that runs many scripts, each in a new context of one process.
//
// Its payload is one field, the script. Beside start and end, it has three marks:
//
//	took TIME   before end: the run's processor time
//	ready       after end: nothing of the run is left, and it takes another
//	spent       after end: it has grown too large to go on
//
// It has a shell parent, which reports its death as it would a program's.
type server struct {
	// settled takes a value for each mark that follows a run's end.
	settled       chan struct{}
	ready, broken bool
}

// NewServer returns a launch that runs one script after another, each in a new context.
// Its options must name [Options.Contexts]. Call [Launch.Again] after each answer.
func NewServer(options Options) *Launch {
	options.ShellParent = true
	l := New(options)
	l.server = &server{settled: make(chan struct{}, 1)}
	return l
}

// IsServer reports whether the launch is from [NewServer].
func (l *Launch) IsServer() bool { return l.server != nil }

// ContextEngine returns the engine on which a job could run in a context, or "" if it needs a process of its own.
func (f Facts) ContextEngine(config providers.Config, job providers.Job) record.Engine {
	if !job.Shared || job.WantsNode || job.Request.Kind != record.KindJavaScript || needsScript(job) || usesCommand(config, job.Language) {
		return ""
	}
	return f.Contexts
}

// ServesContexts reports whether node of this version, such as 22.1.0, can be the context server.
func ServesContexts(nodeVersion string) bool {
	digits, _, _ := strings.Cut(nodeVersion, ".")
	major, err := strconv.Atoi(digits)
	return err == nil && major >= oldestNode
}

// serverCommand returns the server's variables, "--" and its arguments.
func (l *Launch) serverCommand() []string {
	o := &l.options
	program := o.interpreter(guest.Lookup(record.JavaScript))[0]
	// Unless an engine knows the limit, it lets garbage grow past it.
	heapBytes := o.MemoryBytes + GarbageBytes/2
	argv := []string{
		"--", program, "--max-semi-space-size=4", "--max-old-space-size=" + strconv.FormatInt(heapBytes>>20, 10),
		// Without the first, import() would fail with an error of the server's own realm.
		"--experimental-vm-modules", "--no-warnings", "--expose-gc",
	}
	if o.Contexts == JavaScriptCore {
		argv = []string{
			"DO_NOT_TRACK=1", "BUN_RUNTIME_TRANSPILER_CACHE_PATH=0", "BUN_JSC_forceRAMSize=" + strconv.FormatInt(heapBytes, 10),
			"--", program, "--no-install",
		}
	}
	return append(argv, "-e", serverScript(), strconv.Itoa(GarbageBytes), l.token)
}

// serverMark takes the marks that mean something else from a server, and reports whether this is one.
func (s *stream) serverMark(text string) bool {
	l := s.launch
	switch word, rest, _ := strings.Cut(text, " "); {
	case s.ended:
		l.server.ready = true
		l.server.broken = l.server.broken || text != "ready"
		select {
		case l.server.settled <- struct{}{}:
		default:
		}
	case word == "took":
		took, _ := time.ParseDuration(rest) // the looks from outside still count
		l.reaped = max(took, 0)
	case word == "cpu": // the parent's figure covers all the runs, and shows that the server is dead
		l.server.broken = true
	default:
		return false
	}
	return true
}

// runUnwatched gives a script its head start, and reports whether it is over.
func (l *Launch) runUnwatched(ctx context.Context, gone <-chan struct{}) (took time.Duration, over bool) {
	began := time.Now()
	select {
	case <-time.After(headStart):
		return time.Since(began), false
	case <-l.done:
	case <-gone:
	case <-ctx.Done():
	}
	return time.Since(began), true
}

// settle completes a script's usage, and waits for the server to be rid of it.
func (l *Launch) settle(ctx context.Context, gone <-chan struct{}) {
	l.mu.Lock()
	l.usage.CPU = max(l.usage.CPU, l.reaped)
	pending := l.reported() && !l.server.broken
	l.mu.Unlock()
	if pending {
		select {
		case <-l.server.settled:
		case <-time.After(readyTime):
		case <-gone:
		case <-ctx.Done():
		}
	}
}

// Again prepares the launch for another job, and reports whether it can take one. Only a server can.
func (l *Launch) Again() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server == nil || !l.server.ready || l.server.broken {
		return false
	}
	*l.server = server{settled: make(chan struct{}, 1)}
	l.reset()
	return true
}
