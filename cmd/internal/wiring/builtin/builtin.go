// Package builtin wires the providers that need nothing installed. It is apart
// from package wiring so that a program can use them and link no service's client.
package builtin

import (
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/providers/quickjs"
	"github.com/fanseal/fanseal/providers/wasm"
)

// Providers returns the built-in providers, and then more. The first two give the default rooms.
func Providers(more ...providers.Provider) cli.Providers {
	return cli.Providers{Providers: append([]providers.Provider{
		quickjs.Provider(),
		goja.Provider(),
		wasm.Provider(),
	}, more...)}
}
