package guest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// A compiled file is ready to go into the script, as the body of a function.
type compiled struct {
	name string
	// path is where the sandbox would have the file.
	path string
	code string
	// lineMap is empty when code is the file as written.
	lineMap string
	strict  bool
	// async is set for a file that may await at its top level.
	async bool
	// commonJS is set for a file that may use module, exports or the like.
	commonJS bool
	// global is set for a file that runs as a global script.
	global bool
	needs  features
	// imports are the declared files that it names, and required maps each path in a require to one of them.
	imports  []string
	required map[string]string
	// nodeUses are what it uses that only node has.
	nodeUses []string
	notices  []string
	// renamed are the top-level names that esbuild has given a 2, such as Promise.
	renamed []string
	// lowered, if set, is the file for an engine that cannot parse probe.
	lowered *compiled
	probe   string
}

// A role says how a file is run.
type role int

const (
	// A declared file is seen through its exports. The top-level names of the others stay visible.
	asDeclared role = iota
	// asLone is a program with no candidates, or a candidate with no program.
	asLone
	asProgram
	asCandidate
)

const (
	powerFunction = "$fanseal.power"
	// sourceName is what esbuild calls every file, so its output depends on no name.
	sourceName = "source"
	// noSourceMap overrides a file's own comment, which could make esbuild open a file of the host.
	noSourceMap = "\n//# sourceMappingURL=none:"
)

var (
	// esbuild turns ** into calls of this helper, whose own body would refuse a BigInt.
	powerHelper = regexp.MustCompile(`(?m)^(var __pow\d* =) Math\.pow;$`)
	mayBeModule = regexp.MustCompile(`\b(?:import|export|await)\b|\brequire\(["'` + "`" + `]\.`)
	htmlComment = regexp.MustCompile(`(?m)<!--|(?:^|\*/)[\s\pZ\x{b}\x{feff}]*-->`)
	fencedLine  = regexp.MustCompile("(?m)^" + fence)
)

// A parsed file has been printed by esbuild on its own, with no import followed.
type parsed struct {
	File
	dialect
	text    string
	printed string
	lineMap string
}

// A dialect says what esbuild rewrites.
type dialect struct {
	runtime1, portable bool
	// lowering rewrites the syntax that some engines lack, and keepNames undoes the renaming of functions.
	lowering, keepNames bool
}

func (s *Spec) dialect() dialect {
	return dialect{runtime1: s.Runtime == 1, portable: s.portable(), lowering: s.Runtime == 1 && s.portable()}
}

func parse(file File, dialect dialect) (*parsed, error) {
	text, err := cleanSource(file)
	if err != nil {
		return nil, err
	}
	if rest, ok := strings.CutPrefix(text, "#!"); ok {
		text = "//" + rest
	}
	d := &parsed{File: file, dialect: dialect, text: text}
	if err = checkNesting(d.Name, text); err == nil && !d.runtime1 {
		err = d.checkCost()
	}
	if err != nil {
		return nil, err
	}
	result := api.Transform(text+noSourceMap, api.TransformOptions{
		Sourcefile: sourceName, Loader: d.loader(), Supported: d.supported(), LegalComments: api.LegalCommentsNone,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, TreeShaking: api.TreeShakingFalse,
		KeepNames: d.keepNames,
	})
	if len(result.Errors) > 0 {
		return nil, d.explain(result.Errors[0])
	}
	d.printed = string(result.Code)
	if d.lineMap, err = lineMap(result.Map, sourceName); err != nil {
		return nil, err
	}
	return d, d.checkIndent()
}

func (d *parsed) loader() api.Loader {
	if path.Ext(d.Name) == ".ts" {
		return api.LoaderTS
	}
	return api.LoaderJS
}

// supported lists the syntax to rewrite: what some engine lacks or computes in its own way.
func (d *parsed) supported() map[string]bool {
	return map[string]bool{
		"dynamic-import": false, "import-meta": false, "decorators": false, "exponent-operator": !d.portable,
		"async-generator": !d.lowering, "for-await": !d.lowering, "using": !d.lowering,
	}
}

// compile returns the file as written if it can run so.
func (d *parsed) compile(as role, library *library) (*compiled, error) {
	u := &compiled{name: d.Name, path: cmp.Or(d.Path, d.Name), code: d.printed, lineMap: d.lineMap}
	var out bundled
	if mayBeModule.MatchString(d.printed) {
		var err error
		if out, err = d.link(u, as != asDeclared, library); err != nil {
			return nil, err
		}
	}
	if len(u.imports) > 0 {
		u.needs |= needsModules
	}
	u.strict = u.strict || strings.HasPrefix(u.code, useStrict)
	if d.runtime1 {
		d.finish1(u, out.isModule || len(u.imports) > 0)
		return u, nil
	}
	return d.finish(u, out, as, library)
}

func withOwnPower(code string) string {
	return powerHelper.ReplaceAllString(code, "$1 $"+powerFunction+";")
}

func (d *parsed) mustBePrinted() bool { return d.loader() == api.LoaderTS || isAmbiguous(d.text) }

// isAmbiguous reports whether engines might disagree on where a line, a comment
// or the script ends. They all read esbuild's output alike.
func isAmbiguous(text string) bool {
	return strings.ContainsAny(text, "\x00\u2028\u2029") || strings.Contains(text, "--") && htmlComment.MatchString(text)
}

// checkNoReturn refuses a return outside any function, by which a candidate
// would skip the program. esbuild objects to one only in a module.
func (d *parsed) checkNoReturn() error {
	if !strings.Contains(d.printed, "return") {
		return nil
	}
	result := api.Transform(d.text+"\n;export {}", api.TransformOptions{Loader: d.loader()})
	i := slices.IndexFunc(result.Errors, func(m api.Message) bool { return strings.HasPrefix(m.Text, "Top-level return") })
	if i < 0 {
		return nil
	}
	return &sourceError{d.Name, result.Errors[i].Location.Line, "a return outside any function would skip the program", "remove it"}
}

// explain turns esbuild's message into ours, with the likely fix.
func (d *parsed) explain(message api.Message) error {
	lines := lineAt(d.text, len(strings.TrimRight(d.text, "\n")))
	e := &sourceError{name: d.Name, line: 1, problem: strings.TrimRight(message.Text, ".:"), fix: "correct the syntax at or just before this line"}
	if message.Location != nil {
		e.line = min(message.Location.Line, lines)
	}
	const longest = 300
	if len(e.problem) > longest {
		e.problem = e.problem[:longest] + "..."
	}
	refusal, refused := message.Detail.(*importError)
	switch {
	case refused:
		e.problem, e.fix = refusal.problem, refusal.fix
	case strings.HasPrefix(e.problem, "No matching export"):
		e.problem = strings.NewReplacer(stubNamespace+":", "", stubSuffix, "").Replace(e.problem)
		e.fix = "export that name, or import another; a data file has only a default export"
	case strings.HasPrefix(e.problem, topLevelAwait):
		e.problem, e.fix = "a declared file cannot await at its top level", "export an async function, and await that in the program"
	case fencedLine.MatchString(d.text):
		e.fix = "the file looks like Markdown: keep only the code between the fences"
	case d.loader() == api.LoaderJS && strings.HasSuffix(e.problem, `but found ":"`):
		e.fix += ", or name the file .ts if it has types"
	}
	return e
}
