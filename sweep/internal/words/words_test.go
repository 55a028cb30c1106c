package words_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep/internal/words"
)

var splits = map[string][]string{
	" \n":                          nil,
	" a\t b\n":                     {"a", "b"},
	`a'b c'"d e" '' f\ g`:          {"ab cd e", "", "f g"},
	`'"$A\' "'\"\$A\\\n" \| \$A`:   {`"$A\`, `'"$A\\n`, "|", "$A"},
	`${a b} "x${c}" '${d}' $${e;}`: {"${a b}", "x${c}", "${d}", "$${e;}"},
	"a \\\nb \\ c\n  d\n-e":        {"a", "b", "c", "d", "-e"},
	`a#b c~ 5$ --only=*.csv [1]`:   {"a#b", "c~", "5$", "--only=*.csv", "[1]"},
}

func TestSplit(t *testing.T) {
	for line, want := range splits {
		if got, err := words.Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestWhatNeedsAShellIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"a|b":        "| does nothing; put the line in a script",
		"a && b":     "&& does nothing",
		"a; b":       "; does nothing",
		"a < in":     "< does nothing",
		"a 2>&1":     "> writes no file",
		"a $kp":      "$kp is not filled in; write ${kp}",
		`a "x$HOME"`: "$HOME is not filled in",
		`a "$@"`:     "write ${args}",
		"a $(b)":     "$( starts nothing",
		"a \"`b`\"":  "` starts nothing",
		"a d/*.csv":  "* would reach the program as it is",
		"a ~/b":      "~ would reach",
		"a # b":      "# would reach",
		"a\nb":       "a second command",
		"a 'b":       "a ' is never closed",
		`a "b\"`:     `a " is never closed`,
		`a\`:         "ends in a backslash",
	} {
		_, err := words.Split(line)
		inputtest.WantError(t, err, want)
	}
}

// Any line is split or refused, and any text in quotes is one word.
func FuzzSplit(f *testing.F) {
	for line := range splits {
		f.Add(line)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	f.Fuzz(func(t *testing.T, line string) {
		if got, _ := words.Split(line); len(strings.Join(got, "")) > len(line) {
			t.Errorf("%q grew to %q", line, got)
		}
		quoted := "'" + strings.ReplaceAll(line, "'", `'\''`) + `' "` + escape.Replace(line) + `"`
		if got, err := words.Split(quoted); utf8.ValidString(line) && (err != nil || !slices.Equal(got, []string{line, line})) {
			t.Errorf("%q: got %q, %v", quoted, got, err)
		}
	})
}
