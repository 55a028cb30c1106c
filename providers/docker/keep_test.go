package docker

import (
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/record"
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

func TestAnImageThatCannotBeCleanedSharesNothing(t *testing.T) {
	t.Parallel()
	var notices clitest.Buffer
	config := testbed.Docker(t, testbed.Runc)
	config.Image, config.Warm, config.Notices = testbed.PythonImage, new(0), &notices
	room, job := hostedtest.Open(t, Open, config), hostedtest.Script("")
	request, err := guest.Request(record.Python, "pass", time.Minute)
	need.NoError(t, err)
	job.Request, job.Language, job.Code, job.Shared = request, record.Python, record.Sum([]byte("code")), true
	sandboxes := map[string]bool{}
	for range 2 {
		answer, err := room.Run(t.Context(), job)
		need.NoError(t, err)
		sandboxes[conformance.Sandbox(answer.Instance)] = true
	}
	if len(sandboxes) != 2 || strings.Count(notices.String(), "each run gets a new sandbox") != 1 {
		t.Errorf("two runs had the sandboxes %v, and the room said %q", sandboxes, notices.String())
	}
}
