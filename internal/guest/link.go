package guest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

const (
	ownNamespace  = "own"
	stubNamespace = "declared"
	nodeNamespace = "node"
	// stubSuffix hides a file's extension, by which esbuild would guess at its kind of module.
	stubSuffix    = "#stub"
	topLevelAwait = "Top-level await"
)

// An importError says why an import was refused.
type importError struct{ problem, fix string }

func (e *importError) Error() string { return e.problem + "; " + e.fix }

var errComputedImport = &importError{"an import's path is computed", `name a declared file in full, as in "./plant.js"`}

// A bundled file has each import replaced by a stub.
type bundled struct {
	code, lineMap string
	isModule      bool
	imports       []string
	exports       []string
	// hasImport is set for a file that uses import, and not only require.
	hasImport bool
	// required, nodeUses and notices are those of a [compiled] file.
	required          map[string]string
	nodeUses, notices []string
}

// A stubber returns the code that stands for a declared file in its importer.
// static is set for an import statement, and not for a call.
type stubber func(name string, static bool) (string, error)

// link replaces u's code if the file is a module or imports something.
func (d *parsed) link(u *compiled, isEntry bool, library *library) (bundled, error) {
	out, problem := d.bundle(api.FormatCommonJS, library, library.stub)
	// As CommonJS an entry could not await, and would build an exports object for nobody.
	if isEntry && (out.isModule || problem != nil && strings.HasPrefix(problem.Text, topLevelAwait)) {
		out, problem = d.bundle(api.FormatESModule, library, library.stub)
		if at := strings.LastIndex(out.code, "\nexport {"); at >= 0 && len(out.exports) > 0 {
			out.code = out.code[:at]
		}
		u.async = strings.Contains(out.code, "await")
	}
	if problem != nil {
		return out, d.explain(*problem)
	}
	if out.isModule || out.hasImport || len(out.imports) > 0 {
		u.code, u.lineMap, u.strict, u.imports = out.code, out.lineMap, out.isModule, out.imports
	}
	return out, nil
}

// bundle runs esbuild's bundler on this file alone. The plugin answers for every path, so nothing is read from disk.
func (d *parsed) bundle(format api.Format, library *library, stub stubber) (bundled, *api.Message) {
	if line := d.computedImport(); line > 0 {
		return bundled{}, &api.Message{Detail: errComputedImport, Location: &api.Location{Line: line}}
	}
	linker := &linker{parsed: d, library: library, stub: stub, found: bundled{required: map[string]string{}}}
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{sourceName}, Outfile: "out.js", Bundle: true, Format: format, Platform: api.PlatformNeutral,
		Supported: d.supported(), LegalComments: api.LegalCommentsNone, TreeShaking: api.TreeShakingFalse, TsconfigRaw: "{}",
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, Metafile: true, KeepNames: d.keepNames,
		Plugins: []api.Plugin{{Name: "declared files", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: ".*"}, linker.resolve)
			build.OnLoad(api.OnLoadOptions{Filter: ".*"}, linker.load)
		}}},
	})
	if len(result.Errors) > 0 {
		return bundled{}, &result.Errors[0]
	}
	out := linker.found
	if err := out.read(result); err != nil {
		return bundled{}, &api.Message{Text: err.Error()}
	}
	// The plugin is called in any order.
	for _, list := range []*[]string{&out.imports, &out.nodeUses, &out.notices} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return out, nil
}

func (out *bundled) read(result api.BuildResult) error {
	const source = ownNamespace + ":" + sourceName
	var meta struct {
		Inputs  map[string]struct{ Format string }
		Outputs map[string]struct{ Exports []string }
	}
	err := json.Unmarshal([]byte(result.Metafile), &meta)
	out.isModule = meta.Inputs[source].Format == "esm"
	for _, output := range meta.Outputs {
		out.exports = append(out.exports, output.Exports...)
	}
	for _, file := range result.OutputFiles {
		if !strings.HasSuffix(file.Path, ".map") {
			out.code = string(file.Contents)
		} else if err == nil {
			out.lineMap, err = lineMap(file.Contents, source)
		}
	}
	return err
}

var (
	importCall     = regexp.MustCompile(`\b(?:require|import(?:\.\w+)?)(?:.\])?\)?(?:\?\.)?\(`)
	simpleArgument = regexp.MustCompile(`^\s*(?:"(?:[^"\\]|\\.)*"|[\w$.]+)\s*[,)]`)
	dottedString   = regexp.MustCompile("[\"'`]\\.")
)

// computedImport returns the line of a call like require("./" + name), or 0. The
// bundler would list the host's folders for it without asking the plugin.
func (d *parsed) computedImport() int {
	if !dottedString.MatchString(d.printed) {
		return 0
	}
	for _, call := range importCall.FindAllStringIndex(d.printed, -1) {
		if !simpleArgument.MatchString(d.printed[call[1]:]) {
			return writtenLine(d.lineMap, lineAt(d.printed, call[0]))
		}
	}
	return 0
}

// A linker is the plugin of one run of the bundler.
type linker struct {
	*parsed
	library *library
	stub    stubber

	mu    sync.Mutex
	found bundled
}

func (l *linker) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Kind == api.ResolveEntryPoint {
		return api.OnResolveResult{Path: sourceName, Namespace: ownNamespace}, nil
	}
	// require("fs") is left to the room, which may have a require.
	if args.Kind == api.ResolveJSRequireResolve || args.Kind == api.ResolveJSRequireCall && !strings.HasPrefix(args.Path, ".") {
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	static := args.Kind == api.ResolveJSImportStatement
	l.found.hasImport = l.found.hasImport || args.Kind != api.ResolveJSRequireCall
	if !l.runtime1 && isNodeModule(args.Path) {
		l.found.nodeUses = append(l.found.nodeUses, "its import of "+quote(args.Path))
		code := "module.exports = $fanseal.builtin(" + quote(args.Path) + ");"
		return api.OnResolveResult{Path: args.Path + stubSuffix, Namespace: nodeNamespace, PluginData: code}, nil
	}
	name, notice, err := l.library.find(l.File, args.Path)
	if err != nil {
		return api.OnResolveResult{}, err
	}
	code, err := l.stub(name, static)
	if err != nil {
		return api.OnResolveResult{}, &importError{fmt.Sprintf("%q does not build", args.Path), err.Error()}
	}
	l.found.imports = append(l.found.imports, name)
	if notice != "" {
		l.found.notices = append(l.found.notices, notice)
	}
	if args.Kind == api.ResolveJSRequireCall {
		l.found.required[args.Path] = name
	}
	result := api.OnResolveResult{Path: name + stubSuffix, Namespace: stubNamespace, PluginData: code}
	if !static {
		result.Suffix = "?call"
	}
	return result, nil
}

func (l *linker) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	if args.Namespace == ownNamespace {
		return api.OnLoadResult{Contents: new(l.text + noSourceMap), Loader: l.loader()}, nil
	}
	if code, ok := args.PluginData.(string); ok {
		return api.OnLoadResult{Contents: &code, Loader: api.LoaderJS}, nil
	}
	return api.OnLoadResult{}, errComputedImport
}
