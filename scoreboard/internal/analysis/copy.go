package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Copy is one try at a stage in one room: a run, or the calls of a session.
type Copy struct {
	Room, Engine string
	Stage        record.Stage
	Purpose      record.Purpose
	Calls        []*Call
	// From names the batch that made it, if it is reused.
	From record.BatchID
	Times

	session record.Digest
	// complete is false for a session that ended before its last call.
	complete bool
}

// Times are by the clock and on the processor. CPU is 0 if it is not known.
type Times struct{ Took, CPU time.Duration }

func timesOf(run *bundle.Run) Times {
	return Times{Took: run.Duration(), CPU: time.Duration(run.CPUMicros) * time.Microsecond}
}

// Time gives both, which tells a program that computed from one that waited.
func (t Times) Time() string {
	if t.CPU == 0 {
		return human.Duration(t.Took)
	}
	return fmt.Sprintf("%s (%s of CPU)", human.Duration(t.Took), human.Duration(t.CPU))
}

// A Call is one run, with excerpts in place of its outputs.
type Call struct {
	Number int
	// Action is what a session's call asked for, and Written the files that an agent's call wrote.
	Action  string
	Written []Excerpt
	// Role is empty for an agent's own call.
	Role Role
	// Ending says in words how it ended.
	Ending string
	Times
	// Outputs are those that are not empty. Dropped is set when they were not kept.
	Outputs []Excerpt
	Dropped bool
	// Files are the first of the files that the sweep's outputs matched, without their content. MoreFiles counts the rest.
	Files     []record.File
	MoreFiles int
	Declined  bool

	// These are set in a suite. reason is why the room declined, or else the metric of that name.
	reason, lastError string
	timedOut          bool
	didNotPass        bool
	ending            record.Ending
	exitCode          int
	// answer is compared, or that of an earlier copy whose metrics agree.
	compared, answer record.Digest
}

// A Role is the purpose of a call that the harness makes around an agent's own.
type Role string

// The roles.
const (
	SetUp      Role = "set-up"
	Collection Role = "collection"
	Tests      Role = "tests"
)

func (t *Trial) roleOf(run *bundle.Run) Role {
	p, asked := t.bundle.Plan, run.Asked
	switch role := RoleIn(p, run); {
	case role != "":
		return role
	case run.Sequence == 1:
		return SetUp
	case asked == nil && IsLastCall(p, run):
		return Collection
	case asked != nil && t.runs == t.bundle.RunsOf(t.Number) && len(asked.Steps)+len(asked.Files)+len(asked.Label) == 0 && slices.Equal(asked.Artifacts, p.Task.Outputs):
		// A live bundle does not mark its collection. It is the last call, and reads the task's outputs.
		return Collection
	}
	return ""
}

// RoleIn returns the role of a call that a suite's problem makes around the attempt's, or "" for any other run.
func RoleIn(p *plan.Plan, run *bundle.Run) Role {
	switch problem := p.Problem(run.Trial); {
	case problem == nil || run.Sequence == 0:
		return ""
	case run.Sequence <= len(problem.Before):
		return SetUp
	case run.Sequence > p.Calls(run.Trial, run.Stage)-len(problem.After):
		return Tests
	}
	return ""
}

// An Excerpt is the start and the end of stdout, stderr or an output file.
type Excerpt struct {
	Name       string
	Head, Tail string
	// Omitted counts the bytes between them.
	Omitted int
}

func newExcerpt(name string, content record.Bytes, keep int) Excerpt {
	text := string(content)
	if len(text) <= keep {
		return Excerpt{Name: name, Head: text}
	}
	head, tail := text[:plain.Boundary(text, keep/2)], text[plain.Boundary(text, len(text)-keep/2):]
	return Excerpt{Name: name, Head: strings.Clone(head), Tail: strings.Clone(tail), Omitted: len(text) - len(head) - len(tail)}
}

