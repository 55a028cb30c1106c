//go:build linux

package deploy_test

import (
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// nodeIP is the address of the test cluster's node, in its own network namespace.
const nodeIP = "10.88.0.1"

// withKustomize follows the manual. The store is outside the cluster.
func withKustomize(t *testing.T, f *fleet) {
	for _, name := range []string{"KUBECONFIG", "FANSEAL_TEST_K8S"} {
		f.Env = append(f.Env, name+"="+need.Env(t, name, "the cluster of scripts/deploy-testbed.sh"))
	}
	store := testbed.NewS3(t)
	f.Env, f.bundles = append(f.Env, store.Env(testbed.S3Reader)...), store.URL
	f.sh("deploy/make-secrets.sh deploy/secrets quickjs goja")
	endpoint := f.sh("echo $AWS_ENDPOINT_URL")
	f.Write("deploy/secrets/s3.env", strings.ReplaceAll(strings.Join(store.Env(testbed.S3Writer), "\n"), endpoint, offerToPods(t, endpoint)))
	f.Write("deploy/kubernetes/harness.yaml", strings.Replace(f.Read("deploy/kubernetes/harness.yaml"), "s3://your-bucket/batches", store.URL, 1))

	const kubectl = "kubectl --namespace fanseal "
	f.logIfFailed(kubectl + "get pods,events; " + kubectl + "logs --selector app --prefix --tail 20")
	f.sh("kubectl apply -k deploy --warnings-as-errors")
	f.sh(kubectl + "wait deployment --all --for condition=Available --timeout 4m")
	f.Start(need.Program(t, "kubectl"), "--namespace", "fanseal", "port-forward", "service/redis", "6379").Await("Forwarding")
	f.redis = "127.0.0.1:6379"
	if restarts := f.sh(kubectl + "get pods -o 'jsonpath={..restartCount}'"); strings.Trim(restarts, "0 ") != "" {
		t.Errorf("the pods were restarted %s times before they were up", restarts)
	}

	// Deleting a pod would let its worker drain.
	f.aim = func(name string) func() {
		selector := "room=" + name
		if name == "harness" {
			selector = "app=harness"
		}
		ids := f.sh(kubectl + "get pods --selector " + selector + " -o 'jsonpath={.items[*].status.containerStatuses[0].containerID}'")
		return f.killer(f.sh("for id in " + strings.ReplaceAll(ids, "containerd://", "") + `; do
			find /sys/fs/cgroup -path "*/$(cat "$FANSEAL_TEST_K8S/cgroup")/*/$id/cgroup.procs" -exec cat {} + 2>/dev/null || true
		done | sort -u`))
	}
	f.afterwards = func(string) {
		// Workers keep large files there.
		for _, room := range []string{"quickjs", "goja"} {
			f.sh(kubectl + "wait pods --selector room=" + room + " --for condition=Ready --timeout 4m")
			f.sh(kubectl + "exec deployment/room-" + room + " -- mktemp")
		}
	}
}

// offerToPods returns a URL at which pods reach a server on loopback.
func offerToPods(t *testing.T, server string) string {
	target, err := url.Parse(server)
	need.NoError(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	need.NoError(t, front.Listener.Close())
	front.Listener, err = net.Listen("tcp", nodeIP+":0")
	need.NoError(t, err)
	front.Start()
	t.Cleanup(front.Close)
	return front.URL
}
