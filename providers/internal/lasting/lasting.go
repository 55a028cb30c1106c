// Package lasting implements [providers.LastingSession] once, for every provider
// that can start a command in a running sandbox. The provider makes a [Sandbox],
// and keeps [InitArgv] running in it.
//
// Each call is one command, wrapped in a script that marks its progress on its own
// streams. The sandbox needs /proc, /bin/sh, and cat, chmod, head, mkdir and rm.
// What runs in it can forge a mark, and so misreport nothing but itself.
package lasting

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

const (
	// defaultMemoryBytes is for a sandbox whose session states no limit either.
	defaultMemoryBytes = 2 << 30
	// DefaultWorkdir is for a sandbox that has neither a work folder nor an image.
	DefaultWorkdir = "/work"
	// StartTime is how long a sandbox may take to start a command, and to write a file or read a call's files.
	StartTime = 2 * time.Minute
)

//go:embed init.sh
var initSh string

// InitArgv returns the command that signals a sandbox's processes, and as process 1 reaps them.
// It ends when its input does, or after lifetime.
func InitArgv(lifetime time.Duration) []string {
	return []string{"/bin/sh", "-c", initSh, "init", strconv.Itoa(int(lifetime.Seconds()))}
}

// A Command is what a sandbox is asked to start. Its Argv is short.
type Command struct {
	Argv []string
	// User is empty for the sandbox's own.
	User string
	// Stdin ends at the latest once the Exec has returned.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// An Exec starts a command as the leader of a new process group, and closes its input at the end of Stdin.
// It returns when both output streams have ended or ctx has. Many run at once. Its error counts only if
// the output lacks its marks, and nil then says that the command was killed inside the sandbox.
type Exec func(ctx context.Context, c Command) error

// A Sandbox is a provider's running sandbox.
type Sandbox struct {
	// Instance and Environment are as in [providers.Answer].
	Instance, Environment string
	Workdir               string
	Exec                  Exec
	// Init is the input of [InitArgv], and Gone is closed when that has ended.
	Init io.Writer
	Gone <-chan struct{}
	// HostFailure returns an error if the host has failed, or has stopped the sandbox.
	HostFailure func() error
	// Destroy ends the sandbox, and with it any write to Init. It is called once.
	Destroy func() error

	// The rest may be left out.

	// UnknownUser is set in a sandbox with root and other users. It matches what the host says of a user that it lacks.
	UnknownUser *regexp.Regexp
	// Entrypoint is the image's, which starts in EntryFolder.
	Entrypoint  []string
	EntryFolder string
	// KilledForMemory reports whether a process, or the whole sandbox, has been killed for memory since then.
	KilledForMemory func(since time.Time) bool
	// Limit returns which other limit has ended the sandbox, if one has.
	Limit func() error
}

// An Order is a sandbox that a call asks for, with its defaults filled in.
type Order struct {
	record.Sandbox
	// Archive is the content of the file that Context names.
	Archive record.Bytes
	// Lifetime is what is left of the session's. It starts once the sandbox has run a first command.
	Lifetime time.Duration
}

// OwnImage reports whether the order is for the room's own system.
func (o *Order) OwnImage() bool { return o.Image == "" && o.Context == "" }

// A Maker starts a sandbox. If it fails, nothing is left.
type Maker func(ctx context.Context, order Order) (*Sandbox, error)

// Open returns a session, whose first call starts its sandbox.
func Open(spec providers.SessionSpec, start Maker) providers.LastingSession {
	return &session{spec: spec, start: start, left: spec.Lifetime}
}

// Decline returns a [providers.Declined] fault.
func Decline(format string, args ...any) error {
	return &providers.FaultError{Kind: providers.Declined, Err: fmt.Errorf(format, args...)}
}
