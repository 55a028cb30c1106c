// Package embedded is the entry point of the child processes in which the
// quickjs, goja, wasm and wazero rooms run their guests.
package embedded

import (
	"runtime/debug"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/engine/goja"
	"github.com/fanseal/fanseal/internal/engine/quickjs"
	"github.com/fanseal/fanseal/internal/engine/wasi"
	"github.com/fanseal/fanseal/internal/engine/wasm"
	"github.com/fanseal/fanseal/providers/internal/child"
	"github.com/fanseal/fanseal/providers/internal/launcher"
)

// ServeIfChild must be the first call in the main or TestMain of a program that
// opens an embedded room, or a lasting session in a bubblewrap room, since the
// room starts that program again as its child. In such a child it runs guests
// and never returns. In any other process it does nothing.
func ServeIfChild() {
	launcher.ServeIfChild()
	child.ServeIfChild(map[string]child.Loader{
		"quickjs": func(child.Setup) (engine.Engine, error) { return quickjs.New() },
		"goja":    loadGoja,
		"wasm":    func(setup child.Setup) (engine.Engine, error) { return wasm.New(setup.Module, setup.CacheDir) },

		"wazero":             loadWASI(wasi.Compiler),
		"wazero-interpreter": loadWASI(wasi.Interpreter),
	})
}

func loadWASI(kind wasi.Kind) child.Loader {
	return func(setup child.Setup) (engine.Engine, error) {
		return wasi.New(kind, wasi.Program{Path: setup.ModulePath, Module: setup.Module, LargeFiles: setup.LargeFiles}, setup.CacheDir)
	}
}

func loadGoja(child.Setup) (engine.Engine, error) {
	// Only Go's own limit stops goja's parsers. The collector scans the stack
	// as it grows, so a larger one would take seconds to overflow.
	debug.SetMaxStack(32 << 20)
	return goja.New()
}