// ExcerptOf keeps the start and the end of a text, with keepBytes between them.
func ExcerptOf(text record.Bytes, keepBytes int) Excerpt { return newExcerpt("", text, keepBytes) }

// CallOf describes one run by itself, without its files. Its excerpts have keepBytes each.
func CallOf(b *bundle.Bundle, run *bundle.Run, keepBytes int) *Call {
	if run.Answer != nil && len(run.Answer.Artifacts) > 0 {
		bare, answer := *run, *run.Answer
		bare.Answer, answer.Artifacts, run = &answer, nil, &bare
	}
	t := Trial{Number: run.Trial, bundle: b, keepBytes: keepBytes, keepCalls: math.MaxInt}
	return t.newCall(run)
}

func (t *Trial) newCall(run *bundle.Run) *Call {
	c := &Call{Number: run.Sequence, Times: timesOf(run), Ending: endingOf(run), ending: run.Ending}
	if run.Sequence > 0 {
		asked := t.request(run)
		if c.Action, c.Role = t.action(asked), t.roleOf(run); c.Role == "" && run.Sequence <= t.keepCalls {
			c.Written = t.excerpts("written to ", asked.Files)
		}
	}
	if t.bundle.Plan.Suite != nil {
		c.explain(t.bundle.Plan, run)
	}
	if run.Answer == nil {
		if run.Note != "" {
			c.Outputs = []Excerpt{newExcerpt("note", record.Bytes(run.Note), t.keepBytes)}
		}
		return c
	}
	output := run.Answer.Last()
	c.exitCode, c.compared = output.ExitCode, run.Answer.Compared()
	c.answer = c.compared
	if c.Dropped = run.Sequence > t.keepCalls && (run.Asked != nil || !IsLastCall(t.bundle.Plan, run)); c.Dropped {
		return c
	}
	if t.bundle.Plan.Suite != nil {
		c.Outputs = t.earlierSteps(run.Answer)
	}
	for _, text := range []record.File{
		{Path: "stdout", Content: output.Stdout}, {Path: "stderr", Content: output.Stderr},
		{Path: "note", Content: record.Bytes(run.Answer.OutcomeDetail)},
	} {
		if text.Content != "" {
			c.Outputs = append(c.Outputs, newExcerpt(text.Path, text.Content, t.keepBytes))
		}
	}
	const bytesEach = 100
	files := run.Answer.Artifacts
	if len(files) > 0 && !files[0].Digest.IsZero() {
		for _, file := range files[:min(len(files), t.keepBytes/bytesEach)] {
			c.Files = append(c.Files, record.File{Path: file.Path, Digest: file.Digest, Size: file.Size})
		}
		c.MoreFiles = len(files) - len(c.Files)
		return c
	}
	c.Outputs = append(c.Outputs, t.excerpts("file ", files)...)
	return c
}

// earlierSteps returns what the last few steps before a call's last one printed. A suite's attempt may be one call of many steps.
func (t *Trial) earlierSteps(answer *record.Result) (excerpts []Excerpt) {
	const maxSteps = 20
	for i := max(len(answer.Steps)-maxSteps, 0); i < len(answer.Steps)-1; i++ {
		if text := answer.Steps[i].Stdout + answer.Steps[i].Stderr; text != "" {
			excerpts = append(excerpts, newExcerpt(fmt.Sprintf("output of step %d", i+1), text, t.keepBytes))
		}
	}
	return excerpts
}

// excerpts names each of the first files by the prefix and its path.
func (t *Trial) excerpts(prefix string, files []record.File) (excerpts []Excerpt) {
	const maxFiles, shortBytes = 8, 100
	for _, file := range files[:min(len(files), maxFiles)] {
		excerpt := newExcerpt(prefix+human.Short(file.Path), file.Content, t.keepBytes)
		if file.Path == record.StdinPath {
			excerpt.Name = "stdin"
		}
		if file.Content == "" {
			excerpt.Omitted = int(file.Size) // a large file's bytes lie apart
		} else if len(file.Content) > shortBytes && !utf8.ValidString(string(file.Content)) && strings.Contains(string(file.Content), "\x00") {
			excerpt = Excerpt{Name: excerpt.Name + ", which is not text", Omitted: len(file.Content)}
		}
		excerpts = append(excerpts, excerpt)
	}
	if len(files) > maxFiles {
		excerpts = append(excerpts, Excerpt{Name: "note", Head: human.Count(len(files)-maxFiles, "more file") + " not shown"})
	}
	return excerpts
}

