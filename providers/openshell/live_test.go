//go:build live

package openshell

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/providers"
)

func TestLive(t *testing.T) {
	remotetest.Live(t, Open, providers.Config{
		Endpoint: os.Getenv("FANSEAL_LIVE_ENDPOINT"), Image: os.Getenv("FANSEAL_LIVE_IMAGE"), Workspace: os.Getenv("FANSEAL_LIVE_WORKSPACE"),
	})
}
