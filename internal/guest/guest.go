// Package guest turns a user's source files into request templates. It holds the
// small runtime that gives a program the same console, params and maths in every room.
package guest

import (
	"fmt"
	"path"
	"time"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Version is the runtime's version. A released version never changes its results.
const Version = 1

// A File is a user's file. Name is its path as the sandbox knows it: relative,
// with forward slashes.
type File struct {
	Name    string
	Content []byte
}

// A Spec is one stage as the user wrote it.
type Spec struct {
	Language record.Language
	// Main is nil when the candidates are whole programs.
	Main *File
	// Candidates are the candidate files and the controls. Each runs before Main.
	Candidates []File
	// Files are the declared helpers and data.
	Files []File
	// Checker gives the program the global submission.
	Checker bool
	Math    plan.Math
}

// Built is a stage ready for a plan.
type Built struct {
	Stage *plan.Stage
	// Entries has one entry for each of Spec.Candidates.
	Entries []plan.Entry
}

// LanguageOf returns the language of a file name, or "" if it is no program.
func LanguageOf(name string) record.Language {
	switch path.Ext(name) {
	case ".js", ".mjs", ".ts":
		return record.JavaScript
	case ".py":
		return record.Python
	}
	return ""
}

// Build compiles a stage and adds every text that it names to sources. An error
// is a fault in Main, and names its file and line. A candidate that does not
// build is no error: its entry fails in the sandbox, with the reason on stderr.
func Build(spec Spec, sources plan.Sources) (Built, error) {
	store := func(file File) plan.Source { return plan.Source{Name: file.Name, Digest: sources.Add(file.Content)} }
	built := Built{Stage: &plan.Stage{Language: spec.Language}}
	if spec.Main != nil {
		built.Stage.Main = store(*spec.Main)
	}
	for _, file := range spec.Files {
		built.Stage.Files = append(built.Stage.Files, store(file))
	}
	for _, file := range spec.Candidates {
		source := store(file)
		built.Entries = append(built.Entries, plan.Entry{Source: source, Parts: []plan.Part{{Source: source.Digest}, {Text: "\n"}}})
	}
	submission := plan.Part{Text: `"null"`}
	if spec.Checker {
		submission = plan.Part{Slot: plan.SlotSubmission}
	}
	body := []plan.Part{{Slot: plan.SlotCandidate}}
	if spec.Main != nil {
		body = append(body, plan.Part{Source: built.Stage.Main.Digest})
	}
	switch spec.Language {
	case record.JavaScript:
		head := `(function(h){delete globalThis.__fanseal;var w=h?h.write:function(f,s){require("fs").writeSync(f,s)};` +
			`function p(f){return function(){w(f,[].join.call(arguments," ")+"\n")}}globalThis.console={log:p(1),error:p(2)}})(globalThis.__fanseal);var params=JSON.parse(`
		code := []plan.Part{{Text: record.Bytes(head)}, {Slot: plan.SlotParams}, {Text: "),submission=JSON.parse("}, submission, {Text: ");"}}
		built.Stage.Template = plan.Template{Kind: record.KindJavaScript, Code: append(code, body...)}
	case record.Python:
		code := []plan.Part{{Text: "import json; params=json.loads("}, {Slot: plan.SlotParams}, {Text: "); submission=json.loads("}, submission, {Text: ")\n"}}
		built.Stage.Template = plan.Template{
			Kind:  record.KindProject,
			Files: []plan.FileTemplate{{Path: ".fanseal/main.py", Parts: append(code, body...)}},
			Steps: []string{"python3 .fanseal/main.py"},
		}
	default:
		return Built{}, fmt.Errorf("no runtime for %q", spec.Language)
	}
	return built, nil
}

// Request returns the request for one program with no parameters, under native maths.
func Request(language record.Language, source string, timeout time.Duration, files ...File) (*record.Request, error) {
	name := "program.js"
	if language == record.Python {
		name = "program.py"
	}
	p := plan.Plan{Limits: plan.Limits{TimeMS: timeout.Milliseconds()}, Sources: plan.Sources{}}
	main := File{Name: name, Content: []byte(source)}
	built, err := Build(Spec{Language: language, Main: &main, Files: files, Math: plan.MathNative}, p.Sources)
	if err != nil {
		return nil, err
	}
	p.Program = built.Stage
	return p.Request(0, record.StageProgram, 0, "")
}
