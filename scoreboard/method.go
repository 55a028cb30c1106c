package scoreboard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A fact is one line of the page's account of the sweep.
type fact struct{ Name, Text string }

// method describes the signed plan.
func (v *viewer) method() []fact {
	p := v.Plan
	var facts []fact
	add := func(name, text string) {
		if text != "" {
			facts = append(facts, fact{name, text})
		}
	}
	add("Program", describeStage(p.Program))
	if task := p.Task; task != nil {
		add("Task", strings.Join(nonEmpty(
			counted(len(task.Files), "starting file")+" in "+short(task.Workdir),
			prefixed("image ", long(task.Image)), prefixed("output ", long(strings.Join(task.Outputs, ", "))),
		), "; "))
	}
	add("Checker", describeStage(p.Checker))
	if p.Mode == plan.ModeSweep {
		files := ""
		if len(p.Entries) > 0 {
			files = counted(len(p.Entries), "file")
		}
		add("Candidates", strings.Join(nonEmpty(files, describeAxes(p.CandidateAxes)), "; "))
		add("Scenarios", describeAxes(p.ScenarioAxes))
		trials := []string{counted(p.Candidates(), "candidate"), counted(p.Scenarios(), "scenario")}
		if len(p.Seeds) > 0 {
			trials = append(trials, counted(len(p.Seeds), "seed"))
		}
		add("Trials", strings.Join(trials, " × ")+" = "+count(p.Trials()))
		add("Ranking", describeScoring(p))
		add("Agreement", describeAgreement(p.Agree))
	}
	add("Isolation", "at least "+p.MinIsolation.String())
	add("Maths", map[plan.Math]string{
		plan.MathPortable: "portable: Math functions give the same bits in every JavaScript engine",
		plan.MathNative:   "native: each engine's own Math functions",
	}[p.Math])
	add("Limits", limitsOf(p))
	if v.BudgetUSD != nil {
		add("Budget", dollars(*v.BudgetUSD))
	}
	return facts
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func describeStage(stage *plan.Stage) string {
	if stage == nil {
		return ""
	}
	text := "each candidate file, as " + string(stage.Language)
	if !stage.Main.Digest.IsZero() {
		text = fmt.Sprintf("%s (%s, SHA-256 %s…)", short(stage.Main.Name), stage.Language, stage.Main.Digest.Short())
	}
	if len(stage.Files) > 0 {
		text += ", with " + counted(len(stage.Files), "more file")
	}
	return text
}

func describeAxes(axes []plan.Axis) string {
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
				listed[i] = shortValue(value)
			}
			if len(listed) > maxListed {
				listed = append(listed[:3], "…", fmt.Sprintf("%s (%s)", shortValue(column.Values[axis.Len()-1]), counted(axis.Len(), "point")))
			}
			parts = append(parts, short(column.Name)+" = "+strings.Join(listed, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

func describeScoring(p *plan.Plan) string {
	if !scores(p) {
		return "none: this sweep only compares bytes"
	}
	var keys []string
	if hasPass(p) {
		keys = append(keys, "more trials with "+short(p.Scoring.Pass)+" true")
	}
	keys = append(keys, "fewer trials unscored")
	if hasMetric(p) {
		keys = append(keys, map[plan.Goal]string{plan.Maximize: "higher ", plan.Minimize: "lower "}[p.Scoring.Metric.Goal]+metricTitle(p))
	}
	return "by " + strings.Join(append(keys, "plan order"), ", then ")
}

func describeAgreement(agree plan.Agree) string {
	if agree.Copies == plan.AllCopies {
		return "a copy of each trial in every room"
	}
	return fmt.Sprintf("%d copies of each trial, each on a different %s", agree.Copies, agree.DifferBy)
}
