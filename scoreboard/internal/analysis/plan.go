// Package analysis computes from a bundle what the page, the exports and the
// terminal view share: the plan's columns, candidates' names, the headline, the
// causes of failures, and one trial in detail. It writes no output itself.
package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// HasPass reports whether the plan has a pass rule.
func HasPass(p *plan.Plan) bool { return p.Scoring.Pass != "" }

// HasMetric reports whether the plan ranks by a metric.
func HasMetric(p *plan.Plan) bool { return p.Scoring.Metric.Name != "" }

// Scores is false for a sweep that only compares bytes, and for a live bundle.
func Scores(p *plan.Plan) bool { return HasPass(p) || HasMetric(p) }

// FinalStage returns the stage whose output is scored.
func FinalStage(p *plan.Plan) record.Stage {
	stages := p.Stages()
	return stages[len(stages)-1]
}

// Outputs returns the patterns of the files that a first stage keeps, or the paths of a task's.
func Outputs(p *plan.Plan) []string {
	if p.Task != nil {
		return p.Task.Outputs
	}
	return p.Program.Template.Outputs
}

// MetricTitle names the metric: "mean cost", or "cost" if each candidate has one trial.
func MetricTitle(p *plan.Plan) string {
	metric := p.Scoring.Metric
	name := plain.Line(metric.Name, human.MaxValueBytes)
	switch {
	case p.TrialsEach() == 1 && !Narrows(p):
		return name
	case metric.Reduce == plan.Sum:
		return "total " + name
	}
	return string(metric.Reduce) + " " + name
}

// ParameterNames lists the candidates' parameters in plan order.
func ParameterNames(p *plan.Plan) []string {
	var names []string
	if len(p.Entries) > 0 {
		names = append(names, "name")
	}
	for _, axis := range CandidateAxes(p) {
		for _, column := range axis.Columns {
			names = append(names, column.Name)
		}
	}
	return names
}

// LabelNames lists the candidates' labels in the order in which they first appear.
func LabelNames(p *plan.Plan) []string {
	var names []string
	seen := map[string]bool{}
	for i := range p.Entries {
		for _, label := range p.Entries[i].Labels {
			if !seen[label.Name] {
				seen[label.Name] = true
				names = append(names, label.Name)
			}
		}
	}
	return names
}

// Labels returns a candidate's labels. Only a candidate file has any.
func Labels(p *plan.Plan, candidate int) plan.Params {
	if entry := p.Entry(candidate); entry != nil {
		return entry.Labels
	}
	return nil
}

// Lookup returns the JSON text of a parameter, or "" if it is left out.
func Lookup(params plan.Params, name string) string {
	if at := slices.IndexFunc(params, func(p plan.Param) bool { return p.Name == name }); at >= 0 {
		return params[at].Value
	}
	return ""
}

// Engines names the engines on which a room can run this plan's stages.
func Engines(p *plan.Plan, room *record.Room) string {
	var engines []string
	for _, stage := range p.Stages() {
		if engine := string(room.Engines[p.Needs(stage).Language]); engine != "" && !slices.Contains(engines, engine) {
			engines = append(engines, engine)
		}
	}
	return strings.Join(engines, ", ")
}

// IsLastCall reports whether a planned run ends its copy. Outside sessions, every run does.
func IsLastCall(p *plan.Plan, run *bundle.Run) bool {
	return max(run.Sequence, 1) == p.Calls(run.Trial, run.Stage)
}

// Expectation says what is expected of a control.
func Expectation(control *plan.Control) string {
	if control.MustPass {
		return "must pass"
	}
	return "must fail"
}

// Words writes a command's words, or variables, as a shell would read them back.
func Words(words []string) string {
	const maxBytes = 4000
	var quoted []string
	for _, word := range words {
		if rest := strings.ReplaceAll(word, "=", "-"); plain.Word(rest) != rest {
			word = plain.Word(word)
		}
		quoted = append(quoted, word)
	}
	return plain.Clip(strings.Join(quoted, " "), maxBytes)
}

// Limits describes the plan's limits.
func Limits(p *plan.Plan) string {
	text := fmt.Sprintf("%s, %s of memory, %s of output", human.Duration(p.Limits.Time()), human.Bytes(p.Limits.MemoryBytes), human.Bytes(p.Limits.OutputBytes))
	if p.Task != nil {
		text += ", " + human.Duration(p.Task.Lifetime()) + " a session"
	}
	return text
}

// Axes describes axes as "kp = 5, 10; kd = 0, 1", and shortens long lists.
func Axes(axes []plan.Axis) string {
	const maxColumns, maxListed = 24, 10
	var parts []string
	for _, axis := range axes {
		for _, column := range axis.Columns {
			if len(parts) == maxColumns {
				return strings.Join(parts, "; ") + "; and more"
			}
			var listed []string
			for _, value := range column.Values {
				if value != "" && !slices.Contains(listed, value) {
					if listed = append(listed, value); len(listed) > maxListed {
						break
					}
				}
			}
			for i, value := range listed {
				listed[i] = human.Value(value)
			}
			if len(listed) > maxListed {
				listed = append(listed[:3], "…", fmt.Sprintf("%s (%s)", human.Value(column.Values[axis.Len()-1]), human.Count(axis.Len(), "point")))
			}
			parts = append(parts, human.Short(column.Name)+" = "+strings.Join(listed, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// CanReplay is false for live sessions whose calls may overlap. Their attempts are graded again instead.
func CanReplay(p *plan.Plan) bool { return p.Mode != plan.ModeLive || !p.Task.Lasting }
