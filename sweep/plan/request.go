package plan

import (
	"fmt"
	"iter"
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

// The slots. All but the candidate's are filled with a string literal that holds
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
}

// A FileTemplate is a file whose content is a list of parts.
type FileTemplate struct {
	Path  string `json:"path"`
	Parts []Part `json:"parts"`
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

// Request joins the recipe's parts.
func (r *Recipe) Request(sources Sources) (*record.Request, error) {
	// A small plan could name one large source without end.
	const maxBytes = 2 * MaxTotalSourceBytes
	var size int64
	for digest := range r.Digests() {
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
	}
	for _, file := range r.Files {
		request.Files = append(request.Files, record.File{Path: file.Path, Content: join(file.Parts, sources)})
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
	const setUpAndCollect = 2
	return len(p.Entry(p.CandidateOf(trial)).Calls) + setUpAndCollect
}

// Recipe returns one request of a trial's stage. call counts a session's calls
// from 0. submission is used by the checker alone.
func (p *Plan) Recipe(trial int, stage record.Stage, call int, submission string) Recipe {
	recipe := Recipe{MinIsolation: p.MinIsolation, TimeoutMS: p.Limits.TimeMS}
	entry := p.Entry(p.CandidateOf(trial))
	switch {
	case !p.IsSession(stage):
		recipe.Template = p.fill(&p.stage(stage).Template, trial, entry, submission)
	case call == 0 && entry.First != nil:
		recipe.Template = *entry.First
	case call == 0:
		recipe.Template = p.Task.FirstCall()
	case call <= len(entry.Calls):
		recipe.Template = entry.Calls[call-1]
	default:
		recipe.Template = p.Task.LastCall()
	}
	return recipe
}

// Request is [Plan.Recipe] joined with the plan's own sources.
func (p *Plan) Request(trial int, stage record.Stage, call int, submission string) (*record.Request, error) {
	recipe := p.Recipe(trial, stage, call, submission)
	return recipe.Request(p.Sources)
}

// FirstCall returns the call that writes the task's files and runs its set-up.
func (t *Task) FirstCall() Template {
	call := Template{Kind: record.KindProject, Steps: t.Setup}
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
			case SlotNoise:
				out = append(out, Part{Text: record.Bytes(quote(p.noise(trial)))})
			case SlotSubmission:
				out = append(out, Part{Text: record.Bytes(quote(submission))})
			case SlotCandidate:
				if entry != nil {
					out = append(out, entry.Parts...)
				}
			default:
				out = append(out, part)
			}
		}
		return out
	}
	filled := Template{Kind: t.Kind, Code: fillParts(t.Code), Steps: t.Steps, Artifacts: t.Artifacts}
	for _, file := range t.Files {
		filled.Files = append(filled.Files, FileTemplate{Path: file.Path, Parts: fillParts(file.Parts)})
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
