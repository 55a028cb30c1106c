package guest

import (
	"embed"
	"path"
	"regexp"
	"slices"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Languages are those that a program may be written in. Where any interpreter
// will do, as for a probe, a room tries them in this order.
var Languages = []*Language{javaScript, python}

// A Language is all that the rest of fanseal knows about one kind of program.
//
// Each also has five scripts in the sandbox folder, named with its first extension:
//
//	run        reads a job from stdin and runs it
//	supervise  starts run under the job's limits, and reports how it ended
//	probe      prints what the sandbox has
//	packages   prints a digest of what is installed for it
//	reach      prints whether a pod can reach its cluster's API
type Language struct {
	Name record.Language
	// Extensions are the endings of a program's file name.
	Extensions []string
	// build fills in the stage's template and each entry's parts.
	build func(*Spec, plan.Sources, Built) error
	// Smoke is a program that prints 42.
	Smoke string
	// Wait is a program that only waits, for the milliseconds that replace its %d.
	Wait string

	// Interpreter is the program that a room looks for. It must answer --version.
	Interpreter string
	// Engine is the interpreter's engine, and VersionKey names its version in a room's environment.
	Engine     record.Engine
	VersionKey string
	// RunArgs and SuperviseArgs make the interpreter start those two scripts.
	// They hold no line break, and RunArgs may hold [MemoryMiB].
	RunArgs, SuperviseArgs []string
	// LocateArgs make it print its own path, and then any prefixes that hold its library, one to a line.
	LocateArgs []string
	// Env makes its results repeatable. Every sandbox gets it, since any program may start this interpreter.
	Env []string
	// OutOfMemory matches the stderr of a program that died because an allocation was refused.
	OutOfMemory *regexp.Regexp
}

// MemoryMiB stands for the job's memory limit at the end of one of [Language.RunArgs].
const MemoryMiB = "{MiB}"

// Find returns the first language that matches, or nil.
func Find(matches func(*Language) bool) *Language {
	if at := slices.IndexFunc(Languages, matches); at >= 0 {
		return Languages[at]
	}
	return nil
}

// Lookup returns the language of that name, or nil if there is none. [record.Shell] is none.
func Lookup(name record.Language) *Language {
	return Find(func(l *Language) bool { return l.Name == name })
}

// LanguageOf returns the language of a file name, or "" if it is no program.
func LanguageOf(name string) record.Language {
	if l := Find(func(l *Language) bool { return slices.Contains(l.Extensions, path.Ext(name)) }); l != nil {
		return l.Name
	}
	return ""
}

// Names returns the name of each language.
func Names() (names []record.Language) {
	for _, language := range Languages {
		names = append(names, language.Name)
	}
	return names
}

// RoomLanguages returns all that a room can offer: each language, then [record.Command] and [record.Shell].
func RoomLanguages() []record.Language { return append(Names(), record.Command, record.Shell) }

// Script returns one of the language's sandbox scripts, such as "probe".
func (l *Language) Script(name string) record.File {
	name += l.Extensions[0]
	return record.File{Path: name, Content: record.Bytes(script("sandbox/" + name))}
}

//go:embed js python/runtime1/main.py python/_fanseal/*.py sandbox
var scripts embed.FS

func script(name string) string {
	text, err := scripts.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// inline returns one line of code that hands a sandbox script to a function such as eval.
func inline(function, name string) string {
	return function + "(" + quote(script("sandbox/"+name)) + ")"
}
