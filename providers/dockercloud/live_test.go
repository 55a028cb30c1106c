//go:build live

package dockercloud

import (
	"cmp"
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/providers"
)

func TestLive(t *testing.T) {
	remotetest.Live(t, Open, providers.Config{
		Image: cmp.Or(os.Getenv("FANSEAL_LIVE_IMAGE"), "node:22"), USDPerSecond: 0.00002,
	})
}
