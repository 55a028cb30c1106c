package guest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var importLine = regexp.MustCompile(`^[ \t]*(?:from[ \t]+(\w+)[\w. \t]* import\b|import[ \t]+([\w., \t]+))`)

// importedBy returns the top-level modules that one line imports.
func importedBy(line string) (modules []string) {
	found := importLine.FindStringSubmatch(line)
	if found == nil {
		return nil
	}
	for name := range strings.SplitSeq(found[1]+found[2], ",") {
		if words := strings.Fields(strings.ReplaceAll(name, ".", " ")); len(words) > 0 {
			modules = append(modules, words[0])
		}
	}
	return modules
}

// PythonImports returns the top-level modules that a source imports.
func PythonImports(source string) (modules []string) {
	for line := range strings.Lines(source) {
		modules = append(modules, importedBy(line)...)
	}
	return modules
}

var (
	usesParams = regexp.MustCompile(`\bparams\b`)
	plainWord  = regexp.MustCompile(`^[\w./-]+$`)
)

// noticeArguments tells of a program that looks for its values on a command line, where there are none.
func noticeArguments(spec *Spec, text string) {
	if spec.Checker || len(spec.Candidates) > 0 || usesParams.MatchString(text) {
		return
	}
	parsers := []string{"argparse", "optparse", "click", "typer", "fire"}
	if !strings.Contains(text, "sys.argv") && !slices.ContainsFunc(PythonImports(text), func(module string) bool { return slices.Contains(parsers, module) }) {
		return
	}
	command := "python3 " + spec.Main.onDisk() + " ${args}"
	if !plainWord.MatchString(spec.Main.onDisk()) {
		command = "[python3, " + quoteName(spec.Main.onDisk()) + `, "${args}"]`
	}
	spec.notice("%s reads its command line and not params, so no value reaches it; in place of program, write command: %s", spec.Main.Name, command)
}

// A helperCheck finds an import that means an undeclared module beside its file, and would
// silently get a declared namesake. Python itself reports any other missing module.
type helperCheck struct {
	spec  *Spec
	taken map[string]bool
	// candidates are nobody's helpers, so that one's file name cannot fail the others.
	candidates map[string]bool
}

func newHelperCheck(spec *Spec, taken map[string]bool) helperCheck {
	c := helperCheck{spec, taken, map[string]bool{}}
	for _, file := range spec.Candidates {
		c.candidates[file.onDisk()] = true
	}
	return c
}

func (c helperCheck) check(file File, text string) error {
	if c.spec.Exists == nil {
		return nil
	}
	seen, number := map[string]bool{}, 0
	for line := range strings.Lines(text) {
		number++
		for _, module := range importedBy(line) {
			if !seen[module] && c.hasNamesake(module) && !c.declared(path.Dir(file.place()), module) && c.liesBeside(file, module) {
				return &sourceError{file.Name, number, fmt.Sprintf("its own module %s %s", module, undeclaredFile), declareIt}
			}
			seen[module] = true
		}
	}
	return nil
}

func (c helperCheck) declared(folder, module string) bool {
	_, isPackage := c.taken[path.Join(folder, module)]
	return isPackage || c.taken[path.Join(folder, module+".py")]
}

func (c helperCheck) hasNamesake(module string) bool {
	return c.declared(".", module) || c.spec.Main != nil && c.declared(path.Dir(c.spec.Main.Name), module)
}

func (c helperCheck) liesBeside(file File, module string) bool {
	at := path.Join(path.Dir(file.onDisk()), module)
	return !c.candidates[at+".py"] && c.spec.Exists(at+".py") || c.spec.Exists(at+"/__init__.py")
}
