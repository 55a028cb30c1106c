package bundle

import (
	"encoding/json"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// format2 is format 1's lines, with the processor time in each receipt, and
// verdicts by scoring version 2. A line that gains a field gets a type here
// that embeds format 1's, with that field left out when it is zero.
type format2 struct{}

func (format2) number() int { return 2 }

type (
	// planV2 hides two fields of planV1, and so has them last.
	planV2 struct {
		planV1
		Entries  []entryV2   `json:"entries,omitempty"`
		Controls []controlV2 `json:"controls,omitempty"`
	}
	entryV2 struct {
		entryV1
		Path      string `json:"path,omitempty"`
		WantsNode bool   `json:"wants_node,omitempty"`
	}
	controlV2 struct {
		entryV2
		MustPass bool `json:"must_pass"`
	}
)

func (format2) encodeLine(l line, key *record.PrivateKey) ([]byte, error) {
	return encodeLineV1(l, key)
}
func (format2) decodeLine(text []byte, exact bool) (line, error) { return decodeLineV1(text, exact) }

func (format2) encodePlan(p *plan.Plan) ([]byte, error) {
	return json.Marshal(struct {
		*plan.Plan
		Entries  []plan.Entry   `json:"entries,omitempty"`
		Controls []plan.Control `json:"controls,omitempty"`
	}{p, p.Entries, p.Controls})
}

func (format2) decodePlan(text []byte) (*plan.Plan, error) { return decodePlanAs(new(planV2), text) }

func (f format2) encodeReceipts(file receiptFile) ([]byte, error) { return encodeReceiptsV1(f, file) }
func (f format2) decodeReceipts(text []byte) (receiptFile, error) { return decodeReceiptsV1(f, text) }
