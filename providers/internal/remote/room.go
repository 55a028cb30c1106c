package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

const (
	// firstStartTime is allowed for a room's first sandbox, whose image may have to be fetched.
	firstStartTime = 5 * time.Minute
	// runSlack is allowed beside the job's limit for reading the policy back,
	// delivering the job, starting its engine and hearing how it ended.
	runSlack  = 30 * time.Second
	reapEvery = time.Minute
)

// A backend is also the [lifecycle.Lister] of its service.
type backend struct {
	room    *lifecycle.Room
	service Service
	profile Profile
	keeping boot.Keeping
	// first is the inspection of the room's first sandbox, which every later one must match.
	first Inspection
	// packages is the digest of what that sandbox has installed.
	packages record.Digest
}

// Open removes what dead workers left at the service, and looks inside one
// sandbox. The room owns the service from here on, even if Open fails.
func Open(ctx context.Context, config providers.Config, profile Profile, service Service) (providers.Room, error) {
	b := &backend{service: service, profile: profile}
	b.room = lifecycle.New(b, config, lifecycle.Profile{
		StartTime: profile.StartTime, Slack: runSlack, DestroyTime: profile.DeleteTime, Refuses: b.refuses, Keeps: b.keeping.Keeps,
		CreatesPerSecond: cmp.Or(config.CreatesPerSecond, profile.CreatesPerSecond), HoldBack: true,
		Lister: b, ReapEvery: reapEvery, Clean: profile.Secrets.Clean,
		StrayNotice: "the sandbox %s may still exist; it counts for its longest life, and will be looked for again: %v",
	})
	b.keeping.Facts, b.keeping.Notice = &b.room.Facts, b.room.Notice
	if err := b.open(ctx, config); err != nil {
		return nil, b.room.Abandon(err)
	}
	return b.room, nil
}

func (b *backend) open(ctx context.Context, config providers.Config) error {
	switch {
	case config.Warm != nil && *config.Warm > 0:
		return fmt.Errorf("%s sandboxes are never started ahead: remove warm", b.profile.Provider.Name)
	case config.CreatesPerSecond < 0:
		return errors.New("creates_per_second is negative")
	case b.profile.Provider.Priced && config.USDPerSecond <= 0:
		return fmt.Errorf("%s charges by the second: set usd_per_second, so that the budget can count it", b.profile.Provider.Name)
	}
	// The listing also tries the credential before anything is paid for.
	listed, err := b.List(ctx)
	if err != nil && AsCallError(err).Kind != providers.Busy {
		return err
	}
	if err := b.room.Reap(ctx, listed); err != nil {
		b.room.Notice("%v", err)
	}
	if err := b.room.ProbeIn(ctx, lifecycle.Order{Limit: boot.StartTime, MemoryBytes: 256 << 20, StartTime: firstStartTime}, b.probe); err != nil {
		return err
	}
	facts := b.room.Facts
	engines, err := facts.Engines(config)
	if err != nil {
		return err
	}
	if len(engines) == 0 {
		return errors.New("the room offers no language: list javascript, python or command")
	}
	if b.first.Warning != "" {
		b.room.Notice("%s", b.first.Warning)
	}
	isolation := tier(b.first.Tier, facts)
	if isolation < b.first.Tier {
		b.room.Notice("from inside, the sandbox does not look like a virtual machine, so the room's tier is %s", isolation)
	}
	b.room.Offer(record.Traits{
		Provider: b.profile.Provider.Name, Isolation: isolation, Engines: engines, Image: b.profile.Image,
		Policy: b.first.Policy, Environment: b.profile.Secrets.Clean(b.first.Environment + facts.Software() + " packages=" + b.packages.Short()),
	})
	return nil
}

// probe makes all its tries in one sandbox: they run no stranger's code, and a sandbox costs money.
func (b *backend) probe(ctx context.Context, made lifecycle.Sandbox) (_ boot.Facts, err error) {
	s := made.(*sandbox)
	if b.first, err = s.inspect(ctx); err != nil {
		return boot.Facts{}, err
	}
	facts, err := boot.Probe(ctx, func(ctx context.Context, options boot.Options, job providers.Job) (providers.Answer, error) {
		if options.ShellParent {
			return providers.Answer{}, errors.New("not tried, since only node or python3 can apply the limits here")
		}
		return s.execute(ctx, options, job)
	})
	if err == nil {
		// A template or a tag keeps its name when it is built again.
		b.packages, err = facts.Packages(ctx, s.execute, b.room.Notice)
	}
	return facts, err
}

// tier checks the tier that the service promises against what the sandbox shows. Nothing
// inside can prove a virtual machine, but a physical processor or this host's own kernel disproves one.
func tier(promised record.Tier, facts boot.Facts) record.Tier {
	ownBoot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	sharesKernel := facts.BootID != "" && facts.BootID == strings.TrimSpace(string(ownBoot))
	switch {
	case facts.GVisor():
		return record.Kernel
	case promised == record.VM && (!facts.MayBeVirtual || sharesKernel):
		return record.Container
	}
	return promised
}

func (b *backend) refuses(order lifecycle.Order) string {
	if longest := b.profile.LongestJob; longest > 0 && order.Limit > longest {
		return fmt.Sprintf("its time limit is over %v, the most that %s allows", longest, b.profile.Provider.Name)
	}
	if size := b.first.MemoryBytes; size > 0 && order.MemoryBytes > size-lifecycle.HeadroomBytes {
		return fmt.Sprintf("its memory limit is over %d MiB, the most that a sandbox of %d MiB leaves: lower it, or use a larger sandbox",
			max(0, size-lifecycle.HeadroomBytes)>>20, size>>20)
	}
	return boot.RefusesUpload(order.LargeBytes)
}

func (b *backend) Disconnect() error { return b.service.Close() }
