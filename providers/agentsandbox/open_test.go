package agentsandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/kubestandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/record"
)

// standIn starts a cluster, and fails the test if more than spared claims are left in it.
func standIn(t *testing.T, cluster kubestandin.Cluster, spared int) *kubestandin.Server {
	t.Helper()
	t.Parallel()
	server := kubestandin.Start(t)
	become(server, cluster)
	t.Cleanup(func() {
		if left := server.Alive(); left != spared {
			t.Errorf("%d claims are left, want %d", left, spared)
		}
	})
	return server
}

func become(server *kubestandin.Server, cluster kubestandin.Cluster) {
	server.Change(func(c *kubestandin.Cluster) { *c = cluster })
}

func inSpec(patch string) string      { return `{"spec": ` + patch + `}` }
func inContainer(patch string) string { return inSpec(`{"containers": [` + patch + `]}`) }

func TestConformance(t *testing.T) {
	conformance.Run(t, mustOpen(t, standIn(t, kubestandin.Cluster{Handler: "kata-clh"}, 0).Config))
}

func TestSessions(t *testing.T) {
	sessiontest.RunWith(t, mustOpen(t, standIn(t, kubestandin.Cluster{}, 0).Config), sessiontest.Options{
		Omit: map[string]string{"memory": "the stand-in's pods have no control group"},
	})
}

func TestEvidence(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{Handler: "kata-qemu"}, 0)
	server.Config.WarmPool, server.Config.Template = "", kubestandin.Template
	r := mustOpen(t, server.Config)
	traits := r.Traits()
	engines := map[record.Language]record.Engine{record.JavaScript: "v8", record.Python: "cpython", record.Command: "native", record.Shell: "sh", record.Processes: "sh"}
	const policy = "handler=kata-qemu network=denied root=read-only user=65534 capabilities=none seccomp=RuntimeDefault memory=768Mi cpu=1"
	if traits.Isolation != record.VM || !maps.Equal(traits.Engines, engines) || traits.Policy != policy || traits.Environment != kubestandin.Digest {
		t.Errorf("the traits are %+v", traits)
	}
	if lack := traits.Lacks(record.Needs{Language: record.Shell, Image: "standin.test/room:1"}); lack != "" {
		t.Errorf("a task that names the template's image does not match: %s", lack)
	}

	// A tag can mean another image on another node.
	other := "sha256:" + strings.Repeat("f", 64)
	server.Change(func(c *kubestandin.Cluster) {
		c.Pod = `{"status": {"containerStatuses": [{"imageID": "` + other + `"}]}}`
	})
	answer, boxes := works(t, r), server.Boxes()
	if answer.Instance != boxes[len(boxes)-1].ID || answer.Environment != other {
		t.Errorf("the answer names the pod %s and the image %s", answer.Instance, answer.Environment)
	}
}

func TestAnUnknownHandlerIsAContainer(t *testing.T) {
	if tier := openPython(t, standIn(t, kubestandin.Cluster{Handler: "katamaran"}, 0)).Traits().Isolation; tier != record.Container {
		t.Errorf("the tier is %s", tier)
	}
}

func TestTheInsideMustBearOutTheOutside(t *testing.T) {
	for word, cluster := range map[string]kubestandin.Cluster{
		"no boot ID":             {Handler: "kata", HonestNodes: true},
		"not gVisor":             {Handler: "runsc"},
		"enforces NetworkPolicy": {Unenforced: true},
	} {
		t.Run(word, func(t *testing.T) { failsToOpen(t, standIn(t, cluster, 0).Config, word) })
	}
}

func TestEachNodeIsLookedIntoOnce(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{Handler: "kata"}, 0)
	r := openPython(t, server)
	become(server, kubestandin.Cluster{Handler: "kata", Node: "second"})
	for _, want := range []int{3, 1} {
		before := server.Calls(standin.Exec)
		works(t, r)
		if got := server.Calls(standin.Exec) - before; got != want {
			t.Errorf("the run took %d commands, want %d", got, want)
		}
	}
	become(server, kubestandin.Cluster{Handler: "kata", Node: "third", HonestNodes: true})
	faults(t, r, simpleJob(t), providers.Unusable, false, "no boot ID", "third")
}

