// Package test262 reads a checkout of the ECMAScript conformance suite, by the rules of its INTERPRETING.md.
// Each test is a problem, and each form in which it runs a trial. docs/test262.md describes it.
package test262

import (
	_ "embed" // for driver.js
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format is the reader.
var Format = suite.Format{Name: "test262", Read: read}

// declineCode is no exit code of an engine's own.
const declineCode = 77

//go:embed driver.js
var driver string

func read(b *suite.Builder) error {
	c := &checkout{root: b.Path.OnDisk, fixtures: map[string][]string{}, shared: map[string]func() (*file, error){}}
	if _, err := os.Stat(c.root); err != nil {
		return b.Path.By.Wrap(input.FileError(c.root, b.Path.Shown, err))
	}
	for _, folder := range []string{testFolder, harnessFolder} {
		if info, err := os.Stat(filepath.Join(c.root, folder)); err != nil || !info.IsDir() {
			return b.Path.By.Errorf("%s has no folder %s; name the top of a test262 checkout, and choose tests with include", b.Path.Shown, folder)
		}
	}
	names, err := c.list(b.Wants)
	if err != nil {
		return b.Path.By.Wrap(err)
	}
	tests := make([]test, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			tests[i] = c.readTest(name)
			return nil
		})
	}
	_ = group.Wait() // a test's fault is its flaw

	w := writer{Builder: b, shared: map[*file]plan.Part{}, written: map[string]plan.Source{}}
	for i := range tests {
		w.add(&tests[i])
	}
	w.addStage()
	return nil
}

// A writer adds tests to a plan.
type writer struct {
	*suite.Builder
	// shared has the quoted form of each harness file and fixture so far, and written its own.
	shared  map[*file]plan.Part
	written map[string]plan.Source
}

func (w *writer) add(t *test) {
	var problem plan.Problem
	if t.flaw != nil {
		problem.Unsupported = input.Printable(t.flaw.Error())
		w.Noticef(w.Path.By.Place, "%s is set aside: %s", input.Printable(t.name), problem.Unsupported)
	} else {
		problem.Parts = w.parts(t)
	}
	index := w.AddProblem(t.name, t.text, problem)
	for _, mode := range t.modes() {
		w.AddTrial(t.text, plan.Entry{Place: plan.Place{Problem: index, Mode: mode}})
	}
}

// parts returns the arguments that [guest.Bare] leaves open, up to the fields that every test has.
func (w *writer) parts(t *test) []plan.Part {
	r := t.rules(t.name)
	r.Imports = r.Imports || len(t.fixtures) > 0
	encoded, _ := json.Marshal(r) // it holds only strings and booleans
	parts := []plan.Part{w.store(fmt.Appendf(nil, "%t, {rules: %s,\nharness: [", r.Imports, encoded))}
	for _, f := range t.harness {
		parts = append(parts, w.share(f))
	}
	parts = append(parts, plan.Part{Text: "],\nfixtures: ["})
	for _, f := range t.fixtures {
		parts = append(parts, w.share(f))
	}
	return append(parts, w.store(slices.Concat([]byte("],\ntest: "), t.quoted)))
}

func (w *writer) store(text []byte) plan.Part { return plan.Part{Source: w.Plan.Sources.Add(text)} }

func (w *writer) share(f *file) plan.Part {
	if _, known := w.shared[f]; !known {
		w.shared[f], w.written[f.name] = w.store(f.quoted), plan.Source{Name: f.name, Digest: w.Plan.Sources.Add(f.text)}
	}
	return w.shared[f]
}

// addStage lists the shared files as the stage's, so that a change to one is a change to the sweep.
func (w *writer) addStage() {
	stage := &plan.Stage{Language: record.JavaScript, Template: plan.Template{Kind: record.KindJavaScript, Code: []plan.Part{
		w.store([]byte(guest.Bare(driver))), {Slot: plan.SlotProblem},
		{Text: record.Bytes(fmt.Sprintf("\ndeclineCode: %d, params: ", declineCode))}, {Slot: plan.SlotParams}, {Text: "})\n"},
	}}}
	for _, name := range slices.Sorted(maps.Keys(w.written)) {
		stage.Files = append(stage.Files, w.written[name])
	}
	w.Plan.Program, w.Plan.Scoring.Pass, w.Plan.Suite.DeclineCode = stage, "passed", declineCode
}
