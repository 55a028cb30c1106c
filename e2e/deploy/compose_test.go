//go:build linux

package deploy_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// useEngine leads the user to the engine of scripts/deploy-testbed.sh.
func (f *fleet) useEngine() {
	f.Env = append(f.Env, "DOCKER_HOST="+need.Env(f.TB, "DOCKER_HOST", "the engine of scripts/deploy-testbed.sh"))
}

// withCompose follows the manual, for an owner of the files who is not root.
func withCompose(t *testing.T, f *fleet) {
	const owner = 1234
	compose := need.Program(t, "docker-compose")
	f.useEngine()
	f.giveTo(owner)
	f.Env = append(f.Env, "FANSEAL_USER="+strconv.Itoa(owner), "COMPOSE_FILE=deploy/compose.yaml")
	f.sh(`docker run --rm -u "$FANSEAL_USER" -v "$PWD/deploy:/deploy" fanseal make-secrets.sh /deploy/secrets quickjs goja wasm`)
	t.Cleanup(func() { f.Run(compose, "down", "--volumes").Want(0) })
	f.logIfFailed("docker-compose ps --all; docker-compose logs --tail 30")
	f.Run(compose, "up", "-d", "--pull", "never").Want(0)

	inspect := func(service, format string) string {
		return f.sh("docker inspect --format '" + format + "' $(docker-compose ps --quiet " + service + ")")
	}
	const address = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
	f.redis, f.bundles = inspect("redis", address)+":6379", "s3://bundles"
	f.source("s3.env")
	f.Env = append(f.Env, "AWS_ENDPOINT_URL=http://"+inspect("s3", address)+":8333")
	f.detach = func(sweep, bundle string) *clitest.Process {
		return f.Start(compose, "run", "--rm", "cli", "enqueue", sweep, "-redis", "redis://harness@redis", "-detach", "-bundle", bundle)
	}
	// After docker kill, the engine would not start it again.
	f.aim = func(service string) func() { return f.killer(inspect(service, "{{.State.Pid}}")) }
	f.afterwards = func(bundle string) {
		f.Run(compose, "run", "--rm", "cli", "report", bundle, "-o", "scoreboard").Want(0)
		f.Run("report", append(f.publicKeys(), bundle, "-verify", "-page", "scoreboard/index.html")...).Want(0)
		if !strings.Contains(f.status(), "\nwasm ") {
			t.Error("the room wasm has no worker")
		}
		connect := func(address string) int {
			return f.Run(compose, "exec", "goja", "timeout", "3", "bash", "-c", "exec 3<>/dev/tcp/"+address).Code
		}
		if connect("redis/6379") != 0 || connect(inspect("s3", address)+"/8333") == 0 {
			t.Error("a room's worker should reach Redis, and not the store")
		}
		f.Env = append(f.Env, "AWS_SECRET_ACCESS_KEY=wrong")
		f.Run("report", bundle, "-format", "json").Want(2)
	}
}
