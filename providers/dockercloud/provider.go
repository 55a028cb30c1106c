package dockercloud

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "dockercloud", Open: Open, Concurrency: 4, Priced: true,
		Languages: []record.Language{record.JavaScript, record.Python},
		Settings:  []string{"image", "command", "engine", "cpus", "memory", "endpoint", "creates_per_second"},
	}
}
