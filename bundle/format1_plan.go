package bundle

import (
	"encoding/json"
	"fmt"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format 1's plan. A plan's digest is that of its encoding as planV1.
type (
	planV1 struct {
		Name          string      `json:"name"`
		Mode          plan.Mode   `json:"mode"`
		Entries       []entryV1   `json:"entries,omitempty"`
		CandidateAxes []axisV1    `json:"candidate_axes,omitempty"`
		ScenarioAxes  []axisV1    `json:"scenario_axes,omitempty"`
		Seeds         []string    `json:"seeds,omitempty"`
		Controls      []controlV1 `json:"controls,omitempty"`
		Program       *stageV1    `json:"program,omitempty"`
		Task          *taskV1     `json:"task,omitempty"`
		Checker       *stageV1    `json:"checker,omitempty"`
		Math          plan.Math   `json:"math,omitempty"`
		Runtime       int         `json:"runtime,omitempty"`
		Scoring       scoringV1   `json:"scoring"`
		Agree         agreeV1     `json:"agree"`
		MinIsolation  record.Tier `json:"min_isolation"`
		Limits        limitsV1    `json:"limits"`
	}
	axisV1 struct {
		Columns []columnV1 `json:"columns"`
	}
	columnV1 struct {
		Name   string   `json:"name"`
		Values []string `json:"values"`
	}
	sourceV1 struct {
		Name   string        `json:"name"`
		Digest record.Digest `json:"sha256"`
	}
	entryV1 struct {
		sourceV1
		Labels []labelV1    `json:"labels,omitempty"`
		Parts  []partV1     `json:"parts,omitempty"`
		Calls  []templateV1 `json:"calls,omitempty"`
		First  *templateV1  `json:"first,omitempty"`
	}
	labelV1 struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	controlV1 struct {
		entryV1
		MustPass bool `json:"must_pass"`
	}
	stageV1 struct {
		Language record.Language `json:"language"`
		Main     sourceV1        `json:"main,omitzero"`
		Files    []sourceV1      `json:"files,omitempty"`
		Template templateV1      `json:"template"`
	}
	taskV1 struct {
		Image     string     `json:"image,omitempty"`
		Workdir   string     `json:"workdir"`
		Files     []sourceV1 `json:"files,omitempty"`
		Setup     []string   `json:"setup,omitempty"`
		Outputs   []string   `json:"outputs,omitempty"`
		SessionMS int64      `json:"session_ms"`
	}
	templateV1 struct {
		Kind      record.Kind      `json:"kind"`
		Code      []partV1         `json:"code,omitempty"`
		Files     []fileTemplateV1 `json:"files,omitempty"`
		Steps     []string         `json:"steps,omitempty"`
		Artifacts []string         `json:"artifacts,omitempty"`
	}
	fileTemplateV1 struct {
		Path  string   `json:"path"`
		Parts []partV1 `json:"parts"`
	}
	partV1 struct {
		Source record.Digest `json:"source,omitzero"`
		Text   record.Bytes  `json:"text,omitempty"`
		Slot   plan.Slot     `json:"slot,omitempty"`
	}
	scoringV1 struct {
		Version int      `json:"version"`
		Pass    string   `json:"pass,omitempty"`
		Metric  metricV1 `json:"metric,omitzero"`
	}
	metricV1 struct {
		Name   string      `json:"name"`
		Goal   plan.Goal   `json:"goal"`
		Reduce plan.Reduce `json:"reduce"`
	}
	agreeV1 struct {
		Copies   int           `json:"copies"`
		DifferBy plan.DifferBy `json:"differ_by"`
	}
	limitsV1 struct {
		TimeMS      int64 `json:"time_ms"`
		MemoryBytes int64 `json:"memory_bytes"`
		OutputBytes int64 `json:"output_bytes"`
	}
)

func (format1) encodePlan(p *plan.Plan) ([]byte, error) {
	return json.Marshal(&planV1{
		Name: p.Name, Mode: p.Mode, Entries: each(p.Entries, toEntryV1),
		CandidateAxes: each(p.CandidateAxes, toAxisV1), ScenarioAxes: each(p.ScenarioAxes, toAxisV1), Seeds: p.Seeds,
		Controls: each(p.Controls, func(c plan.Control) controlV1 { return controlV1{toEntryV1(c.Entry), c.MustPass} }),
		Program:  optional(p.Program, toStageV1), Task: optional(p.Task, toTaskV1), Checker: optional(p.Checker, toStageV1),
		Scoring: scoringV1{p.Scoring.Version, p.Scoring.Pass, metricV1(p.Scoring.Metric)},
		Math:    p.Math, Runtime: p.Runtime, Agree: agreeV1(p.Agree), MinIsolation: p.MinIsolation, Limits: limitsV1(p.Limits),
	})
}

func (format1) decodePlan(text []byte) (*plan.Plan, error) {
	var p planV1
	if err := json.Unmarshal(text, &p); err != nil {
		return nil, fmt.Errorf("the plan is unreadable: %w", err)
	}
	if !encodesTo(&p, text) {
		return nil, errEncoding
	}
	return &plan.Plan{
		Name: p.Name, Mode: p.Mode, Entries: each(p.Entries, entryV1.live), Sources: plan.Sources{},
		CandidateAxes: each(p.CandidateAxes, axisV1.live), ScenarioAxes: each(p.ScenarioAxes, axisV1.live), Seeds: p.Seeds,
		Controls: each(p.Controls, func(c controlV1) plan.Control { return plan.Control{Entry: c.live(), MustPass: c.MustPass} }),
		Program:  optional(p.Program, stageV1.live), Task: optional(p.Task, taskV1.live), Checker: optional(p.Checker, stageV1.live),
		Scoring: plan.Scoring{Version: p.Scoring.Version, Pass: p.Scoring.Pass, Metric: plan.Metric(p.Scoring.Metric)},
		Math:    p.Math, Runtime: p.Runtime, Agree: plan.Agree(p.Agree), MinIsolation: p.MinIsolation, Limits: plan.Limits(p.Limits),
	}, nil
}

func toSourceV1(s plan.Source) sourceV1 { return sourceV1(s) }
func (s sourceV1) live() plan.Source    { return plan.Source(s) }

func toPartV1(p plan.Part) partV1 { return partV1(p) }
func (p partV1) live() plan.Part  { return plan.Part(p) }

func toAxisV1(a plan.Axis) axisV1 {
	return axisV1{each(a.Columns, func(c plan.Column) columnV1 { return columnV1(c) })}
}

func (a axisV1) live() plan.Axis {
	return plan.Axis{Columns: each(a.Columns, func(c columnV1) plan.Column { return plan.Column(c) })}
}

func toEntryV1(e plan.Entry) entryV1 {
	labels := each(e.Labels, func(l plan.Param) labelV1 { return labelV1(l) })
	return entryV1{sourceV1(e.Source), labels, each(e.Parts, toPartV1), each(e.Calls, toTemplateV1), optional(e.First, toTemplateV1)}
}

func (e entryV1) live() plan.Entry {
	return plan.Entry{
		Source: plan.Source(e.sourceV1), Labels: each(e.Labels, func(l labelV1) plan.Param { return plan.Param(l) }),
		Parts: each(e.Parts, partV1.live), Calls: each(e.Calls, templateV1.live), First: optional(e.First, templateV1.live),
	}
}

func toStageV1(s plan.Stage) stageV1 {
	return stageV1{s.Language, sourceV1(s.Main), each(s.Files, toSourceV1), toTemplateV1(s.Template)}
}

func (s stageV1) live() plan.Stage {
	return plan.Stage{Language: s.Language, Main: s.Main.live(), Files: each(s.Files, sourceV1.live), Template: s.Template.live()}
}

func toTaskV1(t plan.Task) taskV1 {
	return taskV1{t.Image, t.Workdir, each(t.Files, toSourceV1), t.Setup, t.Outputs, t.SessionMS}
}

func (t taskV1) live() plan.Task {
	return plan.Task{Image: t.Image, Workdir: t.Workdir, Files: each(t.Files, sourceV1.live), Setup: t.Setup, Outputs: t.Outputs, SessionMS: t.SessionMS}
}

func toTemplateV1(t plan.Template) templateV1 {
	files := each(t.Files, func(f plan.FileTemplate) fileTemplateV1 { return fileTemplateV1{f.Path, each(f.Parts, toPartV1)} })
	return templateV1{t.Kind, each(t.Code, toPartV1), files, t.Steps, t.Artifacts}
}

func (t templateV1) live() plan.Template {
	files := each(t.Files, func(f fileTemplateV1) plan.FileTemplate {
		return plan.FileTemplate{Path: f.Path, Parts: each(f.Parts, partV1.live)}
	})
	return plan.Template{Kind: t.Kind, Code: each(t.Code, partV1.live), Files: files, Steps: t.Steps, Artifacts: t.Artifacts}
}
