package mark

import (
	"slices"
	"strings"
	"testing"
)

// FuzzScanner checks that, wherever the stream is cut, the data before a mark
// comes through exactly and the mark is found.
func FuzzScanner(f *testing.F) {
	prefix := Prefix("T")
	for _, data := range []string{"", "plain\n", "\x1e", "\x1eT", prefix, prefix + "other\n", prefix + strings.Repeat("x", 100)} {
		f.Add(data, uint8(0))
		f.Add(data, uint8(200))
	}
	f.Fuzz(func(t *testing.T, data string, cut uint8) {
		const end = "the end"
		if strings.Contains(data, end) {
			return
		}
		var got []byte
		marks := 0
		scanner := NewScanner("T", func(part []byte) { got = append(got, part...) }, func(words string) bool {
			if words == end {
				marks++
			}
			return words == end
		})
		for part := range slices.Chunk([]byte(data+prefix+end+"\n"), int(cut)+1) {
			scanner.Scan(part)
		}
		if string(got) != data || marks != 1 {
			t.Errorf("%q came through as %q, with %d marks", data, got, marks)
		}
	})
}
