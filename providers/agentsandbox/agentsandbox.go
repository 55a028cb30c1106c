// Package agentsandbox is a room in a Kubernetes cluster that has the
// agent-sandbox controller. Each run claims a pod from a SandboxWarmPool, checks
// it, runs in it through the API server's exec, and deletes the claim.
//
// The operator's SandboxTemplate decides the image, the limits and the runtime.
// The room believes none of it until a real pod shows it: see [Open].
package agentsandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/shell"
	"github.com/fanseal/fanseal/record"
)

// The times bound the stretches of a sandbox's life that are not its program's.
type times struct {
	// start runs from the claim until its pod has been checked.
	start time.Duration
	// inquest is for learning from the kubelet why a pod went silent.
	inquest time.Duration
	remove  time.Duration
}

var usualTimes = times{start: time.Minute, inquest: 5 * time.Second, remove: 20 * time.Second}

type room struct {
	config  providers.Config
	cluster *cluster
	times   times
	creates *rate.Limiter

	// These are fixed by Open.
	pool    string
	runtime runtime
	// model is the first pod that was claimed. Every later one must be confined as it is.
	model  *pod
	facts  boot.Facts
	traits record.Traits

	// vouched holds the names of the nodes on which a pod has passed the check from inside.
	vouched sync.Map
	// strays holds the names of the claims that could not be deleted.
	strays   sync.Map
	noticing sync.Mutex
}

// Open connects with config.Kubeconfig, else as kubectl would, else as the pod it
// runs in. It serves config.WarmPool, or the pool of config.Template.
//
// It refuses a template that reaches outside its pod, removes the claims of dead
// workers, and looks inside one pod for the room's languages and its tier.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	switch {
	case config.WarmPool == "" && config.Template == "":
		return nil, errors.New("an agentsandbox room needs warm_pool or template: name a SandboxWarmPool or its SandboxTemplate")
	case config.Warm != nil:
		return nil, errors.New("the cluster keeps this room's sandboxes warm: remove warm, and set the pool's replicas")
	case config.CPUs != 0 || config.MemoryBytes != 0:
		return nil, errors.New("a warm pod's size is fixed: remove cpus and memory, and set the template's resources.limits")
	}
	cluster, err := connect(config)
	if err != nil {
		return nil, err
	}
	r := &room{config: config, cluster: cluster, times: usualTimes, creates: rate.NewLimiter(cmp.Or(rate.Limit(config.CreatesPerSecond), rate.Inf), 1)}
	if err := r.survey(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *room) survey(ctx context.Context) error {
	if err := r.choosePool(ctx); err != nil {
		return err
	}
	if err := r.reap(ctx); err != nil {
		r.notice("%v", err)
	}
	if err := whenFree(ctx, r.probe); err != nil {
		return err
	}
	container := r.model.container()
	engines, err := r.facts.Engines(r.config)
	if err != nil {
		return err
	}
	r.traits = record.Traits{
		Provider: "agentsandbox", Isolation: r.runtime.tier, Engines: engines, Projects: true,
		Image: container.Image, Environment: r.model.imageDigest(), Policy: r.policy(),
		OverheadMS: r.overhead().Milliseconds(),
	}
	if err := r.offerSessions(ctx); err != nil {
		return err
	}
	if len(engines) == 0 {
		return fmt.Errorf("the image %q has nothing that the room may offer: use one with node or python3", container.Image)
	}
	return nil
}

// choosePool finds the room's pool, and vets its template before any pod is claimed.
func (r *room) choosePool(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.times.start)
	defer cancel()
	pools, err := list[warmPool](ctx, r.cluster, warmPools, "")
	if err != nil {
		return err
	}
	var found []string
	for _, pool := range pools {
		name, template := pool.Metadata.Name, pool.Spec.SandboxTemplateRef.Name
		if name == cmp.Or(r.config.WarmPool, name) && template == cmp.Or(r.config.Template, template) {
			r.pool = name
			return r.vetTemplate(ctx, template)
		}
		found = append(found, fmt.Sprintf("%s (template %s)", name, template))
	}
	return fmt.Errorf("no SandboxWarmPool in the namespace %s fits warm_pool %q and template %q; it has: %.500s",
		r.cluster.namespace, r.config.WarmPool, r.config.Template, cmp.Or(strings.Join(found, ", "), "none"))
}

func (r *room) offerSessions(ctx context.Context) error {
	if !boot.Wants(r.config, record.Shell) {
		return nil
	}
	lack := r.whyNoSessions()
	if lack == nil {
		r.traits.Engines[record.Shell] = shell.Engine
		lack = whenFree(ctx, func(ctx context.Context) error { return shell.Probe(ctx, "/tmp/work", r.OpenSession) })
		if lack == nil || providers.AsFault(lack).Kind != providers.Refused {
			return lack
		}
		delete(r.traits.Engines, record.Shell)
	}
	if slices.Contains(r.config.Languages, record.Shell) {
		return fmt.Errorf("the room lists shell, but keeps no sessions: %w", lack)
	}
	return nil
}

// whenFree repeats a step of the opening for as long as the cluster is full, within reason.
func whenFree(ctx context.Context, step func(context.Context) error) error {
	const patience = 2 * time.Minute
	for deadline := time.Now().Add(patience); ; {
		err := step(ctx)
		fault, ok := errors.AsType[*providers.FaultError](err)
		if !ok || fault.Kind != providers.Busy || time.Until(deadline) < fault.RetryAfter {
			return err
		}
		select {
		case <-time.After(fault.RetryAfter):
		case <-ctx.Done():
			return err
		}
	}
}

func (r *room) Traits() record.Traits { return r.traits }

// Close tries once more to delete the claims that could not be. The warm pool is the cluster's, and stays.
func (r *room) Close() error {
	defer r.cluster.close()
	ctx, cancel := context.WithTimeout(context.Background(), r.times.remove)
	defer cancel()
	var failures []error
	for name := range r.strays.Range {
		r.strays.Delete(name)
		failures = append(failures, r.deleteClaim(ctx, fmt.Sprint(name), false))
	}
	return errors.Join(failures...)
}

func (r *room) notice(format string, args ...any) {
	if r.config.Notices == nil {
		return
	}
	r.noticing.Lock()
	defer r.noticing.Unlock()
	fmt.Fprintf(r.config.Notices, "%s: %s\n", r.config.Name, fmt.Sprintf(format, args...))
}
