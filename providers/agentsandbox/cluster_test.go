//go:build k8s

package agentsandbox

// These tests need the cluster of scripts/k8s-testbed.sh, whose test verb runs
// them. Rooms sign in as the account of deploy/agentsandbox/rbac.yaml.

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func inCluster(t *testing.T, pool string) providers.Config {
	t.Helper()
	dir := need.Env(t, "FANSEAL_TEST_K8S", "the cluster of scripts/k8s-testbed.sh")
	t.Cleanup(func() {
		eventually(t, "no claim or claimed pod is left", func() bool {
			return kubectl(t, "get", "sandboxclaims", "-o", "name")+kubectl(t, "get", "pods", "-l", claimLabel, "-o", "name") == ""
		})
	})
	return providers.Config{Name: pool, Provider: "agentsandbox", Concurrency: 2, WarmPool: pool, Kubeconfig: filepath.Join(dir, "worker.kubeconfig")}
}

func command(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return string(out)
}

// kubectl acts as the cluster's administrator.
func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	dir := os.Getenv("FANSEAL_TEST_K8S")
	own := []string{"--kubeconfig", filepath.Join(dir, "admin.kubeconfig"), "--cache-dir", filepath.Join(dir, "kubecache")}
	return command(t, "kubectl", append(own, args...)...)
}

func forEachTier(t *testing.T, test func(*testing.T, providers.Config, record.Tier)) {
	t.Run("runc", func(t *testing.T) { test(t, inCluster(t, "runc"), record.Container) })
	t.Run("gvisor", func(t *testing.T) { test(t, inCluster(t, "gvisor"), record.Kernel) })
}

func TestClusterEvidence(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, tier record.Tier) {
		r := mustOpen(t, config)
		traits := r.Traits()
		t.Logf("%+v", traits)
		if traits.Isolation != tier || len(traits.Engines) != 5 || traits.Image != "fanseal.test/room:1" {
			t.Errorf("want the tier %s, five languages and the template's image", tier)
		}
		answer, err := mustOpenSession(t, r).Call(t.Context(), step("true"))
		if err != nil {
			t.Fatal(err)
		}
		const fields = "jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[0].imageID}"
		eventually(t, "the session's pod is the only claimed one", func() bool {
			return kubectl(t, "get", "pods", "-l", claimLabel, "-o", fields) == answer.Instance+" "+answer.Environment
		})
	})
}

func TestClusterSessions(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, tier record.Tier) {
		var options sessiontest.Options
		if tier == record.Container {
			options.MemoryBytes = 2560 << 20 // under runc only the pod's limit binds a step
		}
		sessiontest.RunWith(t, mustOpen(t, config), options)
	})
}

func TestClusterLastingSessions(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, _ record.Tier) {
		sessiontest.Lasting(t, mustOpen(t, config), sessiontest.LastingOptions{Kill: func(instance string) {
			name := kubectl(t, "get", "pods", "-o", `jsonpath={.items[?(@.metadata.uid=="`+instance+`")].metadata.name}`)
			kubectl(t, "delete", "pod", name, "--wait=false")
		}})
	})
}

func TestClusterTakesASessionOfTheDefaultSize(t *testing.T) {
	live, err := sweep.LoadLive("")
	need.NoError(t, err)
	spec, first := sessionSpec(""), step("echo started")
	spec.MemoryBytes, spec.Needs.Language, first.Sandbox = live.Plan.Limits.MemoryBytes, record.Processes, &record.Sandbox{}
	forEachTier(t, func(t *testing.T, config providers.Config, _ record.Tier) {
		session, err := mustOpen(t, config).OpenSession(t.Context(), spec)
		need.NoError(t, err)
		defer func() { need.NoError(t, session.Close()) }()
		if answer, err := session.Call(t.Context(), first); err != nil || answer.Result.Last().Stdout != "started\n" {
			t.Errorf("got %+v, %v", answer, err)
		}
	})
}

func TestClusterKept(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, tier record.Tier) {
		if scope, err := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); tier == record.Container && (err != nil || scope[0] == '0') {
			t.Skip("without kernel.yama.ptrace_scope=1, the room keeps no pod under runc")
		}
		config.Languages, config.Notices = []record.Language{record.JavaScript, record.Python, record.Command}, t.Output()
		conformance.RunKept(t, mustOpen(t, config))
	})
}

func TestClusterConformance(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, _ record.Tier) { conformance.Run(t, mustOpen(t, config)) })
}

func TestClusterRefusesAKataClassThatIsRunc(t *testing.T) {
	failsToOpen(t, inCluster(t, "kata"), "kata-miswired", "boot ID")
}

