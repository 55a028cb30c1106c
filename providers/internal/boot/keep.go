package boot

import (
	"crypto/rand"
	_ "embed"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/fanseal/fanseal/providers"
)

var (
	//go:embed keep.sh
	keepSh string
	//go:embed keep_shield.sh
	keepShieldSh string
	//go:embed keep_init.sh
	keepInitSh string
	//go:embed keep_once.sh
	keepOnceSh string
)

const (
	// CleanTime is how long a keeper has to show that its sandbox is clean.
	CleanTime = 10 * time.Second
	// exitClean is the exit code of a keeper of one run that has done so.
	exitClean = 70
)

// unfit says, by a keeper's exit code, why no run could be shown to leave its sandbox clean.
var unfit = map[int]string{
	71: "programs run as root, or could become root: use an image with another user, and with util-linux",
	72: "shared memory and queues cannot be seen there: use an image with unshare, from util-linux",
	73: "a program could hide in the memory of a process that stays: set kernel.yama.ptrace_scope=1, or allow user namespaces",
	74: "/tmp cannot be shown empty: give it the mode 1777, and let its user remove what is uploaded there",
	75: "a sandbox's state cannot be read: use an image with grep and GNU find",
}

// Keeping makes one room's keepers, until one of them finds that the room's sandboxes cannot be cleaned.
type Keeping struct {
	// Facts are the room's, and Notice tells its operator.
	Facts  *Facts
	Notice func(format string, args ...any)

	stopped atomic.Bool
}

// Keeps reports whether a job gets a sandbox with a keeper.
func (k *Keeping) Keeps(job providers.Job) bool {
	if !job.Shared || job.Code.IsZero() {
		return false
	}
	if !k.Facts.Shell {
		k.stop("the image lacks sh and its usual tools")
	}
	return !k.stopped.Load()
}

func (k *Keeping) stop(reason string) {
	if !k.stopped.Swap(true) {
		k.Notice("despite fresh: program, each run gets a new sandbox, because %s", reason)
	}
}

// accept reports whether a keeper's exit code says that its sandbox is clean.
func (k *Keeping) accept(exitCode int) bool {
	if reason := unfit[exitCode]; reason != "" {
		k.stop(reason)
	}
	return exitCode == exitClean
}

// A Keeper runs one job after another in one sandbox, each in a new process. After each it kills
// what is left, empties /tmp, /dev/shm and /dev/mqueue, and checks that nothing else has changed.
//
// It is a shell that runs as the programs' own user, but that they cannot trace. Where a service starts
// each command, one goes around each: see [Keeper.Launch]. Elsewhere it is process 1: see [Keeping.NewInit].
type Keeper struct {
	room  *Keeping
	token string
	runs  int
}

// New returns the keeper of a new sandbox.
func (k *Keeping) New() *Keeper { return &Keeper{room: k, token: rand.Text()} }

// Launch returns the launch for the sandbox's next job. With no keeper it is [New].
func (k *Keeper) Launch(options Options) *Launch {
	if k == nil {
		return New(options)
	}
	k.runs++
	launch := newLaunch(options, k.token)
	launch.keeper = k
	return launch
}

// arguments are the first of every keeper's.
func (k *Keeper) arguments() []string {
	return []string{k.token, strconv.FormatBool(k.room.Facts.GVisor())}
}
