package plan

import (
	"encoding/json"
	"slices"

	"github.com/fanseal/fanseal/record"
)

// Identity returns a digest of what the user asked for: sources as written,
// axes, scoring, limits and agreement. It leaves out the sweep's name, labels
// and all that a version of fanseal generates, so a batch resumes across versions.
func (p *Plan) Identity() (record.Digest, error) {
	asked := *p
	asked.Name, asked.Runtime, asked.Scoring.Version = "", 0, ScoringVersion
	asked.Program, asked.Checker = p.Program.asWritten(), p.Checker.asWritten()
	asked.Entries, asked.Controls, asked.Suite = slices.Clone(p.Entries), slices.Clone(p.Controls), p.Suite.asWritten()
	for _, entry := range asked.entries() {
		*entry = Entry{Source: entry.Source, Place: entry.Place}
	}
	text, err := json.Marshal(&asked)
	return record.Sum(text), err
}

func (s *Stage) asWritten() *Stage {
	if s == nil {
		return nil
	}
	t := &s.Template
	return &Stage{
		Language: s.Language, Main: Source{Digest: s.Main.Digest}, Files: s.Files,
		Template: Template{Argv: t.Argv, Env: t.Env, Folders: t.Folders, Outputs: t.Outputs},
	}
}

// asWritten leaves out all that a reader generates.
func (s *Suite) asWritten() *Suite {
	if s == nil {
		return nil
	}
	written := &Suite{Format: s.Format, Entrants: s.Entrants, PassAt: s.PassAt}
	for i := range s.Problems {
		written.Problems = append(written.Problems, Problem{Source: s.Problems[i].Source})
	}
	return written
}
