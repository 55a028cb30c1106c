package bubblewrap

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "bubblewrap", Open: Open,
		Languages: []record.Language{record.JavaScript, record.Python, record.Shell},
		Settings:  []string{"command", "engine"},
	}
}
