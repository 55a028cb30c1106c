package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lasting"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

const (
	// defaultBuildTime is for a sandbox that states none.
	defaultBuildTime = 10 * time.Minute
	// turnLabel tells the holder of a build's turn from the others in its process.
	turnLabel = "fanseal-turn"
)

// engineTrouble matches the engine's words for a failure that no image is to blame for.
var engineTrouble = regexp.MustCompile(`no space left on device|input/output error|read-only file system|too many open files|context canceled|connection is closing`)

// A source is where a task's image comes from. With no context, it is pulled.
type source struct {
	name    string
	context record.Bytes
	limit   time.Duration
}

// taskImages remembers each image, or why it cannot be had, for the room's life.
type taskImages struct{ byName sync.Map }

// A taskImage belongs to whoever has put a value in turn.
type taskImage struct {
	turn     chan struct{}
	pinned   pinnedImage
	declined error
}

func sourceOf(order lasting.Order) (source, error) {
	from := source{name: order.Image, context: order.Archive, limit: cmp.Or(time.Duration(order.BuildMS)*time.Millisecond, defaultBuildTime)}
	switch {
	case order.Context == "":
	case order.Image != "":
		return from, lasting.Decline("a sandbox has either an image or a build context")
	case order.Archive == "":
		return from, lasting.Decline("the build context %.80q is missing or empty", order.Context)
	default:
		from.name = "fanseal-task:" + record.Sum([]byte(order.Archive)).String()
	}
	return from, nil
}

// taskImage returns the image, which the first caller builds or pulls.
func (r *room) taskImage(ctx context.Context, from source) (_ pinnedImage, err error) {
	entry, _ := r.images.byName.LoadOrStore(from.name, &taskImage{turn: make(chan struct{}, 1)})
	image, _ := entry.(*taskImage)
	select {
	case image.turn <- struct{}{}:
		defer func() { <-image.turn }()
	case <-ctx.Done():
		return pinnedImage{}, ctx.Err()
	}
	if image.pinned.id != "" || image.declined != nil {
		return image.pinned, image.declined
	}
	if from.context == "" {
		image.pinned, err = r.pulled(ctx, from)
	} else {
		image.pinned, err = r.built(ctx, from)
	}
	if err != nil && providers.AsFault(err).Kind == providers.Declined {
		image.declined = err
	}
	return image.pinned, err
}

func (r *room) pulled(ctx context.Context, from source) (pinnedImage, error) {
	pulling, cancel := context.WithTimeout(ctx, from.limit)
	defer cancel()
	pinned, err := r.host.pin(pulling, from.name)
	switch {
	case err == nil:
		return pinned, nil
	case pulling.Err() != nil:
		err = fmt.Errorf("pulling the image %s took over %v; run `docker pull %[1]s` first, or raise the task's time for building", from.name, from.limit)
	case errdefs.IsInternal(err) && !errors.Is(err, errNoPull) && !strings.Contains(err.Error(), "reference format"), isEngineTrouble(err):
		return pinned, err
	}
	return pinned, r.blameImage(ctx, err)
}

func isEngineTrouble(err error) bool {
	return client.IsErrConnectionFailed(err) || errors.Is(err, io.ErrUnexpectedEOF) || engineTrouble.MatchString(err.Error())
}

// blameImage declines the task, unless the caller has given up or the engine has gone.
func (r *room) blameImage(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if lost := r.host.ping(requestTimeout); lost != nil {
		return lostEngine(lost)
	}
	return lasting.Decline("%w", err)
}

// built returns the image with the source's tag, and builds it if nobody has.
func (r *room) built(ctx context.Context, from source) (pinnedImage, error) {
	pinned, err := r.host.inspect(ctx, from.name)
	if !errdefs.IsNotFound(err) {
		return pinned, err
	}
	release, err := r.host.awaitTurn(ctx, from)
	if err != nil {
		return pinned, err
	}
	defer release()
	if pinned, err = r.host.inspect(ctx, from.name); !errdefs.IsNotFound(err) {
		return pinned, err
	}
	if err := r.build(ctx, from); err != nil {
		return pinned, err
	}
	return r.host.inspect(ctx, from.name)
}

// awaitTurn keeps all who share an engine from building one image at once. The turn is an empty
// volume, which keeps the labels of whoever made it first. Nobody waits longer than a build may take.
func (h *host) awaitTurn(ctx context.Context, from source) (release func(), _ error) {
	name, mine := strings.Replace(from.name, ":", "-", 1), rand.Text()
	taken := errors.New("another room is building the image")
	err := retry.Policy{First: 50 * time.Millisecond, Max: time.Second, Deadline: time.Now().Add(from.limit)}.Do(ctx, func() error {
		// A create that is cancelled could still take the turn.
		creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		labels := owner.Labels(time.Now().Add(from.limit))
		labels[turnLabel] = mine
		turn, err := h.client.VolumeCreate(creating, volume.CreateOptions{Name: name, Labels: labels})
		switch {
		case err != nil || turn.Labels[turnLabel] == mine:
			return err
		case owner.Abandoned(turn.Labels, time.Now()):
			return errors.Join(taken, h.removeVolume(name))
		}
		return taken
	}, func(err error) (time.Duration, bool) { return 0, errors.Is(err, taken) })
	if errors.Is(err, taken) {
		return func() {}, ctx.Err()
	}
	return func() { _ = h.removeVolume(name) }, err // one that stays is reaped with this process's others
}
