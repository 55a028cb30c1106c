package record

// A Sandbox is a system that lasts between calls. A call that has one ends the session's sandbox so far,
// and starts this one for itself and the calls after it. It is the room's own, unless it has an image, which takes a room with [System].
type Sandbox struct {
	// Image is pulled, unless the engine has it. It is empty if there is a Context.
	Image string `json:"image,omitempty"`
	// Context is the path of the request's file from which the image is built: a tar archive with a Dockerfile. That file is not written.
	Context string `json:"context,omitempty"`
	// BuildMS bounds building or pulling the image, which no other limit counts.
	BuildMS int64 `json:"build_ms,omitempty"`
	// Workdir is where commands start. It defaults to the image's.
	Workdir string `json:"workdir,omitempty"`
	// Env holds NAME=VALUE pairs for every command, which win over the image's.
	Env []string `json:"env,omitempty"`
	// MilliCPUs is in thousandths of a processor. Zero leaves it to the room.
	MilliCPUs   int64 `json:"milli_cpus,omitempty"`
	MemoryBytes int64 `json:"memory_bytes"`
	// Network asks for one. Only a room with [Traits.Network] gives it.
	Network bool `json:"network,omitempty"`
	// Carry lists the absolute paths of the files and folders that are copied from the sandbox before.
	Carry []string `json:"carry,omitempty"`
}

func (f *fields) sandbox(s *Sandbox) {
	f.text("sandbox_image", s.Image)
	f.text("sandbox_context", s.Context)
	f.number("sandbox_build_ms", s.BuildMS)
	f.text("sandbox_workdir", s.Workdir)
	f.list("sandbox_env", "variable", s.Env)
	f.number("sandbox_milli_cpus", s.MilliCPUs)
	f.number("sandbox_memory_bytes", s.MemoryBytes)
	f.flag("sandbox_network", s.Network)
	f.list("sandbox_carry", "carry_path", s.Carry)
}
