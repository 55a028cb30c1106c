// Package boot is the one way a [providers.Job] is run inside a sandbox that has
// an interpreter or sh. The provider supplies a way to start a command there; boot
// supplies the command, its input, and the reading of its output:
//
//	launch := boot.New(facts.Options(config, job))
//	// Start launch.Argv() in the sandbox and copy its output to launch.Stdout()
//	// and launch.Stderr(). Close gone when it has ended and all is copied.
//	payload, err := launch.Payload(job)
//	// Write payload to its stdin, in the background. No EOF is needed.
//	launch.Wait(ctx, gone, look)
//	answer, err := launch.Answer(ctx, boot.Evidence{...})
//	// Destroy the sandbox, whatever happened.
//
// The command depends only on the options, so it may be started long before there
// is a job. No argument of a supervised command holds a line break.
//
// # Inside the sandbox
//
// The runner reads the payload, writes a project's files to $TMPDIR/work (or
// /tmp/work, or a fresh folder beside it if that exists), and runs the script in
// its own process. Its parent sets the environment and reports how it ended. The
// default parent is a supervisor, which also applies the job's time, memory and
// output limits, and needs no shell. [Options.ShellParent] puts sh in its place,
// for a provider that applies the limits from outside. Each [guest.Language]
// brings its own runner and supervisor.
//
// A command, and any job with variables, outputs or large files, has sh for its runner.
// That prepares the work folder, and is then replaced by the program. For outputs it
// leaves a script at $TMPDIR/.TOKEN, which the parent runs after a success, once it has
// ended what the program left running. Under a shell parent that counts as the program's time.
//
// # Marks
//
// Runner and parent speak through marks in stdout and stderr (see package mark):
//
//	start                         the program's output begins, and its time
//	used WALL CPU ASLEEP UNSEEN   a supervisor's [meter.Usage], in milliseconds
//	cpu TIME...                   a shell parent's processor time, with the interpreter's start
//	files                         the rest of stdout is the outputs; see collect.sh
//	end CODE WHY                  the program is over; WHY is exit, signal, time or memory
//
// An end mark shows that the sandbox outlived the program, so an exit with 124
// or 137 is not mistaken for a kill, and nobody waits for the sandbox to stop or
// for a stray child to close the pipes. The provider's own exit code is never
// used. A program can find the token and forge a mark, which gains it nothing:
// it may already choose its output and its exit code.
//
// # Memory
//
// The limit is for all of a program's processes together, and pages that they
// share count once. If any of them is killed for memory, the run ends with
// [record.EndMemory], whatever the others go on to do. So each parent compares the
// kernel's count of such kills before and after the program.
//
// # Facts
//
// [Probe] finds out which languages a sandbox has, and what its kernel is.
// [Facts.Engines] and [Facts.Options] say what a room then offers, and how.
package boot

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers/internal/mark"
	"github.com/fanseal/fanseal/providers/internal/meter"
	"github.com/fanseal/fanseal/record"
)

var (
	//go:embed parent.sh
	parentSh string
	//go:embed report.sh
	reportSh string
)

// CountKillsSh defines the shell function count_kills.
//
//go:embed kills.sh
var CountKillsSh string

const (
	// StartTime is the longest [Launch.Wait] waits for the program to start.
	StartTime = 30 * time.Second
	// Grace is how long past a run's longest time [Launch.Wait] waits for a supervisor's report.
	Grace = 3 * time.Second
)

// Env is what every program finds in its environment, beside the sandbox's own variables.
func Env() []string {
	env := []string{"LANG=C.UTF-8", "TZ=UTC"}
	for _, language := range guest.Languages {
		env = append(env, language.Env...)
	}
	return env
}

// Options say how programs of one language are started. [Facts.Options] fills in the usual ones.
type Options struct {
	Language record.Language
	// Paths are those of the interpreters that the sandbox's search path would not find.
	Paths map[record.Language]string
	// Command, if set, runs the script in place of the language's interpreter.
	// The script's path is added to it. It needs sh and mkdir.
	Command []string
	// Script makes sh the runner, as Command does.
	Script bool
	// Mounted is set where the job's large files are at [LargeFolder]. Elsewhere they need [Launch.Upload].
	Mounted bool
	// Supervisor is the language of the supervisor. It defaults to Language.
	Supervisor record.Language
	// ShellParent makes sh the parent. That saves starting a second interpreter, and
	// leaves the limits to the provider and to [Launch.Wait].
	ShellParent bool
	// MemoryBytes is the limit that a shell parent tells the interpreter. A supervisor takes it from the job.
	MemoryBytes int64
	// Patient lets a starved run go on until [guest.LongestWall], and not only for [meter.Overtime].
	Patient bool
	// Lifetime, if set, is for a command that is process 1 of its sandbox. The
	// sandbox then outlives the program, until stdin is closed or this time is up.
	// A shell parent needs cat and sleep for that.
	Lifetime time.Duration
	// PayloadFile is where a supervisor finds the payload, for a provider with no stdin.
	PayloadFile string
	// Contexts is set if the job could also run under [NewServer], on this engine.
	Contexts record.Engine
}

