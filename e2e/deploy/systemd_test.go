//go:build linux

package deploy_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// withSystemd boots systemd in a container, which shares the test's loopback, and starts the units there.
func withSystemd(t *testing.T, f *fleet) {
	f.useEngine()
	store := testbed.NewS3(t)
	f.Env, f.redis, f.bundles = append(f.Env, store.Env(testbed.S3Reader)...), "127.0.0.1:6379", store.URL
	f.sh("deploy/make-secrets.sh deploy/secrets quickjs goja wasm local-1 local-2")
	f.Write("deploy/secrets/s3.env", strings.Join(store.Env(testbed.S3Writer), "\n"))
	f.Write("deploy/fleet.env", "REDIS="+f.redis+"\nBUNDLES="+f.bundles+"\n")

	f.sh(`docker run --detach --name machine --network host --cgroupns private --cap-add SYS_ADMIN \
		--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
		--tmpfs /run --volume "$PWD/deploy:/etc/fanseal:ro" fanseal.test/systemd`)
	t.Cleanup(func() { f.sh("docker rm --force machine") })
	const inside = "docker exec machine "
	f.logIfFailed("docker logs machine; " + inside + "journalctl --lines 80")
	clitest.Eventually(t, "systemd is up", func() bool {
		f.sh(inside + "true")
		return f.Run("/bin/sh", "-c", inside+"systemctl is-active basic.target").Code == 0
	})
	f.sh(inside + "cp -r /etc/fanseal/systemd/. /etc/systemd/system")
	f.sh(inside + "systemd-run redis-server /etc/fanseal/redis.conf --aclfile /etc/fanseal/secrets/users.acl")
	f.sh(inside + "systemctl enable --now fanseal-harness fanseal-worker@quickjs fanseal-worker@goja")

	f.aim = func(name string) func() {
		unit := workerUnit(name)
		if name == "harness" {
			unit = harnessUnit
		}
		return func() { f.sh(inside + "systemctl kill --signal KILL " + unit) }
	}
	f.afterwards = func(string) {
		mainPID := func(room string) string {
			return f.sh(inside + "systemctl show --value -p MainPID " + workerUnit(room))
		}
		user := f.sh(inside + "stat -c %u /proc/" + mainPID("goja") + "/task")
		readEnvironment := func(room string) clitest.Result {
			return f.Run("/bin/sh", "-c", inside+"setpriv --reuid "+user+" --regid "+user+" --clear-groups wc -c /proc/"+mainPID(room)+"/environ")
		}
		if other := f.sh(inside + "stat -c %u /proc/" + mainPID("quickjs") + "/task"); other == user || user == "0" {
			t.Errorf("the workers are the users %s and %s", user, other)
		}
		readEnvironment("quickjs").Want(1, "Permission denied")

		// The units' confinement must leave room for an engine that compiles, and for bubblewrap.
		f.sh(inside + "systemctl start fanseal-worker@wasm fanseal-worker@local-1 fanseal-worker@local-2")
		f.Write("trial.js", "console.log(1)")
		f.Write("trial.py", "print(len(open('data.bin', 'rb').read()))")
		f.Write("data.bin", strings.Repeat("x", 17<<20))
		for name, sweep := range map[string]string{"wasm": "program: trial.js\nrooms: [wasm, goja]\n", "python": "program: trial.py\nfiles: data.bin\n"} {
			f.detach(f.Write(name+".yaml", sweep), name).Wait().Want(0)
			if totals := f.Report(f.await(name)).Totals; totals.Agreed != 1 {
				t.Errorf("the totals of %s are %+v", name, totals)
			}
		}
	}
}
