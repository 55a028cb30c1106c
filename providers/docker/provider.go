package docker

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "docker", Open: Open, Concurrency: 4,
		Languages: []record.Language{record.JavaScript, record.Python, record.Shell},
		Settings:  []string{"image", "runtime", "command", "engine", "cpus", "endpoint"},
	}
}
