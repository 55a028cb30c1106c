package pool

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// codeOf names the code of a trial's stage, so that a room can tell which runs may share a sandbox.
// A checker's code counts the candidate's too, since a submission may subvert the checker that reads it.
func codeOf(batch record.BatchID, p *plan.Plan, trial int, stage record.Stage) record.Digest {
	candidate := p.CandidateOf(trial)
	name := fmt.Appendf(nil, "%s %s", batch, stage)
	// A suite with no entrants is all one author's, so a sweep may ask that it count as one program.
	if p.Suite != nil && len(p.Suite.Entrants) == 0 && p.Fresh == plan.FreshProgram {
		return record.Sum(name)
	}
	if file := p.Entry(candidate); file != nil {
		name = fmt.Appendf(name, " %q %s %t", file.Name, file.Digest, p.IsControl(trial))
	}
	for _, param := range p.CandidateParams(candidate) {
		var value any
		if strings.Contains(param.Value, `"`) && (json.Unmarshal([]byte(param.Value), &value) != nil || mayBeCode(value, p.Program)) {
			name = fmt.Appendf(name, " %q=%s", param.Name, param.Value)
		}
	}
	return record.Sum(name)
}

var plainWord = regexp.MustCompile(`^[\w.-]*$`)

// mayBeCode reports whether a parameter holds text that a program could run, or that names one of its files.
func mayBeCode(value any, program *plan.Stage) bool {
	switch value := value.(type) {
	case string:
		module := strings.ReplaceAll(value, ".", "/")
		return !plainWord.MatchString(value) || slices.ContainsFunc(program.Files, func(file plan.Source) bool {
			return strings.Contains(file.Name, value) || strings.Contains(file.Name, module)
		})
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mayBeCode(item, program) })
	case map[string]any:
		for key, item := range value {
			if !plainWord.MatchString(key) || mayBeCode(item, program) {
				return true
			}
		}
	}
	return false
}
