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

// The JSON names of a [plan.Plan] never change, so they carry it to and from planV1.
// A plan that uses a later field is refused when the writer decodes it again.
func (format1) encodePlan(p *plan.Plan) ([]byte, error) { return json.Marshal(p) }

func (format1) decodePlan(text []byte) (*plan.Plan, error) { return decodePlanAs(new(planV1), text) }

func decodePlanAs(stored any, text []byte) (*plan.Plan, error) {
	if err := json.Unmarshal(text, stored); err != nil {
		return nil, fmt.Errorf("the plan is unreadable: %w", err)
	}
	if !encodesTo(stored, text) {
		return nil, errEncoding
	}
	p := &plan.Plan{Sources: plan.Sources{}}
	return p, json.Unmarshal(text, p)
}
