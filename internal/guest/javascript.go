package guest

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var javaScript = &Language{
	Name:       record.JavaScript,
	Extensions: []string{".js", ".mjs", ".ts"},
	build:      buildJavaScript,
	Smoke:      "console.log(6 * 7)",
	Wait:       "for (const end = Date.now() + %d; Date.now() < end; );",

	Interpreter: "node",
	Engine:      "v8",
	VersionKey:  "node",
	// Unless V8 knows the limit, it lets garbage grow past it.
	RunArgs:       []string{"--max-semi-space-size=4", "--max-old-space-size=" + MemoryMiB, "-e", inline("eval", "run.js"), "--"},
	SuperviseArgs: []string{"-e", inline("eval", "supervise.js"), "--"},
	LocateArgs:    []string{"-p", "process.execPath"},
	OutOfMemory:   regexp.MustCompile(`(?m)^(Uncaught )?RangeError: (Array buffer allocation failed|WebAssembly\.Memory.*(could not allocate|Unable to grow))`),
}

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
const scriptOpening = `(function($fanseal){$fanseal.origin=function(){return new Error};`

// An entry is a program or candidate, compiled, with the declared files that it reaches.
type entry struct {
	*compiled
	helpers []*compiled
	// borrows are the program's names that a candidate uses.
	borrows []string
}

func (e *entry) features() features {
	needed := e.needs
	for _, helper := range e.helpers {
		needed |= helper.needs
	}
	if len(e.borrows) > 0 {
		needed |= needsShare
	}
	return needed
}

// A scriptBuilder builds one JavaScript stage.
type scriptBuilder struct {
	spec    *Spec
	sources plan.Sources
	library library
	// main is empty when the candidates are whole programs.
	main      entry
	mainNames []string
	setUps    map[features]string
	// registered holds each declared file that somebody imports.
	registered map[string][]plan.Part
	// mainHead is the part that notes the program's name and lines.
	mainHead []plan.Part
}

func buildJavaScript(spec *Spec, sources plan.Sources, built Built) error {
	b := &scriptBuilder{
		spec: spec, sources: sources, library: newLibrary(spec.Files, spec.portable()),
		main: entry{compiled: &compiled{}}, setUps: map[features]string{}, registered: map[string][]plan.Part{},
	}
	if spec.Main != nil {
		var err error
		if b.main, err = b.compile(*spec.Main, false); err != nil {
			return err
		}
		b.mainHead = b.head(b.main.compiled)
		if len(spec.Candidates) > 0 {
			b.mainNames = topLevelNames(b.main.code)
		}
	}

	candidates := make([]entry, len(spec.Candidates))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range spec.Candidates {
		group.Go(func() error {
			candidates[i] = b.candidate(file)
			return nil
		})
	}
	_ = group.Wait() // a candidate's fault is in its entry
	for i := range candidates {
		built.Entries[i].Parts = b.entryParts(&candidates[i])
	}
	built.Stage.Template = b.template(built.Stage)
	return nil
}

func (b *scriptBuilder) compile(file File, beforeProgram bool) (entry, error) {
	d, err := parse(file, b.spec.portable())
	if err == nil && beforeProgram {
		err = d.checkNoReturn()
	}
	if err != nil {
		return entry{}, err
	}
	u, err := d.compile(true, b.library)
	if err != nil {
		return entry{}, err
	}
	helpers, err := b.library.closure(u)
	return entry{compiled: u, helpers: helpers}, err
}

// candidate compiles a candidate, or else a stand-in that fails with the reason.
func (b *scriptBuilder) candidate(file File) entry {
	hasProgram := b.spec.Main != nil
	var e entry
	err := checkCandidateSize(file)
	if err == nil {
		e, err = b.compile(file, hasProgram)
	}
	if err != nil {
		return entry{compiled: &compiled{name: file.Name, code: "console.error(" + quote(err.Error()) + ");$fanseal.host.exit(1)"}}
	}
	if hasProgram {
		// Strictness is inherited, and a candidate may not change what the program means.
		e.strict = e.strict && b.main.strict
		e.borrows = borrowed(e.code, b.mainNames)
	}
	return e
}