func TestClusterRefusesAnOpenNetwork(t *testing.T) {
	config := inCluster(t, "runc")
	t.Run("in the template", func(t *testing.T) {
		kubectl(t, "patch", "sandboxtemplate/kata", "--type=merge", "-p", `{"spec":{"networkPolicy":null}}`)
		defer kubectl(t, "patch", "sandboxtemplate/kata", "--type=merge", "-p", `{"spec":{"networkPolicy":{}}}`)
		failsToOpen(t, inCluster(t, "kata"), "leaves the network open")
	})
	t.Run("where nothing enforces the policy", func(t *testing.T) {
		// Only the test cluster's own network has this table, so nowhere else is anything changed.
		command(t, "nft", "delete", "table", "bridge", "pods")
		defer command(t, "nft", "-f", "../../scripts/k8s-testbed/firewall.nft")
		const service = "10.96.0.1"
		command(t, "ip", "address", "add", service+"/32", "dev", "lo")
		defer command(t, "ip", "address", "delete", service+"/32", "dev", "lo")
		listener, err := net.Listen("tcp", service+":443")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		failsToOpen(t, config, "enforces NetworkPolicy")
	})
}

func TestClusterTroubles(t *testing.T) {
	config := inCluster(t, "runc")
	config.Languages, config.USDPerSecond = []record.Language{record.Python}, 0.001
	r := mustOpen(t, config)

	t.Run("a bill ends with the pod", func(t *testing.T) {
		answer := works(t, r)
		if uids := kubectl(t, "get", "pods", "-o", "jsonpath={.items[*].metadata.uid}"); answer.Billed <= 0 || strings.Contains(uids, answer.Instance) {
			t.Errorf("billed %v for %s, and these pods are left: %s", answer.Billed, answer.Instance, uids)
		}
	})
	t.Run("a claim that nobody deletes expires", func(t *testing.T) {
		forgotten := &sandbox{Details: lifecycle.Details{Name: "forgotten"}, backend: r.Backend.(*backend)}
		if _, err := forgotten.createClaim(t.Context(), 5*time.Second); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the controller has deleted it", func() bool { return kubectl(t, "get", "sandboxclaims", "-o", "name") == "" })
	})
	t.Run("a pod that is deleted under its program", func(t *testing.T) {
		job, outcome := python(t, "import time\nopen('/tmp/started', 'w')\ntime.sleep(100)"), make(chan error, 1)
		go func() {
			_, err := r.Run(t.Context(), job)
			outcome <- err
		}()
		var name string
		eventually(t, "a pod is claimed", func() bool {
			name = strings.TrimSpace(kubectl(t, "get", "pods", "-l", claimLabel, "-o", "name"))
			return name != ""
		})
		kubectl(t, "exec", name, "--", "timeout", "100", "sh", "-c", "until [ -e /tmp/started ]; do sleep 0.1; done")
		kubectl(t, "delete", name)
		isFault(t, <-outcome, providers.Broken, true, "deleted or evicted")
	})
	t.Run("a full quota", func(t *testing.T) {
		// With no warm pod, a claim needs a new one.
		kubectl(t, "create", "quota", "full", "--hard=pods=0")
		kubectl(t, "scale", "sandboxwarmpool/runc", "--replicas=0")
		defer kubectl(t, "scale", "sandboxwarmpool/runc", "--replicas=4")
		defer kubectl(t, "delete", "quota", "full")
		eventually(t, "the quota is counted and the pool is empty", func() bool {
			return kubectl(t, "get", "quota", "full", "-o", "jsonpath={.status.used.pods}") != "" &&
				!strings.Contains(kubectl(t, "get", "sandboxes", "-o", "name"), "/runc-")
		})
		faults(t, r, simpleJob(t), providers.Busy, false, "exceeded quota")
	})
	t.Run("a namespace that the account may not use", func(t *testing.T) {
		config.Namespace = "default"
		failsToOpen(t, config, "HTTP 403", "rbac.yaml")
	})
}

func TestClusterCartPole(t *testing.T) {
	forEachTier(t, func(t *testing.T, config providers.Config, tier record.Tier) {
		dir := t.TempDir()
		rooms, key, bundle := filepath.Join(dir, "rooms.yaml"), filepath.Join(dir, "key"), filepath.Join(dir, "bundle")
		text := fmt.Sprintf("rooms:\n- {name: quickjs}\n- {name: pods, provider: agentsandbox, kubeconfig: %q, warm_pool: %s}\n", config.Kubeconfig, config.WarmPool)
		if err := os.WriteFile(rooms, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		command(t, "enqueue", "-keygen", key)
		command(t, "enqueue", "../../examples/fanout-cartpole/sweep.yaml", "-rooms", rooms, "-bundle", bundle, "-key", key)
		var report struct {
			Sealed bool
			Totals struct {
				Agreed      int
				CrossEngine int     `json:"cross_engine"`
				WallSeconds float64 `json:"wall_seconds"`
			}
			Rooms []struct {
				Name          string
				Isolation     record.Tier
				Runs          int
				MedianSeconds float64 `json:"median_seconds"`
			}
		}
		if err := json.Unmarshal([]byte(command(t, "report", bundle, "-format", "json")), &report); err != nil {
			t.Fatal(err)
		}
		t.Logf("%+v", report)
		const trials = 256
		inPods := 0
		for _, room := range report.Rooms {
			if room.Name == "pods" && room.Isolation == tier {
				inPods = room.Runs
			}
		}
		if !report.Sealed || report.Totals.Agreed != trials || report.Totals.CrossEngine != trials || inPods < trials {
			t.Errorf("want all %d trials agreed between quickjs and a pod of the tier %s", trials, tier)
		}
	})
}