// flawedPods maps a patch to a pod, or to a template's, to a word of its refusal.
var flawedPods = map[string]string{
	inSpec(`{"hostNetwork": true}`):                                           "shares a namespace",
	inSpec(`{"hostPID": true}`):                                               "shares a namespace",
	inSpec(`{"hostIPC": true}`):                                               "shares a namespace",
	inSpec(`{"automountServiceAccountToken": true}`):                          "service-account token",
	inSpec(`{"volumes": [{}, {}, {"name": "v", "hostPath": {}}]}`):            "hostPath",
	inSpec(`{"volumes": [{}, {}, {"name": "v", "projected": {}}]}`):           "projected",
	inSpec(`{"volumes": [{}, {}, {"persistentVolumeClaim": {}}]}`):            "persistentVolumeClaim",
	inSpec(`{"containers": [{}, {"name": "proxy"}]}`):                         "2 containers",
	inSpec(`{"containers": null}`):                                            "0 containers",
	inSpec(`{"initContainers": [{"securityContext": {"privileged": true}}]}`): "privileged",
	inContainer(`{"securityContext": {"privileged": true}}`):                  "privileged",
	inContainer(`{"securityContext": {"procMount": "Unmasked"}}`):             "privileged",
	inContainer(`{"securityContext": {"capabilities": {"add": ["BPF"]}}}`):    "privileged",
	inContainer(`{"env": [{"valueFrom": {"secretKeyRef": {}}}]}`):             "Secret",
	inContainer(`{"envFrom": [{"secretRef": {}}]}`):                           "Secret",
	inContainer(`{"resources": null}`):                                        "memory limit",
}

func TestFlawedTemplatesAreRefusedBeforeAnyClaim(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	flawed := map[string]string{
		`{"networkPolicy": null}`:              "network open",
		`{"networkPolicy": {"egress": [{}]}}`:  "network open",
		`{"networkPolicy": {"ingress": [{}]}}`: "network open",
		`{"volumeClaimTemplates": [{}]}`:       "volumeClaimTemplates",
	}
	for patch, word := range flawedPods {
		flawed[`{"podTemplate": `+patch+`}`] = word
	}
	for patch, word := range flawed {
		become(server, kubestandin.Cluster{Template: patch})
		failsToOpen(t, server.Config, "the template "+kubestandin.Template, word)
	}
	if made := server.Created(); made != 0 {
		t.Errorf("%d claims were made", made)
	}
}

func policies(specs ...string) string {
	for i, spec := range specs {
		specs[i] = fmt.Sprintf(`{"metadata": {"name": "policy%d"}, "spec": {%s}}`, i, spec)
	}
	return "[" + strings.Join(specs, ",") + "]"
}

const (
	bothWays   = `"policyTypes": ["Ingress", "Egress"]`
	letsOut    = `"policyTypes": ["Egress"], "egress": [{}]`
	otherPods  = `, "podSelector": {"matchLabels": {"app": "other"}}`
	claimedPod = `, "podSelector": {"matchExpressions": [{"key": "` + claimLabel + `", "operator": "Exists"}]}`
)

func TestEveryPodIsCheckedBeforeAnythingRunsInIt(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r := openPython(t, server)
	flawed := map[kubestandin.Cluster]string{
		{Handler: "runsc"}:                         "open it again",
		{Pod: inContainer(`{"image": "other:2"}`)}: "other:2",
		{Pod: inContainer(`{"securityContext": {"readOnlyRootFilesystem": false}}`)}: "root=writable",
		{Policies: policies()}:                             "no NetworkPolicy",
		{Policies: policies(bothWays + otherPods)}:         "no NetworkPolicy",
		{Policies: policies(`"policyTypes": ["Ingress"]`)}: "no NetworkPolicy",
		{Policies: policies(bothWays, letsOut+claimedPod)}: "policy1",
	}
	for patch, word := range flawedPods {
		flawed[kubestandin.Cluster{Pod: patch}] = word
	}
	commands := server.Calls(standin.Exec)
	for cluster, word := range flawed {
		become(server, cluster)
		if fault := faults(t, r, simpleJob(t), providers.Unusable, false, word); fault.Instance == "" {
			t.Errorf("the fault names no pod: %v", fault.Err)
		}
	}
	become(server, kubestandin.Cluster{Pod: `{"metadata": {"labels": {"` + claimLabel + `": "other"}}}`})
	faults(t, r, simpleJob(t), providers.Broken, false, "another claim")
	become(server, kubestandin.Cluster{Pod: `{"status": {"containerStatuses": [{"imageID": ""}]}}`})
	faults(t, r, simpleJob(t), providers.Broken, false, "no image digest")
	if server.Calls(standin.Exec) != commands {
		t.Error("a command was run")
	}
}