func (b *scriptBuilder) list() *partList { return &partList{sources: b.sources} }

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
	l.parts = append(l.parts, b.head(candidate.compiled)...)
	l.text(moduleNames(candidate.compiled) + opening(candidate.compiled))
	l.stored(candidate.code)
	if b.spec.Main != nil {
		l.text("\n;\n")
		b.openMain(l)
		for _, name := range candidate.borrows {
			l.text(fmt.Sprintf(`$fanseal.share("%s",()=>%[1]s,$value=>%[1]s=$value);`, name))
		}
	}
	return l.parts
}

func (b *scriptBuilder) openMain(l *partList) {
	l.parts = append(l.parts, b.mainHead...)
	l.text(opening(b.main.compiled))
}

func (b *scriptBuilder) template(stage *plan.Stage) plan.Template {
	l := b.list()
	l.text(scriptOpening + moduleNames(b.main.compiled))
	for _, helper := range b.main.helpers {
		l.parts = append(l.parts, b.register(helper)...)
	}
	closing := "\n"
	if len(b.spec.Candidates) > 0 {
		l.slot(plan.SlotCandidate, true)
		closing += "})()"
	} else {
		b.openMain(l)
	}
	if b.spec.Main != nil {
		l.stored(b.main.code)
		closing += "})()"
	}
	l.text(closing + "})(")
	// The functions get no brackets around them, since QuickJS would scan their text twice.
	start, end := coreScript(), "));\n"
	if setUp := b.setUp(b.main.features()); setUp != "" {
		start, end = "function($fanseal){"+setUp+"return $fanseal}("+start, ")"+end
	}
	l.stored(start)
	l.text("(")
	l.arguments(b.spec)
	l.text(end)

	unimported := func(file File) bool { return !isScript(file.Name) && b.registered[file.Name] == nil }
	if !slices.ContainsFunc(b.spec.Files, unimported) {
		return plan.Template{Kind: record.KindJavaScript, Code: l.parts}
	}
	own := []plan.FileTemplate{{Path: runtimeFolder + "/main.js", Parts: l.parts}}
	if b.library["package.json"] != nil {
		// The user's might say that every script below it is a module.
		own = append(own, plan.FileTemplate{Path: runtimeFolder + "/package.json", Parts: []plan.Part{{Text: "{}"}}})
	}
	return project(stage, "node", own...)
}

// setUp is setUpScript, made once for all the candidates that need the same.
func (b *scriptBuilder) setUp(needed features) string {
	if _, made := b.setUps[needed]; !made {
		b.setUps[needed] = setUpScript(needed)
	}
	return b.setUps[needed]
}

// head returns the statement that notes a file's name and lines.
func (b *scriptBuilder) head(u *compiled) []plan.Part {
	l := b.list()
	l.text(fmt.Sprintf(`$fanseal.files.push(%s,%d,"`, quoteName(u.name), strings.Count(u.code, "\n")+1))
	l.stored(u.lineMap)
	l.text(`");`)
	return l.parts
}

// register returns the parts that make a declared file importable.
func (b *scriptBuilder) register(helper *compiled) []plan.Part {
	if b.registered[helper.name] == nil {
		l := &partList{sources: b.sources, parts: b.head(helper)}
		l.text("$fanseal.modules[" + quoteName(helper.name) + "]=function(module,exports){" + directive(helper))
		l.stored(helper.code)
		l.text("\n};\n")
		b.registered[helper.name] = l.parts
	}
	return b.registered[helper.name]
}

// opening starts the function whose body is a program or candidate. Engines
// keep a function's variables in slots, and global ones in a table.
func opening(u *compiled) string {
	if u.async {
		return "(async function(){" + directive(u)
	}
	return "(function(){" + directive(u)
}

// moduleNames declares what a CommonJS file expects, and only some rooms would have.
func moduleNames(u *compiled) string {
	if u.commonJS {
		return `var module={exports:{}},exports=module.exports;`
	}
	return ""
}

// directive sets a function's mode. An empty statement keeps the file's own directive from applying.
func directive(u *compiled) string {
	if u.strict {
		return `"use strict";`
	}
	return ";"
}
