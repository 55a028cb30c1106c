package roomsfile

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/fanseal/fanseal/providers"
)

// commonKeys are the keys that every provider takes.
var commonKeys = []string{"name", "provider", "concurrency", "where", "usd_per_second", "languages", "warm"}

// Providers are those that a program was built with, in the order that messages list them.
type Providers []providers.Provider

// Named returns the provider with that name, or the zero Provider.
func (known Providers) Named(name string) providers.Provider {
	if at := slices.Index(known.Names(), name); at >= 0 {
		return known[at]
	}
	return providers.Provider{}
}

// Names returns the providers' names.
func (known Providers) Names() (names []string) {
	for _, p := range known {
		names = append(names, p.Name)
	}
	return names
}

// Where returns the providers for which keep is true.
func (known Providers) Where(keep func(providers.Provider) bool) Providers {
	return slices.DeleteFunc(slices.Clone(known), func(p providers.Provider) bool { return !keep(p) })
}

// BuiltIn returns the providers that need no rooms file.
func (known Providers) BuiltIn() Providers {
	return known.Where(func(p providers.Provider) bool { return p.BuiltIn })
}

// Taking returns the providers that take a key.
func (known Providers) Taking(key string) Providers {
	return known.Where(func(p providers.Provider) bool {
		return slices.Contains(commonKeys, key) || slices.Contains(p.Settings, key) ||
			slices.ContainsFunc(p.OwnSettings, func(own providers.Setting) bool { return own.Key == key })
	})
}

// OwnSettings returns the keys that the providers add to the file, each once.
func (known Providers) OwnSettings() (all []providers.Setting) {
	for _, p := range known {
		all = append(all, p.OwnSettings...)
	}
	slices.SortStableFunc(all, func(a, b providers.Setting) int { return cmp.Compare(a.Key, b.Key) })
	return slices.CompactFunc(all, func(a, b providers.Setting) bool { return a.Key == b.Key })
}

// BuiltInRoom returns the room that a built-in provider's name stands for.
func (known Providers) BuiltInRoom(name string) (providers.Config, bool) {
	p := known.Named(name)
	return providers.Config{Name: name, Provider: name, Concurrency: cmp.Or(p.Concurrency, runtime.NumCPU())}, p.BuiltIn
}
