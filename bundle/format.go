package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A format converts between one version's stored bytes and the values that the
// rest of fanseal uses. It decodes only the exact bytes that it would encode,
// so no other reader can find more in them than this one did.
type format interface {
	number() int
	// encodeLine signs a run's receipt. It leaves out prev and sig, which depend on the lines before.
	encodeLine(l line, key *record.PrivateKey) ([]byte, error)
	// decodeLine saves time on a line that is already trusted, if exact is false.
	decodeLine(text []byte, exact bool) (line, error)
	encodePlan(p *plan.Plan) ([]byte, error)
	decodePlan(text []byte) (*plan.Plan, error)
	encodeReceipts(file receiptFile) ([]byte, error)
	decodeReceipts(text []byte) (receiptFile, error)
}

// formats are in order, from format 1.
var formats = []format{format1{}, format2{}}

// formatFor returns the one format that may hold a plan. A plan whose scoring
// version is unknown gets the nearest, and is refused by its own check.
func formatFor(p *plan.Plan) format { return formats[min(max(p.Scoring.Version, 1), len(formats))-1] }

// formatOf picks the format that a bundle's first line, or a receipt file, names.
// It assumes nothing else of the text, so that a later format is not taken for damage.
func formatOf(text []byte) (format, error) {
	var first struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(text, &first) != nil {
		first.Format = 0 // the format's own decoder says what is wrong
	}
	if first.Format > len(formats) {
		return nil, fmt.Errorf("this is format %d, and this version reads up to format %d: %w", first.Format, len(formats), ErrNewerFormat)
	}
	return formats[max(first.Format, 1)-1], nil
}

var errEncoding = errors.New("the line is not encoded as fanseal writes it")

func encodesTo(stored any, text []byte) bool {
	encoded, err := json.Marshal(stored)
	return err == nil && bytes.Equal(encoded, text)
}

// each converts a list. A nil list stays nil, since JSON tells it from an empty one.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = convert(list[i])
	}
	return converted
}

// optional converts a value that may be absent.
func optional[From, To any](value *From, convert func(From) To) *To {
	if value == nil {
		return nil
	}
	return new(convert(*value))
}
