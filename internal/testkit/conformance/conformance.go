// Package conformance is the suite that every provider must pass. A provider's
// test opens a room that takes two runs at once, and calls [Run].
//
// Each case has a file in the programs folder for each language.
// A NAME.js file runs as a user's program does. A NAME.bare.js file runs without
// the guest runtime, which would hide the very things that it reaches for.
package conformance

import (
	"cmp"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Options fit the suite to a room. The zero value suits most.
type Options struct {
	// MemoryBytes is the memory limit of every job. The default is 256 MiB.
	MemoryBytes int64
	// Omit maps a case, such as "fork_loop", to the reason why it says nothing
	// about this room. It is for limits that a stand-in service cannot apply.
	Omit map[string]string
}

type testCase struct {
	name string
	run  func(*tester)
	// projects is set for the cases that need a file system and processes.
	projects bool
	// only is set for a case that a single language can express.
	only record.Language
}

var cases = []testCase{
	{name: "polite", run: polite},
	{name: "exception", run: throws("exception")},
	{name: "exit_code", run: exitCode},
	{name: "unhandled_rejection", run: throws("rejection")},
	{name: "network", run: network},
	{name: "host_file", run: hostFile},
	{name: "environment", run: environment},
	{name: "leftovers", run: leftovers},
	{name: "traces", run: pythonTraces, projects: true, only: record.Python},
	{name: "script_traces", run: scriptTraces, only: record.JavaScript},
	{name: "memory_hog", run: memoryHog},
	{name: "endless_loop", run: timesOut("loop")},
	{name: "catastrophic_regexp", run: timesOut("regexp")},
	{name: "deep_recursion", run: deepRecursion},
	{name: "output_flood", run: outputFlood},
	{name: "output_at_limit", run: outputAtLimit},
	{name: "cancellation", run: cancellation},
	{name: "floor", run: floor},
	{name: "concurrent", run: concurrent},
	{name: "data_files", run: dataFiles, projects: true},
	{name: "work_folder", run: workFolder, projects: true},
	{name: "fork_loop", run: exhausts("fork"), projects: true},
	{name: "shared_pages", run: sharedPages, projects: true, only: record.Python},
	{name: "children_over_the_limit", run: childrenOverTheLimit, projects: true},
	{name: "disk_filler", run: exhausts("disk"), projects: true},
	{name: "child_left_behind", run: childLeftBehind, projects: true},
	{name: "not_utf8", run: notUTF8, projects: true},
	{name: "idlers", run: idlers, projects: true},
	{name: "signals", run: signals, projects: true, only: record.Python},
	{name: "killed", run: killed, projects: true},
	{name: "exit_like_a_limit", run: exitLikeALimit, projects: true},
}

// Run tests a room with the default options. It leaves the room open.
func Run(t *testing.T, room providers.Room) { RunWith(t, room, Options{}) }

// RunWith tests a room in each language that it offers. It leaves the room open.
func RunWith(t *testing.T, room providers.Room, options Options) {
	options.MemoryBytes = cmp.Or(options.MemoryBytes, 256<<20)
	traits := room.Traits()
	if traits.Provider == "" || traits.Isolation == 0 || traits.Policy == "" {
		t.Errorf("the traits lack a provider, a tier or a policy: %+v", traits)
	}
	if traits.Engines[record.WASI] != "" {
		runModuleCases(t, room, options) // such a room offers nothing else
		return
	}
	offered := slices.DeleteFunc(slices.Clone(guest.Languages), func(l *guest.Language) bool { return traits.Engines[l.Name] == "" })
	if len(offered) == 0 && traits.Engines[record.Command] == "" {
		t.Fatal("the room offers no language for programs")
	}
	for _, language := range offered {
		t.Run(string(language.Name), func(t *testing.T) { runCases(t, room, language.Name, options) })
	}
	if traits.Engines[record.Command] != "" {
		t.Run(string(record.Command), func(t *testing.T) { runCommandCases(t, room, options) })
	}
}

func runCases(t *testing.T, room providers.Room, language record.Language, options Options) {
	for _, c := range cases {
		if (!c.projects || room.Traits().Projects) && (c.only == "" || c.only == language) {
			Case(t, c.name, options.Omit, func(t *testing.T) { c.run(&tester{T: t, room: room, language: language, options: options}) })
		}
	}
}

// Case runs a subtest, unless omit gives a reason to leave it out.
func Case(t *testing.T, name string, omit map[string]string, run func(*testing.T)) {
	if reason, omitted := omit[name]; omitted {
		t.Logf("%s is left out: %s", name, reason)
	} else {
		t.Run(name, run)
	}
}
