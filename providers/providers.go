// Package providers defines the interface of a room: a kind of sandbox that
// runs each request in a fresh instance. Each subpackage implements it for one
// technology, and describes its rooms with a [Provider], which holds their [Opener].
//
// A program's fault is a result and a room's fault is an error. Whatever the
// guest does (throws, loops, floods, runs out of memory) Run returns an
// [Answer]. Every error is a [*FaultError], which says whether anything ran.
// Providers never retry a program; their caller decides that.
package providers

import (
	"context"
	"io"
	"time"

	"github.com/fanseal/fanseal/record"
)

// A Room runs jobs. Its methods may be called from many goroutines.
type Room interface {
	// Traits reports what the provider found out when the room was opened.
	Traits() record.Traits
	// Run runs one job in a sandbox that has never run anything else, unless the
	// job is [Job.Shared]. The caller runs at most Config.Concurrency at once.
	Run(ctx context.Context, job Job) (Answer, error)
	// Close destroys the sandboxes that wait for a job.
	Close() error
}

// An Opener checks a room's set-up, finds out its traits, and returns it ready
// for use. Its error says what is missing and how to fix it.
// ctx bounds the opening, not the room's life.
type Opener func(ctx context.Context, config Config) (Room, error)

// Limits bound a sandbox. Its time limit is in the request.
type Limits struct {
	MemoryBytes int64
	// OutputBytes bounds stdout, stderr and the artifacts, each on its own. A
	// program that goes over is stopped, and the first OutputBytes are kept.
	OutputBytes int64
}

// A Job is one request for a fresh sandbox.
//
// A javascript request is a script for the room's JavaScript engine. A project
// request has one step, such as "python3 .fanseal/main.py": the room writes the
// files into an empty work folder and there runs the step's last word, a path,
// with its own engine for Language. No shell is involved.
// For [record.Command] and [record.WASI] it runs the request's Argv instead.
type Job struct {
	Request  *record.Request
	Language record.Language
	Limits
	// LargeFiles is the folder on this host that holds the files which the request leaves apart, each under
	// its path, and nothing else. Jobs with the same such files have the same folder, and it lasts until the
	// room is closed. Any user can read it. The program must find them in its work folder, read-only.
	LargeFiles string
	// Stdout and Stderr, if set, get the program's output as it comes, in the rooms that can give it so.
	Stdout, Stderr io.Writer
	// Code is the same for the jobs that run the same code, whatever their parameters. Only those may
	// share a sandbox, and a job that leaves it zero shares none.
	Code record.Digest
	// Shared lets a room whose sandboxes are costly serve the job in one that has run the same code.
	Shared bool
	// WantsNode is set for a script that uses what only node has. A room that has node then gives it all of node.
	WantsNode bool
}

// Needs returns what the job demands of a room.
func (j Job) Needs() record.Needs {
	return record.Needs{
		Language:     j.Language,
		MinIsolation: j.Request.MinIsolation,
		Project:      j.Request.Kind == record.KindProject,
	}
}

// An Answer is what a program did. It passes [record.Result.Check].
type Answer struct {
	Result record.Result
	// Ending is Result.Ending(), except that an exit becomes [record.EndMemory]
	// if the room knows that the memory limit caused it.
	Ending record.Ending
	// Instance is the provider's ID for the sandbox.
	Instance string
	// Environment is set if it is known only once the sandbox runs. It replaces the room's.
	Environment string
	// Billed is a paid sandbox's life from creation to deletion. The runs that share one divide it.
	Billed time.Duration
	// CPU is the processor time of all the program's processes. It is zero if the room cannot tell.
	CPU time.Duration
}

// A SessionRoom is a room that can keep a sandbox open across calls. It does so
// when its traits list the language [record.Shell], [record.Processes] or [record.System].
type SessionRoom interface {
	Room
	// OpenSession starts a fresh sandbox with an empty work folder. An open
	// session takes the place of one concurrent Run. For a [LastingSession] it
	// starts nothing: the first call names a [record.Sandbox], and Workdir is not used.
	OpenSession(ctx context.Context, spec SessionSpec) (Session, error)
}

// A SessionSpec describes the sandbox of a session.
type SessionSpec struct {
	Needs record.Needs
	// Workdir is the absolute path of the work folder, the only place that lasts between calls.
	Workdir string
	// Lifetime is how long the session may last. The sandbox ends by itself soon after.
	Lifetime time.Duration
	Limits
}

// A Session is one open sandbox. Calls are made one at a time, except in a [LastingSession].
//
// Its lifetime is counted by the clock, unless it has a method Expired() bool. It then
// ends itself, having allowed for a busy machine, and Expired says whether it has.
type Session interface {
	// Call takes a project request. It writes the files, runs each step with
	// sh -c in the work folder until one fails, ends whatever they left
	// running, and reads the artifacts that exist.
	//
	// A step that hits a limit gives an answer, and the session goes on. A path
	// that leaves the work folder or cannot be written also gives an answer, with
	// the outcome [OutcomeRefused] and the reason in its detail. An error ends
	// the session.
	//
	// In a [record.Sandbox], any path may be used, and what a step leaves running stays.
	Call(ctx context.Context, request *record.Request) (Answer, error)
	// Close destroys the sandbox. It may be called more than once.
	Close() error
}

// OutcomeRefused is the outcome of a project request with a path that could not be used.
const OutcomeRefused = 2
