package providers

import (
	"io"

	"github.com/fanseal/fanseal/record"
)

// A Config is one entry of the rooms file. Each provider reads the fields that
// concern it, and takes its secrets from the environment.
type Config struct {
	Name     string
	Provider string
	// Concurrency is how many runs the room takes at once. It is at least 1.
	Concurrency int
	// Where is the operator's word for the room's place.
	Where        string
	USDPerSecond float64

	// Image is the container image (docker, dockercloud, openshell).
	Image string
	// Runtime is the Docker runtime, such as runsc.
	Runtime string
	// Command replaces node: the path of a script is added to it. Engine names it.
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

	// Template is the sandbox template (e2b, agentsandbox).
	Template string
	// Endpoint is the service's address (e2b, dockercloud, openshell).
	Endpoint string
	// Workspace is the OpenShell workspace.
	Workspace string
	// CreatesPerSecond bounds how fast sandboxes are made. Zero leaves it to the provider.
	CreatesPerSecond float64

	// Kubeconfig, Context, Namespace and WarmPool place an agentsandbox room.
	Kubeconfig string
	Context    string
	Namespace  string
	WarmPool   string

	// Notices takes lines for the operator, such as a download's progress. It may be nil.
	Notices io.Writer
}
