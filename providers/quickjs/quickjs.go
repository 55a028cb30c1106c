// Package quickjs provides a room that runs QuickJS, translated from C to Go,
// in a locked child process. A program that opens it must call
// [github.com/fanseal/fanseal/providers/embedded.ServeIfChild] first.
package quickjs

import (
	"context"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/child"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{Name: "quickjs", Open: Open, BuiltIn: true, Engine: "quickjs", Languages: []record.Language{record.JavaScript}}
}

// Open is the provider's [providers.Opener].
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	return child.Open(ctx, Provider(), child.Setup{}, config)
}
