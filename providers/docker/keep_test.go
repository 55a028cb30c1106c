package docker

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestKept(t *testing.T) {
	t.Parallel()
	for runtime := range tiers {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			config := testbed.Docker(t, runtime)
			config.Warm, config.Notices = new(0), t.Output()
			room := hostedtest.Open(t, Open, config)
			conformance.RunKept(t, room)
		})
	}
}
