package guest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	nodeModules = strings.Fields(`assert async_hooks buffer child_process cluster console constants crypto dgram dns events fs http
		http2 https module net os path perf_hooks process punycode querystring readline stream string_decoder timers tls tty url
		util v8 vm worker_threads zlib`)
	// nodeGlobals are those of node's that the runtime does not give an embedded engine.
	nodeGlobals = strings.Fields(`AbortController AbortSignal Atomics Blob Buffer CustomEvent Event EventTarget Intl MessageChannel
		ReadableStream SharedArrayBuffer TransformStream URL URLSearchParams WebAssembly WritableStream crypto fetch`)
	// ownMembers are the members that the runtime gives these globals.
	ownMembers = map[string]*regexp.Regexp{
		"process":     regexp.MustCompile(`^\.(?:std(?:out|err)|exit|exitCode|argv|env|nextTick|hrtime|uptime)$|^\.on(?:ce)?\("exit"$`),
		"performance": regexp.MustCompile(`^\.(?:now|timeOrigin)$`),
		"RegExp":      regexp.MustCompile(`^\.\w`),
	}

	// A marked call is printed as (0, $unbound.require)("fs").
	markedUse = regexp.MustCompile(`(typeof )?\$unbound\.(\w+)(\.(?:on|once)\("\w+"|\.[\w$]+|\)\("[^."][^"]*"\)| = )?`)
	// A statement alone in a try block is a test for what the engine has.
	triedLine    = regexp.MustCompile(`(?m)^ *try \{\n.*\n *\} catch`)
	indentedLine = regexp.MustCompile(`(?m)^ .*$`)
)

func isNodeModule(specifier string) bool {
	top, _, _ := strings.Cut(specifier, "/")
	return strings.HasPrefix(specifier, "node:") || slices.Contains(nodeModules, top)
}

// nodeUses returns what printed code uses that only node has, such as Buffer or require("fs").
// A name that the code tests with typeof, or assigns to, does not count.
func nodeUses(code string, codeWords []string, isMain bool) (uses []string) {
	marked, _ := markUnbound(code, among(append([]string{"require", "process", "performance", "RegExp"}, nodeGlobals...), codeWords, true))
	marked = triedLine.ReplaceAllString(marked, "")
	if !isMain && strings.Contains(marked, "require.main") {
		// Its functions and blocks may be there only for when it runs alone.
		marked = indentedLine.ReplaceAllString(marked, "")
	}
	all := markedUse.FindAllStringSubmatch(marked, -1)
	excused := map[string]bool{}
	for _, use := range all {
		excused[use[2]] = excused[use[2]] || use[1] != "" || use[3] == " = "
	}
	for _, use := range all {
		switch name, rest := use[2], use[3]; {
		case name == "require" && strings.HasPrefix(rest, ")"):
			uses = append(uses, name+rest[1:])
		case excused[name]:
		case slices.Contains(nodeGlobals, name):
			uses = append(uses, name)
		case ownMembers[name] != nil && strings.HasPrefix(rest, ".") && !ownMembers[name].MatchString(rest):
			member, _, _ := strings.Cut(rest, "(")
			uses = append(uses, name+member)
		}
	}
	return uses
}

// nodeUse says which of an entry's files needs node and why, or returns "". The entry may use the given names freely.
func (e *entry) nodeUse(declared func(name string) bool) string {
	for _, u := range e.files() {
		for _, use := range u.nodeUses {
			if name, _, _ := strings.Cut(use, "."); !declared(name) {
				return fmt.Sprintf("%s needs node, for %.100s", u.name, use)
			}
		}
	}
	return ""
}

// needsNode reports whether the stage must run in rooms with node, and tells the user why.
// While some candidate can do without node, the others only mark their entries.
func (b *scriptBuilder) needsNode(candidates []entry, entries []plan.Entry) bool {
	reason := b.main.nodeUse(func(name string) bool {
		return slices.ContainsFunc(candidates, func(c entry) bool {
			return strings.Contains(c.code, name) && slices.Contains(append(topLevelNames(c.code), c.renamed...), name)
		})
	})
	var reasons []string
	built := 0
	for i, candidate := range candidates {
		if why := candidate.nodeUse(func(name string) bool { return slices.Contains(b.mainNames, name) }); why != "" {
			reasons, entries[i].WantsNode = append(reasons, why), true
		}
		if candidate.failure == nil {
			built++
		}
	}
	switch {
	case reason == "" && len(reasons) == 0:
		return false
	case reason == "" && len(reasons) < built:
		b.spec.notice("%s. Candidates that need node (%d of %d) fail unless enough rooms have it, "+
			"as the default ones do where node is installed", reasons[0], len(reasons), len(candidates))
		return false
	case reason == "":
		reason = reasons[0]
	}
	b.spec.notice("%s, so only rooms that start node for each run, as the local ones do, can run this stage", reason)
	return true
}

var localeUse = regexp.MustCompile(`\.(toLocale\w*String|localeCompare)\(`)

// noticeLocales tells of the first use of a locale, on which the embedded engines may agree with each other and not with node.
func (b *scriptBuilder) noticeLocales(entries []entry) {
	for _, e := range entries {
		for _, u := range e.files() {
			if use := localeUse.FindStringSubmatch(u.code); use != nil {
				b.spec.notice("%s uses %s, and quickjs, goja and wasm have no locales; for node's results, pass -rooms FILE with only rooms that have node", u.name, use[1])
				return
			}
		}
	}
}
