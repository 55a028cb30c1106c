package openshell

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "openshell", Open: Open, Concurrency: 4,
		Languages: []record.Language{record.JavaScript, record.Python},
		Settings:  []string{"image", "command", "engine", "cpus", "memory", "endpoint", "workspace", "creates_per_second"},
	}
}
