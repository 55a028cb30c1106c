package hosted

import (
	"context"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

// KeepSandboxes lets shared jobs take turns in one sandbox, each as a new process. It is for a host whose sandboxes are costly.
func (r *Room) KeepSandboxes() {
	b := &keepingBackend{backend: r.Backend.(*backend), keeping: &boot.Keeping{Facts: &r.Facts, Notice: r.Notice}}
	r.Backend, r.Keeps = b, func(job providers.Job) bool { return b.inContext(job) || b.keeping.Keeps(job) }
}

type keepingBackend struct {
	*backend
	keeping *boot.Keeping
}

type keptSandbox struct {
	*sandbox
	keeper *boot.Init
}

func (b *keepingBackend) Create(ctx context.Context, order lifecycle.Order) (lifecycle.Sandbox, error) {
	if order.Kept == 0 || b.wantsServer(order) {
		return b.backend.Create(ctx, order)
	}
	options, spec := b.prepare(order)
	keeper := b.keeping.NewInit(options)
	spec.Kept = true
	spec.Argv, spec.Stdout, spec.Stderr = keeper.Command(spec.Lifetime)
	made, err := b.start(order, nil, spec)
	if err != nil {
		return nil, err
	}
	s := &keptSandbox{made.(*sandbox), keeper}
	if keeper.Ready(ctx, s.Gone) {
		return s, nil
	}
	if ctx.Err() != nil {
		return s, context.Cause(ctx)
	}
	// The job can still have a sandbox to itself.
	if err := s.Destroy(ctx); err != nil {
		return nil, err
	}
	return b.backend.Create(ctx, order)
}

func (s *keptSandbox) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	s.launch = s.keeper.Next()
	answer, err := s.sandbox.Run(ctx, job)
	ctx, cancel := context.WithTimeout(ctx, boot.CleanTime)
	defer cancel()
	s.Reusable = err == nil && (answer.Ending == record.EndOK || answer.Ending == record.EndExit) && s.keeper.Ready(ctx, s.Gone)
	return answer, err
}
