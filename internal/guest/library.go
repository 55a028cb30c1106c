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
)

// A library is a stage's declared files. Each is compiled at most once, on its
// own, so that every importer shares its text and its state.
type library map[string]*module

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

func newLibrary(files []File, portable bool) library {
	l := library{}
	for _, file := range files {
		m := &module{outline: sync.OnceValues(func() (outline, error) { return l.outlineOf(file, portable) })}
		m.compiled = sync.OnceValues(func() (*compiled, error) {
			o, err := m.outline()
			switch {
			case err != nil:
				return nil, err
			case !isScript(file.Name):
				return compileData(file)
			}
			return o.parsed.compile(false, l)
		})
		l[file.Name] = m
	}
	return l
}

// outlineOf outlines a script without looking into what it imports, which may be itself.
func (l library) outlineOf(file File, portable bool) (outline, error) {
	if !isScript(file.Name) {
		return outline{}, nil
	}
	d, err := parse(file, portable)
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

// find returns the declared file that an import names. A candidate is known by
// its bare name wherever it was saved, so a path is also tried from the top.
func (l library) find(importer, specifier string) (string, bool) {
	if path.IsAbs(specifier) {
		return "", false
	}
	for _, base := range []string{path.Join(path.Dir(importer), specifier), path.Join("/", specifier)[1:]} {
		for _, name := range []string{base, base + ".js", base + ".ts", strings.TrimSuffix(base, ".js") + ".ts", base + ".mjs", base + ".json"} {
			if l[name] != nil {
				return name, true
			}
		}
	}
	return "", false
}

func notDeclared(specifier string) error {
	fix := "list it under files, or under checker_files for a checker"
	if !strings.ContainsAny(specifier, "./") {
		fix = fmt.Sprintf("only declared files can be imported; a room with node also has require(%.100q)", specifier)
	}
	return &importError{fmt.Sprintf("%.100q is not among the files declared for this stage", specifier), fix}
}

// stub is the [stubber] of a finished script. Where it can, it copies exports
// into variables, since a getter on every use slows a tight loop severalfold.
func (l library) stub(name string, static bool) (string, error) {
	o, err := l[name].outline()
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

func (l library) importsItself(name string) bool {
	imports := func(name string) []string {
		// A script that does not parse imports nothing, and fails its own importer.
		o, _ := l[name].outline()
		return o.imports
	}
	return reachable(imports(name), imports)[name]
}

// closure returns the declared files that a compiled file may import, directly or not.
func (l library) closure(of *compiled) ([]*compiled, error) {
	var files []*compiled
	var firstErr error
	reachable(of.imports, func(name string) []string {
		u, err := l[name].compiled()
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
