package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A config is the part of task.toml that bears on a run. Other keys are ignored, as Harbor ignores those it does not know.
type config struct {
	Environment environment `toml:"environment"`
	Agent       phase       `toml:"agent"`
	Verifier    verifier    `toml:"verifier"`
	Solution    struct {
		Env variables `toml:"env"`
	} `toml:"solution"`
	// Artifacts has paths, and tables with a source.
	Artifacts []any `toml:"artifacts"`
	Steps     []any `toml:"steps"`
}

type environment struct {
	Image       string       `toml:"docker_image"`
	BuildTime   number       `toml:"build_timeout_sec"`
	OS          string       `toml:"os"`
	CPUs        number       `toml:"cpus"`
	MemoryMB    number       `toml:"memory_mb"`
	GPUs        number       `toml:"gpus"`
	TPU         any          `toml:"tpu"`
	MCPServers  []any        `toml:"mcp_servers"`
	Env         variables    `toml:"env"`
	Workdir     string       `toml:"workdir"`
	Network     string       `toml:"network_mode"`
	HealthCheck *healthCheck `toml:"healthcheck"`

	// These are older spellings of MemoryMB and Network.
	Memory        any   `toml:"memory"`
	AllowInternet *bool `toml:"allow_internet"`
}

type healthCheck struct {
	Command       string  `toml:"command"`
	Interval      *number `toml:"interval_sec"`
	Timeout       number  `toml:"timeout_sec"`
	StartPeriod   number  `toml:"start_period_sec"`
	StartInterval number  `toml:"start_interval_sec"`
	Retries       *number `toml:"retries"`
}

// A phase is the attempt, or the tests.
type phase struct {
	Timeout number `toml:"timeout_sec"`
	User    user   `toml:"user"`
	Network string `toml:"network_mode"`
}

type verifier struct {
	phase
	Env         variables    `toml:"env"`
	Mode        string       `toml:"environment_mode"`
	Environment *environment `toml:"environment"`
	Collect     []struct {
		Command string `toml:"command"`
		Service string `toml:"service"`
		Timeout number `toml:"timeout_sec"`
		User    user   `toml:"user"`
	} `toml:"collect"`
}

func (v *verifier) separate() bool { return v.Mode == "separate" || v.Environment != nil }

// A number is zero or more. Harbor also takes one in quotes.
type number struct{ value float64 }

func (n *number) UnmarshalText(text []byte) (err error) {
	n.value, err = strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(string(text)), "_", ""), 64)
	if err != nil || !(n.value >= 0 && n.value <= 1e12) {
		return fmt.Errorf("%s is not a number from 0 to 1e12", input.Quote(string(text)))
	}
	return nil
}

// longestMS caps each of a task's time limits, so that the attempt and the tests fit in one session.
const longestMS = 10 * 60 * 60 * 1000

// milliseconds reads the number as seconds.
func (n number) milliseconds(otherwise int64) int64 {
	return min(cmp.Or(int64(math.Ceil(n.value*1000)), otherwise), longestMS)
}

// A user is a name or a number. It is empty for the image's own.
type user struct{ name string }

func (u *user) UnmarshalText(text []byte) error {
	u.name = string(text)
	return nil
}

func parseConfig(text []byte) (*config, error) {
	c := &config{}
	err := toml.Unmarshal(text, c)
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		what := strings.TrimPrefix(err.Error(), "toml: ")
		if strings.HasPrefix(what, "cannot ") { // The rest of such a message names Go's types.
			what = "this value is of the wrong type"
		}
		return nil, input.Place{File: configFile, Line: line}.Errorf("%s", input.Shorten(what))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", configFile, input.Shorten(strings.TrimPrefix(err.Error(), "toml: ")))
	}
	return c, c.check()
}

func (c *config) check() error {
	v := &c.Verifier
	switch {
	case len(c.Steps) > 0:
		return errors.New("it has several steps, each with tests of its own")
	case !slices.Contains([]string{"", "shared", "separate"}, v.Mode):
		return fmt.Errorf("%s: environment_mode is %s; write shared or separate", configFile, input.Quote(v.Mode))
	case v.Mode == "shared" && v.Environment != nil:
		return fmt.Errorf("%s: a shared verifier has no [verifier.environment]; remove one or the other", configFile)
	}
	for _, e := range []*environment{&c.Environment, cmp.Or(v.Environment, &c.Environment)} {
		for _, mode := range []string{e.Network, c.Agent.Network, v.Network} {
			if !slices.Contains([]string{"", "public", "no-network", "allowlist"}, mode) {
				return fmt.Errorf("%s: network_mode is %s; write public, no-network or allowlist", configFile, input.Quote(mode))
			}
		}
		if err := e.check(); err != nil {
			return err
		}
	}
	return nil
}

