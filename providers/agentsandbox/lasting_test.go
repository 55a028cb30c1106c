package agentsandbox

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/sessiontest"
	"github.com/fanseal/fanseal/internal/testkit/standin/kubestandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
	"github.com/fanseal/fanseal/record"
)

func openLasting(t *testing.T, interruption kubestandin.Interruption) (*kubestandin.Server, *lifecycle.Room) {
	t.Helper()
	server := standIn(t, kubestandin.Cluster{}, 0)
	server.Config.Languages = []record.Language{record.Processes}
	r := mustOpen(t, server.Config)
	become(server, kubestandin.Cluster{OneContainer: true, Interruption: interruption})
	return server, r
}

func TestLastingSessions(t *testing.T) {
	server, r := openLasting(t, 0)
	sessiontest.Lasting(t, r, sessiontest.LastingOptions{Kill: func(string) { newest(server).Destroy() }})
}

func TestLastingCommandsThatAreCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		interruption kubestandin.Interruption
		// word is in the fault. Without one, there is an answer.
		word string
	}{
		"drop":          {kubestandin.Drop, "running in the pod"},
		"hang up":       {kubestandin.HangUp, "ended the stream"},
		"evict":         {kubestandin.Evict, "evicted"},
		"out of memory": {kubestandin.OutOfMemory, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, r := openLasting(t, c.interruption)
			spec, first := sessionSpec(""), step("echo "+kubestandin.Trigger+"; sleep 100")
			spec.Needs.Language, first.Sandbox = record.Processes, &record.Sandbox{}
			session, err := r.OpenSession(t.Context(), spec)
			need.NoError(t, err)
			defer func() { need.NoError(t, session.Close()) }()
			if answer, err := session.Call(t.Context(), first); c.word != "" {
				isFault(t, err, providers.Broken, true, c.word)
			} else if err != nil || answer.Ending != record.EndMemory {
				t.Errorf("got %+v, %v; want the memory limit", answer, err)
			}
		})
	}
}
