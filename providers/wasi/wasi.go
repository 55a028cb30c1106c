// Package wasi provides the rooms that run WebAssembly modules, as commands of WASI preview 1.
//
// The rooms wazero and wazero-interpreter need nothing installed, and run a module in a locked child process. A program
// that opens them must call [github.com/fanseal/fanseal/providers/embedded.ServeIfChild] first. The room node-wasi runs
// it on the host's node, inside bubblewrap. In all three a module meets the same clock and the same random bytes.
package wasi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	engine "github.com/fanseal/fanseal/internal/engine/wasi"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/child"
	"github.com/fanseal/fanseal/record"
)

// Providers describes the providers of wazero, wazero-interpreter and node-wasi, in that order.
func Providers() []providers.Provider {
	return []providers.Provider{
		describe("wazero", "wazero-compiler", openCompiler),
		describe("wazero-interpreter", "wazero-interpreter", openInterpreter),
		describe("node-wasi", "", openNode),
	}
}

type opener func(context.Context, providers.Provider, providers.Config) (providers.Room, error)

func describe(name string, embedded record.Engine, open opener) providers.Provider {
	provider := providers.Provider{Name: name, BuiltIn: true, Engine: embedded, Languages: []record.Language{record.WASI}}
	provider.Open = func(ctx context.Context, config providers.Config) (providers.Room, error) {
		return open(ctx, provider, config)
	}
	return provider
}

func openInterpreter(ctx context.Context, provider providers.Provider, config providers.Config) (providers.Room, error) {
	return child.Open(ctx, provider, child.Setup{}, config)
}

func openCompiler(ctx context.Context, provider providers.Provider, config providers.Config) (providers.Room, error) {
	if !engine.CompilerSupported() {
		return nil, fmt.Errorf("wazero cannot compile for this %s processor: use the rooms wazero-interpreter and node-wasi", runtime.GOARCH)
	}
	// No guest can reach the cache: a child uses it only before it locks itself.
	cache, err := os.MkdirTemp("", "fanseal-wazero-")
	if err != nil {
		return nil, fmt.Errorf("the wazero room has no folder for its machine code: %w", err)
	}
	room, err := child.Open(ctx, provider, child.Setup{CacheDir: cache}, config)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(cache))
	}
	return cachingRoom{Room: room, cache: cache}, nil
}

// A cachingRoom owns the folder in which its children share machine code.
type cachingRoom struct {
	providers.Room
	cache string
}

func (r cachingRoom) Close() error { return errors.Join(r.Room.Close(), os.RemoveAll(r.cache)) }
