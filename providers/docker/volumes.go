package docker

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

const (
	// copyTime is the longest that a folder may take to reach the engine.
	copyTime = 30 * time.Minute
	// volumeTime is when a worker on another host may remove a volume. Its owner then makes it again.
	volumeTime = 24 * time.Hour
)

// volumes holds a copy of each folder of large files, since the engine may be on another machine.
type volumes struct {
	mu       sync.Mutex
	byFolder map[string]*copied
	// all includes those that were replaced.
	all []*copied
}

// A copied is one folder on its way into a volume. err is set once done is closed.
type copied struct {
	name string
	stop context.CancelFunc
	done chan struct{}
	err  error
}

// mountLarge returns the mount that shows a folder. While a slow copy goes on, the room is busy.
func (h *host) mountLarge(ctx context.Context, folder string) (mount.Mount, error) {
	var spent *copied
	for {
		c := h.copyOf(folder, spent)
		select {
		case <-c.done:
		case <-time.After(hosted.MakeTime / 2):
			return mount.Mount{}, &providers.FaultError{Kind: providers.Busy, Err: errors.New("the large files are still on their way to the Docker engine")}
		}
		if c.err != nil {
			return mount.Mount{}, fmt.Errorf("copying the large files to the Docker engine: %w", c.err)
		}
		// Had it been pruned, the engine would mount an empty one, with no labels.
		found, err := h.client.VolumeInspect(ctx, c.name)
		if err != nil && !errdefs.IsNotFound(err) || len(found.Labels) > 0 {
			return c.mount(true), err
		}
		spent = c
	}
}

func (c *copied) mount(readOnly bool) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: c.name, Target: boot.LargeFolder, ReadOnly: readOnly, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// copyOf returns the folder's copy. It starts one if there is none, or that one has failed or is spent.
func (h *host) copyOf(folder string, spent *copied) *copied {
	v := &h.volumes
	v.mu.Lock()
	defer v.mu.Unlock()
	if c := v.byFolder[folder]; c != nil && c != spent && (!lifecycle.Closed(c.done) || c.err == nil) {
		return c
	}
	ctx, stop := context.WithTimeout(context.Background(), copyTime)
	c := &copied{name: "fanseal-" + strings.ToLower(rand.Text()), stop: stop, done: make(chan struct{})}
	v.byFolder[folder], v.all = c, append(v.all, c)
	go func() {
		defer close(c.done)
		defer stop()
		if c.err = h.fill(ctx, c, folder); c.err != nil {
			_ = h.removeVolume(c.name) // Close tries again
		}
	}()
	return c
}

// fill makes the volume. The engine writes to one only through a container, which need never start.
func (h *host) fill(ctx context.Context, c *copied, folder string) error {
	// A create that is cancelled could take effect after the removal.
	creating, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if _, err := h.client.VolumeCreate(creating, volume.CreateOptions{Name: c.name, Labels: owner.Labels(time.Now().Add(volumeTime))}); err != nil {
		return err
	}
	config := &container.Config{Image: h.image.id, Entrypoint: []string{"true"}, NetworkDisabled: true, Labels: owner.Labels(time.Now().Add(copyTime))}
	_, err := h.client.ContainerCreate(creating, config, &container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{c.mount(false)}}, nil, nil, c.name)
	if err == nil {
		archive, into := io.Pipe()
		go func() { into.CloseWithError(pack(into, os.DirFS(folder))) }()
		err = errors.Join(h.client.CopyToContainer(ctx, c.name, boot.LargeFolder, archive, container.CopyToContainerOptions{}), archive.Close())
	}
	return errors.Join(err, h.remove(c.name))
}

// pack writes a folder as a tar archive. It leaves out the owners, whom the engine may not know.
func pack(to io.Writer, folder fs.FS) error {
	archive := tar.NewWriter(to)
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := folder.Open(path)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path, Size: info.Size(), Mode: int64(info.Mode()&0o111 | 0o444)})
		}
		if err == nil {
			_, err = io.Copy(archive, file)
		}
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func (h *host) removeVolume(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	// What an engine that is down still holds, the next worker reaps.
	if err := h.client.VolumeRemove(ctx, name, true); err != nil && !errdefs.IsNotFound(err) && !client.IsErrConnectionFailed(err) {
		return fmt.Errorf("removing the volume %s: %w", name, err)
	}
	return nil
}

// removeVolumes is for a room that has no sandbox left.
func (h *host) removeVolumes() (err error) {
	for _, c := range h.volumes.all {
		c.stop()
		<-c.done
		err = errors.Join(err, h.removeVolume(c.name))
	}
	return err
}
