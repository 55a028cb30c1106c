package boot

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"unicode"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

//go:embed probe.sh
var probeSh string

// Facts are what a sandbox shows from inside.
type Facts struct {
	// Versions are the interpreters' versions, or empty where one is missing.
	Versions map[record.Language]string
	// Shell is set when there is an sh with cat, mkdir and sleep, as [Options.ShellParent] needs.
	Shell bool
	// Kernel is the content of /proc/version, Banner the first line of the
	// kernel's log if it can be read, and BootID the kernel's ID for this boot.
	Kernel, Banner, BootID string
	// MayBeVirtual is set when an x86 processor says that it is virtual, and for any other kind,
	// which has no such flag. A container on a virtual host shows the same: alone it proves no tier.
	MayBeVirtual bool
	// Contexts is the engine of the JavaScript interpreter, if [NewServer] can run there.
	Contexts record.Engine
}

// FirstLanguage returns the first language whose interpreter is there, or nil if none is.
func (f Facts) FirstLanguage() *guest.Language {
	return guest.Find(func(l *guest.Language) bool { return f.Versions[l.Name] != "" })
}

// Software lists the interpreters for a room's environment, as in " node=22.1.0 python=3.12.3".
func (f Facts) Software() (text string) {
	for _, language := range guest.Languages {
		if version := f.Versions[language.Name]; version != "" {
			text += " " + language.VersionKey + "=" + version
		}
	}
	return text
}

// GVisor reports whether the kernel is gVisor. Where the image has nothing that
// can read the banner, gVisor's fixed version string stands in for it.
func (f Facts) GVisor() bool {
	return strings.Contains(f.Banner, "gVisor") || strings.Contains(f.Kernel, "-gvisor") ||
		strings.Contains(f.Kernel, "#1 SMP Sun Jan 10 15:06:54 PST 2016")
}

// A RunFunc runs a job in a fresh sandbox, through a launch with the given options.
type RunFunc func(ctx context.Context, options Options, job providers.Job) (providers.Answer, error)

// ScriptJob returns a job that runs one of fanseal's own scripts, with any data files beside it.
func ScriptJob(language record.Language, limits providers.Limits, script record.File, data ...record.File) providers.Job {
	return providers.Job{Language: language, Limits: limits, Request: &record.Request{
		Protocol: record.Protocol, TimeoutMS: StartTime.Milliseconds(), Kind: record.KindProject,
		Files: append([]record.File{script}, data...), Steps: []string{script.Path},
	}}
}

// Probe gathers the facts with the first interpreter that starts, or else with sh, in
// one sandbox for each try. Only a [providers.Broken] fault leads to another try.
func Probe(ctx context.Context, run RunFunc) (Facts, error) {
	type try struct {
		name    string
		script  record.File
		options Options
	}
	var tries []try
	var names, failures []string
	for _, language := range guest.Languages {
		tries = append(tries, try{language.Interpreter, language.Script("probe"), Options{Language: language.Name}})
		names = append(names, language.Interpreter)
	}
	tries = append(tries, try{"sh", record.File{Path: "probe.sh", Content: record.Bytes(probeSh)}, Options{Language: record.Shell, Command: []string{"sh"}, ShellParent: true}})
	// Every probe asks each interpreter in this file for its version.
	list := record.File{Path: "interpreters", Content: record.Bytes(strings.Join(names, "\n") + "\n")}
	limits := providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 64 << 10}
	for _, try := range tries {
		answer, err := run(ctx, try.options, ScriptJob(try.options.Language, limits, try.script, list))
		switch {
		case err == nil && answer.Ending == record.EndOK:
			return parseFacts(string(answer.Result.Last().Stdout)), nil
		case err == nil:
			err = fmt.Errorf("the probe ended with %s: %.300q", answer.Ending, answer.Result.Last().Stderr)
		case providers.AsFault(err).Kind != providers.Broken:
			return Facts{}, err
		}
		failures = append(failures, try.name+": "+err.Error())
	}
	return Facts{}, fmt.Errorf("none of %s and sh runs in the sandbox (%s)", strings.Join(names, ", "), strings.Join(failures, "; "))
}

func parseFacts(text string) Facts {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = strings.TrimSpace(value)
	}
	versions := map[record.Language]string{}
	for _, language := range guest.Languages {
		// What comes before the number, as in "v22.1.0" or "Python 3.12.3", is dropped.
		versions[language.Name] = strings.TrimLeftFunc(values[language.Interpreter], func(r rune) bool { return !unicode.IsDigit(r) })
	}
	facts := Facts{
		Versions: versions, Shell: values["shell"] == "yes", MayBeVirtual: values["virtual"] == "maybe",
		Kernel: values["kernel"], Banner: values["banner"], BootID: values["boot"],
	}
	if facts.Shell && ServesContexts(versions[record.JavaScript]) {
		facts.Contexts = V8
	}
	return facts
}
