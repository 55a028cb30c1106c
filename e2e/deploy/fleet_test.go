//go:build linux

package deploy_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

var with = flag.String("with", "", "deploy a fleet with compose, kustomize or systemd, inside scripts/deploy-testbed.sh")

// A fleet is one that the user has deployed, with its secrets in their deploy/secrets.
type fleet struct {
	*clitest.User
	// redis is its address from outside, and bundles the harness's prefix.
	redis, bundles string
	// detach starts enqueue -detach, in the way that the manual gives for this deployment.
	detach func(sweep, bundle string) *clitest.Process
	// aim returns what kills every worker of a room, or of "harness", without a warning and with no time lost in finding them.
	aim func(name string) (kill func())
	// afterwards checks what only this deployment promises. It is given a sealed bundle.
	afterwards func(bundle string)
}

func TestDeployedFleet(t *testing.T) {
	deploy := map[string]func(*testing.T, *fleet){"compose": withCompose, "kustomize": withKustomize, "systemd": withSystemd}[*with]
	if deploy == nil {
		t.Skip("make test-compose, test-kustomize and test-systemd run this")
	}
	f := &fleet{User: clitest.NewUser(t)}
	f.detach = func(sweep, bundle string) *clitest.Process {
		return f.Start("enqueue", sweep, "-redis", f.url(), "-detach", "-bundle", bundle)
	}
	f.checkOut()
	deploy(t, f)
	f.source("harness.env")
	clitest.Eventually(t, "the rooms and a harness are up", func() bool {
		return regexp.MustCompile(`(?ms)^goja .*^quickjs .*^HARNESS KEY`).MatchString(f.status())
	})
	t.Log("\n" + f.status())

	for _, victim := range []string{"goja", "harness"} {
		kill, bundle := f.aim(victim), "without-"+victim
		submission := f.detach("examples/fanout-cartpole/sweep.yaml", bundle)
		f.killOnTheWay(kill, submission)
		submission.Wait().Want(0)
		report := f.WantCartpole(f.await(bundle), f.publicKeys()...)
		t.Logf("with %s killed, %d of %d trials agreed in %d runs", victim, report.Totals.Agreed, report.Totals.Trials, report.Totals.Runs)
	}
	f.afterwards(f.bundles + "/without-goja")
}

// checkOut copies what a deployment needs of the repository, but for anybody's real secrets.
func (f *fleet) checkOut() {
	need.NoError(f.TB, os.CopyFS(f.Path("examples/fanout-cartpole"), os.DirFS(clitest.Example("fanout-cartpole"))))
	need.NoError(f.TB, os.CopyFS(f.Path("deploy"), os.DirFS(shipped("."))))
	need.NoError(f.TB, os.RemoveAll(f.Path("deploy/secrets")))
}

// giveTo hands the user's folder to another owner.
func (f *fleet) giveTo(uid int) {
	need.NoError(f.TB, filepath.WalkDir(f.Dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, uid, uid) }))
}

// sh runs a command line that must succeed, and returns its output.
func (f *fleet) sh(line string) string {
	f.TB.Helper()
	return strings.TrimSpace(f.Run("/bin/sh", "-ec", line).Want(0).Stdout)
}

// logIfFailed runs a command line at the end of a test that has failed, and shows its output.
func (f *fleet) logIfFailed(line string) {
	f.TB.Cleanup(func() {
		if f.TB.Failed() {
			result := f.Run("/bin/sh", "-c", line)
			f.TB.Log(result.Stdout, result.Stderr)
		}
	})
}

// source gives the user the variables in one of the secrets.
func (f *fleet) source(name string) {
	f.Env = append(f.Env, strings.Fields(f.Read("deploy/secrets/"+name))...)
}

// publicKeys returns the flags with which report -verify requires the harness's key, and a room's on every run.
func (f *fleet) publicKeys() []string {
	flags := []string{"-pub", "deploy/secrets/harness.key.pub"}
	for key := range strings.FieldsSeq(f.sh("ls deploy/secrets/room-*.key.pub")) {
		flags = append(flags, "-room-pub", key)
	}
	return flags
}

func (f *fleet) url() string { return "redis://harness@" + f.redis }

func (f *fleet) status() string { return f.Run("enqueue", "-status", "-redis", f.url()).Stdout }

// killOnTheWay kills once the room goja has begun to report on cart-pole's 256 runs, and fails if it may have finished.
func (f *fleet) killOnTheWay(kill func(), submission *clitest.Process) {
	_, password, _ := strings.Cut(strings.TrimSpace(f.Read("deploy/secrets/harness.env")), "=")
	client := redis.NewClient(&redis.Options{Addr: f.redis, Username: "harness", Password: password})
	defer func() { _ = client.Close() }()
	ctx := f.TB.Context()
	answers := func() (n int64) {
		keys, _ := client.Scan(ctx, 0, "fanseal:room:goja:answers:*", 100_000).Val() // one page holds them all
		for _, key := range keys {
			if stream, err := client.XInfoStream(ctx, key).Result(); err == nil {
				n += stream.EntriesAdded
			}
		}
		return n
	}
	before := answers()
	clitest.Eventually(f.TB, "goja answers", func() bool {
		if submission.Ended() {
			submission.Wait().Want(0)
		}
		return answers() >= before+16
	})
	kill()
	// A batch that has ended has no stream.
	n := answers() - before
	if f.TB.Logf("killed after %d reports from goja", n); n < 16 || n >= 256 {
		f.TB.Fatal("the kill came too late")
	}
}

// killer returns what kills the processes with these IDs.
func (f *fleet) killer(ids string) func() {
	return func() {
		for _, id := range strings.Split(ids, "\n") {
			pid, err := strconv.Atoi(id)
			if err != nil || pid <= 0 {
				f.TB.Fatalf("%q is no worker's process", id)
			}
			if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
				need.NoError(f.TB, err)
			}
		}
	}
}

// await returns the location of a detached batch's bundle once the batch has stopped.
func (f *fleet) await(bundle string) string {
	location := f.bundles + "/" + bundle
	state := regexp.MustCompile(regexp.QuoteMeta(location) + ` +(.+)`)
	unfinished := regexp.MustCompile(`^(running|waiting|its harness has been silent)`)
	clitest.Eventually(f.TB, bundle+" stops", func() bool {
		match := state.FindStringSubmatch(f.status())
		return match != nil && !unfinished.MatchString(match[1])
	})
	return location
}
