// Package testbed leads tests to the real services that they run against.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/fanseal/fanseal/internal/bwrap"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
)

// The runtimes that [Docker] takes.
const (
	Runc   = "runc"
	GVisor = "runsc"
)

// The engine's images. [Docker] names the first, which has node, Python and sh.
const (
	FullImage    = "fanseal.test/full"
	NodeImage    = "fanseal.test/node"
	PythonImage  = "fanseal.test/python"
	BusyboxImage = "fanseal.test/busybox"
)

// Docker returns a room for two runs at once on the engine that
// scripts/docker-testbed.sh started. The runtime is [Runc], [GVisor] or empty.
func Docker(tb testing.TB, runtime string) providers.Config {
	tb.Helper()
	config := providers.Config{
		Name: "docker", Provider: "docker", Concurrency: 2, Runtime: runtime,
		Endpoint: need.Env(tb, "FANSEAL_TEST_DOCKER_HOST", "a Docker engine"),
		Image:    need.Env(tb, "FANSEAL_TEST_DOCKER_IMAGE", "a Docker image"),
	}
	if runtime == GVisor {
		config.Name, config.Runtime = "gvisor", need.Env(tb, "FANSEAL_TEST_DOCKER_GVISOR", "gVisor")
	}
	return config
}

// Bubblewrap returns a room for two runs at once, with node, Python and sh.
func Bubblewrap(tb testing.TB) providers.Config {
	tb.Helper()
	need.Program(tb, "node")
	need.Program(tb, "python3")
	if err := bwrap.Try(tb.Context()); err != nil {
		need.Missing(tb, err.Error())
	}
	return providers.Config{Name: "bubblewrap", Provider: "bubblewrap", Concurrency: 2}
}

// An Engine is a Docker engine that one test has to itself.
type Engine struct {
	// Config is a room on the engine, under runc.
	Config providers.Config

	tb  testing.TB
	dir string
}

// OwnDocker starts an engine that the test may stop, and removes it when the test ends.
func OwnDocker(tb testing.TB) *Engine {
	tb.Helper()
	config := Docker(tb, Runc)
	if os.Geteuid() != 0 {
		need.Missing(tb, "only root can start a Docker engine")
	}
	// A test's own folder has too long a name for the engine's sockets.
	dir, err := os.MkdirTemp("/tmp", "fanseal-")
	need.NoError(tb, err)
	config.Endpoint, config.Image = "unix://"+dir+"/sock", FullImage
	engine := &Engine{Config: config, tb: tb, dir: dir}
	tb.Cleanup(func() { engine.script("down", dir) })
	engine.Start()
	return engine
}

// Start starts the engine if it is stopped, and returns once it answers. Any goroutine may call it.
func (e *Engine) Start() { e.script("up", e.dir, "full") }

// Stop stops the engine and its containers, as systemctl would. Any goroutine may call it.
func (e *Engine) Stop() { e.script("stop", e.dir) }

func (e *Engine) script(args ...string) {
	_, source, _, _ := runtime.Caller(0)
	script := filepath.Join(filepath.Dir(source), "..", "..", "..", "scripts", "docker-testbed.sh")
	if said, err := exec.Command(script, args...).CombinedOutput(); err != nil {
		e.tb.Errorf("docker-testbed.sh %s: %v\n%s", args[0], err, said)
	}
}
