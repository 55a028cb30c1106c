package record

import (
	"fmt"
	"slices"
	"time"
)

// A Tier says how strongly a room isolates its guest. Tiers compare with <.
type Tier uint8

// The tiers, weakest first. The zero Tier is "none stated".
const (
	Process Tier = iota + 1
	Container
	Kernel
	VM
)

var tierNames = []string{"", "process", "container", "kernel", "vm"}

func (t Tier) String() string {
	if int(t) >= len(tierNames) {
		return fmt.Sprintf("tier(%d)", uint8(t))
	}
	return tierNames[t]
}

// MarshalText implements [encoding.TextMarshaler].
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Tier) UnmarshalText(text []byte) error {
	if tier := slices.Index(tierNames, string(text)); tier >= 0 {
		*t = Tier(tier)
		return nil
	}
	return fmt.Errorf("%.40q is not an isolation tier: want process, container, kernel or vm", text)
}

// A Language is a kind of program that a room can run.
type Language string

// The languages. A room that has Shell keeps sessions.
const (
	JavaScript Language = "javascript"
	Python     Language = "python"
	Shell      Language = "shell"
	// Command is any program that the sandbox's own system can start. Format 1 lacks it, and WASI.
	Command Language = "command"
	// WASI is a WebAssembly module that is a command of WASI preview 1.
	WASI Language = "wasi"
	// Processes is a session in a [Sandbox], whose files and processes last between calls. It is no program's language.
	Processes Language = "processes"
	// System is the same in an image of the task's own, with a writable system. A room that has it also has Processes.
	System Language = "system"
)

// Valid reports whether a program can be in this language.
func (l Language) Valid() bool {
	return slices.Contains([]Language{JavaScript, Python, Shell, Command, WASI}, l)
}

// An Engine names an implementation of a language, without its version:
// "quickjs", "goja", "v8", "cpython", "sh". Rooms with the same name share bugs,
// so they do not check each other under differ_by: engine.
type Engine string

// Traits are what a provider found out by examining a room.
type Traits struct {
	Provider  string              `json:"provider"`
	Isolation Tier                `json:"isolation,omitempty"`
	Engines   map[Language]Engine `json:"engines,omitempty"`
	// Projects is set when the room has a file system, and so runs project requests.
	Projects bool `json:"projects,omitempty"`
	// Image is the image or template as the operator named it.
	Image string `json:"image,omitempty"`
	// Environment names the engine or image by digest.
	Environment string `json:"environment,omitempty"`
	// Policy describes the confinement that is really applied.
	Policy string `json:"policy,omitempty"`
	// OverheadMS is the longest a sandbox lives beyond its job's time limit.
	// Deadlines and worst-case costs are computed from it.
	OverheadMS int64 `json:"overhead_ms,omitempty"`
	// Network is set when the operator lets a [Sandbox] that asks for a network have one. Format 1 lacks it.
	Network bool `json:"network,omitempty"`
}

// A Room is a configured kind of sandbox: its traits, and what its operator says of it.
type Room struct {
	Name string `json:"name"`
	Traits
	Where        string  `json:"where,omitempty"`
	USDPerSecond float64 `json:"usd_per_second,omitempty"`
	// Key is set if the room countersigns its runs. Format 1 lacks it.
	Key *PublicKey `json:"key,omitempty"`
}

// Paid reports whether time in the room costs money.
func (r *Room) Paid() bool { return r.USDPerSecond > 0 }

// Cost is the price in US dollars of keeping one sandbox for the given time.
func (r *Room) Cost(billed time.Duration) float64 { return billed.Seconds() * r.USDPerSecond }

// Longest is the longest life of a sandbox whose job has the given time limit.
func (t *Traits) Longest(limit time.Duration) time.Duration {
	return limit + time.Duration(t.OverheadMS)*time.Millisecond
}

// Needs are what a job demands of a room.
type Needs struct {
	Language     Language `json:"language"`
	MinIsolation Tier     `json:"min_isolation,omitempty"`
	Project      bool     `json:"project,omitempty"`
	Image        string   `json:"image,omitempty"`
}

// Lacks says why a room cannot take a job, or returns "" if it can.
func (t *Traits) Lacks(n Needs) string {
	switch {
	case t.Isolation < n.MinIsolation:
		return fmt.Sprintf("its tier, %s, is below the floor, %s", t.Isolation, n.MinIsolation)
	case len(t.Engines) <= 2 && t.Engines[System] != "" && t.Image == "" && t.Engines[n.Language] == "":
		return "it has no image, so it runs only tasks that bring their own"
	case t.Engines[n.Language] == "" && n.Language == Shell:
		return "it does not keep sessions"
	case t.Engines[n.Language] == "" && n.Language == Processes:
		return "it does not keep sessions in which processes last"
	case t.Engines[n.Language] == "" && n.Language == System:
		return "it cannot start a task's own image, as a docker room can"
	case t.Engines[n.Language] == "" && n.Language == Command:
		return "it does not run commands"
	case t.Engines[n.Language] == "":
		return fmt.Sprintf("it does not run %s", n.Language)
	case n.Project && !t.Projects:
		return "it has no file system, and none of node's modules"
	case n.Image != "" && t.Image == "":
		return fmt.Sprintf("the task needs the image %q and the room has no image", n.Image)
	case n.Image != "" && n.Image != t.Image:
		return fmt.Sprintf("the task needs the image %q and the room serves %q", n.Image, t.Image)
	}
	return ""
}
