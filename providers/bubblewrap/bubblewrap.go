// Package bubblewrap provides rooms that run the host's own node and python3 in
// fresh Linux namespaces: tier container, with no daemon and no need for root.
//
// A sandbox sees the system's programs and libraries, read-only, and nothing else
// of the host: no home folder, no network, no environment, and of /etc only what loads
// them. Its processes, memory and scratch folders are bounded, and it ends with its worker.
//
// A program that opens lasting sessions must call
// [github.com/fanseal/fanseal/providers/embedded.ServeIfChild] first.
package bubblewrap

import (
	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "bubblewrap", Open: Open,
		Languages: append(guest.RoomLanguages(), record.Processes),
		Settings:  []string{"command", "engine"},
	}
}
