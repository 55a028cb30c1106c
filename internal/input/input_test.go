package input_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
)

func parse(text string) (*input.Node, error) {
	return input.Parse(input.Text{File: "f.yaml", Content: text})
}

func asJSON(text string) (string, error) {
	node, err := parse(text)
	if err != nil {
		return "", err
	}
	return node.JSON()
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"[no, yes, on, off, y, N]":                    `["no","yes","on","off","y","N"]`,
		"[true, False, TRUE, tRUE, ~, null, NULL]":    `[true,false,true,"tRUE",null,null,null]`,
		"[010, 0o10, 0x1F, 0b11, 1_000, 1:30, -0x1]":  `[10,8,31,"0b11","1_000","1:30","-0x1"]`,
		"[2026-01-02, 2026-01-02T03:04:05Z, 1.2.3]":   `["2026-01-02","2026-01-02T03:04:05Z","1.2.3"]`,
		"[+1, -0.0, .5, 5., 1e3, 1E-7, 1e21, '1', e]": `[1,-0.0,0.5,5.0,1000.0,1e-7,1e+21,"1","e"]`,
		`[!!str 1, !!float 1, !!int "2", !!null ~]`:   `["1",1.0,2,null]`,
		"a: |\n  5\nb: >-\n  x\n  y\n":                `{"a":"5\n","b":"x y"}`,
		"a: x\u2028 y\nb: 'p \u0085q' # \u2029 c: d":  `{"a":"x\u2028 y","b":"p ` + "\u0085" + `q"}`,
		"%YAML 1.2\n---\n1: 2\n...\n---\n":            `{"1":2}`,
		"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}":       `{"a":{"x":1,"y":2},"b":{"y":3,"x":1}}`,
		"a: &a {x: 1}\nb: {<<: [*a, {x: 2, z: 3}]}":   `{"a":{"x":1},"b":{"x":1,"z":3}}`,
		"{\n\t\"a\": \"\\ud83d\\ude00\\/\"}":          `{"a":"😀/"}`,
		"# nothing":                                   `null`,
	} {
		if got, err := asJSON(text); err != nil || got != want {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string][]string{
		"a: 1\nb: 2\na: 3":                  {"f.yaml:3:", `"a" is repeated from line 1`},
		"{\"a\": 1,\n\"a\": 2}":             {"f.yaml:2:", "repeated from line 1"},
		"a: 1\nb:\n\t- 2":                   {"f.yaml:3:", "not tabs"},
		"a: 1\nb: [1, 2\nc: 3":              {"f.yaml:2:", "close the bracket"},
		"a: 1\nb: *.js":                     {"f.yaml:2:", "quotes"},
		"a: 1\nb: *c":                       {"f.yaml:2:", "no anchor"},
		"a: 1\nb: &b [*b]":                  {"f.yaml:2:", "holds it"},
		"a: 1\nb: \"C:\\docs\"":             {"f.yaml:2:", "single quotes"},
		"a: 1\nb: \x1b[31m":                 {"f.yaml:2:", "control character"},
		"a: 1\nb:\u00a02\nc: 3":             {"f.yaml:2:", "no-break space"},
		"a: 1\n---\nb: 2":                   {"f.yaml:3:", "second document"},
		"a: 1\nb: !include x":               {"f.yaml:2:", "unknown tag"},
		"a: 1\nb: !!set {x}":                {"f.yaml:2:", "unknown tag"},
		"a: 1\nb: !!int x":                  {"f.yaml:2:", "remove the tag"},
		"a: 1\nb: {{x}}":                    {"f.yaml:2:", "a key cannot be"},
		"a: 1\n<<: 2":                       {"f.yaml:2:", "alias of a map"},
		"a: 1\nb: [.inf]":                   {"f.yaml:2:", "finite"},
		`["\ud83d"]`:                        {"f.yaml:1:", "surrogate"},
		"a:\n " + strings.Repeat("- ", 100): {"f.yaml:2:", "limit of 64"},
		strings.Repeat("[", 99) + strings.Repeat("]", 99): {"f.yaml:1:", "limit of 64"},
	} {
		_, err := asJSON(text)
		inputtest.WantError(t, err, want...)
	}
	_, err := input.Parse(input.Text{File: "f.json", Content: "{\n\"a\": 1,\n}"})
	inputtest.WantError(t, err, "f.json:3:", "trailing commas")
}

