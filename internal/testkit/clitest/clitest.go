// Package clitest runs the real commands in tests, as a user with a home folder of their own.
package clitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// timeout bounds every wait. It is generous, since it only matters when something is wrong.
const timeout = 10 * time.Minute

// Root returns the module's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Example returns the path of a file among the examples.
func Example(path ...string) string {
	return filepath.Join(append([]string{Root(), "examples"}, path...)...)
}

var build = sync.OnceValues(func() (string, error) {
	// Another build's commands, such as a release's, show that a test can fail.
	if dir := os.Getenv("FANSEAL_TEST_COMMANDS"); dir != "" {
		return dir, nil
	}
	// A lasting folder lets go build skip the link when nothing has changed.
	dir := filepath.Join(Root(), ".tools", "test-bin") + string(filepath.Separator)
	command := exec.Command("go", "build", "-o", dir, "./cmd/...", "./examples/fanout-cartpole")
	command.Dir, command.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	return dir, nil
})

// Build compiles the commands and the cart-pole example, once, and returns their folder.
func Build(tb testing.TB) string {
	tb.Helper()
	dir, err := build()
	need.NoError(tb, err)
	return dir
}

// A User runs commands in a private folder, with a private home and so their own default key.
type User struct {
	TB testing.TB
	// Dir is where the commands run.
	Dir string
	// Env is the commands' whole environment. Later entries win.
	Env []string
}

// NewUser returns a user who shares only the cache of downloads with the one running the tests.
func NewUser(tb testing.TB) *User {
	tb.Helper()
	home := tb.TempDir()
	u := &User{TB: tb, Dir: tb.TempDir(), Env: []string{
		"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, ".config"), "AWS_EC2_METADATA_DISABLED=true",
		"PATH=" + Build(tb) + string(os.PathListSeparator) + os.Getenv("PATH"), "FANSEAL_OFFLINE=1",
		// Where bubblewrap cannot run, the default rooms must not find this machine's own Docker engine.
		"DOCKER_HOST=unix:///nonexistent/docker.sock",
	}}
	if cache, err := os.UserCacheDir(); err == nil {
		u.Env = append(u.Env, "XDG_CACHE_HOME="+cache)
	}
	fetchAssets(tb)
	return u
}

// Path returns the path of a file in the user's folder.
func (u *User) Path(name string) string { return filepath.Join(u.Dir, filepath.FromSlash(name)) }

// Write writes a file in the user's folder and returns its path.
func (u *User) Write(name, content string) string {
	u.TB.Helper()
	path := u.Path(name)
	need.NoError(u.TB, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

// Read returns a file in the user's folder.
func (u *User) Read(name string) string {
	u.TB.Helper()
	content, err := os.ReadFile(u.Path(name))
	need.NoError(u.TB, err)
	return string(content)
}

// A Result is what a command did. Code is -1 if a signal ended it.
type Result struct {
	Code           int
	Stdout, Stderr string
	tb             testing.TB
	command        string
}

// Want fails the test unless the command exited with this code and printed each of the texts.
func (r Result) Want(code int, texts ...string) Result {
	r.tb.Helper()
	if r.Code != code {
		r.tb.Fatalf("%s exited %d, want %d\nstdout: %.3000s\nstderr: %.3000s", r.command, r.Code, code, r.Stdout, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.tb.Fatalf("%s did not print %q\nstdout: %.3000s\nstderr: %.3000s", r.command, text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// Decode returns each JSON value that a command printed.
func Decode[T any](r Result) []T {
	r.tb.Helper()
	var values []T
	for decoder := json.NewDecoder(strings.NewReader(r.Stdout)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			r.tb.Fatalf("%s: %v", r.command, err)
		}
		values = append(values, value)
	}
	return values
}

// Run runs one of the built commands, or any program named by its path, to its end.
// Each bundle that enqueue or report is given then goes to both verifiers.
func (u *User) Run(name string, args ...string) Result {
	u.TB.Helper()
	result := u.Start(name, args...).Wait()
	if name != "enqueue" && name != "report" {
		return result
	}
	for _, path := range args {
		if !filepath.IsAbs(path) {
			path = u.Path(path)
		}
		if _, err := os.Stat(filepath.Join(path, "segments")); err == nil || strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl") {
			crosscheck.Check(u.TB, path)
		}
	}
	return result
}

// A Process is a running command. The test's end kills it.
type Process struct {
	*os.Process
	// Done is closed when the command has ended, and State is set by then.
	Done           chan struct{}
	State          *os.ProcessState
	result         Result
	stdout, stderr Buffer
}

// Start starts a command in the background.
func (u *User) Start(name string, args ...string) *Process {
	u.TB.Helper()
	p := &Process{result: Result{tb: u.TB, command: name + " " + strings.Join(args, " ")}, Done: make(chan struct{})}
	if !filepath.IsAbs(name) {
		name = filepath.Join(Build(u.TB), name)
	}
	command := exec.Command(name, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = u.Dir, u.Env, &p.stdout, &p.stderr
	command.WaitDelay = time.Second
	need.NoError(u.TB, command.Start())
	p.Process = command.Process
	go func() {
		defer close(p.Done)
		if err := command.Wait(); command.ProcessState == nil {
			fmt.Fprintln(&p.stderr, err)
		}
		p.State = command.ProcessState
	}()
	u.TB.Cleanup(func() { p.Stop(os.Kill) })
	return p
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.result.tb.Helper()
	select {
	case <-p.Done:
	case <-time.After(timeout):
		p.result.tb.Fatalf("%s did not end\n%s", p.result.command, p.Output())
	}
	result := p.result
	result.Code, result.Stdout, result.Stderr = p.State.ExitCode(), p.stdout.String(), p.stderr.String()
	return result
}

// Stop sends a signal, if the command is still running, and waits for it to end.
func (p *Process) Stop(signal os.Signal) Result {
	p.result.tb.Helper()
	if err := p.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.result.tb.Fatal(err)
	}
	return p.Wait()
}

// Ended reports whether the command has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// Output returns what the command has printed so far, stdout first.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Await waits until the command has printed the text.
func (p *Process) Await(text string) {
	p.result.tb.Helper()
	Eventually(p.result.tb, p.result.command+" prints "+text, func() bool { return p.Ended() || strings.Contains(p.Output(), text) })
	if !strings.Contains(p.Output(), text) {
		p.result.tb.Fatalf("%s ended without printing %q\n%s", p.result.command, text, p.Output())
	}
}

// Eventually waits until a condition holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(timeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A Buffer may be written and read from many goroutines.
type Buffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
