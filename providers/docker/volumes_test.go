package docker

import (
	"os"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/volume"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers/internal/owner"
)

func TestAVolumesLife(t *testing.T) {
	config, folder := testbed.Docker(t, testbed.Runc), t.TempDir()
	engine := engineOf(t, config)
	exists := func(name string) bool {
		_, err := engine.VolumeInspect(t.Context(), name)
		return !errdefs.IsNotFound(err)
	}
	labels := owner.Labels(time.Now().Add(-time.Hour))
	labels[owner.OwnerLabel] = "elsewhere-1-1"
	abandoned, err := engine.VolumeCreate(t.Context(), volume.CreateOptions{Labels: labels})
	need.NoError(t, err)
	need.NoError(t, os.WriteFile(folder+"/data", nil, 0o644))

	h := &host{client: engine, notice: t.Logf, image: pinnedImage{id: config.Image}, volumes: volumes{byFolder: map[string]*copied{}}}
	name := func() string {
		var source string
		hostedtest.Eventually(t, "the folder is copied", func() bool {
			large, _ := h.mountLarge(t.Context(), folder)
			source = large.Source
			return source != ""
		})
		return source
	}
	first := name()
	need.NoError(t, h.reap(t.Context()))
	if exists(abandoned.Name) || name() != first {
		t.Error("want a dead worker's volume reaped, and this one's kept and used again")
	}
	need.NoError(t, engine.VolumeRemove(t.Context(), first, false))
	second := name()
	if !exists(second) {
		t.Error("a pruned volume was not made again")
	}
	if need.NoError(t, h.Close()); exists(second) {
		t.Error("the volume outlasts its room")
	}
}