func TestCanonical(t *testing.T) {
	for text, want := range map[string]string{
		"1.0": "1.0", "1e0": "1.0", "100e-2": "1.0", "0e999": "0.0", "-0": "0", "0x1E": "30", "1e23": "1e+23", "5e-324": "5e-324", "1e-10": "1e-10",
		"0.10000000000000001": "0.1", "1.000000000000000056e-01": "0.1", "0.30000000000000004": "0.30000000000000004",
		"9007199254740992": "9007199254740992", "18446744073709551616": "18446744073709551616",
	} {
		if got, err := input.Canonical(text); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{
		"9007199254740993", "9007199254740993.0", "0x20000000000001", "18446744073709552000",
		"3.14159265358979323846", "1e400", "1e-400", "1.2345e-323", "1e99999999999999999999",
	} {
		_, err := input.Canonical(text)
		inputtest.WantError(t, err, "a double cannot hold "+text)
	}
}

func TestEveryDoubleHasOneTextThatReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		value := math.Float64frombits(random.Uint64())
		if math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		want := input.AsFloat(string(input.AppendFloat(nil, value)))
		if back, err := strconv.ParseFloat(want, 64); err != nil || back != value || !json.Valid([]byte(want)) {
			t.Fatalf("%v was written as %s", value, want)
		}
		for _, text := range []string{want, strconv.FormatFloat(value, 'e', -1, 64), strconv.FormatFloat(value, 'e', 18, 64)} {
			if got, err := input.Canonical(text); err != nil || got != want {
				t.Fatalf("%s gave %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestSizesAndTimes(t *testing.T) {
	size, span := input.Size(1, 1<<40), input.Milliseconds(3_600_000)
	for _, c := range []struct {
		read input.Reader[int64]
		// want is 0 for a text that is refused.
		want map[string]int64
	}{
		{size, map[string]int64{
			"1024": 1024, "5B": 5, "1KiB": 1024, "1 kb": 1000, "256MiB": 256 << 20, "256Mi": 256 << 20, "512m": 512 << 20,
			"1.5GiB": 3 << 29, "2GB": 2e9, "1TiB": 1 << 40, "2TiB": 0, "0": 0, "-1MiB": 0, "MiB": 0, "1,5GiB": 0, "[1]": 0,
		}},
		{span, map[string]int64{"500ms": 500, "1.5 s": 1500, "1m30s": 90_000, "1h": 3_600_000, "2h": 0, "10": 0, "0s": 0, "1us": 0}},
	} {
		for text, want := range c.want {
			node, err := parse(text)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := c.read(node); got != want || (err != nil) != (want == 0) {
				t.Errorf("%s gave %d, %v; want %d", text, got, err, want)
			}
		}
	}
}

func TestNearest(t *testing.T) {
	keys := []string{"program", "parameters", "seeds", "min_isolation", "kp"}
	for word, want := range map[string]string{
		"parametrs": "parameters", "params": "parameters", "seed": "seeds", "Program": "program", "porgram": "program",
		"isolation": "min_isolation", "pk": "kp", "colour": "",
	} {
		if got := input.Nearest(word, keys); got != want {
			t.Errorf("%q gave %q, want %q", word, got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	for data, want := range map[string]input.Text{
		"a\ncaf\xe9 \x80\n":                      {Content: "a\ncafé €\n", Guessed: 2},
		"\xff\xfe\x00\x00a\x00\x00\x00":          {Content: "a"},
		"\x00a\x00b":                             {Content: "ab"},
		"\xef\xbb\xbf\xef\xbb\xbfa\r\r\nb\r\x1a": {Content: "a\nb\n"},
	} {
		if got, err := input.Decode("", []byte(data)); err != nil || got != want {
			t.Errorf("%q gave %+v, %v; want %+v", data, got, err, want)
		}
	}
	for data, want := range map[string]string{"PK\x03\x04": "workbook", "abc\nd\x00": "f:2: a zero byte", "```yaml\n": "Markdown"} {
		_, err := input.Decode("f", []byte(data))
		inputtest.WantError(t, err, want)
	}
}

func TestMissingFileSuggestsANeighbour(t *testing.T) {
	folder := inputtest.Write(t, inputtest.Files{"sweep.yaml": ""})
	_, _, err := input.Load(filepath.Join(folder, "sweep.yml"))
	inputtest.WantError(t, err, `did you mean "sweep.yaml"?`)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not wrap fs.ErrNotExist", err)
	}
}

func TestErrorsEscapeWhatTerminalsObey(t *testing.T) {
	err := input.Place{File: "a\x1b[2J", Line: 3}.Errorf("%s", "b\n\u202e\xff\u009b é")
	if want := `a\x1b[2J:3: b\n\u202e\xff\u009b é`; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

// FuzzParse holds the JSON reader to encoding/json, and both readers to their own output.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a [1, {b: 0x1f}]\nc: {<<: {d: *a}}", `{"a": [1e3, "\u00e9\n", null, {}], "": -0.5}`, "1-2 [] \"x\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		text, err := input.Decode("f.yaml", []byte(data))
		if err != nil {
			return
		}
		for node, err := range input.JSONLines(text) {
			if node == nil && err == nil {
				t.Fatal("JSONLines gave neither a value nor an error")
			}
		}
		got, err := asJSON(text.Content)
		if err != nil {
			inputtest.WantError(t, err, "f.yaml:")
			return
		}
		if again, err := asJSON(got); err != nil || again != got {
			t.Fatalf("%s read back as %s, %v", got, again, err)
		}
		var theirs, ours any
		if json.Unmarshal([]byte(text.Content), &theirs) == nil && (json.Unmarshal([]byte(got), &ours) != nil || !reflect.DeepEqual(ours, theirs)) {
			t.Fatalf("read as %s", got)
		}
	})
}
