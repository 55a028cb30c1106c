package guest

import (
	"strings"
	"testing"
)

// FuzzTokens checks that the scanner takes any text, and that a rewriting only adds calls and drops powers.
func FuzzTokens(f *testing.F) {
	for _, seed := range []string{"**", "a ** b ** c", "`${a ** `", "/*", "/[/ ** 2", ")(", ".5e-3 ** #a", "`\\", "console.log(", "a?.**?.b", "new ** ++", "enum E { a = `${b}`, }", "a ? (b) : c => d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		consoleFeatures(code)
		tokenize(code).tooManyDoubtfulArrows()
		tokenize(code).tooLongEnumString()
		bare := strings.NewReplacer(powerName, "", "(", "", ")", "", ",", "", "*", "", " ", "")
		if got := callPower(code); !strings.Contains(code, "_") && bare.Replace(got) != bare.Replace(code) {
			t.Errorf("%q became %q", code, got)
		}
	})
}
