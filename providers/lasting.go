package providers

import (
	"context"
	"io"

	"github.com/fanseal/fanseal/record"
)

// A LastingSession is what a room opens for [record.Processes] or [record.System]. Its first call has a
// [record.Sandbox]. Files and processes last from call to call, paths may be absolute, and calls may overlap.
type LastingSession interface {
	Session
	// Stream is Call for a caller that watches. It also takes a request with a [record.Action].
	Stream(ctx context.Context, request *record.Request, streams Streams) (Answer, error)
}

// Streams let a caller follow one call. Each may be nil.
type Streams struct {
	// Stdout and Stderr get a process's output as it comes: exactly the bytes that its result will hold,
	// and before that is returned. For a process that is started, they are those of its [record.ActionStart].
	Stdout, Stderr io.Writer
	// Stop, once it is closed, kills the process of an exec or a wait, and gives up an input. The call still gets its answer.
	Stop <-chan struct{}
}

// A Refusal ends the detail of a lasting session's [OutcomeRefused], where the cause is one that a caller can act on.
type Refusal string

// The refusals. A missing file is none: its read has no artifact.
const (
	NoPermission Refusal = "permission denied"
	IsFolder     Refusal = "is a folder"
	NotFolder    Refusal = "not a folder"
	NoSpace      Refusal = "no space left"
	NoUser       Refusal = "no such user"
	// NoSwitch is a sandbox that has only one user.
	NoSwitch Refusal = "this room cannot change users"
	// NoProcess is a name that no running process has, or a process that takes no more input.
	NoProcess Refusal = "no such process"
)
