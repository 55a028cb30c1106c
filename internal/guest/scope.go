package guest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// The program is a function inside the candidate's, so it sees the candidate's
// names and may reuse them. A name that the candidate lacks and the program
// declares is shared with it as a global. esbuild has no syntax tree to search for
// such names, but its Define option replaces only unbound ones, which reveals them.

var (
	identifier = regexp.MustCompile(`[A-Za-z_$][\w$]*`)
	unboundUse = regexp.MustCompile(`\$unbound\.([\w$]+)`)
	reserved   = strings.Fields(`arguments async await break case catch class const continue debugger default delete
		do else enum eval export extends false finally for function if implements import in instanceof interface let
		new null package private protected public return static super switch this throw true try typeof var void
		while with yield`)
)

// words returns all that may be a name or a keyword in code, sorted.
func words(code string) []string {
	all := identifier.FindAllString(code, -1)
	slices.Sort(all)
	return slices.Compact(all)
}

// among returns those of the names that are, or are not, in a sorted list.
func among(names, sorted []string, in bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isAmong(name, sorted) != in })
}

func isAmong(name string, sorted []string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// markUnbound prints code with "$unbound." before each of the names, wherever it is
// not declared. It reports whether it could.
func markUnbound(code string, names []string) (string, bool) {
	if len(names) == 0 {
		return "", true
	}
	define := map[string]string{}
	for _, name := range names {
		define[name] = "$unbound." + name
	}
	result := api.Transform(code, api.TransformOptions{Define: define})
	return string(result.Code), len(result.Errors) == 0
}

// unbound returns those of the names that code uses and does not declare, and
// reports whether it could tell.
func unbound(code string, names []string) ([]string, bool) {
	marked, ok := markUnbound(code, names)
	var used []string
	for _, use := range unboundUse.FindAllStringSubmatch(marked, -1) {
		used = append(used, use[1])
	}
	slices.Sort(used)
	return among(names, used, true), ok
}

// seesGlobalScope reports whether code could tell that its top level is a function's body.
func seesGlobalScope(code string) bool {
	if !strings.Contains(code, "this") && !strings.Contains(code, "global") && !strings.Contains(code, "eval") && !strings.Contains(code, "Function") {
		return false
	}
	used, _ := unbound(code, []string{"Function", "eval", "global", "globalThis", "this"})
	return len(used) > 0
}

// hidesBuiltIn reports whether code, as a global script, would take a name that the runtime or node relies on.
func hidesBuiltIn(code string) bool {
	return len(among(strings.Fields(`Array BigInt Boolean Buffer Date Error Function JSON Map Math Number Object Promise
		Reflect RegExp Set String Symbol WeakMap WeakSet console crypto escape process`), topLevelNames(code), true)) > 0
}

// topLevelNames returns what a program declares outside any function or block.
func topLevelNames(code string) []string {
	names := slices.DeleteFunc(words(code), func(name string) bool { return name == "undefined" || slices.Contains(reserved, name) })
	undeclared, ok := unbound(code+"\n;$fanseal.probe("+strings.Join(names, ",")+")", names)
	if !ok {
		return nil
	}
	return among(names, undeclared, false)
}

// borrowed returns the program's names that a candidate uses.
func borrowed(candidate string, programNames []string) []string {
	names, _ := unbound(candidate, among(programNames, words(candidate), true))
	return names
}
