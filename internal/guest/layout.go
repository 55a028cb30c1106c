package guest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A request's script has this shape, where the marked lines fill the candidate slot:
//
//	  (function($fanseal){ HELPER ...    the files that the program imports
//	* SET-UP HELPER ...                  what only this candidate needs
//	* (function(){ CANDIDATE
//	* (function(){                       the program's opening
//	  PROGRAM
//	  })()})()})(CORE and SET-UP)
//
// The runtime comes last and on one line, so a lone program keeps its own line
// numbers even in an engine's syntax error. Every file notes its name and length
// as the script reaches it, and one line of generated code follows each; from
// that js/trace.js finds the file and line of any frame.
//
// If any file has two forms, all but the runtime is instead a list of strings, which js/script.js joins and runs.
const scriptOpening = `(function($fanseal){$fanseal.origin=function(){return new Error};`

// A scriptList is a partList that can write its texts as the items of such a list.
type scriptList struct {
	partList
	joined bool
}

func (b *scriptBuilder) list() *scriptList {
	return &scriptList{partList{sources: b.sources}, b.joined}
}

func (l *scriptList) text(text string) {
	if l.joined {
		text = quote(text) + ","
	}
	l.partList.text(text)
}

func (l *scriptList) stored(text string) {
	if l.joined {
		text = quote(text) + ","
	}
	l.partList.stored(text)
}

// either adds the form of a file that the engine can parse.
func (l *scriptList) either(u *compiled, add func(*compiled)) {
	if u.lowered == nil {
		add(u)
		return
	}
	l.partList.text("...$fanseal.parses(" + quote(u.probe) + ")?[")
	add(u)
	l.partList.text("]:[")
	add(u.lowered)
	l.partList.text("],")
}

// head adds the statement that notes a file's name and lines.
func (l *scriptList) head(u *compiled) {
	l.either(u, func(form *compiled) {
		l.text(fmt.Sprintf(`$fanseal.files.push(%s,%d,"`, quoteName(u.name), strings.Count(form.code, "\n")+1))
		l.stored(form.lineMap)
		l.text(`");`)
	})
}

// body adds a file's code. A global script leaves its lines here empty, so that no frame of the runtime has one of them.
func (l *scriptList) body(u *compiled) {
	l.either(u, func(form *compiled) {
		if !u.global {
			l.stored(form.code)
			return
		}
		globals, code := "", form.code
		if u.commonJS {
			globals = strings.Join(commonJSNames, ",")
		}
		if u.strict && !strings.HasPrefix(code, useStrict) {
			code = useStrict + code
		}
		l.stored(strings.Repeat("\n", strings.Count(code, "\n")+1) + "$fanseal.program(" + quote(code) + ",{" + globals + "})")
	})
}

// entryParts returns what fills the candidate slot.
func (b *scriptBuilder) entryParts(candidate *entry) []plan.Part {
	l := b.list()
	if extra := candidate.features() &^ b.main.features(); extra != 0 {
		l.stored(b.setUp(extra))
		l.text(`$fanseal.files.push("",0,"");` + "\n")
	}
	for _, helper := range candidate.helpers {
		if !slices.Contains(b.main.helpers, helper) {
			l.parts = append(l.parts, b.register(helper)...)
		}
	}
	head := b.list()
	head.head(candidate.compiled)
	l.parts = append(l.parts, head.parts...)
	module := "$fanseal.main"
	if b.spec.Main != nil {
		module = "$fanseal.candidate"
	}
	l.text(b.outerNames(candidate) + b.moduleNames("var", module, candidate.compiled) + b.opening(candidate.compiled))
	l.body(candidate.compiled)
	if b.spec.Main == nil {
		return l.parts
	}
	l.text("\n;\n")
	if candidate.commonJS && !b.runtime1 {
		l.text("$fanseal.adopt();")
	}
	b.openMain(l, candidate.compiled)
	for _, name := range candidate.borrows {
		if !b.runtime1 && isAddedGlobal(name) {
			l.text("delete globalThis." + name + ";")
		}
		l.text(fmt.Sprintf(`$fanseal.share("%s",()=>%[1]s,$value=>%[1]s=$value);`, name))
	}
	return l.parts
}

