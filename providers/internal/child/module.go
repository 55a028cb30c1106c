package child

import (
	"context"
	"errors"
	"slices"

	"github.com/fanseal/fanseal/internal/engine/wasi"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A module says which jobs a child can take. A locked child can neither make
// machine code nor open a file, so it is started for one module and one set of large files.
type module struct {
	digest           record.Digest
	path, largeFiles string
}

// setupFor returns the kind of child that a job needs, and what to give a new one.
func (r *room) setupFor(job providers.Job) (module, func() Setup, error) {
	const spare = 16 << 20 // for the rest of the request
	size := len(job.Request.Code)
	for _, file := range job.Request.Files {
		size += len(file.Content)
	}
	if size > maxJobBytes-spare {
		return module{}, nil, errors.New("the program and its files come to 1 GiB or more")
	}
	if job.Language != record.WASI {
		return module{}, func() Setup { return r.setup }, nil
	}
	file, err := wasi.ModuleOf(job.Request)
	if err != nil {
		return module{}, nil, err
	}
	if file.Digest.IsZero() {
		file.Digest = record.Sum([]byte(file.Content))
	}
	return module{digest: file.Digest, path: file.Path, largeFiles: job.LargeFiles}, func() Setup {
		return Setup{Module: []byte(file.Content), CacheDir: r.setup.CacheDir, ModulePath: file.Path, LargeFiles: job.LargeFiles}
	}, nil
}

// awaitCompiled lets one child compile a module, and has the rest wait to find it in the cache.
func (r *room) awaitCompiled(ctx context.Context, m module) (done func()) {
	if m.path == "" || r.setup.CacheDir == "" {
		return func() {}
	}
	r.mu.Lock()
	compiled, begun := r.compiled[m.digest]
	if !begun {
		compiled = make(chan struct{})
		r.compiled[m.digest] = compiled
	}
	r.mu.Unlock()
	if !begun {
		return func() { close(compiled) }
	}
	select {
	case <-compiled:
	case <-ctx.Done():
	}
	return func() {}
}

// leaveOut drops the module's content, which the child has, from a request.
func (m module) leaveOut(request record.Request) *record.Request {
	request.Files = slices.Clone(request.Files)
	for i := range request.Files {
		if request.Files[i].Path == m.path {
			request.Files[i].Content = ""
		}
	}
	return &request
}
