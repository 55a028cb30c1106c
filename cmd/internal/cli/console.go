// Package cli is what the commands share: flags, exit codes,
// keys, progress, and running or checking a batch. It links no container,
// cloud or queue client; package wiring adds those.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/providers/embedded"
)

// An ExitCode is part of the commands' contract.
type ExitCode int

// The exit codes.
const (
	OK ExitCode = iota
	// Finding is a disagreement, a regression, a failed control, or a batch in which every trial failed.
	Finding
	// Usage is bad usage or input: nothing ran. An error with no code of its own has this one.
	Usage
	// Incomplete is a batch that can be resumed.
	Incomplete
	// Unverified is a bundle, page or receipt that failed a check.
	Unverified
)

type exitError struct {
	code ExitCode
	error
}

func (e *exitError) Unwrap() error { return e.error }

// Errorf returns an error that ends the command with this code.
func (c ExitCode) Errorf(format string, args ...any) error {
	return &exitError{code: c, error: fmt.Errorf(format, args...)}
}

// CodeOf returns the exit code for a command's error.
func CodeOf(err error) ExitCode {
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return OK
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return Usage
}

// A Console is a command's streams. Results go to Out. Writing to the Console
// itself goes to stderr, as text that is safe for a terminal.
type Console struct {
	Name string
	In   io.Reader
	Out  io.Writer
	Err  io.Writer

	mu sync.Mutex
	// bar is the progress line now on the terminal.
	bar string
	// firstToSay maps each notice of a room, without its name, to the room that gave it first.
	firstToSay sync.Map
}

const clearLine = "\r\x1b[K"

func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := plain.Block(string(p))
	if c.bar != "" {
		text = clearLine + text + c.bar
	}
	_, err := io.WriteString(c.Err, text)
	return len(p), err
}

// Notice tells the operator something, in one line.
func (c *Console) Notice(text string) { fmt.Fprintf(c, "%s: %s\n", c.Name, plain.Text(text)) }

// Noticef is Notice with a format.
func (c *Console) Noticef(format string, args ...any) { c.Notice(fmt.Sprintf(format, args...)) }

// Printf writes a result.
func (c *Console) Printf(format string, args ...any) {
	fmt.Fprint(c.Out, plain.Block(fmt.Sprintf(format, args...)))
}

func (c *Console) setBar(bar string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bar != c.bar {
		c.bar = bar
		fmt.Fprint(c.Err, clearLine+bar)
	}
}

// Main runs a command and exits. The first interrupt ends the command's context; a second ends the process.
func Main(name string, command func(ctx context.Context, console *Console, args []string) error) {
	embedded.ServeIfChild()
	// With a small heap, Go would collect garbage hundreds of times a second.
	// The ballast makes the heap look larger, and is never touched, so it takes no memory.
	ballast := make([]byte, 32<<20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	console := &Console{Name: name, In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	err := command(ctx, console, os.Args[1:])
	runtime.KeepAlive(ballast)
	code := CodeOf(err)
	if code != OK {
		fmt.Fprintf(console, "%s: %s\n", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	os.Exit(int(code))
}

// CommandLine returns words as a line to paste into a shell, without any URL's password.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = plain.Word(withoutPassword(word))
	}
	return strings.Join(quoted, " ")
}

func withoutPassword(word string) string {
	scheme, rest, isURL := strings.Cut(word, "://")
	if !isURL {
		return word
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if user, _, both := strings.Cut(rest[:at], ":"); both {
			rest = user + ":PASSWORD" + rest[at:]
		} else if os.Getenv("FANSEAL_REDIS_PASSWORD") == "" {
			// With no password in the environment, the one word before the @ is the password.
			rest = "PASSWORD" + rest[at:]
		}
	}
	if address, query, ok := strings.Cut(rest, "?"); ok {
		values, _ := url.ParseQuery(query)
		for name := range values {
			if strings.Contains(strings.ToLower(name), "password") {
				values.Set(name, "PASSWORD")
			}
		}
		rest = address + "?" + values.Encode()
	}
	return scheme + "://" + rest
}
