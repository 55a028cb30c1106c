package plan

import (
	"slices"

	"github.com/fanseal/fanseal/record"
)

// entries lists the candidate files and then the controls.
func (p *Plan) entries() (all []*Entry) {
	for i := range p.Entries {
		all = append(all, &p.Entries[i])
	}
	for i := range p.Controls {
		all = append(all, &p.Controls[i].Entry)
	}
	return all
}

// programs lists the program and the checker, where the plan has them.
func (p *Plan) programs() []*Stage {
	return slices.DeleteFunc([]*Stage{p.Program, p.Checker}, func(s *Stage) bool { return s == nil })
}

// templates lists everything from which a request can be made.
func (p *Plan) templates() (all []Template) {
	for _, stage := range p.programs() {
		all = append(all, stage.Template)
	}
	if p.Task != nil {
		all = append(all, p.Task.FirstCall())
	}
	for _, entry := range p.entries() {
		all = append(append(all, Template{Kind: record.KindJavaScript, Code: entry.Parts}), entry.Calls...)
		if entry.First != nil {
			all = append(all, *entry.First)
		}
	}
	for _, problem := range p.problems() {
		all = append(append(append(all, Template{Kind: record.KindJavaScript, Code: problem.Parts}), problem.Before...), problem.After...)
	}
	return all
}

func (p *Plan) problems() []Problem {
	if p.Suite == nil {
		return nil
	}
	return p.Suite.Problems
}

// Digests lists every source that the plan names, once each. Bundles store the
// sources in this order, so it never changes.
func (p *Plan) Digests() []record.Digest {
	var digests []record.Digest
	seen := map[record.Digest]bool{{}: true}
	add := func(digest record.Digest) {
		if !seen[digest] {
			seen[digest] = true
			digests = append(digests, digest)
		}
	}
	for _, stage := range p.programs() {
		for _, file := range append([]Source{stage.Main}, stage.Files...) {
			if !file.Large {
				add(file.Digest)
			}
		}
	}
	for _, entry := range p.entries() {
		add(entry.Digest)
	}
	for _, problem := range p.problems() {
		add(problem.Digest)
	}
	for _, template := range p.templates() {
		for part := range template.parts {
			add(part.Source)
		}
	}
	return digests
}
