package record

// The types here are a receipt as it is stored: an in-toto statement. A released one
// never changes, so that [Receipt] and [Record] can. A later format adds only fields that
// are left out when zero, so a receipt without them is format 1's, to the byte.

const (
	statementType   = "https://in-toto.io/Statement/v1"
	predicateTypeV1 = "https://github.com/fanseal/fanseal/run-record/v1"
	subjectName     = "run-record"
)

type statement struct {
	Type    string `json:"_type"`
	Subject [1]struct {
		Name   string `json:"name"`
		Digest struct {
			SHA256 Digest `json:"sha256"`
		} `json:"digest"`
	} `json:"subject"`
	PredicateType string      `json:"predicateType"`
	Predicate     predicateV2 `json:"predicate"`
}

type predicateV2 struct {
	predicateV1
	CPUMicros      int64  `json:"cpu_us,omitempty"`
	OriginalDigest Digest `json:"original_sha256,omitzero"`
}

type predicateV1 struct {
	recordV1
	RecordDigest Digest  `json:"record_sha256"`
	Batch        BatchID `json:"batch"`
	Plan         Digest  `json:"plan_sha256"`
	Trial        int     `json:"trial"`
	Stage        Stage   `json:"stage"`
	Copy         int     `json:"copy"`
	Attempt      int     `json:"attempt"`
	Purpose      Purpose `json:"purpose"`
	Room         string  `json:"room"`
	Engine       Engine  `json:"engine"`
	Ending       Ending  `json:"ending"`
	BilledMS     int64   `json:"billed_ms,omitempty"`
}

type recordV1 struct {
	Request          Digest `json:"request_sha256"`
	Result           Digest `json:"result_sha256"`
	Unanswered       Status `json:"unanswered"`
	Provider         string `json:"provider"`
	Isolation        Tier   `json:"isolation"`
	Environment      string `json:"environment"`
	Policy           string `json:"policy"`
	SoftwareIdentity string `json:"software_identity"`
	SoftwareRuleID   string `json:"software_rule_id"`
	Instance         string `json:"instance"`
	StartedMS        int64  `json:"started_unix_ms"`
	EndedMS          int64  `json:"ended_unix_ms"`
	Session          Digest `json:"session"`
	Sequence         int    `json:"sequence"`
	Previous         Digest `json:"previous_sha256"`
}

// set fills in the whole statement from a receipt.
func (s *statement) set(r *Receipt) *statement {
	s.Type, s.PredicateType = statementType, predicateTypeV1
	s.Subject[0].Name, s.Subject[0].Digest.SHA256 = subjectName, r.RecordDigest
	s.Predicate = predicateV2{predicateV1{
		recordV1(r.Record), r.RecordDigest, r.Batch, r.Plan, r.Trial, r.Stage, r.Copy, r.Attempt, r.Purpose, r.Room, r.Engine, r.Ending, r.BilledMS,
	}, r.CPUMicros, r.OriginalDigest}
	return s
}

// receipt uses no field names on purpose: a new field of Receipt is a compile error here.
func (p *predicateV2) receipt() *Receipt {
	return &Receipt{Record(p.recordV1), p.RecordDigest, p.Batch, p.Plan, p.Trial, p.Stage, p.Copy, p.Attempt, p.Purpose, p.Room, p.Engine, p.Ending, p.BilledMS, p.CPUMicros, p.OriginalDigest}
}
