//go:build unix

package fleet_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// TestTryFleet also covers deploy's Redis configuration, and the users that make-secrets.sh writes.
func TestTryFleet(t *testing.T) {
	t.Parallel()
	need.Program(t, "redis-server")
	need.Program(t, "weed")
	user := clitest.NewUser(t)
	user.Env = append(user.Env, "FANSEAL_BIN="+clitest.Build(t))
	user.Run(filepath.Join(clitest.Root(), "scripts", "try-fleet.sh"), "--once").Want(0, "256/256", "s3://bundles/cartpole", "sealed")
}

func TestMakeSecretsKeepsWhatExists(t *testing.T) {
	t.Parallel()
	user, script := clitest.NewUser(t), filepath.Join(clitest.Root(), "deploy", "make-secrets.sh")
	secrets := func() string {
		return user.Read("my secrets/room-a.env") + user.Read("my secrets/harness.env") + user.Read("my secrets/harness.key")
	}
	user.Run(script, "my secrets", "a").Want(0)
	before := secrets()
	user.Run(script, "my secrets", "b").Want(0)
	user.Run(script, "my secrets", "*").Want(2)
	users := user.Read("my secrets/users.acl")
	if secrets() != before || strings.Count(users, "user room-") != 2 {
		t.Errorf("a secret changed, or the users are not a and b:\n%s", users)
	}
}
