package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

const (
	// headroomBytes is the memory that a sandbox needs beside the job's, for the supervisor and the engine.
	headroomBytes = 192 << 20
	// firstStartTime is allowed for a room's first sandbox, whose image may have to be fetched.
	firstStartTime = 5 * time.Minute
	// openPatience is how long Open waits for a service that is full.
	openPatience = 2 * time.Minute
)

type room struct {
	service Service
	terms   Profile
	config  providers.Config
	pace    pace

	// These are fixed by Open.
	evidence Inspection
	facts    boot.Facts
	traits   record.Traits

	mu sync.Mutex
	// strays holds the names of sandboxes that may still exist, and until when one could appear.
	strays map[string]time.Time

	stopSweeping context.CancelFunc
	sweeping     sync.WaitGroup
	close        func() error
}

// Open removes what dead workers left at the service, and looks inside one
// sandbox. The room owns the service from here on, even if Open fails.
func Open(ctx context.Context, config providers.Config, terms Profile, service Service) (providers.Room, error) {
	r := &room{service: service, terms: terms, config: config, strays: map[string]time.Time{}, stopSweeping: func() {}}
	r.close = sync.OnceValue(r.shutDown)
	r.pace.interval = time.Duration(float64(time.Second) / cmp.Or(config.CreatesPerSecond, terms.CreatesPerSecond))
	if err := r.open(ctx); err != nil {
		return nil, r.cleaned(errors.Join(err, r.Close()))
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	r.stopSweeping = stop
	r.sweeping.Go(func() { r.keepSweeping(life) })
	return r, nil
}

func (r *room) open(ctx context.Context) error {
	switch config := r.config; {
	case config.Warm != nil && *config.Warm > 0:
		return fmt.Errorf("%s sandboxes are never started ahead: remove warm", r.terms.Provider)
	case config.CreatesPerSecond < 0:
		return errors.New("creates_per_second is negative")
	case r.terms.Priced && config.USDPerSecond <= 0:
		return fmt.Errorf("%s charges by the second: set usd_per_second, so that the budget can count it", r.terms.Provider)
	}
	// The listing also tries the credential before anything is paid for.
	listed, err := r.list(ctx)
	if err != nil && AsCallError(err).Kind != providers.Busy {
		return err
	}
	if err := r.reap(ctx, listed); err != nil {
		r.notice("%v", err)
	}
	if err := r.probeWhenFree(ctx); err != nil {
		return err
	}
	engines, err := r.facts.Engines(r.config)
	if err != nil {
		return err
	}
	if len(engines) == 0 {
		return errors.New("the room offers no language: list javascript or python")
	}
	r.traits = record.Traits{
		Provider: r.terms.Provider, Isolation: tier(r.evidence.Tier, r.facts), Engines: engines, Projects: true,
		Image: r.terms.Image, Policy: r.evidence.Policy, Environment: r.terms.Secrets.Clean(r.evidence.Environment + r.facts.Software()),
		OverheadMS: r.terms.overhead().Milliseconds(),
	}
	if r.traits.Isolation < r.evidence.Tier {
		r.notice("from inside, the sandbox does not look like a virtual machine, so the room's tier is %s", r.traits.Isolation)
	}
	return nil
}

func (r *room) probeWhenFree(ctx context.Context) error {
	for deadline := time.Now().Add(openPatience); ; {
		_, err := r.lease(ctx, boot.StartTime, firstStartTime, 256<<20, r.probe)
		if err == nil {
			return nil
		}
		fault := providers.AsFault(err)
		if fault.Kind != providers.Busy || time.Until(deadline) < fault.RetryAfter || !sleep(ctx, fault.RetryAfter) {
			return err
		}
	}
}

// probe makes all its tries in one sandbox: they run no stranger's code, and a sandbox costs money.
func (r *room) probe(caller, ctx context.Context, sandbox Sandbox, evidence Inspection) (err error) {
	r.evidence = evidence
	r.facts, err = boot.Probe(ctx, func(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
		if options.Light {
			return providers.Answer{}, errors.New("not tried, since only node or python3 can apply the limits here")
		}
		return r.execute(caller, ctx, sandbox, options, job)
	})
	return err
}

// tier weighs the service's claim against what the sandbox shows. Nothing inside
// can prove a virtual machine, but a physical processor or this host's own kernel disproves one.
func tier(claimed record.Tier, facts boot.Facts) record.Tier {
	ownBoot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	sharesKernel := facts.BootID != "" && facts.BootID == strings.TrimSpace(string(ownBoot))
	switch {
	case facts.GVisor():
		return record.Kernel
	case claimed == record.VM && (!facts.Hypervisor || sharesKernel):
		return record.Container
	}
	return claimed
}

func (r *room) Traits() record.Traits { return r.traits }

func (r *room) Close() error { return r.close() }

func (r *room) shutDown() error {
	r.stopSweeping()
	r.sweeping.Wait()
	var err error
	if r.hasStrays() {
		ctx, cancel := context.WithTimeout(context.Background(), r.terms.DeleteTime)
		defer cancel()
		err = r.sweep(ctx)
	}
	return r.cleaned(errors.Join(err, r.service.Close()))
}

func (r *room) notice(format string, args ...any) {
	if r.config.Notices == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(r.config.Notices, "%s: %s\n", r.config.Name, r.terms.Secrets.Clean(fmt.Sprintf(format, args...)))
}

// A cleanError shows a text without secrets, and keeps its cause for errors.Is and errors.As.
type cleanError struct {
	text  string
	cause error
}

func (e *cleanError) Error() string { return e.text }
func (e *cleanError) Unwrap() error { return e.cause }

func (r *room) cleaned(err error) error {
	if err == nil {
		return nil
	}
	return &cleanError{text: r.terms.Secrets.Clean(strings.ReplaceAll(err.Error(), "\n", "; ")), cause: err}
}
