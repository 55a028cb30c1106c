package e2b

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "e2b", Open: Open, Concurrency: 4, Priced: true,
		Languages: []record.Language{record.JavaScript, record.Python},
		Settings:  []string{"command", "engine", "template", "endpoint", "creates_per_second"},
	}
}
