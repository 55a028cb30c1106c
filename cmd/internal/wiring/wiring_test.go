package wiring_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
)

func TestOnlyWiringLinksTheServicesClients(t *testing.T) {
	linked := func(pkg string) string {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/fanseal/fanseal/"+pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		return "\n" + string(out)
	}
	example, command := linked("examples/fanout-cartpole"), linked("cmd/enqueue")
	for _, client := range []string{"github.com/docker/", "k8s.io/", "google.golang.org/grpc", "github.com/aws/", "github.com/redis/"} {
		if strings.Contains(example, "\n"+client) || !strings.Contains(command, "\n"+client) {
			t.Errorf("enqueue should link %s, and the cart-pole example should not", client)
		}
	}
}

// The scoreboard sees only a bundle, so it has its own list of the built-in rooms.
func TestScoreboardKnowsWhichRoomsNeedAFile(t *testing.T) {
	known := wiring.Providers()
	for _, p := range known.Providers[1:] {
		rooms := []record.Room{bundletest.Room(known.Providers[0].Name, "a"), bundletest.Room(p.Name, "b")}
		b, _ := bundletest.Write(t, bundletest.Batch{Plan: bundletest.Plan("p"), Rooms: rooms, Answer: func(bundletest.Ask) bundletest.Answer {
			return bundletest.Answer{}
		}})
		var shown strings.Builder
		if err := scoreboard.Show(t.Context(), &shown, b, 0, "bundle"); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(shown.String(), "Add -rooms FILE") == p.BuiltIn {
			t.Errorf("for the room %s it shows:\n%s", p.Name, &shown)
		}
	}
}
