package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanseal/fanseal/internal/serving"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Spec describes a session whose files and processes last between calls. What it leaves zero is the task's.
type Spec struct {
	// Label names the session in the bundle, such as after the rollout that it serves.
	Label   string
	Sandbox record.Sandbox
	// Context is a tar archive with a Dockerfile, from which the image is built. The bundle holds only its digest.
	Context  []byte
	Lifetime time.Duration
}

// OpenLasting is [Recorder.Open] for a session that takes [Session.Call].
// If the room cannot give that sandbox, the error is a [providers.Refused] or [providers.Declined] fault.
func (r *Recorder) OpenLasting(ctx context.Context, spec Spec) (*Session, error) {
	p, sandbox := r.writer.Plan, &spec.Sandbox
	if !p.Task.Lasting {
		return nil, &providers.FaultError{Kind: providers.Refused, Err: errors.New("the task's sessions do not last; add lasting: true to it, or name no sweep")}
	}
	if sandbox.Network && !r.room.About.Network {
		return nil, &providers.FaultError{Kind: providers.Refused, Err: fmt.Errorf("the room %s has no network; ask for none, or use a docker room with network: all", r.room.About.Name)}
	}
	first, err := r.request(p.Task.FirstCall())
	if err != nil {
		return nil, err
	}
	if spec.Context != nil {
		sandbox.Context, first.Files = taskfiles.ContextPath, append(first.Files, record.HashedFile(taskfiles.ContextPath, spec.Context))
	} else {
		sandbox.Image = cmp.Or(sandbox.Image, p.Task.Image)
	}
	needs := record.Needs{Language: record.System, MinIsolation: p.MinIsolation}
	if spec.Context == nil && sandbox.Image == "" {
		needs.Language = record.Processes
	}
	if needs.Language == record.Processes || p.Task.Image != "" || len(p.Task.Files) > 0 {
		sandbox.Workdir = cmp.Or(sandbox.Workdir, p.Task.Workdir)
	}
	sandbox.MemoryBytes = cmp.Or(sandbox.MemoryBytes, p.Limits.MemoryBytes)
	first.Sandbox, first.Label = sandbox, spec.Label
	return r.begin(ctx, needs, min(cmp.Or(spec.Lifetime, p.Task.Lifetime()), p.Task.Lifetime()), first)
}

// Call makes one call of a session from [Recorder.OpenLasting], and signs it once it has ended. Calls may overlap.
// It fills in the request's protocol, kind and floor, and its time limit if that is zero. An error means that the session is lost.
func (s *Session) Call(ctx context.Context, request record.Request, streams providers.Streams) (*record.Result, record.Ending, error) {
	if request.Sandbox != nil || !s.lasting {
		return nil, "", errors.New("only a lasting session takes such a call, and it keeps its sandbox")
	}
	request.Protocol, request.Kind, request.MinIsolation = record.Protocol, record.KindProject, s.plan.MinIsolation
	request.TimeoutMS = cmp.Or(request.TimeoutMS, s.plan.Limits.TimeMS)
	if err := s.recorder.awaitStore(ctx, 0); err != nil {
		return nil, "", fmt.Errorf("%w: %w", ErrClosed, errors.Join(err, s.end()))
	}
	call, err := s.send(ctx, &request, streams)
	if err != nil {
		return nil, "", err
	}
	return call.Result, call.Ending, nil
}

// forBundle returns a call as the bundle keeps it, where a large file or a build context is known only by its digest.
func forBundle(request *record.Request, call *serving.Call) (*record.Request, *record.Result, record.Record) {
	asked, stated := *request, call.Record
	if files, changed := byDigest(request.Files); changed {
		asked.Files = files
		stated.Request = asked.Digest()
	}
	if call.Result == nil {
		return &asked, nil, stated
	}
	answer := *call.Result
	if files, changed := byDigest(answer.Artifacts); changed {
		answer.Artifacts = files
		stated.Result = answer.Digest()
	}
	return &asked, &answer, stated
}

func byDigest(files []record.File) (_ []record.File, changed bool) {
	files = slices.Clone(files)
	for i, file := range files {
		if len(file.Content) > plan.MaxSourceBytes || file.Path == taskfiles.ContextPath && !file.Digest.IsZero() {
			files[i], changed = record.File{Path: file.Path, Digest: record.Sum([]byte(file.Content)), Size: int64(len(file.Content)), Executable: file.Executable}, true
		}
	}
	return files, changed
}
