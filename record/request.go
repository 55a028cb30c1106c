package record

import (
	"slices"
	"time"
)

// Protocol is the request protocol number that fanseal writes.
const Protocol = 4

// A Kind is the shape of a request and of its result.
type Kind string

const (
	// KindJavaScript is one script with nothing beside it.
	KindJavaScript Kind = "javascript"
	// KindProject is files to write, commands to run and files to read back.
	KindProject Kind = "project"
)

// A Request is everything a sandbox is asked to do.
type Request struct {
	Protocol           int      `json:"protocol"`
	MinIsolation       Tier     `json:"minimum_isolation,omitempty"`
	TimeoutMS          int64    `json:"timeout_ms"`
	SoftwareMode       string   `json:"software_mode,omitempty"`
	SoftwareIdentities []string `json:"software_identities,omitempty"`
	Kind               Kind     `json:"kind"`

	// Code is the script of a javascript request.
	Code Bytes `json:"code,omitempty"`

	// A project request has files to write, commands to run, and the paths of files to read back.
	Files     []File   `json:"files,omitempty"`
	Steps     []string `json:"steps,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`

	// The rest is for a project request outside a session. Format 1 lacks it.
	//
	// Argv, for [Command] and [WASI], is what to run. The one step is then only a label.
	Argv []string `json:"argv,omitempty"`
	// Env holds NAME=VALUE pairs, which win over the sandbox's own.
	Env []string `json:"env,omitempty"`
	// Folders are made in the work folder, though no file may be in them.
	Folders []string `json:"folders,omitempty"`
	// Outputs are patterns for the files to read back after a success; see [Request.Keeps].
	Outputs []string `json:"outputs,omitempty"`

	// These are for a session with [Processes] or [System], whose calls also take Argv, Env and absolute paths. Format 1 lacks them.
	//
	// User runs the steps, and touches the files. It defaults to the image's.
	User    string   `json:"user,omitempty"`
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	// Folder is where the steps start, if not in the work folder.
	Folder string `json:"folder,omitempty"`
	// Process names the one to which the call's [Action] applies.
	Process string `json:"process,omitempty"`
	// ReadBytes, if set, bounds the artifacts in place of the output limit.
	ReadBytes int64 `json:"read_bytes,omitempty"`
	// Label names a live session from this call on, such as after the rollout that it serves.
	Label string `json:"label,omitempty"`
}

// isPlain reports whether r has none of the lists that format 1 lacks.
func (r *Request) isPlain() bool { return len(r.Argv)+len(r.Env)+len(r.Folders)+len(r.Outputs) == 0 }

func (r *Request) isOneShot() bool { return r.Folder+r.Process+r.Label == "" && r.ReadBytes == 0 }

// Timeout is the request's time limit.
func (r *Request) Timeout() time.Duration { return time.Duration(r.TimeoutMS) * time.Millisecond }

// Digest returns the request_sha256 of r.
func (r *Request) Digest() Digest {
	f := newFields("plimsoll.run-request.v2")
	f.count("protocol", r.Protocol)
	f.text("minimum_isolation", r.MinIsolation.String())
	f.number("timeout_ms", r.TimeoutMS)
	f.text("software_mode", r.SoftwareMode)
	f.list("software_identities", "software_identity", r.SoftwareIdentities)
	f.text("kind", string(r.Kind))
	if r.Kind == KindJavaScript {
		f.text("code", string(r.Code))
		f.text("grant_profile", "")
		return f.sum()
	}
	f.text("grant_profile", "")
	f.files("files", "file", r.Files)
	f.list("steps", "step_command", r.Steps)
	f.list("artifacts", "artifact_path", r.Artifacts)
	if !r.isPlain() {
		f.list("argv", "argument", r.Argv)
		f.list("env", "variable", r.Env)
		f.list("folders", "folder_path", r.Folders)
		f.list("outputs", "output_pattern", r.Outputs)
	}
	if r.User != "" {
		f.text("user", r.User)
	}
	if r.Sandbox != nil {
		f.sandbox(r.Sandbox)
	}
	if !r.isOneShot() {
		f.text("folder", r.Folder)
		f.text("process", r.Process)
		f.number("read_bytes", r.ReadBytes)
		f.text("label", r.Label)
	}
	return f.sum()
}

// WellFormed reports whether r has a known kind and only that kind's fields,
// so that its digest covers all of it.
func (r *Request) WellFormed() bool {
	if r.Kind == KindJavaScript {
		return len(r.Files)+len(r.Steps)+len(r.Artifacts) == 0 && r.isPlain() && r.User == "" && r.Sandbox == nil && r.isOneShot()
	}
	return r.Kind == KindProject && r.Code == "" && !slices.ContainsFunc(r.Files, func(f File) bool { return !f.consistent() })
}
