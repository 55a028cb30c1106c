package guest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// These find the helpers that esbuild declares for syntax that it has rewritten.
	syntaxHelper    = regexp.MustCompile(`(?m)^(?:var|const) (?:__(?:asyncGenerator|using|decoratorStart)|import_meta)\d* =`)
	generatorHelper = regexp.MustCompile(`(?m)^(var __(await|asyncGenerator|yieldStar)\d* =) `)
	metaHelper      = regexp.MustCompile(`(?m)^((?:var|const) import_meta\d* =) \{\};$`)

	moduleSyntax  = regexp.MustCompile(`\b(?:import|export)\b`)
	namedFunction = regexp.MustCompile(`(?:function\*?|class) ([\w$]+)|([\w$]+) = (?:async )?(?:(?:function\*?|class) ?([\w$]*)|\([^()]*\) =>)`)
	numberedName  = regexp.MustCompile(`(?m)^(?:var|let|const|class|(?:async )?function\*?) ([\w$]+)2\b`)
	commonJSNames = []string{"module", "exports", "require", "__filename", "__dirname"}

	// newSyntax is what some engines lack: how it may look, its helper, and a text that only the others parse.
	newSyntax = []struct {
		use           *regexp.Regexp
		helper, probe string
	}{
		{regexp.MustCompile(`async (?:function)?\*`), "var __asyncGenerator", "(async function*(){});"},
		{regexp.MustCompile(`using [\pL_$]`), "var __using", "{using a=null}"},
	}
)

// finish settles a file's text and needs. u holds what esbuild made of it.
func (d *parsed) finish(u *compiled, out bundled, as role, library *library) (*compiled, error) {
	printed, written, hasPower := u.code, d.text, d.portable && powerHelper.MatchString(u.code)
	linked := out.hasImport || out.isModule && moduleSyntax.MatchString(d.printed)
	asWritten := !linked && !d.mustBePrinted() && !syntaxHelper.MatchString(printed)
	if asWritten && hasPower {
		written, asWritten = d.withPowerCalls()
	}
	switch {
	case asWritten:
		printed, u.code, u.lineMap, u.required = d.printed, written, "", out.required
	case !d.keepNames && renamesFunction(printed, d.text):
		return d.again(func(to *dialect) { to.keepNames = true }, as, library)
	default:
		u.renamed = renamedAtTop(printed, d.text)
		u.code = generatorHelper.ReplaceAllString(withOwnPower(u.code), "$1 $$fanseal.generators.$2, $$unused = ")
		u.code = metaHelper.ReplaceAllString(u.code, "$1 $$fanseal.meta("+strings.ReplaceAll(quoteName(u.path), "$", "$$")+");")
	}

	used := words(printed)
	u.strict = u.strict || path.Ext(d.Name) == ".mjs"
	u.commonJS = len(among(commonJSNames, used, true)) > 0 || metaHelper.MatchString(printed)
	u.global = as == asLone && !out.isModule && seesGlobalScope(u.code) && !hidesBuiltIn(u.code) && d.checkNoReturn() == nil
	u.nodeUses, u.notices = slices.Concat(out.nodeUses, nodeUses(printed, used, as == asLone || as == asProgram)), out.notices
	u.needs |= featuresOf(printed, used, d.portable)
	for needs, needed := range map[features]bool{
		needsPower | needsPowerGlobal: hasPower,
		needsCommonJS:                 u.commonJS || len(out.nodeUses) > 0,
		needsScript:                   u.global,
		needsProcess | needsTimers:    u.async,
		needsGenerators:               generatorHelper.MatchString(printed),
	} {
		if needed {
			u.needs |= needs
		}
	}
	u.needs = u.needs.withRequired()
	return u, d.addLowered(u, as, library)
}

// again compiles the file in another dialect.
func (d *parsed) again(change func(*dialect), as role, library *library) (*compiled, error) {
	to := d.dialect
	change(&to)
	other, err := parse(d.File, to)
	if err != nil {
		return nil, err
	}
	return other.compile(as, library)
}

// addLowered gives u a second form, if it has syntax that some engine lacks.
func (d *parsed) addLowered(u *compiled, as role, library *library) (err error) {
	var lowered *compiled
	for _, syntax := range newSyntax {
		if lowered == nil && !d.lowering && syntax.use.MatchString(d.printed) {
			if lowered, err = d.again(func(to *dialect) { to.lowering = true }, as, library); err != nil {
				return err
			}
		}
		if lowered != nil && strings.Contains(lowered.code, syntax.helper) {
			u.lowered, u.probe, u.needs = lowered, u.probe+syntax.probe, u.needs|lowered.needs
		}
	}
	return nil
}

// renamedAtTop returns the file's top-level names that esbuild keeps for the globals of its own helpers.
func renamedAtTop(printed, text string) (names []string) {
	written := words(text)
	for _, match := range numberedName.FindAllStringSubmatch(printed, -1) {
		if isAmong(match[1], written) && !isAmong(match[1]+"2", written) && !slices.Contains(commonJSNames, match[1]) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// renamesFunction reports whether esbuild gave a function or class a number or
// an underscore, as it does when two scopes use one name.
func renamesFunction(printed, text string) bool {
	written := words(text)
	return slices.ContainsFunc(namedFunction.FindAllStringSubmatch(printed, -1), func(match []string) bool {
		name := cmp.Or(match[1], strings.TrimPrefix(match[3], "extends"), match[2])
		return !isAmong(name, written) && !strings.HasPrefix(name, "__")
	})
}
