package boot

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers/internal/mark"
)

// An Init is a [Keeper] that is process 1 of its sandbox, and takes the jobs on its stdin.
type Init struct {
	keeper  *Keeper
	options Options
	// said gets the words of the keeper's mark once it has come on both streams.
	said chan string

	mu     sync.Mutex
	launch *Launch
	// secret is what the keeper will say when the sandbox is clean, and heard counts the streams that have it.
	secret string
	heard  int
}

// firstSecret is said before any program has run.
const firstSecret = "ready"

// NewInit returns the keeper of a new sandbox, whose jobs all have these options.
func (k *Keeping) NewInit(options Options) *Init {
	keeper := k.New()
	return &Init{keeper: keeper, options: options, said: make(chan string, 1), launch: keeper.Launch(options), secret: firstSecret}
}

// Command returns what to start in the sandbox, and where its output goes. It ends with its stdin, or after its lifetime.
func (i *Init) Command(lifetime time.Duration) (argv []string, stdout, stderr io.Writer) {
	each := i.launch.Argv()
	if i.options.ShellParent {
		each = i.launch.child()
	}
	return slices.Concat(
		[]string{"sh", "-c", keepShieldSh, "fanseal", CountKillsSh + reportSh + keepSh + keepInitSh}, i.keeper.arguments(),
		[]string{fmt.Sprint(int64(lifetime.Seconds()) + 1), strconv.FormatBool(i.options.ShellParent)}, Env(), []string{"--"}, each,
	), i.stream((*Launch).Stdout), i.stream((*Launch).Stderr)
}

// Ready reports whether the keeper has shown the sandbox clean: at its start, or after the last job.
func (i *Init) Ready(ctx context.Context, gone <-chan struct{}) bool {
	var words string
	select {
	case words = <-i.said:
	case <-gone:
		if len(i.said) > 0 {
			words = <-i.said
		}
	case <-ctx.Done():
	}
	if digits, found := strings.CutPrefix(words, "unfit "); found {
		code, _ := strconv.Atoi(digits) // any other code gives no reason
		i.keeper.room.accept(code)
	}
	return strings.HasPrefix(words, "clean ")
}

// Next returns the launch for the next job. Call it only after [Init.Ready].
func (i *Init) Next() *Launch {
	i.mu.Lock()
	defer i.mu.Unlock()
	last := i.secret
	i.launch, i.secret, i.heard = i.keeper.Launch(i.options), rand.Text(), 0
	i.launch.header = []byte("\n" + last + "\n" + i.secret + "\n")
	return i.launch
}

// An initStream takes the keeper's own marks out of one of its outputs, and leaves the rest to the current launch.
type initStream struct {
	init    *Init
	scanner *mark.Scanner
}

func (i *Init) stream(of func(*Launch) io.Writer) io.Writer {
	pass := func(data []byte) { _, _ = of(i.launch).Write(data) } // a launch takes all
	return &initStream{i, mark.NewScanner(i.keeper.token+"-keeper", pass, i.mark)}
}

func (i *Init) mark(words string) bool {
	if words != "clean "+i.secret && (i.secret != firstSecret || !strings.HasPrefix(words, "unfit ")) {
		return false
	}
	if i.heard++; i.heard == 2 {
		i.said <- words
	}
	return true
}

func (s *initStream) Write(data []byte) (int, error) {
	s.init.mu.Lock()
	defer s.init.mu.Unlock()
	s.scanner.Scan(data)
	return len(data), nil
}
