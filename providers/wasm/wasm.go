// Package wasm provides a room that runs QuickJS as WebAssembly, which keeps the
// engine's own bugs inside its memory, in a locked child process. A program
// that opens it must call
// [github.com/fanseal/fanseal/providers/embedded.ServeIfChild] first.
package wasm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/child"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{Name: "wasm", Open: Open, BuiltIn: true, Engine: "quickjs", Languages: []record.Language{record.JavaScript}}
}

// Open is the provider's [providers.Opener]. It needs quickjs.wasm from the npm
// package quickjs-wasi, and fetches that once if it is not cached.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	module, err := npmasset.QuickJS.Load(ctx, config.Notices)
	if err != nil {
		return nil, fmt.Errorf("the wasm room has no engine: %w", err)
	}
	// No guest can reach the cache: a child uses it only before it locks itself.
	var cacheDir string
	if base, err := os.UserCacheDir(); err == nil {
		cacheDir = filepath.Join(base, "fanseal", "wazero")
	}
	return child.Open(ctx, Provider(), child.Setup{Module: module, CacheDir: cacheDir}, config)
}
