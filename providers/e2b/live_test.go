//go:build live

package e2b

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/providers"
)

func TestLive(t *testing.T) {
	remotetest.Live(t, Open, providers.Config{
		Template: os.Getenv("FANSEAL_LIVE_TEMPLATE"), Endpoint: os.Getenv("FANSEAL_LIVE_ENDPOINT"), USDPerSecond: 0.000046,
	})
}
