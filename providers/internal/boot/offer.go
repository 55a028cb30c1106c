package boot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Wants reports whether a room's configuration lets it offer the language.
func Wants(config providers.Config, language record.Language) bool {
	return len(config.Languages) == 0 || slices.Contains(config.Languages, language)
}

// Engines returns the engines, the shell's aside, that a room with this configuration
// offers: perhaps none. It fails if one that was asked for is missing.
func (f Facts) Engines(config providers.Config) (map[record.Language]record.Engine, error) {
	engines := map[record.Language]record.Engine{}
	switch {
	case len(config.Command) > 0 && config.Engine == "":
		return nil, errors.New("a room with a command needs an engine: name the command's JavaScript engine, such as quickjs or v8")
	case len(config.Command) > 0 && !f.Shell:
		return nil, errors.New("a room with a command needs sh, cat, mkdir and sleep in the sandbox: use an image that has them")
	}
	for _, language := range guest.Languages {
		switch name := language.Name; {
		case !Wants(config, name):
		case usesCommand(config, name):
			engines[name] = config.Engine
		case f.Versions[name] != "":
			engines[name] = language.Engine
		case len(config.Languages) > 0:
			return nil, fmt.Errorf("the room lists %s, but the sandbox has no %s: provide one, or drop the language", name, language.Interpreter)
		}
	}
	switch {
	case !Wants(config, record.Command):
	case f.Shell:
		engines[record.Command] = "native"
	case len(config.Languages) > 0:
		return nil, errors.New("the room lists command, but the sandbox has no sh: provide one with its usual tools, or drop the language")
	}
	return engines, nil
}

// Options returns the options for a job that passes [Facts.Check]. They
// ask for a supervisor wherever the sandbox has an interpreter for one.
func (f Facts) Options(config providers.Config, job providers.Job) Options {
	options := Options{Language: job.Language, Script: needsScript(job), Contexts: f.ContextEngine(config, job)}
	if usesCommand(config, job.Language) {
		options.Command = config.Command
	} else if job.Language != record.Command {
		return options
	}
	switch first := f.FirstLanguage(); {
	case first == nil:
		options.ShellParent = true
	// Node would give it sockets for its output, which cannot be opened as /dev/stdout.
	case job.Language == record.Command && f.Versions[record.Python] != "":
		options.Supervisor = record.Python
	default:
		options.Supervisor = first.Name
	}
	return options
}

// usesCommand reports whether the room's own command runs the language. A command is always a JavaScript engine.
func usesCommand(config providers.Config, language record.Language) bool {
	return language == record.JavaScript && len(config.Command) > 0
}
