// Package need lets a test depend on a real program or service, or on a step of its set-up.
package need

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
)

// NoError ends the test if a step that it depends on has failed.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Missing skips the test and says why. Under CI=true it fails instead.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("%s (under CI=true nothing may be skipped)", reason)
	}
	tb.Skipf("%s; make test sets up what it can", reason)
}

// services are the programs that go test -short does without.
var services = []string{"bwrap", "chromium", "redis-server", "weed"}

var nodeIsOld = sync.OnceValue(func() bool {
	return exec.CommandContext(context.Background(), "node", "-e", "process.exit(+(parseInt(process.versions.node) < 20))").Run() != nil
})

// Program returns the path of the first of the named programs that is on PATH.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	if testing.Short() && slices.Contains(services, names[0]) {
		tb.Skipf("-short does without %s", names[0])
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			if name == "node" && nodeIsOld() {
				Missing(tb, "node is older than version 20")
			}
			return path
		}
	}
	Missing(tb, names[0]+" is not installed")
	return ""
}

// Env returns an environment variable through which the test command names a service it started.
func Env(tb testing.TB, name, service string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skipf("-short does without %s", service)
	}
	value := os.Getenv(name)
	if value == "" {
		Missing(tb, service+" is not available: "+name+" is not set")
	}
	return value
}
