package providers

import (
	"io"

	"github.com/fanseal/fanseal/record"
)

// A Provider describes one way to make rooms. The commands take all that they
// know of it from here: their messages, the rooms file's checks and its schema.
type Provider struct {
	Name string
	Open Opener
	// BuiltIn is set if a room of this name can be used with no rooms file.
	BuiltIn bool
	// Concurrency is the default for [Config.Concurrency]. Zero is one for each CPU.
	Concurrency int
	// Languages are those that its rooms can offer. An opened room may offer fewer.
	Languages []record.Language
	// Engine is set if every room runs this one engine and nothing else.
	Engine record.Engine
	// Priced is set for a service that charges by the second. Its rooms do not
	// open without [Config.USDPerSecond].
	Priced bool
	// Settings are the rooms file's keys for the fields of [Config] that it
	// reads. Every provider also takes name, provider, concurrency, where,
	// usd_per_second, languages and warm.
	Settings []string
	// OwnSettings are the keys that it adds to the rooms file. Their values reach
	// Open as text, in [Config.OwnSettings].
	OwnSettings []Setting
}

// A Setting is a key of the rooms file, with a sentence for the schema.
type Setting struct {
	Key, Description string
}

// A Network is a value of [Config.Network].
type Network string

const (
	// NetworkNone gives nothing a network.
	NetworkNone Network = "none"
	// NetworkBuild gives one to the builds of tasks' images.
	NetworkBuild Network = "build"
	// NetworkAll also gives one to each [record.Sandbox] that asks.
	NetworkAll Network = "all"
)

// A Config is one entry of the rooms file. A provider reads the fields that its
// [Provider.Settings] name, and takes its secrets from the environment.
type Config struct {
	Name     string
	Provider string
	// Concurrency is how many runs the room takes at once. It is at least 1.
	Concurrency int
	// Where says where the room is, for the report.
	Where        string
	USDPerSecond float64

	// Image is the container image.
	Image string
	// Runtime is the container runtime, such as runsc.
	Runtime string
	// Command runs in place of node, with a script's path added. Engine names its engine.
	Command []string
	Engine  record.Engine
	// Languages narrows what the room offers. By default it offers all that it finds.
	Languages []record.Language
	// Warm is how many unused sandboxes to keep started. Nil leaves it to the provider.
	Warm *int
	// CPUs bounds each sandbox. Zero leaves it to the provider.
	CPUs float64
	// MemoryBytes is the size of a microVM. Zero leaves it to the provider.
	MemoryBytes int64
	// Network says which of a task's builds and sandboxes get one. The default is [NetworkNone].
	Network Network
	// DiskBytes bounds what a task's sandbox writes. Zero leaves it to the provider.
	DiskBytes int64

	// Template is the sandbox template.
	Template string
	// Endpoint is the service's address.
	Endpoint string
	// Workspace is the part of the service that holds the sandboxes.
	Workspace string
	// CreatesPerSecond bounds how fast sandboxes are made. Zero leaves it to the provider.
	CreatesPerSecond float64

	// Kubeconfig, Context, Namespace and WarmPool say where in a Kubernetes cluster the sandboxes are made.
	Kubeconfig string
	Context    string
	Namespace  string
	WarmPool   string

	// OwnSettings holds the values of [Provider.OwnSettings], by key.
	OwnSettings map[string]string

	// Notices takes lines for the operator, such as a download's progress. It may be nil.
	Notices io.Writer
}
