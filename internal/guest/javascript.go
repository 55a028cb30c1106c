package guest

import (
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

// An entry is a program or candidate, compiled, with the declared files that it reaches.
type entry struct {
	*compiled
	helpers []*compiled
	// borrows are the program's names that a candidate uses.
	borrows []string
	// failure says why a candidate does not build.
	failure error
}

func (e *entry) files() []*compiled { return append([]*compiled{e.compiled}, e.helpers...) }

func (e *entry) features() (needed features) {
	for _, u := range e.files() {
		needed |= u.needs
	}
	if len(e.borrows) > 0 {
		needed |= needsShare
	}
	return needed
}

// A scriptBuilder builds one JavaScript stage.
type scriptBuilder struct {
	spec     *Spec
	runtime1 bool
	sources  plan.Sources
	library  *library
	// main is empty when the candidates are whole programs.
	main      entry
	mainNames []string
	// joined is set when some file has two forms, between which the engine chooses.
	joined bool
	setUps map[features]string
	// registered holds each declared file that somebody imports.
	registered map[string][]plan.Part
	// mainHead is the part that notes the program's name and lines.
	mainHead []plan.Part
}

func buildJavaScript(spec *Spec, sources plan.Sources, built Built) error {
	b := &scriptBuilder{
		spec: spec, runtime1: spec.dialect().runtime1, sources: sources, library: newLibrary(spec),
		main: entry{compiled: &compiled{}}, setUps: map[features]string{}, registered: map[string][]plan.Part{},
	}
	if spec.Main != nil {
		as := asLone
		if len(spec.Candidates) > 0 {
			as = asProgram
		}
		var err error
		if b.main, err = b.compile(*spec.Main, as); err != nil {
			return err
		}
		if as == asProgram {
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

	all := append([]entry{b.main}, candidates...)
	b.joined = slices.ContainsFunc(all, func(e entry) bool {
		return slices.ContainsFunc(e.files(), func(u *compiled) bool { return u.lowered != nil })
	})
	if b.joined {
		b.main.needs |= needsScript | needsGlobals
	}
	if spec.Main != nil {
		l := b.list()
		l.head(b.main.compiled)
		b.mainHead = l.parts
	}
	for i := range candidates {
		built.Entries[i].Parts = b.entryParts(&candidates[i])
	}
	needsNode := false
	if !b.runtime1 {
		b.noticeImports(all)
		b.noticeLocales(all)
		needsNode = b.needsNode(candidates, built.Entries)
	}
	built.Stage.Template = b.template(built.Stage, needsNode)
	return nil
}

func (b *scriptBuilder) compile(file File, as role) (entry, error) {
	d, err := parse(file, b.spec.dialect())
	if err == nil && as == asCandidate {
		err = d.checkNoReturn()
	}
	if err != nil {
		return entry{}, err
	}
	u, err := d.compile(as, b.library)
	if err != nil {
		return entry{}, err
	}
	helpers, err := b.library.closure(u)
	return entry{compiled: u, helpers: helpers}, err
}

// candidate compiles a candidate, or else a stand-in that fails with the reason.
func (b *scriptBuilder) candidate(file File) entry {
	as := asLone
	if b.spec.Main != nil {
		as = asCandidate
	}
	var e entry
	err := checkCandidateSize(file)
	if err == nil {
		e, err = b.compile(file, as)
	}
	if err != nil {
		return entry{failure: err, compiled: &compiled{name: file.Name, code: "console.error(" + quote(err.Error()) + ");$fanseal.host.exit(1)"}}
	}
	if as == asCandidate {
		// Strictness is inherited, and a candidate may not change what the program means.
		e.strict = e.strict && b.main.strict
		e.borrows = borrowed(e.code, b.mainNames)
	}
	return e
}

// noticeImports tells of the first import that node would not find, and of the first that the sweep should declare.
func (b *scriptBuilder) noticeImports(entries []entry) {
	var notices []string
	for _, e := range entries {
		for _, u := range e.files() {
			notices = append(notices, u.notices...)
		}
	}
	if len(notices) > 0 {
		b.spec.notice("%s", notices[0])
	}
	undeclared := func(e entry) bool { return e.failure != nil && strings.Contains(e.failure.Error(), undeclaredFile) }
	if i := slices.IndexFunc(entries, undeclared); i >= 0 {
		b.spec.notice("a candidate will fail: %v", entries[i].failure)
	}
}

// template returns the stage's request: a project if it needs node or reads data files, and else one script.
func (b *scriptBuilder) template(stage *plan.Stage, needsNode bool) plan.Template {
	parts := b.scriptParts()
	unimported := func(file File) bool { return file.large() || !isScript(file.Name) && b.registered[file.Name] == nil }
	data := slices.IndexFunc(b.spec.Files, unimported)
	if !needsNode && data < 0 {
		return plan.Template{Kind: record.KindJavaScript, Code: parts}
	}
	if !needsNode && !b.runtime1 {
		b.spec.notice("nothing imports the declared file %s, so only rooms with a work folder can run this stage; if it is not needed, declare only the scripts", b.spec.Files[data].Name)
	}
	own := []plan.FileTemplate{{Path: runtimeFolder + "/main.js", Parts: parts}}
	if b.library.modules["package.json"] != nil {
		// The user's might say that every script below it is a module.
		own = append(own, plan.FileTemplate{Path: runtimeFolder + "/package.json", Parts: []plan.Part{{Text: "{}"}}})
	}
	return project(b.spec, b.sources, stage, "node", own...)
}
