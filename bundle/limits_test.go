package bundle

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

// FuzzMeasure compares measure with a decoder: it may never count fewer items than are decoded.
func FuzzMeasure(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":"],\"[","c":[[],{}]},"\u005c"]}`, `["\\",2]`, `[`, `"\u`, strings.Repeat("[", 70) + "1" + strings.Repeat("]", 70)} {
		f.Add([]byte(seed))
	}
	var count func(value any) int
	count = func(value any) (items int) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				items += 1 + count(item)
			}
		case map[string]any:
			for _, field := range value {
				items += count(field)
			}
		}
		return items
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		items, _, _ := measure(text)
		var value any
		if json.Unmarshal(text, &value) != nil || bytes.Contains(text, []byte(`"values":[`)) || bytes.Contains(text, []byte(`"seeds":[`)) {
			return
		}
		if decoded := count(value); items < decoded {
			t.Errorf("%d items were measured, and %d decoded", items, decoded)
		}
	})
}

func TestAPlanMayBeDenseInItsValuesAndCalls(t *testing.T) {
	repeat := func(item string) string { return strings.Repeat(item+",", 100_000) + item }
	for _, manifest := range []string{
		`"seeds":[` + repeat(`"1"`) + `]`,
		`"columns":[{"name":"a","values":[` + repeat(`""`) + `]}]`,
		`"calls":[` + repeat(`{"kind":"project","steps":["w"]}`) + `]`,
		`"calls":[` + repeat(`{"kind":"project","files":[{"path":"a","parts":[{}]}]}`) + `]`,
	} {
		if err := checkShape([]byte(`{"type":"plan","plan":{` + manifest + `}}`)); err != nil {
			t.Errorf("%.50s: %v", manifest, err)
		}
	}
}
