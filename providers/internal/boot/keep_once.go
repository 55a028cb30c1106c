package boot

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/posix"
)

// unpackOnce turns its first two arguments back into scripts, and has the first start the second.
const unpackOnce = `keeper_shield=$(printf "$1") keeper_script=$(printf "$2"); shift 2; set -- "$keeper_script" "$@"; eval "$keeper_shield"`

// packedOnce holds the two scripts as formats for printf, without their comments, since a pod's command travels in a URL.
var packedOnce = sync.OnceValue(func() (formats []string) {
	for _, script := range []string{keepShieldSh, keepSh + keepOnceSh} {
		var code strings.Builder
		for line := range strings.Lines(script) {
			if line = strings.TrimLeft(line, "\t"); line[0] != '#' && line[0] != '\n' {
				code.WriteString(line)
			}
		}
		formats = append(formats, strings.Trim(posix.Format(code.String()), "'"))
	}
	return formats
})

// Command is [Launch.Argv], inside the launch's keeper if it has one. No argument of a keeper's holds a line break.
func (l *Launch) Command() []string {
	if l.keeper == nil {
		return l.Argv()
	}
	// The keeper removes the payload's file, and hands it on as stdin.
	options := l.options
	options.PayloadFile = ""
	return slices.Concat([]string{"sh", "-c", unpackOnce, "fanseal"}, packedOnce(), l.keeper.arguments(),
		[]string{cmp.Or(l.options.PayloadFile, "-")}, newLaunch(options, l.token).Argv())
}

// LeftClean reports whether [Launch.Command] has left its sandbox fit for another job. Call it after
// [Launch.Wait]. gone is closed when the command has ended, and exitCode is set by then.
func (l *Launch) LeftClean(ctx context.Context, gone <-chan struct{}, exitCode *int) bool {
	l.mu.Lock()
	exited := l.reported() && l.why == "exit" && !l.flooded()
	l.mu.Unlock()
	if l.keeper == nil || !exited {
		return false
	}
	select {
	case <-gone:
		return l.keeper.room.accept(*exitCode)
	case <-time.After(CleanTime):
	case <-ctx.Done():
	}
	return false
}