func endingOf(run *bundle.Run) string {
	switch {
	case run.Unanswered == record.StatusDeclined:
		return "declined"
	case run.Answer == nil:
		return "no answer (" + human.Short(string(run.Unanswered)) + ")"
	case run.Ending == record.EndExit && run.Answer.Last().ExitCode == 0:
		return "refused"
	case run.Ending == record.EndExit:
		return "exit " + plain.ExitCode(run.Answer.Last().ExitCode)
	}
	return map[record.Ending]string{
		record.EndOK: "ok", record.EndTimeout: "timed out", record.EndMemory: "out of memory", record.EndOutputLimit: "over the output limit",
	}[run.Ending]
}

// request returns what a session's call asked for. The set-up's files, which may be large, get only their paths.
func (t *Trial) request(run *bundle.Run) *record.Request {
	if run.Asked != nil {
		return run.Asked
	}
	p := t.bundle.Plan
	recipe := p.Recipe(run.Trial, run.Stage, run.Sequence-1, "")
	if run.Sequence > 1 && RoleIn(p, run) == "" {
		if asked, err := recipe.Request(p.Sources); err == nil {
			return asked
		}
	}
	asked := &record.Request{Steps: recipe.Steps, Artifacts: recipe.Artifacts, Sandbox: recipe.Sandbox}
	if RoleIn(p, run) != "" {
		// A reader's own scripts are long, and the same in every trial.
		asked.Steps = nil
		for _, step := range recipe.Steps {
			if first, rest, _ := strings.Cut(step, "\n"); rest != "" {
				step = first + " …"
			}
			asked.Steps = append(asked.Steps, step)
		}
	}
	for _, file := range recipe.Files {
		asked.Files = append(asked.Files, record.File{Path: file.Path})
	}
	return asked
}

// Last is the call that ended the copy.
func (c *Copy) Last() *Call { return c.Calls[len(c.Calls)-1] }

// IsSession reports whether the copy is a series of calls.
func (c *Copy) IsSession() bool { return !c.session.IsZero() }

func (c *Copy) succeeded() bool { return c.complete && c.Last().ending == record.EndOK }

// Ending says in words how the copy ended.
func (c *Copy) Ending() string {
	if c.complete || c.Last().Declined {
		return c.Last().Ending
	}
	return fmt.Sprintf("ended early, at call %d", len(c.Calls))
}

// SameAnswer reports whether two calls ended alike with the same stdout and files.
func (c *Call) SameAnswer(other *Call) bool {
	return c.ending == other.ending && c.exitCode == other.exitCode && c.compared == other.compared
}

// SameOutput reports whether two copies look the same, but for their times.
func (c *Copy) SameOutput(other *Copy) bool {
	return c.Stage == other.Stage && slices.EqualFunc(c.Calls, other.Calls, func(a, b *Call) bool {
		return a.SameAnswer(b) && slices.Equal(a.Outputs, b.Outputs)
	})
}

// FirstDifferingCall returns the first call at which two sessions differ, or 0.
func FirstDifferingCall(copies []*Copy) int {
	if len(copies) < 2 || !copies[0].IsSession() {
		return 0
	}
	a, b := copies[0].Calls, copies[1].Calls
	for i := range max(len(a), len(b)) {
		if i >= min(len(a), len(b)) || !a[i].SameAnswer(b[i]) {
			return i + 1
		}
	}
	return 0
}