// openMain starts the program, in a block that has its module, and its candidate's names as they were written.
func (b *scriptBuilder) openMain(l *scriptList, candidate *compiled) {
	l.parts = append(l.parts, b.mainHead...)
	if !b.runtime1 {
		l.text("{" + b.moduleNames("let", "$fanseal.main", b.main.compiled))
	}
	l.either(candidate, func(form *compiled) {
		for _, name := range form.renamed {
			l.text(fmt.Sprintf("let %s=%[1]s2;", name))
		}
	})
	l.text(b.opening(b.main.compiled))
}

func (b *scriptBuilder) scriptParts() []plan.Part {
	l := b.list()
	if b.joined {
		l.partList.text("(function($fanseal){$fanseal.join([")
	}
	l.text(scriptOpening + b.outerNames(&b.main))
	for _, helper := range b.main.helpers {
		l.parts = append(l.parts, b.register(helper)...)
	}
	if len(b.spec.Candidates) > 0 {
		l.slot(plan.SlotCandidate, true)
	} else {
		b.openMain(l, &compiled{})
	}
	closing := "\n"
	if b.spec.Main != nil {
		l.body(b.main.compiled)
		closing += "})()"
	}
	if b.spec.Main != nil && !b.runtime1 {
		closing += "}"
	}
	if len(b.spec.Candidates) > 0 {
		closing += "})()"
	}
	l.text(closing + "})(")
	if b.joined {
		l.text("$fanseal)")
		l.partList.text("])})(")
	}

	// The functions get no brackets around them, since QuickJS would scan their text twice.
	start, end := coreScript, "));\n"
	if b.runtime1 {
		start = coreScript1
	}
	runtime := start()
	if setUp := b.setUp(b.main.features()); setUp != "" {
		runtime, end = "function($fanseal){"+setUp+"return $fanseal}("+runtime, ")"+end
	}
	l.joined = false
	l.stored(runtime)
	l.text("(")
	l.arguments(b.spec)
	l.text(end)
	return l.parts
}

// setUp is setUpScript, made once for all the candidates that need the same.
func (b *scriptBuilder) setUp(needed features) string {
	if _, made := b.setUps[needed]; !made && b.runtime1 {
		b.setUps[needed] = setUpScript1(needed)
	} else if !made {
		b.setUps[needed] = setUpScript(needed)
	}
	return b.setUps[needed]
}

// register returns the parts that make a declared file importable.
func (b *scriptBuilder) register(helper *compiled) []plan.Part {
	if b.registered[helper.name] == nil {
		l := b.list()
		l.head(helper)
		l.text("$fanseal.modules[" + quoteName(helper.name) + "]=function(module,exports){" + directive(helper) + b.moduleNames("var", "module", helper))
		l.body(helper)
		l.text("\n};\n")
		b.registered[helper.name] = l.parts
	}
	return b.registered[helper.name]
}

// opening starts the function whose body is a program or candidate. Engines
// keep a function's variables in slots, and global ones in a table.
func (b *scriptBuilder) opening(u *compiled) string {
	switch {
	case u.async && b.runtime1:
		return "(async function(){" + directive(u)
	case u.async:
		return "$fanseal.awaits(async function(){" + directive(u)
	}
	return "(function(){" + directive(u)
}

// outerNames declares what is visible to all of the script.
func (b *scriptBuilder) outerNames(e *entry) string {
	switch {
	case b.runtime1:
		return moduleNames1(e.compiled)
	case e.features()&needsPower != 0:
		return "var " + powerName + "=" + powerFunction + ";"
	}
	return ""
}

// moduleNames declares what a CommonJS file expects, and only some rooms would have.
func (b *scriptBuilder) moduleNames(keyword, module string, u *compiled) string {
	if b.runtime1 || !u.commonJS {
		return ""
	}
	var required []string
	for _, specifier := range slices.Sorted(maps.Keys(u.required)) {
		required = append(required, quoteName(specifier)+":"+quoteName(u.required[specifier]))
	}
	return fmt.Sprintf("%s{%s}=$fanseal.scope(%s,%s,{%s});", keyword, strings.Join(commonJSNames, ","), module, quoteName(u.path), strings.Join(required, ","))
}

const useStrict = `"use strict";`

// directive sets a function's mode. An empty statement keeps the file's own directive from applying.
func directive(u *compiled) string {
	if u.strict {
		return useStrict
	}
	return ";"
}
