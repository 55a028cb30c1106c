// Package guest describes each [Language], and turns a user's source files into request
// templates. It holds the small runtime that gives a program the same console, params
// and maths in every room.
//
// The runtime's own text is in js/ and python/. All that is generated from it
// goes into the plan's sources, so a bundle never needs this package again.
package guest

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Version is the newest runtime's. A released version never changes its requests or its results.
const Version = 2

// runtimeFolder holds the runtime's files in a project request.
const runtimeFolder = ".fanseal"

// A File is a user's file. Name is its path as the sandbox knows it: relative,
// with forward slashes.
type File struct {
	Name    string
	Content []byte
	// Path is where a candidate lies among the declared files, since its Name is only
	// long enough to tell it from the others. It defaults to Name.
	Path string
	// OnDisk leads from the sweep's folder to the file, wherever that is. It defaults to Path.
	OnDisk string
	// Executable matters to a declared file, in a stage that has a work folder.
	Executable bool
}

func (f File) large() bool    { return len(f.Content) > plan.MaxSourceBytes }
func (f File) place() string  { return cmp.Or(f.Path, f.Name) }
func (f File) onDisk() string { return cmp.Or(f.OnDisk, f.place()) }

// A Spec is one stage as the user wrote it.
type Spec struct {
	Language record.Language
	// Main is nil when the candidates are whole programs.
	Main *File
	// Candidates are the candidate files and the controls. Each runs before Main.
	Candidates []File
	// Files are the declared helpers and data.
	Files []File
	// Folders are made though they are empty, in a stage that has a work folder.
	Folders []string
	// Checker gives the program the global submission.
	Checker bool
	// Math is portable unless it is [plan.MathNative].
	Math plan.Math
	// Runtime is 1 to get the requests of that version. Otherwise it is the newest.
	Runtime int
	// Exists, if set, reports whether a path like [File.OnDisk] has a file, declared or not.
	Exists func(path string) bool
	// Notice, if set, is given what the user should know before the batch.
	Notice func(text string)
}

func (s *Spec) notice(format string, args ...any) {
	if s.Notice != nil {
		s.Notice(fmt.Sprintf(format, args...))
	}
}

func (s *Spec) portable() bool { return s.Math != plan.MathNative }

// Built is a stage ready for a plan.
type Built struct {
	Stage *plan.Stage
	// Entries has one entry for each of Spec.Candidates.
	Entries []plan.Entry
}

// Build compiles a stage and adds every text that it names to sources. An error
// is a fault in Main, and names its file and line. A candidate that does not
// build is no error: its entry fails in the sandbox, with the reason on stderr.
func Build(spec Spec, sources plan.Sources) (Built, error) {
	if err := spec.check(); err != nil {
		return Built{}, err
	}
	store := func(file File) plan.Source { return plan.Source{Name: file.Name, Digest: sources.Add(file.Content)} }
	built := Built{Stage: &plan.Stage{Language: spec.Language}}
	if spec.Main != nil {
		built.Stage.Main = store(*spec.Main)
	}
	for _, file := range spec.Files {
		source := plan.Source{Name: file.Name} // A large file makes the stage a project, which stores it.
		if !file.large() {
			source = store(file)
		}
		built.Stage.Files = append(built.Stage.Files, source)
	}
	for _, file := range spec.Candidates {
		built.Entries = append(built.Entries, plan.Entry{Source: store(file)})
	}
	if err := Lookup(spec.Language).build(&spec, sources, built); err != nil {
		return Built{}, err
	}
	return built, nil
}

func (s *Spec) check() error {
	if s.Main == nil && len(s.Candidates) == 0 {
		return fmt.Errorf("a %s stage needs a program or candidate files", s.Language)
	}
	if Lookup(s.Language) == nil {
		return fmt.Errorf("no runtime for %q", s.Language)
	}
	for _, file := range s.Files {
		if top, _, _ := strings.Cut(file.Name, "/"); !fs.ValidPath(file.Name) || top == runtimeFolder {
			return fmt.Errorf("%s: a declared file's name must stay inside the work folder and outside %s/; move the file",
				file.Name, runtimeFolder)
		}
	}
	return nil
}

// Request returns the request for one program with no parameters, under native maths.
func Request(language record.Language, source string, timeout time.Duration, files ...File) (*record.Request, error) {
	name := "program"
	if known := Lookup(language); known != nil {
		name += known.Extensions[0]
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
