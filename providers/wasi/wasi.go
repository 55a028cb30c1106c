// Package wasi provides the rooms that run WebAssembly modules, as commands of WASI preview 1.
package wasi

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Providers describes the providers. The first two need nothing installed.
func Providers() []providers.Provider {
	open := func(context.Context, providers.Config) (providers.Room, error) { return nil, errors.ErrUnsupported }
	only := []record.Language{record.WASI}
	return []providers.Provider{
		{Name: "wazero", Open: open, BuiltIn: true, Engine: "wazero-compiler", Languages: only},
		{Name: "wazero-interpreter", Open: open, BuiltIn: true, Engine: "wazero-interpreter", Languages: only},
		{Name: "node-wasi", Open: open, BuiltIn: true, Languages: only},
	}
}
