package guest

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A piece is an optional part of the runtime: statements that see $fanseal.
type piece struct {
	features
	// words make a source need the piece, and requires are earlier pieces that it builds on.
	words    string
	requires features
	script   func() string
}

var pieces = []piece{
	{needsPower, "", 0, powerScript("js/power.js")},
	{needsModules, "", 0, modulesScript},
	{needsShare, "", 0, shareScript},
	{needsGlobals, "", 0, pieceScript("globals")},
	{needsPowerGlobal, "", needsGlobals, func() string { return "$fanseal.define({" + powerName + ":$fanseal.power},true);" }},
	{needsFormat, "throw reject", 0, sync.OnceValue(func() string {
		return minify(script("js/format.js"), map[string]string{"INSPECT": lazyFunction("inspect")})
	})},
	{needsConsole, "", needsFormat, pieceScript("console")},
	{needsClock, "performance hrtime uptime", needsGlobals, pieceScript("clock")},
	{needsTimers, "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate nextTick exitCode", needsGlobals, pieceScript("timers")},
	{needsProcess, "process", needsGlobals, pieceScript("process")},
	{needsCommonJS, "", needsGlobals, pieceScript("commonjs")},
	{needsScript, "", needsGlobals, pieceScript("script")},
	{needsGenerators, "", 0, pieceScript("generators")},
	{needsException, "DOMException", needsGlobals, pieceScript("exception")},
	{needsBase64, "atob btoa", needsException, pieceScript("base64")},
	{needsClone, "structuredClone", needsException, pieceScript("clone")},
	{needsText, "TextEncoder TextDecoder", needsGlobals, pieceScript("text")},
	{needsGaps, `global queueMicrotask WeakRef FinalizationRegistry captureStackTrace stackTraceLimit fromAsync dispose asyncDispose
		Atomics SharedArrayBuffer DisposableStack AsyncDisposableStack SuppressedError InternalError GoError`, needsGlobals, pieceScript("gaps")},
}

func pieceScript(name string) func() string {
	return sync.OnceValue(func() string { return minify(script("js/"+name+".js"), nil) })
}

// coreScript prints strings and the engine's own errors by itself. Anything else needs js/format.js.
var coreScript = sync.OnceValue(func() string {
	source := strings.Replace(script("js/core.js"), "(INSPECT)", "(runtime.format || INSPECT)", 1)
	return minifyCore(source, quote(`([value],describe,uncaught)=>uncaught?describe(value):""+value`))
})

var (
	// Code that makes code, or looks up globals by name, may reach anything.
	dynamicUse = regexp.MustCompile(`\b(?:eval|Function)\b|\bglobal(?:This)?\b[^.]`)
	processEnd = regexp.MustCompile(`\bprocess\b(?:[^.]|\.on)`)
)

// featuresOf looks at code as esbuild prints it, without comments and escapes.
// It errs on the side of too much, which costs only time.
func featuresOf(code string, codeWords []string, portable bool) features {
	has := func(word string) bool { return isAmong(word, codeWords) }
	dynamic := slices.ContainsFunc([]string{"eval", "Function", "global", "globalThis"}, has) && dynamicUse.MatchString(code)
	needed := consoleFeatures(code)
	if dynamic {
		needed |= needsConsole
	}
	if portable {
		needed |= mathFeatures(code, dynamic)
	}
	if has("process") && processEnd.MatchString(code) {
		needed |= needsTimers
	}
	for _, p := range pieces {
		if p.words != "" && (dynamic || slices.ContainsFunc(strings.Fields(p.words), has)) {
			needed |= p.features
		}
	}
	return needed
}

// consoleFeatures counts the uses of the console that need less than all of it.
// So one that the tokens miss makes the request larger, and never wrong.
func consoleFeatures(code string) features {
	uses := strings.Count(code, "console")
	if uses == 0 {
		return 0
	}
	ts, printing, printingText := tokenize(code), 0, 0
	for i, t := range ts {
		if t.text == "console" && ts.at(i+1).text == "." && slices.Contains([]string{"log", "info", "debug", "error", "warn"}, ts.at(i+2).text) {
			printing++
			if ts.at(i+3).text == "(" && ts.isText(i+4, ts[i+3].partner) {
				printingText++
			}
		}
	}
	switch uses {
	case printingText:
		return 0
	case printing:
		return needsFormat
	}
	return needsConsole
}

// isText reports whether the tokens from start up to end are one string, template or call of JSON.stringify.
func (ts tokens) isText(start, end int) bool {
	if ts[start].text == "JSON" && ts.at(start+2).text == "stringify" {
		return ts.at(start+3).text == "(" && ts[start+3].partner == end-1
	}
	return ts[start].text == "`" && ts[start].partner == end-1 || ts[start].text[0] == '"' && start == end-1
}

// withRequired adds the pieces that the needed ones build on.
func (f features) withRequired() features {
	for _, p := range slices.Backward(pieces) {
		if f&p.features != 0 {
			f |= p.requires
		}
	}
	return f
}

// setUpScript returns the statements that install the needed pieces.
func setUpScript(needed features) string {
	var code strings.Builder
	code.WriteString(mathScript(needed))
	for _, p := range pieces {
		if needed&p.features != 0 {
			code.WriteString(p.script())
		}
	}
	return code.String()
}

// isAddedGlobal reports whether a name is node's or the runtime's, and not the language's. A program's own takes its place.
func isAddedGlobal(name string) bool {
	return slices.Contains(nodeGlobals, name) || name == "performance" || name == "global" || strings.HasSuffix(name, "Timeout")
}
