//go:build unix

package e2e_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestALiveCloseNeverReturnsPartOfAnOutput(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	const open, large, closing = `{"open": true}`, `{"run": "yes | head -c 2700000 > answer.txt"}`, `{"close": true}`
	// The last session is left open, and nobody asks for its outputs.
	requests := []string{open, large, closing, open, `{"run": "ln -s /etc/passwd answer.txt"}`, closing, open, large}
	u.Write("requests", strings.Join(requests, "\n"))
	replies := clitest.Decode[struct {
		OK, Ended      bool
		Error, Attempt string
		Outputs        map[string]string
	}](u.Run("/bin/sh", "-c", `enqueue "$0/sweep.yaml" -live -rooms "$0/rooms.yaml" -bundle live < requests`, agentTask).Want(0))
	if len(replies) != len(requests) {
		t.Fatalf("%d requests got %d replies", len(requests), len(replies))
	}
	for at, says := range map[int]string{2: "over the output limit", 5: "refused"} {
		reply := replies[at]
		if reply.OK || !reply.Ended || !strings.Contains(reply.Error, says) || len(reply.Outputs) > 0 {
			t.Errorf("request %d: ok %t, ended %t, %d outputs, error %q", at, reply.OK, reply.Ended, len(reply.Outputs), reply.Error)
		}
		if !strings.Contains(u.Read(reply.Attempt), "answer.txt") {
			t.Errorf("request %d: the attempt was not saved", at)
		}
	}
	u.Run("report", "live", "-verify").Want(0, "of 3 trials")
}
