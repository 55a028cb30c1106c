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
	// ModulePath is set for a child that runs a user's module. It is the module's path in the work
	// folder, and under LargeFiles if Module is empty.
	ModulePath string
	// LargeFiles is as in [providers.Job].
	LargeFiles string
}

type room struct {
	setup  Setup
	traits record.Traits
	// maxIdle leaves each slot a child for a program and one for its checker, and some to spare.
	maxIdle int

	mu     sync.Mutex
	closed bool
	live   map[*process]struct{}
	// idle is a stack, so that no more children are started than runs overlap.
	idle []*process
	// compiled holds, for each module, a channel that is closed once its first child has started or failed.
	compiled map[record.Digest]chan struct{}
}

// Open starts the first child, whose report becomes the room's traits.
// The provider's name selects the child's [Loader], which is given setup.
// In a room for [record.WASI], each later child is given one module, and runs only that.
func Open(ctx context.Context, provider providers.Provider, setup Setup, config providers.Config) (providers.Room, error) {
	language := provider.Languages[0]
	if len(config.Languages) > 0 && !slices.Contains(config.Languages, language) {
		return nil, fmt.Errorf("the %s provider runs only %s: remove languages from the room %q", provider.Name, language, config.Name)
	}
	first, err := startProcess(ctx, provider.Name, setup)
	if err != nil {
		return nil, err
	}
	traits := record.Traits{
		Provider:    provider.Name,
		Isolation:   record.Process,
		Engines:     map[record.Language]record.Engine{language: provider.Engine},
		Projects:    language == record.WASI,
		Environment: first.Identity,
		Policy:      first.policy(),
		OverheadMS:  overheadMS,
	}
	r := &room{setup: setup, traits: traits, maxIdle: 2*config.Concurrency + 4, live: map[*process]struct{}{}, compiled: map[record.Digest]chan struct{}{}}
	if language == record.WASI {
		r.traits.OverheadMS += startTime.Milliseconds() // a run may wait for its module to compile
		first.close()
	} else {
		r.live[first], r.idle = struct{}{}, []*process{first}
	}
	return r, nil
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
	wanted, setup, err := r.setupFor(job)
	if err != nil {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Refused, Err: err}
	}
	for {
		p, err := r.acquire(ctx, wanted, setup)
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

func (r *room) acquire(ctx context.Context, wanted module, setup func() Setup) (*process, error) {
	if err := ctx.Err(); err != nil {
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: err}
	}
	if p, err := r.takeIdle(wanted); p != nil || err != nil {
		return p, err
	}
	done := r.awaitCompiled(ctx, wanted)
	p, err := startProcess(ctx, r.traits.Provider, setup())
	done()
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, &providers.FaultError{Kind: providers.Cancelled, Err: ctx.Err()}
	case errors.Is(err, errTooCostly) && wanted != module{}:
		return nil, &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: err}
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
	p.module, r.live[p] = wanted, struct{}{}
	return p, nil
}

func (r *room) takeIdle(wanted module) (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, &providers.FaultError{Kind: providers.Unusable, Err: errClosed}
	}
	for i, p := range slices.Backward(r.idle) {
		if p.module == wanted {
			r.idle = slices.Delete(r.idle, i, i+1)
			return p, nil
		}
	}
	return nil, nil
}

func (r *room) release(p *process, reusable bool) (closed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reusable && !r.closed {
		r.idle = append(r.idle, p)
	} else {
		delete(r.live, p)
	}
	if len(r.idle) > r.maxIdle {
		r.idle[0].close()
		delete(r.live, r.idle[0])
		r.idle = slices.Delete(r.idle, 0, 1)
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
