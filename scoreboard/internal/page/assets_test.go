package page

import (
	"testing"

	"github.com/fanseal/fanseal/record"
)

func TestIntegrity(t *testing.T) {
	if got := integrity(record.Sum(nil)); got != "sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=" {
		t.Errorf("got %s", got)
	}
}
