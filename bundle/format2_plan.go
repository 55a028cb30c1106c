package bundle

import (
	"encoding/json"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Format 2's plan. A plan's digest is that of its encoding as planV2.
type (
	planV2 struct {
		planV1
		Fresh        plan.Fresh  `json:"fresh,omitempty"`
		Search       *searchV2   `json:"search,omitempty"`
		OtherMetrics []metricV1  `json:"other_metrics,omitempty"`
		Suite        *suiteV2    `json:"suite,omitempty"`
		Entries      []entryV2   `json:"entries,omitempty"`
		Controls     []controlV2 `json:"controls,omitempty"`
		Program      *stageV2    `json:"program,omitempty"`
		Task         *taskV2     `json:"task,omitempty"`
		Checker      *stageV2    `json:"checker,omitempty"`
		Agree        agreeV2     `json:"agree"`
	}
	suiteV2 struct {
		Format      string      `json:"format"`
		Problems    []problemV2 `json:"problems"`
		Entrants    []entrantV2 `json:"entrants,omitempty"`
		PassAt      []int       `json:"pass_at,omitempty"`
		DeclineCode int         `json:"decline_code,omitempty"`
	}
	problemV2 struct {
		sourceV2
		Unsupported string       `json:"unsupported,omitempty"`
		Parts       []partV1     `json:"parts,omitempty"`
		Before      []templateV2 `json:"before,omitempty"`
		After       []templateV2 `json:"after,omitempty"`
		SessionMS   int64        `json:"session_ms,omitempty"`
	}
	entrantV2 struct {
		Name      string `json:"name"`
		Reference bool   `json:"reference,omitempty"`
	}
	searchV2 struct {
		Method     plan.Method   `json:"method,omitempty"`
		Seed       int64         `json:"seed,omitempty"`
		Candidates int           `json:"candidates,omitempty"`
		Space      []dimensionV2 `json:"space,omitempty"`
		Halving    []rungV2      `json:"halving,omitempty"`
		Confirm    confirmV2     `json:"confirm,omitzero"`
	}
	dimensionV2 struct {
		Path         []string  `json:"path"`
		Distribution string    `json:"distribution"`
		Arguments    []float64 `json:"arguments,omitempty"`
		Step         float64   `json:"step,omitempty"`
		Values       []string  `json:"values,omitempty"`
	}
	rungV2 struct {
		Candidates int `json:"candidates"`
		Seeds      int `json:"seeds"`
	}
	confirmV2 struct {
		Top   int      `json:"top"`
		Seeds []string `json:"seeds"`
	}
	sourceV2 struct {
		sourceV1
		Executable bool `json:"executable,omitempty"`
		Large      bool `json:"large,omitempty"`
	}
	entryV2 struct {
		sourceV2
		Labels    []labelV1    `json:"labels,omitempty"`
		Parts     []partV1     `json:"parts,omitempty"`
		Calls     []templateV2 `json:"calls,omitempty"`
		First     *templateV2  `json:"first,omitempty"`
		Path      string       `json:"path,omitempty"`
		WantsNode bool         `json:"wants_node,omitempty"`
		Problem   int          `json:"problem,omitempty"`
		Entrant   int          `json:"entrant,omitempty"`
		Sample    int          `json:"sample,omitempty"`
		Mode      string       `json:"mode,omitempty"`
	}
	controlV2 struct {
		entryV2
		MustPass bool `json:"must_pass"`
	}
	stageV2 struct {
		Language record.Language `json:"language"`
		Main     sourceV2        `json:"main,omitzero"`
		Files    []sourceV2      `json:"files,omitempty"`
		Template templateV2      `json:"template"`
	}
	taskV2 struct {
		Image     string     `json:"image,omitempty"`
		Workdir   string     `json:"workdir"`
		Files     []sourceV2 `json:"files,omitempty"`
		Setup     []string   `json:"setup,omitempty"`
		Outputs   []string   `json:"outputs,omitempty"`
		SessionMS int64      `json:"session_ms"`
		System    bool       `json:"system,omitempty"`
		Lasting   bool       `json:"lasting,omitempty"`
	}
	templateV2 struct {
		Kind      record.Kind      `json:"kind"`
		Code      []partV1         `json:"code,omitempty"`
		Files     []fileTemplateV2 `json:"files,omitempty"`
		Steps     []string         `json:"steps,omitempty"`
		Artifacts []string         `json:"artifacts,omitempty"`
		Argv      []string         `json:"argv,omitempty"`
		Env       []string         `json:"env,omitempty"`
		Folders   []string         `json:"folders,omitempty"`
		Outputs   []string         `json:"outputs,omitempty"`
		TimeMS    int64            `json:"time_ms,omitempty"`
		User      string           `json:"user,omitempty"`
		Sandbox   *sandboxV2       `json:"sandbox,omitempty"`
		Folder    string           `json:"folder,omitempty"`
		Process   string           `json:"process,omitempty"`
	}
	fileTemplateV2 struct {
		fileTemplateV1
		Digest     record.Digest `json:"sha256,omitzero"`
		Size       int64         `json:"size,omitempty"`
		Executable bool          `json:"executable,omitempty"`
	}
	agreeV2 struct {
		agreeV1
		Compare plan.Compare `json:"compare,omitempty"`
		RTol    float64      `json:"rtol,omitempty"`
		ATol    float64      `json:"atol,omitempty"`
	}
)

// encodePlan puts last, as planV2 does, the fields that hide planV1's.
func (format2) encodePlan(p *plan.Plan) ([]byte, error) {
	return json.Marshal(struct {
		*plan.Plan
		Entries  []plan.Entry   `json:"entries,omitempty"`
		Controls []plan.Control `json:"controls,omitempty"`
		Program  *plan.Stage    `json:"program,omitempty"`
		Task     *plan.Task     `json:"task,omitempty"`
		Checker  *plan.Stage    `json:"checker,omitempty"`
		Agree    plan.Agree     `json:"agree"`
	}{p, p.Entries, p.Controls, p.Program, p.Task, p.Checker, p.Agree})
}

func (format2) decodePlan(text []byte) (*plan.Plan, error) { return decodePlanAs(new(planV2), text) }
