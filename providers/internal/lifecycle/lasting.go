package lifecycle

import (
	"cmp"
	"context"
	"io"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// OfferLasting adds [record.Processes] to the languages of a room whose backend serves an [Order.Lasting].
func (r *Room) OfferLasting() {
	if r.Facts.Shell && boot.Wants(r.Config, record.Processes) {
		r.traits.Engines[record.Processes] = shell.Engine
	}
}

func (r *Room) openLasting(spec providers.SessionSpec) (providers.Session, error) {
	if err := providers.Admit(r.traits, spec.Needs); err != nil {
		return nil, err
	}
	return lasting.Open(spec, r.startLasting), nil
}

// startLasting is the room's [lasting.Maker].
func (r *Room) startLasting(ctx context.Context, asked lasting.Order) (*lasting.Sandbox, error) {
	if asked.Context != "" || asked.Image != "" && asked.Image != r.traits.Image {
		return nil, lasting.Decline("the session names an image, and this room has only its own system; use a docker room")
	}
	order := Order{
		Limit: asked.Lifetime, MemoryBytes: asked.MemoryBytes, Workdir: cmp.Or(asked.Workdir, lasting.DefaultWorkdir),
		Lasting: true, Stdout: io.Discard, Stderr: io.Discard,
	}
	if err := cmp.Or(shell.AdmitWorkdir(order.Workdir), r.admit(order)); err != nil {
		return nil, err
	}
	in, err := r.acquire(ctx, order)
	if err != nil {
		return nil, err
	}
	details := in.sandbox.details()
	sandbox := details.Lasting
	sandbox.Instance, sandbox.Workdir = details.ID, order.Workdir
	sandbox.Destroy = func() error {
		_, err := r.destroy(in)
		return err
	}
	return sandbox, nil
}