func (e *environment) check() error {
	switch {
	case e.OS != "" && !strings.EqualFold(e.OS, "linux"):
		return fmt.Errorf("it needs the system %s, and tasks run on Linux", input.Quote(e.OS))
	case e.GPUs.value > 0:
		return errors.New("it needs a GPU")
	case e.TPU != nil:
		return errors.New("it needs a TPU")
	case len(e.MCPServers) > 0:
		return errors.New("it needs MCP servers, which a recorded attempt cannot call")
	case e.Workdir != "" && !path.IsAbs(e.Workdir):
		return fmt.Errorf("%s: workdir is %s; write an absolute path", configFile, input.Quote(e.Workdir))
	case e.HealthCheck != nil && e.HealthCheck.Command == "":
		return fmt.Errorf("%s: the health check has no command; add one", configFile)
	}
	return nil
}

// network returns the mode in which a phase runs.
func (e *environment) network(p phase) string {
	if e.AllowInternet != nil && !*e.AllowInternet {
		return cmp.Or(p.Network, e.Network, "no-network")
	}
	return cmp.Or(p.Network, e.Network, "public")
}

// memoryBytes is zero if the task names no limit.
func (e *environment) memoryBytes() (int64, error) {
	megabytes := e.MemoryMB.value
	if size, ok := e.Memory.(string); ok && megabytes == 0 {
		size = strings.ToUpper(strings.TrimSpace(size))
		digits := strings.TrimRight(size, "GMK")
		var amount number
		unit, known := map[string]float64{"G": 1024, "M": 1, "K": 1.0 / 1024}[size[len(digits):]]
		if !known || amount.UnmarshalText([]byte(digits)) != nil {
			return 0, fmt.Errorf("%s: memory is %s; write a size such as 2G, or memory_mb", configFile, input.Quote(size))
		}
		megabytes = amount.value * unit
	}
	if megabytes > plan.MaxMemoryBytes>>20 {
		return 0, fmt.Errorf("it needs more memory than the limit of %s", input.FormatSize(plan.MaxMemoryBytes))
	}
	return int64(megabytes) << 20, nil
}

type variables map[string]string

// fromHost matches a value that Harbor would take from the machine it runs on, with its default.
var fromHost = regexp.MustCompile(`^\$\{([^}:]+)(:-.*)?\}$`)

// pairs returns NAME=VALUE for each variable, in order. Nothing is taken from this machine.
func (v variables) pairs() ([]string, error) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		value := v[name]
		if match := fromHost.FindStringSubmatch(value); match != nil {
			if match[2] == "" {
				return nil, fmt.Errorf("it needs the variable %s from the machine that runs it, and none is passed to a sandbox", input.Quote(match[1]))
			}
			value = match[2][len(":-"):]
		}
		if name == "" || strings.Contains(name, "=") {
			return nil, fmt.Errorf("%s: %s is not a variable's name", configFile, input.Quote(name))
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}

// An artifact is a file or folder that a separate verifier gets from the attempt.
type artifact struct {
	path    string
	exclude []string
}

func (c *config) artifacts() ([]artifact, error) {
	var all []artifact
	for _, item := range append([]any{artifactsFolder}, c.Artifacts...) {
		table, isTable := item.(map[string]any)
		if isTable {
			item = table["source"]
		}
		source, _ := item.(string)
		if source == "" || path.Join("/", source) == "/" || slices.Contains(strings.Split(source, "/"), "..") {
			return nil, fmt.Errorf(`%s: an artifact needs a path such as "/app/out.txt", with no .. in it`, configFile)
		}
		if service, _ := table["service"].(string); !isMain(service) {
			return nil, errSeveralContainers
		}
		one := artifact{path: path.Join("/", source)}
		patterns, _ := table["exclude"].([]any)
		for _, pattern := range patterns {
			one.exclude = append(one.exclude, fmt.Sprint(pattern))
		}
		all = append(all, one)
	}
	return all, nil
}

var errSeveralContainers = errors.New("it needs Docker Compose, and a task gets one container with no settings of its own")

func isMain(service string) bool { return service == "" || service == "main" }
