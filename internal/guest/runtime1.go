package guest

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// This file and js/runtime1 hold what only runtime 1 needs, to resume a format 1 bundle.
// Its requests are fixed to the byte, and so is every script that they hold: js/math,
// core, host, trace, modules and share. To change one, first copy it to js/runtime1.

var (
	coreScript1    = sync.OnceValue(func() string { return minifyCore(script("js/core.js"), lazyFunction("runtime1/inspect")) })
	powerScript1   = powerScript("js/runtime1/power.js")
	processScript1 = pieceScript("runtime1/process")

	loweringHelper1 = regexp.MustCompile(`(?m)^(?:var|const) (?:__(?:pow|asyncGenerator|forAwait|using|decoratorStart|toESM)|import_meta)\d* =`)
	mayBeCommonJS1  = regexp.MustCompile(`\b(?:module|exports)\b`)
	dynamicUse1     = regexp.MustCompile(`\b(?:eval|Function)\b|\bglobalThis[^.]`)
)

// finish1 settles a file's text and needs.
func (d *parsed) finish1(u *compiled, linked bool) {
	rewritten := linked || d.mustBePrinted() || d.portable && loweringHelper1.MatchString(u.code)
	u.code = withOwnPower(u.code)
	dynamic := dynamicUse1.MatchString(u.code)
	if dynamic || strings.Contains(u.code, "process") {
		u.needs |= needsProcess
	}
	if d.portable {
		u.needs |= mathFeatures(u.code, dynamic)
	}
	if d.portable && strings.Contains(u.code, powerFunction) {
		u.needs |= needsPower
	}
	u.commonJS = mayBeCommonJS1.MatchString(u.code)
	if !rewritten {
		u.code, u.lineMap = d.text, ""
	}
}

func setUpScript1(needed features) (code string) {
	for i, name := range mathNames {
		if needed&(1<<i) != 0 {
			code += fmt.Sprintf("Math.%s = %[1]s;\n", name)
		}
	}
	if code != "" {
		code = bundleMath(mathSource() + code)
	}
	for _, p := range []piece{
		{features: needsPower, script: powerScript1}, {features: needsModules, script: modulesScript},
		{features: needsShare, script: shareScript}, {features: needsProcess, script: processScript1},
	} {
		if needed&p.features != 0 {
			code += p.script()
		}
	}
	return code
}

// moduleNames1 declares one module for a program and its candidate.
func moduleNames1(u *compiled) string {
	if u.commonJS {
		return `var module={exports:{}},exports=module.exports;`
	}
	return ""
}
