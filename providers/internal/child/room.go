package child

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// overheadMS allows for starting a child on a loaded machine.
const overheadMS = 5000

// A Setup is what an engine needs that a child, with its empty environment, cannot find.
type Setup struct {
	Module   []byte
	CacheDir string
}

type room struct {
	setup  Setup
	traits record.Traits

	mu     sync.Mutex
	closed bool
	live   map[*process]struct{}
	// idle is a stack, so that no more children are started than runs overlap.
	idle []*process
}

// Open starts the first child, whose report becomes the room's traits.
// The provider's name selects the child's [Loader], which is given setup.
func Open(ctx context.Context, provider providers.Provider, setup Setup, config providers.Config) (providers.Room, error) {
	if len(config.Languages) > 0 && !slices.Contains(config.Languages, record.JavaScript) {
		return nil, fmt.Errorf("the %s provider runs only javascript: remove languages from the room %q", provider.Name, config.Name)
	}
	first, err := startProcess(ctx, provider.Name, setup)
	if err != nil {
		return nil, err
	}
	traits := record.Traits{
		Provider:    provider.Name,
		Isolation:   record.Process,
		Engines:     map[record.Language]record.Engine{record.JavaScript: provider.Engine},
		Environment: first.Identity,
		Policy:      first.policy(),
		OverheadMS:  overheadMS,
	}
	return &room{setup: setup, traits: traits, live: map[*process]struct{}{first: {}}, idle: []*process{first}}, nil
}

func (r ready) policy() string { return "child process, " + r.Lock.String() }

func (r *room) Traits() record.Traits {
	traits := r.traits
	traits.Engines = maps.Clone(traits.Engines)
	return traits
}

func (r *room) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if err := providers.Admit(r.traits, job.Needs()); err != nil {
		return providers.Answer{}, err
	}
	if len(job.Request.Code) > maxJobBytes-8 {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Refused, Err: errors.New("the program is over 1 GiB")}
	}
	for {
		p, err := r.acquire(ctx)
		if err != nil {
			return providers.Answer{}, err
		}
		answer, reusable, err := p.run(ctx, job)
		if closed := r.release(p, reusable); closed && err != nil {
			return answer, &providers.FaultError{Kind: providers.Cancelled, Ran: true, Err: errClosed}
		}
		// A child that died while it was idle says nothing about the job or the room.
		if !errors.Is(err, errNotSent) || p.runs == 1 {
			return answer, err
		}
	}
}

var errClosed = errors.New("the room is closed")

func (r *room) acquire(ctx context.Context) (*process, error) {
	if err := ctx.Err(); err != nil {
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: err}
	}
	if p, err := r.takeIdle(); p != nil || err != nil {
		return p, err
	}
	p, err := startProcess(ctx, r.traits.Provider, r.setup)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: ctx.Err()}
	case err != nil:
		return nil, &providers.FaultError{Kind: providers.Broken, Err: err}
	case p.Identity != r.traits.Environment || p.policy() != r.traits.Policy:
		p.close()
		err = fmt.Errorf("a new child process has %q under %q, unlike the first: restart the program if its file was replaced", p.Identity, p.policy())
		return nil, &providers.FaultError{Kind: providers.Unusable, Err: err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		p.close()
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: errClosed}
	}
	r.live[p] = struct{}{}
	return p, nil
}

func (r *room) takeIdle() (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, &providers.FaultError{Kind: providers.Unusable, Err: errClosed}
	}
	if len(r.idle) == 0 {
		return nil, nil
	}
	p := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return p, nil
}

func (r *room) release(p *process, reusable bool) (closed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reusable && !r.closed {
		r.idle = append(r.idle, p)
	} else {
		delete(r.live, p)
	}
	return r.closed
}

// Close ends every child, and with it any run in progress.
func (r *room) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for p := range r.live {
		p.close()
	}
	r.closed, r.live, r.idle = true, nil, nil
	return nil
}
