package providers

import (
	"io"

	"github.com/fanseal/fanseal/record"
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
