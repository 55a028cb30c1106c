package providers

import "github.com/fanseal/fanseal/record"

// A Provider describes one way to make rooms. The commands take all that they
// know of it from here: their messages, the rooms file's checks and its schema.
type Provider struct {
	Name string
	Open Opener
	// BuiltIn is set if a room of this name can be used with no rooms file.
	BuiltIn bool
	// Concurrency is the default for [Config.Concurrency]. Zero is one for each CPU.
	Concurrency int
	// Languages are those that its rooms can offer. An opened room may offer fewer.
	Languages []record.Language
	// Engine is set if every room runs this one engine, at the tier [record.Process].
	Engine record.Engine
	// Priced is set for a service that charges by the second. Its rooms do not
	// open without [Config.USDPerSecond].
	Priced bool
	// Settings are the rooms file's keys for the fields of [Config] that it
	// reads. Every provider also takes name, provider, concurrency, where,
	// usd_per_second, languages and warm.
	Settings []string
	// OwnSettings are the keys that it adds to the rooms file. Their values reach
	// Open as text, in [Config.OwnSettings].
	OwnSettings []Setting
}

// A Setting is a key of the rooms file, with a sentence for the schema.
type Setting struct {
	Key, Description string
}
