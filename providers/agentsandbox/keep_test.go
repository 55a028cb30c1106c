package agentsandbox

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/internal/testkit/standin/kubestandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func TestKept(t *testing.T) {
	config := standIn(t, kubestandin.Cluster{}, 0).Config
	config.Languages, config.Notices = []record.Language{record.JavaScript, record.Python, record.Command}, t.Output()
	conformance.RunKept(t, mustOpen(t, config))
}

func TestKeptSandbox(t *testing.T) {
	f := remotetest.NewFixture(t, Open, standIn(t, kubestandin.Cluster{}, 0).Service)
	f.Config.Languages = []record.Language{record.Python}
	f.KeptSandbox()
}

func TestAKeptPodIsCheckedBeforeEachRun(t *testing.T) {
	server := standIn(t, kubestandin.Cluster{}, 0)
	r, job := openPython(t, server), simpleJob(t)
	job.Code, job.Shared = record.Sum([]byte("code")), true
	if _, err := r.Run(t.Context(), job); err != nil || server.Alive() != 1 {
		t.Fatalf("%d pods are kept: %v", server.Alive(), err)
	}
	become(server, kubestandin.Cluster{Policies: "[]"})
	faults(t, r, job, providers.Unusable, false, "network open")
}
