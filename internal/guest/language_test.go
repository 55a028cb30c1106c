package guest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
)

// A missing script would otherwise show only in the one room that needs it.
func TestEveryLanguageIsComplete(t *testing.T) {
	for _, language := range guest.Languages {
		if !language.Name.Valid() {
			t.Errorf("a bundle cannot name %s: add it to package record", language.Name)
		}
		for _, extension := range language.Extensions {
			if got := guest.LanguageOf("program" + extension); got != language.Name {
				t.Errorf("%s belongs to both %s and %s", extension, got, language.Name)
			}
		}
		for _, name := range []string{"run", "supervise", "probe", "packages", "reach"} {
			if language.Script(name).Content == "" {
				t.Errorf("the %s script of %s is empty", name, language.Name)
			}
		}
		if strings.Contains(strings.Join(slices.Concat(language.RunArgs, language.SuperviseArgs), ""), "\n") {
			t.Errorf("an argument of %s holds a line break", language.Name)
		}
		request, err := guest.Request(language.Name, language.Smoke, ample)
		if err != nil {
			t.Fatal(err)
		}
		if out := command(language.Interpreter).run(t, request); out.Stdout != "42\n" {
			t.Errorf("the smoke test of %s gave %+v", language.Name, out)
		}
	}
}
