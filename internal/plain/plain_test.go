package plain_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

var samples = []struct{ in, text, block string }{
	{"", "", ""},
	{`kp=5 C:\new é 世界 👩‍🔬 �`, `kp=5 C:\new é 世界 👩‍🔬 �`, `kp=5 C:\new é 世界 👩‍🔬 �`},
	{"a\r\n\tb", `a\r\n\tb`, "a\\r\n\tb"},
	{"\x1b[2J\x00\x7f", `\x1b[2J\x00\x7f`, `\x1b[2J\x00\x7f`},
	{"\u009b and \x9b", `\u009b and \x9b`, `\u009b and \x9b`},
	{"caf\xff\xe4\xb8", `caf\xff\xe4\xb8`, `caf\xff\xe4\xb8`},
	{"\u202egnp\u2066\u2028\U000e0041", `\u202egnp\u2066\u2028\U000e0041`, `\u202egnp\u2066\u2028\U000e0041`},
}

func TestTextAndBlock(t *testing.T) {
	for _, s := range samples {
		if text, block := plain.Text(s.in), plain.Block(s.in); text != s.text || block != s.block {
			t.Errorf("%q became %q and %q, want %q and %q", s.in, text, block, s.text, s.block)
		}
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	for limit, want := range []string{"…", "a…", "a…", "a…", "a世…", "a世b"} {
		if got := plain.Clip("a世b", limit); got != want {
			t.Errorf("at %d bytes: %q, want %q", limit, got, want)
		}
	}
}

func TestWordSurvivesTheShell(t *testing.T) {
	bash := need.Program(t, "bash")
	for _, word := range []string{"", "runs/a.jsonl", "my bundle", "it's", "$(echo no)`echo no`;*", "~", "a\nb\x1b\xff7'", "\u202e"} {
		quoted := plain.Word(word)
		out, err := exec.CommandContext(t.Context(), bash, "-c", "printf '[%s]' "+quoted).Output()
		if err != nil || string(out) != "["+word+"]" || plain.Text(quoted) != quoted {
			t.Errorf("%q as %q came back as %q, %v", word, quoted, out, err)
		}
	}
}

func FuzzNothingHiddenGetsThrough(f *testing.F) {
	for _, s := range samples {
		f.Add(s.in)
	}
	unsafe := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	f.Fuzz(func(t *testing.T, in string) {
		if text := plain.Text(in); !utf8.ValidString(text) || strings.ContainsFunc(text, unsafe) || plain.Text(text) != text {
			t.Errorf("Text gave %q", text)
		}
		encoded, err := json.Marshal(in)
		if err != nil {
			t.Fatal(err)
		}
		var back string
		safe := plain.AppendJSON(nil, encoded)
		if err := json.Unmarshal(safe, &back); err != nil || back != string([]rune(in)) || strings.ContainsFunc(string(safe), unsafe) {
			t.Errorf("AppendJSON gave %q, %v", safe, err)
		}
	})
}