func TestAnUnmanagedTemplateRestsOnTheNamespacesPolicies(t *testing.T) {
	works(t, openPython(t, standIn(t, kubestandin.Cluster{
		Template: `{"networkPolicyManagement": "Unmanaged", "networkPolicy": null}`,
		Policies: policies(bothWays+claimedPod, letsOut+otherPods),
	}, 0)))
}

func TestTheShippedTemplatesPass(t *testing.T) {
	for _, name := range []string{"runc", "gvisor", "kata"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "deploy", "agentsandbox", name+".yaml"))
		var shipped template
		if err := errors.Join(err, yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)).Decode(&shipped)); err != nil {
			t.Fatal(err)
		}
		if flaw := shipped.flaw(); flaw != "" {
			t.Errorf("%s %s", name, flaw)
		}
	}
}

func TestBadConfigurations(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	kubeconfig, err := os.ReadFile(server.Config.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	edited := func(pattern, replacement string) string {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		if err := os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(kubeconfig, []byte(replacement)), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for word, change := range map[string]func(*providers.Config){
		"needs warm_pool":          func(c *providers.Config) { c.WarmPool = "" },
		"pool (template template)": func(c *providers.Config) { c.WarmPool = "misspelt" },
		`template "other"`:         func(c *providers.Config) { c.Template = "other" },
		"replicas":                 func(c *providers.Config) { c.Warm = new(2) },
		"resources.limits":         func(c *providers.Config) { c.CPUs = 2 },
		"absent":                   func(c *providers.Config) { c.Kubeconfig += ".absent" },
		"elsewhere":                func(c *providers.Config) { c.Context = "elsewhere" },
		"reading the kubeconfig":   func(c *providers.Config) { c.Kubeconfig = edited(`\}$`, "") },
		"unknown authority":        func(c *providers.Config) { c.Kubeconfig = edited(`"certificate-authority-data":"[^"]*",`, "") },
		"wrong or has expired":     func(c *providers.Config) { c.Kubeconfig = edited(`"tokenFile":"[^"]*"`, `"token":"stale-token"`) },
	} {
		config := server.Config
		change(&config)
		failsToOpen(t, config, word)
	}
	if made := server.Created(); made != 0 {
		t.Errorf("%d claims were made", made)
	}
}

func TestKubeconfigFromTheEnvironment(t *testing.T) {
	server := kubestandin.Start(t)
	path := server.Config.Kubeconfig
	server.Config.Kubeconfig = ""
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, value := range []string{"", path + ".absent"} {
		t.Setenv("KUBECONFIG", value)
		failsToOpen(t, server.Config, "no cluster is configured")
	}
	t.Setenv("KUBECONFIG", path)
	works(t, openPython(t, server))
}

func TestSessionsNeedAReadOnlyRoot(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{Pod: inContainer(`{"securityContext": {"readOnlyRootFilesystem": false}}`)}, 0)
	_, err := mustOpen(t, server.Config).OpenSession(t.Context(), sessionSpec("/work"))
	isFault(t, err, providers.Refused, false, "does not keep sessions")
	server.Config.Languages = []record.Language{record.Shell}
	failsToOpen(t, server.Config, "readOnlyRootFilesystem")
}

func TestOpenReapsOnlyOurDead(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{Compacted: true}, 3)
	elsewhere := func(deadline time.Time) map[string]string {
		labels := owner.Labels(deadline)
		labels[owner.OwnerLabel] = "otherhost-1-1"
		return labels
	}
	longAgo := time.Now().Add(-time.Hour)
	// A process with our ID and another start time was a predecessor.
	predecessor := owner.Labels(time.Now().Add(time.Hour))
	predecessor[owner.OwnerLabel] += "0"
	for _, spec := range []standin.Spec{
		{Name: "dead-1", Labels: predecessor},
		{Name: "live-here", Labels: owner.Labels(longAgo)},
		{Name: "live-elsewhere", Labels: elsewhere(time.Now().Add(time.Hour))},
		{Name: "live-stranger", Labels: map[string]string{"app": "other"}},
		{Name: "dead-2", Labels: elsewhere(longAgo)},
		{Name: "dead-3", Labels: predecessor},
	} {
		if _, err := server.Create(spec); err != nil {
			t.Fatal(err)
		}
	}
	openPython(t, server)
	for _, box := range server.Boxes() {
		if box.Alive() != strings.HasPrefix(box.Name, "live") {
			t.Errorf("%s: alive is %t", box.Name, box.Alive())
		}
	}
}

func TestOpenWaitsForAFullCluster(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	server.Inject(standin.Read, standin.Throttle, 1)
	server.Inject(standin.Create, standin.Throttle, 1)
	works(t, openPython(t, server))
}
