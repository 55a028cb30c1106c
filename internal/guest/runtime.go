package guest

import (
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

// oneLine keeps the minifier from writing line ends inside templates: the
// runtime must not move the user's lines.
var oneLine = map[string]bool{"template-literal": false}

// The pieces that every version of the runtime has.
var (
	modulesScript = pieceScript("modules")
	shareScript   = pieceScript("share")
)

func powerScript(name string) func() string {
	return sync.OnceValue(func() string { return minify(script(name), map[string]string{"GENERAL": lazyMath("power")}) })
}

// minifyCore fills in js/core.js.
func minifyCore(source, inspect string) string {
	return minifyFunction(source, map[string]string{"HOST": lazyFunction("host"), "INSPECT": inspect, "TRACE": lazyFunction("trace")})
}

// lazyFunction returns a file that is one function, as a string to evaluate on first use.
func lazyFunction(name string) string {
	return quote("(" + minifyFunction(script("js/"+name+".js"), nil) + ")")
}

func minify(source string, define map[string]string) string {
	result := api.Transform(source, api.TransformOptions{
		MinifyWhitespace: true, MinifyIdentifiers: true, MinifySyntax: true,
		Target: api.ES2020, Supported: oneLine, Define: define,
	})
	mustBuild(result.Errors)
	return strings.TrimSpace(string(result.Code))
}

// minifyFunction minifies one function expression. The minifier
// would drop it as unused, so it is minified as an assignment.
func minifyFunction(source string, define map[string]string) string {
	const assign = "kept="
	code := minify(assign+source, define)
	return strings.Trim(strings.TrimPrefix(code, assign), "();")
}

// mustBuild panics on a fault in the embedded scripts, which no input can cause.
func mustBuild(errors []api.Message) {
	if len(errors) > 0 {
		panic("guest: the runtime does not build: " + errors[0].Text)
	}
}

// features says which optional pieces of the runtime some code needs. Its
// low bits stand for mathNames.
type features uint64

var mathNames = [...]string{
	"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
	"exp", "expm1", "log", "log1p", "log2", "log10", "pow", "cbrt", "hypot", "random",
}

const (
	needsPower features = 1 << (len(mathNames) + iota)
	needsModules
	needsShare
	needsProcess
	needsGlobals
	needsPowerGlobal
	needsFormat
	needsConsole
	needsClock
	needsTimers
	needsCommonJS
	needsScript
	needsGenerators
	needsException
	needsBase64
	needsClone
	needsText
	needsGaps

	allOfMath = needsPower - 1
)

var mathUse = regexp.MustCompile(`\bMath\b(?:\.(\w+))?`)

// mathFeatures returns the functions of Math that printed code can reach.
func mathFeatures(code string, dynamic bool) (needed features) {
	if dynamic {
		return allOfMath
	}
	for _, use := range mathUse.FindAllStringSubmatch(code, -1) {
		if use[1] == "" {
			return allOfMath
		}
		if i := slices.Index(mathNames[:], use[1]); i >= 0 {
			needed |= 1 << i
		}
	}
	return needed
}

var reciprocal = regexp.MustCompile(`\b1 / (\d+)\b`)

// mathSource is all of js/math. QuickJS folds no constants, so the series' fractions are worked out here.
var mathSource = sync.OnceValue(func() string {
	names, _ := fs.Glob(scripts, "js/math/*.js") // the pattern is valid
	var all strings.Builder
	for _, name := range names {
		all.WriteString(script(name))
	}
	return reciprocal.ReplaceAllStringFunc(all.String(), func(fraction string) string {
		divisor, _ := strconv.ParseFloat(strings.TrimPrefix(fraction, "1 / "), 64) // it is all digits
		return strconv.FormatFloat(1/divisor, 'g', -1, 64)
	})
})

// bundleMath returns one statement, without the functions that the code does not use.
func bundleMath(code string) string {
	result := api.Build(api.BuildOptions{
		Stdin:  &api.StdinOptions{Contents: code},
		Bundle: true, Format: api.FormatIIFE, Target: api.ES2020, Supported: oneLine,
		MinifyWhitespace: true, MinifyIdentifiers: true, MinifySyntax: true,
	})
	mustBuild(result.Errors)
	return strings.TrimSpace(string(result.OutputFiles[0].Contents))
}
