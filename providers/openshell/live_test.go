//go:build live

package openshell

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote/remotetest"
)

func TestLive(t *testing.T) {
	remotetest.Live(t, Open, providers.Config{
		Endpoint: os.Getenv("FANSEAL_LIVE_ENDPOINT"), Image: os.Getenv("FANSEAL_LIVE_IMAGE"), Workspace: os.Getenv("FANSEAL_LIVE_WORKSPACE"),
	})
}
