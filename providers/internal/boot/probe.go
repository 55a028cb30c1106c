package boot

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

var (
	//go:embed probe.js
	probeJS string
	//go:embed probe.py
	probePy string
	//go:embed probe.sh
	probeSh string
)

// Facts are what a sandbox shows from inside.
type Facts struct {
	// Node and Python are the interpreters' versions, or empty where one is missing.
	Node, Python string
	// Shell is set when there is an sh with cat, mkdir and sleep, as [Options.Light] needs.
	Shell bool
	// Kernel is the content of /proc/version, Banner the first line of the
	// kernel's log if it can be read, and BootID the kernel's ID for this boot.
	Kernel, Banner, BootID string
	// Hypervisor is set when the processor says that it is virtual. So does that
	// of a plain container on a virtual host: alone it proves no tier.
	Hypervisor bool
}

// GVisor reports whether the kernel is gVisor. Where the image has nothing that
// can read the banner, gVisor's fixed version string stands in for it.
func (f Facts) GVisor() bool {
	return strings.Contains(f.Banner, "gVisor") || strings.Contains(f.Kernel, "-gvisor") ||
		strings.Contains(f.Kernel, "#1 SMP Sun Jan 10 15:06:54 PST 2016")
}

// A RunFunc runs a job in a fresh sandbox, through a launch with the given options.
type RunFunc func(ctx context.Context, options Options, job providers.Job) (providers.Answer, error)

// Probe gathers the facts with the first of node, python3 and sh that starts, in
// one sandbox for each try. Only a [providers.Broken] fault leads to another try.
func Probe(ctx context.Context, run RunFunc) (Facts, error) {
	var failures []string
	for _, try := range []struct {
		name, file, source string
		options            Options
	}{
		{"node", "probe.js", probeJS, Options{Language: record.JavaScript}},
		{"python3", "probe.py", probePy, Options{Language: record.Python}},
		{"sh", "probe.sh", probeSh, Options{Language: record.Shell, Command: []string{"sh"}, Light: true}},
	} {
		answer, err := run(ctx, try.options, providers.Job{
			Language: try.options.Language,
			Limits:   providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 64 << 10},
			Request: &record.Request{
				Protocol: record.Protocol, TimeoutMS: StartTime.Milliseconds(), Kind: record.KindProject,
				Files: []record.File{{Path: try.file, Content: record.Bytes(try.source)}},
				Steps: []string{try.name + " " + try.file},
			},
		})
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
	return Facts{}, errors.New("none of node, python3 and sh runs in the sandbox (" + strings.Join(failures, "; ") + ")")
}

func parseFacts(text string) Facts {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = strings.TrimSpace(value)
	}
	return Facts{
		Node: strings.TrimPrefix(values["node"], "v"), Python: strings.TrimPrefix(values["python"], "Python "),
		Shell: values["shell"] == "yes", Hypervisor: values["hypervisor"] == "yes",
		Kernel: values["kernel"], Banner: values["banner"], BootID: values["boot"],
	}
}

// Wants reports whether a room's configuration lets it offer the language.
func Wants(config providers.Config, language record.Language) bool {
	return len(config.Languages) == 0 || slices.Contains(config.Languages, language)
}

// Engines returns the engines for JavaScript and Python that a room with this
// configuration offers: perhaps none. It fails if one that was asked for is missing.
func (f Facts) Engines(config providers.Config) (map[record.Language]record.Engine, error) {
	engines := map[record.Language]record.Engine{}
	switch {
	case len(config.Command) > 0 && config.Engine == "":
		return nil, errors.New("a room with a command needs an engine: name the command's JavaScript engine, such as quickjs or v8")
	case len(config.Command) > 0 && !f.Shell:
		return nil, errors.New("a room with a command needs sh, cat, mkdir and sleep in the sandbox: use an image that has them")
	case len(config.Command) > 0:
		engines[record.JavaScript] = config.Engine
	case f.Node != "":
		engines[record.JavaScript] = "v8"
	}
	if f.Python != "" {
		engines[record.Python] = "cpython"
	}
	for _, offer := range []struct {
		language record.Language
		program  string
	}{{record.JavaScript, "node"}, {record.Python, "python3"}} {
		if !Wants(config, offer.language) {
			delete(engines, offer.language)
		} else if len(config.Languages) > 0 && engines[offer.language] == "" {
			return nil, fmt.Errorf("the room lists %s, but the sandbox has no %s: provide one, or drop the language", offer.language, offer.program)
		}
	}
	return engines, nil
}

// Options returns the options for a language that [Facts.Engines] lists. They
// ask for a supervisor wherever the sandbox has an interpreter for one.
func (f Facts) Options(config providers.Config, language record.Language) Options {
	options := Options{Language: language}
	if language == record.JavaScript && len(config.Command) > 0 {
		options.Command = config.Command
		options.Light = cmp.Or(f.Node, f.Python) == ""
		if f.Node == "" {
			options.Supervisor = record.Python
		}
	}
	return options
}
