package guest

import (
	"fmt"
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

// The runtime's pieces, minified. All but the core are statements.
var (
	coreScript = sync.OnceValue(func() string {
		lazy := map[string]string{}
		for _, name := range []string{"host", "inspect", "trace"} {
			lazy[strings.ToUpper(name)] = quote("(" + minifyFunction(name, nil) + ")")
		}
		return minifyFunction("core", lazy)
	})
	modulesScript = sync.OnceValue(func() string { return minify(script("js/modules.js"), nil) })
	shareScript   = sync.OnceValue(func() string { return minify(script("js/share.js"), nil) })
	processScript = sync.OnceValue(func() string { return minify(script("js/process.js"), nil) })
	powerScript   = sync.OnceValue(func() string {
		general := "(function($give){" + withMath("$give(power);") + "})"
		return minify(script("js/power.js"), map[string]string{"GENERAL": quote(general)})
	})
)

func minify(source string, define map[string]string) string {
	result := api.Transform(source, api.TransformOptions{
		MinifyWhitespace: true, MinifyIdentifiers: true, MinifySyntax: true,
		Target: api.ES2020, Supported: oneLine, Define: define,
	})
	mustBuild(result.Errors)
	return strings.TrimSpace(string(result.Code))
}

// minifyFunction returns a file that is one function expression. The minifier
// would drop it as unused, so it is minified as an assignment.
func minifyFunction(name string, define map[string]string) string {
	const assign = "kept="
	code := minify(assign+script("js/"+name+".js"), define)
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
type features uint32

var mathNames = [...]string{
	"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
	"exp", "expm1", "log", "log1p", "log2", "log10", "pow", "cbrt", "hypot", "random",
}

const (
	needsPower features = 1 << (len(mathNames) + iota)
	needsModules
	needsShare
	needsProcess

	allOfMath = needsPower - 1
)

var (
	mathUse = regexp.MustCompile(`\bMath\b(?:\.(\w+))?`)
	// Code that makes code, or looks up globals by name, may reach anything.
	dynamicUse = regexp.MustCompile(`\b(?:eval|Function)\b|\bglobalThis[^.]`)
)

// featuresOf looks at code as esbuild prints it, without comments and escapes.
// It errs on the side of too much, which costs only time.
func featuresOf(code string, portable bool) features {
	var needed features
	dynamic := dynamicUse.MatchString(code)
	if dynamic || strings.Contains(code, "process") {
		needed |= needsProcess
	}
	if !portable {
		return needed
	}
	if strings.Contains(code, powerFunction) {
		needed |= needsPower
	}
	if dynamic {
		return needed | allOfMath
	}
	for _, use := range mathUse.FindAllStringSubmatch(code, -1) {
		if use[1] == "" {
			return needed | allOfMath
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

// setUpScript returns the statements that install the needed pieces.
func setUpScript(needed features) string {
	var install strings.Builder
	for i, name := range mathNames {
		if needed&(1<<i) != 0 {
			fmt.Fprintf(&install, "Math.%s = %[1]s;\n", name)
		}
	}
	var code string
	if install.Len() > 0 {
		code = withMath(install.String())
	}
	for _, piece := range []struct {
		features
		script func() string
	}{{needsPower, powerScript}, {needsModules, modulesScript}, {needsShare, shareScript}, {needsProcess, processScript}} {
		if needed&piece.features != 0 {
			code += piece.script()
		}
	}
	return code
}

// withMath returns one statement, which holds the code in uses and the parts of js/math that it needs.
func withMath(uses string) string {
	result := api.Build(api.BuildOptions{
		Stdin:  &api.StdinOptions{Contents: mathSource() + uses},
		Bundle: true, Format: api.FormatIIFE, Target: api.ES2020, Supported: oneLine,
		MinifyWhitespace: true, MinifyIdentifiers: true, MinifySyntax: true,
	})
	mustBuild(result.Errors)
	return strings.TrimSpace(string(result.OutputFiles[0].Contents))
}
