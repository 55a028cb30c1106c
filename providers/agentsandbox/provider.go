package agentsandbox

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "agentsandbox", Open: Open, Concurrency: 4,
		Languages: []record.Language{record.JavaScript, record.Python, record.Shell},
		Settings:  []string{"command", "engine", "template", "creates_per_second", "kubeconfig", "context", "namespace", "warm_pool"},
	}
}
