package bubblewrap

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

// A jit is a program that runs JavaScript as machine code.
type jit struct {
	name   string
	engine record.Engine
	// install says how to get it.
	install string
}

var jits = []jit{
	{"node", boot.V8, "install node 20 or later"},
	{"bun", boot.JavaScriptCore, "install it with npm install -g bun"},
}

// JITProviders describes the providers node and bun, in that order. Their rooms keep that program
// running in a sandbox, which serves one [providers.Job.Code] with a new context for each run.
// A script finds there what it would in an embedded engine, and no more.
func JITProviders() (all []providers.Provider) {
	for _, j := range jits {
		all = append(all, providers.Provider{
			Name: j.name, BuiltIn: true, Engine: j.engine, Languages: []record.Language{record.JavaScript},
			Open: j.open,
		})
	}
	return all
}
