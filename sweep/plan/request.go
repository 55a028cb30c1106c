package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/record"
)

// Sources maps the SHA-256 of each stored text to the text.
type Sources map[record.Digest]record.Bytes

// Add stores content and returns its digest.
func (s Sources) Add(content []byte) record.Digest {
	digest := record.Sum(content)
	s[digest] = record.Bytes(content)
	return digest
}

// A Slot is a place in a template that each trial fills.
type Slot string

// The slots. The first three are filled with a string literal that holds
// JSON, which the guest runtime parses; see [record.AppendQuoted].
const (
	// SlotParams is the object that the program sees as params.
	SlotParams Slot = "params"
	// SlotNoise is the scenario and seed alone, from which randomness is seeded.
	SlotNoise Slot = "noise"
	// SlotSubmission is what the first stage submitted; see [Plan.Submission].
	SlotSubmission Slot = "submission"
	// SlotCandidate is replaced by the parts of the trial's entry, if it has one.
	SlotCandidate Slot = "candidate"
	// SlotParamsJSON is the same object as plain JSON, for [ParamsFile]. Format 1 lacks it.
	SlotParamsJSON Slot = "params_json"
	// SlotProblem is replaced by the parts of the trial's [Problem]. Only a suite has it.
	SlotProblem Slot = "problem"
)

// A Part is one piece of a request's text. Exactly one field is set.
type Part struct {
	Source record.Digest `json:"source,omitzero"`
	Text   record.Bytes  `json:"text,omitempty"`
	Slot   Slot          `json:"slot,omitempty"`
}

// A Template is a request whose texts are lists of parts.
type Template struct {
	Kind      record.Kind    `json:"kind"`
	Code      []Part         `json:"code,omitempty"`
	Files     []FileTemplate `json:"files,omitempty"`
	Steps     []string       `json:"steps,omitempty"`
	Artifacts []string       `json:"artifacts,omitempty"`

	// These are as in [record.Request]. In a stage, Argv and Env may hold [Placeholders]. Format 1 lacks them.
	Argv    []string `json:"argv,omitempty"`
	Env     []string `json:"env,omitempty"`
	Folders []string `json:"folders,omitempty"`
	Outputs []string `json:"outputs,omitempty"`

	// These are for a session's call. TimeMS takes the place of the plan's limit. Format 1 lacks them.
	TimeMS  int64           `json:"time_ms,omitempty"`
	User    string          `json:"user,omitempty"`
	Sandbox *record.Sandbox `json:"sandbox,omitempty"`
	Folder  string          `json:"folder,omitempty"`
	Process string          `json:"process,omitempty"`
}

// parts yields every part of the template.
func (t *Template) parts(yield func(Part) bool) {
	for _, part := range t.Code {
		if !yield(part) {
			return
		}
	}
	for _, file := range t.Files {
		for _, part := range file.Parts {
			if !yield(part) {
				return
			}
		}
	}
}

// A Recipe is one request with its slots filled and its sources still named by
// digest. It is small enough to send with every task.
type Recipe struct {
	Template
	MinIsolation record.Tier `json:"minimum_isolation"`
	TimeoutMS    int64       `json:"timeout_ms"`
}

// Digests yields the digest of each source that the recipe names.
func (r *Recipe) Digests() iter.Seq[record.Digest] {
	return func(yield func(record.Digest) bool) {
		r.parts(func(part Part) bool { return part.Source.IsZero() || yield(part.Source) })
	}
}

// WithoutLarge returns the recipe with no parts in its large files.
func (r *Recipe) WithoutLarge() *Recipe {
	small := *r
	small.Files = slices.Clone(r.Files)
	for i := range small.Files {
		if small.Files[i].Large() {
			small.Files[i].Parts = nil
		}
	}
	return &small
}

// Request joins the recipe's parts. It leaves a large file's content apart, and needs none of its sources.
func (r *Recipe) Request(sources Sources) (*record.Request, error) {
	// A small plan could name one large source without end.
	const maxBytes = 2 * MaxTotalSourceBytes
	var size int64
	joined := r.WithoutLarge()
	for digest := range joined.Digests() {
		source, ok := sources[digest]
		if !ok {
			return nil, fmt.Errorf("the source %s is missing", digest.Short())
		}
		if size += int64(len(source)); size > maxBytes {
			return nil, fmt.Errorf("the request is larger than the limit of %d GiB", maxBytes>>30)
		}
	}
	request := &record.Request{
		Protocol: record.Protocol, MinIsolation: r.MinIsolation, TimeoutMS: r.TimeoutMS,
		Kind: r.Kind, Code: join(r.Code, sources), Steps: r.Steps, Artifacts: r.Artifacts,
		Argv: r.Argv, Env: r.Env, Folders: r.Folders, Outputs: r.Outputs, User: r.User, Sandbox: r.Sandbox,
		Folder: r.Folder, Process: r.Process,
	}
	for _, file := range joined.Files {
		request.Files = append(request.Files, record.File{
			Path: file.Path, Content: join(file.Parts, sources), Digest: file.Digest, Size: file.Size, Executable: file.Executable,
		})
	}
	return request, nil
}

func join(parts []Part, sources Sources) record.Bytes {
	texts := make([]string, 0, 16)
	for _, part := range parts {
		if part.Source.IsZero() {
			texts = append(texts, string(part.Text))
		} else {
			texts = append(texts, string(sources[part.Source]))
		}
	}
	return record.Bytes(strings.Join(texts, ""))
}

// Calls returns how many requests one copy of a stage makes: one, or a session's calls.
func (p *Plan) Calls(trial int, stage record.Stage) int {
	if !p.IsSession(stage) {
		return 1
	}
	before, after := p.around(trial)
	return len(before) + len(p.Entry(p.CandidateOf(trial)).Calls) + len(after)
}

