package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A library is a stage's declared files. Each is compiled at most once, on its
// own, so that every importer shares its text and its state.
type library struct {
	spec    *Spec
	modules map[string]*module
	// onDisk gives the name of the file at each [File.OnDisk].
	onDisk map[string]string
}

type module struct {
	// outline and compiled are worked out when first needed.
	outline  func() (outline, error)
	compiled func() (*compiled, error)
}

// An outline is what importers must know of a script.
type outline struct {
	parsed  *parsed
	imports []string
	exports []string
	// constant is set for a module whose exports cannot change once it has run.
	constant bool
}

var mayExportVariable = regexp.MustCompile(`(?m)^export (?:let|var|\{|\*)`)

func isScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts"}, path.Ext(name))
}

func newLibrary(spec *Spec) *library {
	l := &library{spec: spec, modules: map[string]*module{}, onDisk: map[string]string{}}
	for _, file := range spec.Files {
		m := &module{outline: sync.OnceValues(func() (outline, error) { return l.outlineOf(file) })}
		m.compiled = sync.OnceValues(func() (*compiled, error) {
			o, err := m.outline()
			switch {
			case err != nil:
				return nil, err
			case !isScript(file.Name):
				return compileData(file)
			}
			return o.parsed.compile(asDeclared, l)
		})
		l.modules[file.Name], l.onDisk[file.onDisk()] = m, file.Name
	}
	return l
}

// outlineOf outlines a script without looking into what it imports, which may be itself.
func (l *library) outlineOf(file File) (outline, error) {
	if file.large() {
		return outline{}, &sourceError{file.Name, 1, fmt.Sprintf("an imported file may have at most %d MiB", plan.MaxSourceBytes>>20), `read it with require("fs")`}
	}
	if !isScript(file.Name) {
		return outline{}, nil
	}
	d, err := parse(file, l.spec.dialect())
	if err != nil || !mayBeModule.MatchString(d.printed) {
		return outline{parsed: d}, err
	}
	// A fault is left for the compilation to report.
	out, _ := d.bundle(api.FormatESModule, l, func(string, bool) (string, error) { return "module.exports = {};", nil })
	return outline{d, out.imports, out.exports, out.isModule && !mayExportVariable.MatchString(d.printed)}, nil
}

func compileData(file File) (*compiled, error) {
	text, err := cleanText(file)
	if err != nil {
		return nil, err
	}
	value := quote(text)
	if path.Ext(file.Name) == ".json" {
		if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return nil, &sourceError{file.Name, lineAt(text, max(int(bad.Offset)-1, 0)), bad.Error(), "correct the JSON"}
		}
		value = "JSON.parse(" + value + ")"
	}
	return &compiled{name: file.Name, code: "module.exports=" + value}, nil
}

// spellings lists the files that a path in an import may mean, in order.
func spellings(base string) []string {
	return []string{base, base + ".js", base + ".ts", strings.TrimSuffix(base, ".js") + ".ts", base + ".mjs", base + ".json"}
}

// find returns the declared file that an import names: the one that node would
// find, or if there is none, one that has that name in the sandbox, with a notice.
func (l *library) find(importer File, specifier string) (name, notice string, err error) {
	if path.IsAbs(specifier) {
		return "", "", notDeclared(specifier)
	}
	beside := path.Join(path.Dir(importer.onDisk()), specifier)
	if !l.spec.dialect().runtime1 {
		for _, at := range append(spellings(beside), path.Join(beside, "index.js"), path.Join(beside, "index.ts")) {
			if declared, ok := l.onDisk[at]; ok {
				return declared, "", nil
			}
			if l.spec.Exists != nil && l.spec.Exists(at) {
				return "", "", &importError{fmt.Sprintf("%.100q %s", specifier, undeclaredFile), declareIt}
			}
		}
	}
	for _, name = range slices.Concat(spellings(path.Join(path.Dir(importer.Name), specifier)), spellings(path.Join("/", specifier)[1:])) {
		if l.modules[name] != nil {
			return name, fmt.Sprintf("%s imports %.100q, and since there is no %s it gets the declared file %s", importer.Name, specifier, beside, name), nil
		}
	}
	return "", "", notDeclared(specifier)
}

const (
	undeclaredFile = "is there, but is not among the files declared for this stage"
	declareIt      = "list it under files, or under checker_files for a checker"
)

func notDeclared(specifier string) error {
	fix := declareIt
	if !strings.ContainsAny(specifier, "./") {
		fix = fmt.Sprintf("only declared files can be imported; a room with node also has require(%.100q)", specifier)
	}
	return &importError{fmt.Sprintf("%.100q is not among the files declared for this stage", specifier), fix}
}

// stub is the [stubber] of a finished script. Where it can, it copies exports
// into variables, since a getter on every use slows a tight loop severalfold.
func (l *library) stub(name string, static bool) (string, error) {
	o, err := l.modules[name].outline()
	load := "$fanseal.load(" + quoteName(name) + ")"
	switch {
	case err != nil:
		return "", err
	case static && !isScript(name):
		return "var $data = " + load + "; export { $data as default };", nil
	case !static || !o.constant || l.importsItself(name):
		return "module.exports = " + load + ";", nil
	}
	var code strings.Builder
	fmt.Fprintf(&code, "var $module = %s; export {};\n", load)
	for i, export := range o.exports {
		fmt.Fprintf(&code, "var $import%d = $module[%s]; export { $import%[1]d as %[2]s };\n", i, quote(export))
	}
	return code.String(), nil
}

func (l *library) importsItself(name string) bool {
	imports := func(name string) []string {
		// A script that does not parse imports nothing, and fails its own importer.
		o, _ := l.modules[name].outline()
		return o.imports
	}
	return reachable(imports(name), imports)[name]
}

// closure returns the declared files that a compiled file may import, directly or not.
func (l *library) closure(of *compiled) ([]*compiled, error) {
	var files []*compiled
	var firstErr error
	reachable(of.imports, func(name string) []string {
		u, err := l.modules[name].compiled()
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			return nil
		}
		files = append(files, u)
		return u.imports
	})
	return files, firstErr
}

// reachable visits each name once, in a fixed order, and returns them all.
func reachable(start []string, next func(string) []string) map[string]bool {
	seen := map[string]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			queue = append(queue, next(name)...)
		}
	}
	return seen
}
