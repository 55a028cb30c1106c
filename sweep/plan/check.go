package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fanseal/fanseal/record"
)

// Limits on any plan, far above real use.
const (
	MaxTrials      = 10_000_000
	MaxRooms       = 64
	MaxMetrics     = 16
	MaxSourceBytes = 16 << 20
	// MaxTotalSourceBytes bounds a plan's sources together, as written and as compiled.
	MaxTotalSourceBytes = 1 << 30
	// MaxManifestBytes bounds the JSON form of a plan, which is mostly its axes.
	MaxManifestBytes = 64 << 20
	MaxOutputBytes   = 16 << 20
	MaxMemoryBytes   = 1 << 40
	MaxTimeMS        = 24 * 60 * 60 * 1000
	MaxCalls         = 10_000
)

// Check reports whether the plan is well formed. No other method panics on a plan
// that passes. It does not look at Sources; see [Plan.Digests].
func (p *Plan) Check() error {
	if err := errors.Join(p.checkRules(), p.checkStages(), p.checkAxes(), p.checkSuite()); err != nil {
		return err
	}
	return p.checkSearch()
}

func (p *Plan) checkRules() error {
	metric, limits, names := p.Scoring.Metric, p.Limits, map[string]bool{}
	unknown := func(m Metric) bool {
		return m.Goal != Maximize && m.Goal != Minimize || !m.Reduce.Valid(p.Scoring.Version)
	}
	for _, m := range p.Metrics() {
		names[m.Name] = true
	}
	switch {
	case p.Mode != ModeSweep && p.Mode != ModeLive:
		return fmt.Errorf("unknown mode %q", p.Mode)
	case p.Scoring.Version < ScoringVersion || p.Scoring.Version > NewestScoring:
		return fmt.Errorf("unknown scoring version %d", p.Scoring.Version)
	case metric != Metric{} && unknown(metric), slices.ContainsFunc(p.OtherMetrics, unknown):
		return errors.New("the metric has an unknown goal or reduction")
	case len(p.OtherMetrics) >= MaxMetrics, len(p.OtherMetrics) > 0 && len(names) != 1+len(p.OtherMetrics), names[""]:
		return fmt.Errorf("the metrics must have different names, and be at most %d", MaxMetrics)
	case !slices.Contains([]DifferBy{ByRoom, ByEngine, ByProvider}, p.Agree.DifferBy):
		return fmt.Errorf("unknown differ_by %q", p.Agree.DifferBy)
	case p.Agree.Copies < 0 || p.Agree.Copies > MaxRooms:
		return fmt.Errorf("copies must be from 1 to %d", MaxRooms)
	case p.Agree.Draft() && p.Scoring.Version == ScoringVersion:
		return errors.New("scoring version 1 has no drafts: copies must be at least 2")
	case p.Agree.Compare != CompareMetrics && (p.Agree.Compare != "" || p.Agree.RTol != 0 || p.Agree.ATol != 0),
		!(p.Agree.RTol >= 0 && p.Agree.RTol < 1 && p.Agree.ATol >= 0 && p.Agree.ATol <= math.MaxFloat64):
		return errors.New("the comparison is unknown, or its tolerance is out of range")
	case p.Fresh != "" && (p.Fresh != FreshProgram || p.Task != nil):
		return fmt.Errorf("fresh cannot be %q here", p.Fresh)
	case limits.TimeMS <= 0 || limits.TimeMS > MaxTimeMS,
		limits.MemoryBytes <= 0 || limits.MemoryBytes > MaxMemoryBytes,
		limits.OutputBytes <= 0 || limits.OutputBytes > MaxOutputBytes:
		return errors.New("a limit is out of range")
	}
	return nil
}

func (p *Plan) checkStages() error {
	switch {
	case (p.Program == nil) == (p.Task == nil):
		return errors.New("a plan has either a program or a task")
	case p.Mode == ModeLive && (p.Task == nil || p.Checker != nil || len(p.Entries)+len(p.Controls) > 0):
		return errors.New("a live plan has a task and nothing to grade")
	case p.Task != nil && p.Mode == ModeSweep && len(p.Entries) == 0:
		return errors.New("a task needs attempts")
	case p.Task != nil && (p.Task.SessionMS <= 0 || p.Task.SessionMS > MaxTimeMS):
		return errors.New("the session's time limit is out of range")
	}
	for _, stage := range p.programs() {
		// Only a program with an argv has one of the languages that format 1 lacks.
		if hasArgv := stage.Language == record.Command || stage.Language == record.WASI; !stage.Language.Valid() || hasArgv != (len(stage.Template.Argv) > 0) {
			return fmt.Errorf("unknown language %q", stage.Language)
		}
	}
	for _, template := range p.templates() {
		if template.Kind != record.KindJavaScript && template.Kind != record.KindProject {
			return fmt.Errorf("unknown request kind %q", template.Kind)
		}
		if template.TimeMS < 0 || template.TimeMS > MaxTimeMS {
			return errors.New("a call's time limit is out of range")
		}
		if (template.User+template.Folder+template.Process != "" || template.Sandbox != nil) &&
			(p.Task == nil || !p.Task.System && !p.Task.Lasting || template.Kind != record.KindProject) {
			return errors.New("a call names a user, a folder, a process or a sandbox, and the task has no system of its own")
		}
		for part := range template.parts {
			if !slices.Contains([]Slot{"", SlotParams, SlotNoise, SlotSubmission, SlotCandidate}, part.Slot) &&
				(part.Slot != SlotParamsJSON || p.Scoring.Version == ScoringVersion) && (part.Slot != SlotProblem || p.Suite == nil) {
				return fmt.Errorf("unknown slot %q", part.Slot)
			}
		}
	}
	return nil
}

func (p *Plan) checkAxes() error {
	axes := slices.Concat(p.CandidateAxes, p.ScenarioAxes)
	// A table's cell may be empty, but a seed may not.
	if slices.Contains(p.Seeds, "") {
		return errors.New("the seeds are malformed")
	}
	if len(p.Seeds) > 0 {
		axes = append(axes, Axis{Columns: []Column{{Name: "seed", Values: p.Seeds}}})
	}
	trials := max(len(p.Entries), 1)
	for _, axis := range axes {
		if err := axis.check(); err != nil {
			return err
		}
		if trials > MaxTrials/axis.Len() {
			return fmt.Errorf("more than %d trials", MaxTrials)
		}
		trials *= axis.Len()
	}
	if trials+len(p.Controls)*p.Scenarios()*max(len(p.Seeds), 1) > MaxTrials {
		return fmt.Errorf("more than %d trials", MaxTrials)
	}
	for _, entry := range p.entries() {
		if slices.ContainsFunc(entry.Labels, func(label Param) bool { return !json.Valid([]byte(label.Value)) }) {
			return fmt.Errorf("a label of %q is malformed", entry.Name)
		}
	}
	return nil
}

func (a Axis) check() error {
	if len(a.Columns) == 0 || a.Len() == 0 {
		return errors.New("an axis is empty")
	}
	for _, column := range a.Columns {
		unusable := func(value string) bool { return value != "" && !json.Valid([]byte(value)) }
		if len(column.Values) != a.Len() || slices.ContainsFunc(column.Values, unusable) {
			return fmt.Errorf("the values of %q are malformed", column.Name)
		}
	}
	return nil
}
