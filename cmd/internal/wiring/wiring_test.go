package wiring_test

import (
	"os/exec"
	"strings"
	"testing"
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
