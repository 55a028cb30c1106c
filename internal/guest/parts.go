package guest

import (
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A partList builds a request's text.
type partList struct {
	sources plan.Sources
	parts   []plan.Part
}

// text adds a short text, which travels with every task.
func (l *partList) text(text string) {
	if last := len(l.parts) - 1; last >= 0 && l.parts[last].Text != "" {
		l.parts[last].Text += record.Bytes(text)
	} else if text != "" {
		l.parts = append(l.parts, plan.Part{Text: record.Bytes(text)})
	}
}

// stored adds a text that is kept once, however many requests hold it.
func (l *partList) stored(text string) {
	if text != "" {
		l.parts = append(l.parts, plan.Part{Source: l.sources.Add([]byte(text))})
	}
}

// slot adds a slot as an argument of the runtime, or an empty string if it is not wanted.
func (l *partList) slot(slot plan.Slot, wanted bool) {
	if wanted {
		l.parts = append(l.parts, plan.Part{Slot: slot})
	} else {
		l.text(`""`)
	}
}

// arguments adds what both runtimes start from: params, the submission and the noise.
func (l *partList) arguments(spec *Spec) {
	l.slot(plan.SlotParams, true)
	l.text(",")
	l.slot(plan.SlotSubmission, spec.Checker)
	l.text(",")
	l.slot(plan.SlotNoise, spec.portable())
}

// project returns a request that writes the stage's declared files, and then
// the runtime's, and runs the first of those.
func project(spec *Spec, sources plan.Sources, stage *plan.Stage, command string, own ...plan.FileTemplate) plan.Template {
	template := plan.Template{Kind: record.KindProject, Steps: []string{command + " " + own[0].Path}, Folders: spec.Folders}
	for i, file := range spec.Files {
		written := plan.FileTemplate{Path: file.Name, Parts: []plan.Part{{Source: stage.Files[i].Digest}}}
		if file.Executable || file.large() {
			stage.Files[i], written = sources.AddFile(file.Name, file.Content, file.Executable)
		}
		template.Files = append(template.Files, written)
	}
	template.Files = append(template.Files, own...)
	return template
}

// quote returns text as a literal of JavaScript and of Python.
func quote(text string) string { return string(record.AppendQuoted(nil, text)) }