// around returns the calls that come before a trial's attempt, and after it.
func (p *Plan) around(trial int) (before, after []Template) {
	if problem := p.Problem(trial); problem != nil && len(problem.Before) > 0 {
		return problem.Before, problem.After
	}
	return []Template{p.Task.FirstCall()}, []Template{p.Task.LastCall()}
}

// Recipe returns one request of a trial's stage. call counts a session's calls
// from 0. submission is used by the checker alone.
func (p *Plan) Recipe(trial int, stage record.Stage, call int, submission string) Recipe {
	var template Template
	if entry := p.Entry(p.CandidateOf(trial)); p.IsSession(stage) {
		template = p.call(trial, entry, call)
	} else {
		template = p.fill(&p.stage(stage).Template, trial, entry, submission)
	}
	return Recipe{Template: template, MinIsolation: p.MinIsolation, TimeoutMS: cmp.Or(template.TimeMS, p.Limits.TimeMS)}
}

func (p *Plan) call(trial int, entry *Entry, call int) Template {
	before, after := p.around(trial)
	switch own := call - len(before); {
	case call == 0 && entry.First != nil:
		return *entry.First
	case own < 0:
		return before[call]
	case own < len(entry.Calls):
		return entry.Calls[own]
	default:
		return after[min(own-len(entry.Calls), len(after)-1)]
	}
}

// OutputsFolder is where a checker finds the first stage's outputs. They lie apart, so that they can replace none of its own files.
const OutputsFolder = "outputs"

// CheckerRecipe returns the request that checks a first stage's result: its [Plan.Submission]
// and, for a checker that has a work folder, its outputs. It reports false as Submission does.
func (p *Plan) CheckerRecipe(trial int, result *record.Result) (Recipe, bool) {
	submission, ok := p.Submission(result)
	recipe := p.Recipe(trial, record.StageChecker, 0, submission)
	if p.Task == nil && recipe.Kind == record.KindProject {
		for _, file := range result.Artifacts {
			recipe.Files = append(recipe.Files, FileTemplate{
				Path: OutputsFolder + "/" + file.Path, Parts: []Part{{Text: file.Content}}, Digest: file.Digest, Size: file.Size,
			})
		}
	}
	return recipe, ok
}

// Request is [Plan.Recipe] joined with the plan's own sources.
func (p *Plan) Request(trial int, stage record.Stage, call int, submission string) (*record.Request, error) {
	recipe := p.Recipe(trial, stage, call, submission)
	return recipe.Request(p.Sources)
}

// FirstCall returns the call that writes the task's files and runs its set-up.
func (t *Task) FirstCall() Template {
	call := Template{Kind: record.KindProject, Steps: t.Setup}
	if t.Lasting {
		call.Sandbox = &record.Sandbox{Image: t.Image, Workdir: t.Workdir}
	}
	for _, file := range t.Files {
		call.Files = append(call.Files, FileTemplate{Path: file.Name, Parts: []Part{{Source: file.Digest}}})
	}
	return call
}

// LastCall returns the call that reads the task's output files.
func (t *Task) LastCall() Template { return Template{Kind: record.KindProject, Artifacts: t.Outputs} }

func (p *Plan) fill(t *Template, trial int, entry *Entry, submission string) Template {
	fillParts := func(parts []Part) []Part {
		if len(parts) == 0 {
			return nil
		}
		out := make([]Part, 0, len(parts)+2)
		for _, part := range parts {
			switch part.Slot {
			case SlotParams:
				out = append(out, Part{Text: record.Bytes(quote(p.Params(trial).JSON()))})
			case SlotParamsJSON:
				out = append(out, Part{Text: record.Bytes(p.Params(trial).JSON() + "\n")})
			case SlotNoise:
				out = append(out, Part{Text: record.Bytes(quote(p.noise(trial)))})
			case SlotSubmission:
				out = append(out, Part{Text: record.Bytes(quote(submission))})
			case SlotCandidate:
				if entry != nil {
					out = append(out, entry.Parts...)
				}
			case SlotProblem:
				out = append(out, p.Problem(trial).Parts...)
			default:
				out = append(out, part)
			}
		}
		return out
	}
	filled := *t
	filled.Code, filled.Files, filled.Argv, filled.Env = fillParts(t.Code), nil, p.expand(t.Argv, trial), p.expand(t.Env, trial)
	for _, file := range t.Files {
		if file.Parts = fillParts(file.Parts); file.Path == "" && entry != nil {
			file = FileTemplate{
				Path: entry.Name, Parts: []Part{{Source: entry.Digest}},
				Digest: entry.Digest, Size: int64(len(p.Sources[entry.Digest])), Executable: entry.Executable,
			}
		}
		filled.Files = append(filled.Files, file)
	}
	return filled
}

// noise is the text that seeds a trial's randomness. The draws do not depend on whether 2 is a float.
func (p *Plan) noise(trial int) string {
	text := p.ScenarioParams(trial).JSON()
	if p.Scoring.Version == ScoringVersion {
		return text
	}
	return WholeAsIntegers(text)
}

// Submission returns, as JSON text, what the checker is given of a first
// stage's result: its stdout as a string, or a task's output files as an object
// from path to text. It reports false when that is not UTF-8.
func (p *Plan) Submission(result *record.Result) (string, bool) {
	text := quote(string(result.Last().Stdout))
	if p.Task != nil {
		files := make(Params, len(result.Artifacts))
		for i, file := range result.Artifacts {
			files[i] = Param{Name: file.Path, Value: quote(string(file.Content))}
		}
		text = files.JSON()
	}
	return text, utf8.ValidString(text)
}
