package analysis

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
)

var differences = []struct{ a, b, want string }{
	{`{"a":[1,{"b":2}]}`, `{"a":[1,{"b":"2"}]}`, `$.a[1].b | 2 | "2" | `},
	{"log\n{\"x\":1}\nend", "log\n{\"x\":1.0000000000000004}\nend", "$.x | 1 | 1.0000000000000004 | 2 units in the last place apart"},
	{"{\n \"a b\": [[], {}, 0]\n}", "{\n \"a b\": [[], {}, -0]\n}", `$["a b"][2] | 0 | -0 | the same number, written differently`},
	{`-5e-324`, `5e-324`, "$ | -5e-324 | 5e-324 | 2 units in the last place apart"},
	{`-1.7976931348623157e308`, `1.7976931348623157e308`, "$ | -1.7976931348623157e308 | 1.7976931348623157e308 | "},
	{`1`, `3`, "$ | 1 | 3 | 2 apart"},
	{`9007199254740993`, `9007199254740992`, "$ | 9007199254740993 | 9007199254740992 | 1 apart"},
	{`0.5`, `2`, "$ | 0.5 | 2 | 1.5 apart, or 0.75 of the larger"},
	{`{"a":1,"b":2}`, `{"b":2,"a":1}`, `$ | the key "a" | the key "b" | `},
	{`{"":{"a":"a"}}`, `{"":{"a":"a","b":1}}`, `$[""] | the end of the object | the key "b" | `},
	{`[1]`, `[1,[2]]`, "$[1] | the end of the array | an array | "},
	{"[\"\xff\"]", "[\"\xfe\"]", `$[0] | "\xff" | "\xfe" | `},
	{`{"a": 1}`, `{"a":1}`, " |  |  | "},
	{"é", "è", " |  |  | "},
	{"same\n", "same\nmore", " |  |  | "},
}

func TestDifferenceInJSON(t *testing.T) {
	for _, c := range differences {
		var d Difference
		d.locateInText([2]string{c.a, c.b})
		if got := strings.Join([]string{d.Path, d.Sides[0].Value, d.Sides[1].Value, d.Distance}, " | "); got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

func TestAMissingFileDiffersFromAnEmptyOne(t *testing.T) {
	with := &record.Result{Artifacts: []record.File{{Path: "out.txt"}}}
	if d := compareFiles(&record.Result{}, with); d == nil || d.In != "the file out.txt" || !d.Sides[0].Lacks {
		t.Errorf("got %+v", d)
	}
	if d := compareFiles(with, with); d != nil {
		t.Errorf("an answer differs from itself: %+v", d)
	}
}

func FuzzDifference(f *testing.F) {
	for _, c := range differences {
		f.Add(c.a, c.b)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == b {
			return
		}
		var d Difference
		d.locateInText([2]string{a, b})
		if a[:d.Offset] != b[:d.Offset] || d.Sides[0].Byte == d.Sides[1].Byte {
			t.Errorf("byte %d is not the first to differ", d.Offset)
		}
		for i, text := range []string{a, b} {
			s := d.Sides[i]
			if around := strings.TrimPrefix(s.Before, "…") + s.At + strings.TrimSuffix(s.After, "…"); !strings.Contains(text, around) {
				t.Errorf("%q is not in %q", around, text)
			}
		}
	})
}
