package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
)

// progressTime is the least time between two lines about a pull.
const progressTime = 2 * time.Second

// A pinnedImage stays the same when its tag moves.
type pinnedImage struct {
	id string
	// digest is the name by which another machine can pull it, or else its ID.
	digest string
	// volumes are the folders that the engine would make writable on its own disk.
	volumes []string
	// Only a task's sandbox follows these.
	user, workdir string
	entrypoint    []string
}

var errNoPull = errors.New("cannot pull it")

// pin pulls an image if the engine lacks it.
func (h *host) pin(ctx context.Context, name string) (pinnedImage, error) {
	pinned, err := h.inspect(ctx, name)
	if !errdefs.IsNotFound(err) {
		return pinned, err
	}
	if err := h.pull(ctx, name); err != nil {
		return pinned, fmt.Errorf("the engine lacks the image %s and %w: %w; check its name, or for a private one run `docker login` and `docker pull %[1]s`", name, errNoPull, err)
	}
	return h.inspect(ctx, name)
}

func (h *host) inspect(ctx context.Context, name string) (pinnedImage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := h.client.ImageInspect(ctx, name)
	if err != nil {
		return pinnedImage{}, fmt.Errorf("looking up the image %q: %w", name, err)
	}
	pinned := pinnedImage{id: found.ID, digest: found.ID}
	// Podman gives a repository's digest even to an image that was built here, and that nobody could pull.
	if len(found.RepoDigests) > 0 && !strings.Contains(found.RepoDigests[0], "fanseal-task@") {
		pinned.digest = found.RepoDigests[0]
	}
	if config := found.Config; config != nil {
		pinned.volumes, pinned.user, pinned.workdir, pinned.entrypoint = sortedKeys(config.Volumes), config.User, config.WorkingDir, config.Entrypoint
	}
	return pinned, nil
}

func (h *host) pull(ctx context.Context, name string) error {
	h.notice("pulling %s", name)
	body, err := h.client.ImagePull(ctx, name, image.PullOptions{})
	if err != nil {
		return err
	}
	layers := map[string]progress{}
	var reported time.Time
	err = readMessages(body, func(m *message) {
		switch m.Status {
		case "Downloading":
			layers[m.ID] = m.ProgressDetail
		case "Download complete":
			layers[m.ID] = progress{layers[m.ID].Total, layers[m.ID].Total}
		}
		if len(layers) == 0 || time.Since(reported) < progressTime {
			return
		}
		var sum progress
		for _, layer := range layers {
			sum = progress{sum.Current + layer.Current, sum.Total + layer.Total}
		}
		h.notice("pulling %s: %.1f of %.1f MB", name, float64(sum.Current)/1e6, float64(sum.Total)/1e6)
		reported = time.Now()
	})
	if err == nil {
		h.notice("pulled %s", name)
	}
	return err
}