// A Launch is one start of the command in one sandbox, for one job.
type Launch struct {
	options Options
	token   string
	// keeper is set in a sandbox that serves several jobs, and header is what it reads before the payload.
	keeper *Keeper
	header []byte
	// started and done are closed by the two functions, which may be called again.
	started, done           chan struct{}
	closeStarted, closeDone func()

	mu             sync.Mutex
	request        *record.Request
	stdout, stderr stream
	// code and why are the words of the end mark.
	code int
	why  string
	// usage is what Wait has measured, or else what a supervisor has reported.
	usage meter.Usage
	// reaped is the processor time by a shell parent, which covers a run that ended before any look.
	reaped time.Duration
	// server is set by [NewServer].
	server *server
	// forked is set by [Launch.Forked].
	forked bool
}

// New returns a launch that waits for its job.
func New(options Options) *Launch { return newLaunch(options, rand.Text()) }

func newLaunch(options Options, token string) *Launch {
	options.Supervisor = cmp.Or(options.Supervisor, options.Language)
	l := &Launch{options: options, token: token}
	for _, s := range []*stream{&l.stdout, &l.stderr} {
		s.launch, s.scanner = l, mark.NewScanner(l.token, s.keep, s.mark)
	}
	l.reset()
	return l
}

// reset clears all that belongs to one job.
func (l *Launch) reset() {
	l.started, l.done = make(chan struct{}), make(chan struct{})
	l.closeStarted = sync.OnceFunc(func() { close(l.started) })
	l.closeDone = sync.OnceFunc(func() { close(l.done) })
	l.request, l.code, l.why, l.usage, l.reaped = nil, 0, "", meter.Usage{}, 0
	l.stdout.capture = capture{early: mark.Buffer{Limit: maxEarlyBytes}}
	l.stderr.capture = l.stdout.capture
}

// Argv returns the command to start in the sandbox.
func (l *Launch) Argv() []string {
	o := &l.options
	lifetime := strconv.FormatInt(int64((o.Lifetime+time.Second-1)/time.Second), 10)
	rest := slices.Concat(Env(), []string{"--"}, l.child())
	if l.server != nil {
		rest = slices.Concat(Env(), l.serverCommand())
	}
	if o.ShellParent {
		return slices.Concat([]string{"sh", "-c", CountKillsSh + reportSh + parentSh, "fanseal", l.token, lifetime}, rest)
	}
	language := guest.Lookup(o.Supervisor)
	return slices.Concat(o.interpreter(language), language.SuperviseArgs, []string{l.token, lifetime, cmp.Or(o.PayloadFile, "-")}, rest)
}

func (o *Options) interpreter(language *guest.Language) []string {
	return []string{cmp.Or(o.Paths[language.Name], language.Interpreter)}
}

func (o *Options) scripted() bool { return o.Script || len(o.Command) > 0 }

// runner returns the command for an interpreter's runner, less its own arguments.
// A limit below zero is left for a supervisor to fill in, from the payload.
func (o *Options) runner(language *guest.Language, memoryBytes int64) []string {
	argv := o.interpreter(language)
	for _, arg := range language.RunArgs {
		if flag, wantsLimit := strings.CutSuffix(arg, guest.MemoryMiB); !wantsLimit || memoryBytes < 0 {
			argv = append(argv, arg)
		} else if memoryBytes > 0 {
			argv = append(argv, flag+strconv.FormatInt(max(memoryBytes>>20, 16), 10))
		}
	}
	return argv
}

// child returns the command that the parent starts.
func (l *Launch) child() []string {
	o, memoryBytes := &l.options, int64(-1)
	if o.scripted() {
		return []string{"sh", "-c", readScript}
	}
	if o.ShellParent {
		memoryBytes = o.MemoryBytes
	}
	return append(o.runner(guest.Lookup(o.Language), memoryBytes), l.token)
}
