// Package agentsandbox is a room in a Kubernetes cluster that has the
// agent-sandbox controller. Each run takes a pod from a SandboxWarmPool with a
// SandboxClaim, checks it, runs in it through exec, and deletes the SandboxClaim.
// Shared jobs of the same code take turns in one pod, which is cleaned between them.
//
// The operator's SandboxTemplate decides the image, the limits and the runtime.
// The room checks each of them in a real pod: see [Open].
package agentsandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

const (
	// startTime runs from sending a SandboxClaim until its pod has been checked.
	startTime = time.Minute
	// diagnoseTime is for learning from the kubelet why a pod went silent.
	diagnoseTime = 5 * time.Second
	// deleteTime is allowed beside a pod's own grace period.
	deleteTime = 20 * time.Second
)

// A backend makes sandboxes from the pods of one warm pool.
type backend struct {
	room    *lifecycle.Room
	cluster *cluster
	keeping boot.Keeping

	// These are fixed by Open.
	pool string
	// handler is that of the pods' RuntimeClass, and tier is what it promises.
	handler string
	tier    record.Tier
	// first is the room's first pod. Every later one must be confined as it is.
	first *pod

	// probed holds the names of the nodes on which a pod has passed the checks from inside.
	probed sync.Map
}

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "agentsandbox", Open: Open, Concurrency: 4,
		Languages: append(guest.RoomLanguages(), record.Processes),
		Settings:  []string{"command", "engine", "template", "creates_per_second", "kubeconfig", "context", "namespace", "warm_pool"},
	}
}

// Open connects with config.Kubeconfig, else as kubectl would, else as the pod it
// runs in. It serves config.WarmPool, or the pool of config.Template.
//
// It refuses a template that reaches outside its pod, removes the SandboxClaims of dead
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
	login, err := logIn(config)
	if err != nil {
		return nil, err
	}
	cluster := &cluster{config: config, namespace: cmp.Or(config.Namespace, login.namespace)}
	cluster.login.Store(login)
	b := &backend{cluster: cluster}
	b.room = lifecycle.New(b, config, lifecycle.Profile{
		StartTime: startTime, Slack: boot.StartTime + boot.Grace + diagnoseTime, DestroyTime: deleteTime,
		Refuses: b.refuses, Keeps: b.keeping.Keeps, CreatesPerSecond: config.CreatesPerSecond, Lister: cluster,
		StrayNotice: "the claim %s may still exist, and counts until the cluster ends it: %v",
	})
	b.keeping.Facts, b.keeping.Notice = &b.room.Facts, b.room.Notice
	if err := b.open(ctx, config); err != nil {
		return nil, b.room.Abandon(err)
	}
	return b.room, nil
}

func (b *backend) open(ctx context.Context, config providers.Config) error {
	if err := b.choosePool(ctx, config); err != nil {
		return err
	}
	listed, err := b.cluster.List(ctx)
	if err = cmp.Or(err, b.room.Reap(ctx, listed)); err != nil {
		b.room.Notice("%v", err)
	}
	if err := b.room.ProbeIn(ctx, lifecycle.Order{Limit: startTime}, b.probe); err != nil {
		return err
	}
	engines, err := b.room.Facts.Engines(config)
	if err != nil {
		return err
	}
	image := b.first.container().Image
	b.room.Offer(record.Traits{
		Provider: Provider().Name, Isolation: b.tier, Engines: engines, Image: image, Environment: b.first.imageDigest(), Policy: b.policy(),
	})
	b.room.OfferLasting()
	if err := b.offerSessions(ctx, config); err != nil {
		return err
	}
	if len(b.room.Traits().Engines) == 0 {
		return fmt.Errorf("the image %q has nothing that the room may offer: use one with node, python3 or sh", image)
	}
	return nil
}

// choosePool finds the room's pool, and checks its template before any pod is taken.
func (b *backend) choosePool(ctx context.Context, config providers.Config) error {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	pools, err := list[warmPool](ctx, b.cluster, warmPools, "")
	if err != nil {
		return err
	}
	var found []string
	for _, pool := range pools {
		name, template := pool.Metadata.Name, pool.Spec.SandboxTemplateRef.Name
		if name == cmp.Or(config.WarmPool, name) && template == cmp.Or(config.Template, template) {
			b.pool = name
			return b.checkTemplate(ctx, template)
		}
		found = append(found, fmt.Sprintf("%s (template %s)", name, template))
	}
	return fmt.Errorf("no SandboxWarmPool in the namespace %s fits warm_pool %q and template %q; it has: %.500s",
		b.cluster.namespace, config.WarmPool, config.Template, cmp.Or(strings.Join(found, ", "), "none"))
}

func (b *backend) offerSessions(ctx context.Context, config providers.Config) (err error) {
	switch {
	case !boot.Wants(config, record.Shell):
		return nil
	case !b.room.Facts.Shell:
		err = errors.New("the image has no sh with cat, mkdir and sleep")
	case b.first.writableRoot():
		err = errors.New("the template's root is writable: set readOnlyRootFilesystem: true")
	default:
		if err = b.room.OfferSessions(ctx, "/tmp/work"); err == nil || providers.AsFault(err).Kind != providers.Refused {
			return err
		}
	}
	if slices.Contains(config.Languages, record.Shell) {
		return fmt.Errorf("the room lists shell, but keeps no sessions: %w", err)
	}
	return nil
}

// refuses checks an order against the template, since a warm pod's size and mounts are fixed.
func (b *backend) refuses(order lifecycle.Order) string {
	container := b.first.container()
	size := container.Resources.Limits.Memory()
	if most := max(0, size.Value()-lifecycle.HeadroomBytes); order.MemoryBytes > most {
		return fmt.Sprintf("its memory limit is over %d MiB, the most that a pod of %s leaves: lower it, or raise the template's", most>>20, size)
	}
	if space, inMemory := b.first.tmpSpace(); order.LargeBytes > 0 {
		if inMemory {
			space = min(space, size.Value()-lifecycle.HeadroomBytes-order.MemoryBytes)
		}
		if needed := order.LargeBytes + boot.PieceBytes; needed > space {
			return fmt.Sprintf("its large files need %d MiB in /tmp, where a pod has %d MiB for them: mount a larger emptyDir there, on disk, or put them in the image", needed>>20, space>>20)
		}
	}
	var writable []string
	for _, mount := range container.VolumeMounts {
		if !mount.ReadOnly {
			writable = append(writable, mount.MountPath)
		}
	}
	holdsWorkdir := func(mount string) bool { return strings.HasPrefix(order.Workdir+"/", path.Clean(mount)+"/") }
	if order.Workdir != "" && !slices.ContainsFunc(writable, holdsWorkdir) {
		return fmt.Sprintf("the work folder %q is in none of the template's writable mounts, %q: mount an emptyDir there", order.Workdir, writable)
	}
	return boot.RefusesUpload(order.LargeBytes)
}

func (b *backend) Disconnect() error {
	utilnet.CloseIdleConnectionsFor(b.cluster.login.Load().transport)
	return nil
}
