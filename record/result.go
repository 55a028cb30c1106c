package record

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// An Ending says how a program stopped. The receipt states it, because a result
// alone cannot tell an out-of-memory kill from exit(137).
type Ending string

// The endings. An unanswered run has no ending, except EndCrash if it crashed its sandbox.
const (
	EndOK          Ending = "ok"
	EndExit        Ending = "exit"
	EndTimeout     Ending = "timeout"
	EndMemory      Ending = "memory"
	EndOutputLimit Ending = "output_limit"
	EndCrash       Ending = "crash"
)

// Output is what one process did.
type Output struct {
	ExitCode        int   `json:"exit_code,omitempty"`
	TimedOut        bool  `json:"timed_out,omitempty"`
	Stdout          Bytes `json:"stdout,omitempty"`
	Stderr          Bytes `json:"stderr,omitempty"`
	StdoutTruncated bool  `json:"stdout_truncated,omitempty"`
	StderrTruncated bool  `json:"stderr_truncated,omitempty"`
}

// A Step is one command of a project and what it did.
type Step struct {
	Command string `json:"command"`
	Output
}

// OutcomeCompleted is the outcome of a project whose steps were tried.
const OutcomeCompleted = 1

// A Result is a sandbox's answer to a request, exact to the byte.
type Result struct {
	Kind Kind `json:"kind"`

	// Output is the answer to a javascript request.
	Output

	// The rest answers a project request. Steps stop after the first that
	// fails, and Artifacts leaves out the paths that do not exist.
	Outcome            int    `json:"outcome,omitempty"`
	OutcomeDetail      string `json:"outcome_detail,omitempty"`
	ArtifactsTruncated bool   `json:"artifacts_truncated,omitempty"`
	Steps              []Step `json:"steps,omitempty"`
	Artifacts          []File `json:"artifacts,omitempty"`
}

// Last returns the output that decides the run: the script's, or the last step's.
func (r *Result) Last() Output {
	if n := len(r.Steps); n > 0 {
		return r.Steps[n-1].Output
	}
	return r.Output
}

// Digest returns the result_sha256 of r.
func (r *Result) Digest() Digest {
	f := newFields("plimsoll.run-result.v1")
	f.text("kind", string(r.Kind))
	if r.Kind == KindJavaScript {
		f.output("", &r.Output)
		return f.sum()
	}
	f.count("outcome", r.Outcome)
	f.text("outcome_detail", r.OutcomeDetail)
	f.flag("artifacts_truncated", r.ArtifactsTruncated)
	f.count("steps", len(r.Steps))
	for i := range r.Steps {
		f.text("step_command", r.Steps[i].Command)
		f.output("step_", &r.Steps[i].Output)
	}
	f.files("artifacts", "artifact", r.Artifacts)
	return f.sum()
}

func (f *fields) output(prefix string, o *Output) {
	f.count(prefix+"exit_code", o.ExitCode)
	f.flag(prefix+"timed_out", o.TimedOut)
	f.text(prefix+"stdout", string(o.Stdout))
	f.text(prefix+"stderr", string(o.Stderr))
	f.flag(prefix+"stdout_truncated", o.StdoutTruncated)
	f.flag(prefix+"stderr_truncated", o.StderrTruncated)
}

// Compared returns a digest of what two copies must share: stdout and output
// files. It leaves out stderr, since engines word their errors differently.
func (r *Result) Compared() Digest {
	f := newFields("fanseal.compared.v1")
	f.text("stdout", string(r.Last().Stdout))
	f.files("artifacts", "artifact", r.Artifacts)
	return f.sum()
}

// Ending returns how the run ended, as far as the result shows it. Only the
// room knows when a failure was really [EndMemory].
func (r *Result) Ending() Ending {
	last := r.Last()
	switch {
	case last.StdoutTruncated || last.StderrTruncated || r.ArtifactsTruncated:
		return EndOutputLimit
	case last.TimedOut:
		return EndTimeout
	case last.ExitCode != 0:
		return EndExit
	case r.Kind == KindProject && r.Outcome != OutcomeCompleted:
		return EndExit
	}
	return EndOK
}

// Check reports whether r, with the stated ending, can be an answer to req.
// Each stream, and the artifacts together, may hold outputLimit bytes.
func (r *Result) Check(req *Request, ending Ending, outputLimit int64) error {
	if r.Kind != req.Kind {
		return fmt.Errorf("a %.40q result answers a %s request", r.Kind, req.Kind)
	}
	if shown := r.Ending(); ending != shown && (ending != EndMemory || shown != EndExit) {
		return fmt.Errorf("the ending is stated as %.40q but the result shows %s", ending, shown)
	}
	streams := *r
	if req.ReadBytes > 0 {
		if _, read := (&Result{Artifacts: r.Artifacts}).sizes(); int64(read) > req.ReadBytes {
			return fmt.Errorf("the files are over the call's limit of %d bytes", req.ReadBytes)
		}
		streams.Artifacts = nil
	}
	if _, largest := streams.sizes(); int64(largest) > outputLimit {
		return fmt.Errorf("the output is over the limit of %d bytes", outputLimit)
	}
	if r.Kind == KindProject {
		return r.checkProject(req)
	}
	if r.Outcome != 0 || r.OutcomeDetail != "" || r.ArtifactsTruncated || len(r.Steps)+len(r.Artifacts) > 0 {
		return errors.New("a javascript result has a project's fields")
	}
	return nil
}

func (r *Result) checkProject(req *Request) error {
	const maxDetail = 4096
	if r.Output != (Output{}) || len(r.OutcomeDetail) > maxDetail {
		return errors.New("a project result has fields that do not belong to it")
	}
	if !utf8.ValidString(r.OutcomeDetail) {
		return errors.New("the outcome's detail is not UTF-8")
	}
	if len(r.Steps) > len(req.Steps) || len(r.Steps) < len(req.Steps) && r.Ending() == EndOK {
		return fmt.Errorf("%d steps answer a request of %d", len(r.Steps), len(req.Steps))
	}
	for i, step := range r.Steps {
		if step.Command != req.Steps[i] {
			return fmt.Errorf("step %d is not the command that was asked for", i+1)
		}
	}
	if len(req.Outputs) > 0 {
		return r.checkOutputs(req)
	}
	wanted := req.Artifacts
	for _, file := range r.Artifacts {
		at := slices.Index(wanted, file.Path)
		byDigest := req.ReadBytes > 0 && file.Apart() && !file.Digest.IsZero() && !file.Executable
		if at < 0 || !byDigest && file != (File{Path: file.Path, Content: file.Content}) {
			return fmt.Errorf("the file %.80q was not asked for, or is out of order", file.Path)
		}
		wanted = wanted[at+1:]
	}
	return nil
}

// Size returns the bytes of output and files in the result.
func (r *Result) Size() int {
	total, _ := r.sizes()
	return total
}

// sizes measures each stream, and the artifacts together. It returns their total and the largest.
func (r *Result) sizes() (total, largest int) {
	for _, file := range r.Artifacts {
		total += max(len(file.Content), int(min(file.Size, math.MaxInt32)))
	}
	total, largest = total+len(r.Stdout)+len(r.Stderr), max(total, len(r.Stdout), len(r.Stderr))
	for _, step := range r.Steps {
		total, largest = total+len(step.Stdout)+len(step.Stderr), max(largest, len(step.Stdout), len(step.Stderr))
	}
	return total, largest
}
