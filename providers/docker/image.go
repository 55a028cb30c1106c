package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/hosted"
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

func (h *host) pin(ctx context.Context, config providers.Config) (pinnedImage, error) {
	pinned, err := h.inspect(ctx, config.Image)
	if !errdefs.IsNotFound(err) {
		return pinned, err
	}
	if err := h.pull(ctx, config); err != nil {
		return pinned, fmt.Errorf("the engine lacks the image %s and %w: %w; check its name, or for a private one run `docker login` and `docker pull %[1]s`", config.Image, errNoPull, err)
	}
	return h.inspect(ctx, config.Image)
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

// pull reads the engine's messages to their end, since a failure comes among them.
func (h *host) pull(ctx context.Context, config providers.Config) error {
	hosted.Notify(config, "pulling %s", config.Image)
	body, err := h.client.ImagePull(ctx, config.Image, image.PullOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // it is only read
	type progress struct{ Current, Total int64 }
	layers := map[string]progress{}
	var reported time.Time
	for decoder := json.NewDecoder(body); ; {
		var message struct {
			ID, Status, Error string
			ProgressDetail    progress
			// Newer engines fill in only this, and not Error.
			ErrorDetail *struct{ Message string }
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			hosted.Notify(config, "pulled %s", config.Image)
			return nil
		case err != nil:
			return err
		case message.ErrorDetail != nil:
			return errors.New(cmp.Or(message.ErrorDetail.Message, message.Error, "the engine gives no reason"))
		case message.Error != "":
			return errors.New(message.Error)
		case message.Status == "Downloading":
			layers[message.ID] = message.ProgressDetail
		case message.Status == "Download complete":
			layers[message.ID] = progress{layers[message.ID].Total, layers[message.ID].Total}
		}
		if len(layers) == 0 || time.Since(reported) < progressTime {
			continue
		}
		var sum progress
		for _, layer := range layers {
			sum = progress{sum.Current + layer.Current, sum.Total + layer.Total}
		}
		hosted.Notify(config, "pulling %s: %.1f of %.1f MB", config.Image, float64(sum.Current)/1e6, float64(sum.Total)/1e6)
		reported = time.Now()
	}
}
