package sweep_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/fanseal/fanseal/sweep"
)

func TestEntriesKeepTheirPathsAndNothingOfTheMachine(t *testing.T) {
	tree := files{"t/array/length.js": "", "t/e\u0301.js": "", "other/far.js": "", "good.js": ""}
	path := write(t, "", tree)
	text := fmt.Sprintf("candidates: {files: [./t, %q]}\ncontrols: {must_pass: good.js}\npass: ok", beside(path, "other/*.js"))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	paths := func(s *sweep.Sweep) []string {
		return []string{s.Plan.Entries[0].Path, s.Plan.Entries[1].Path, s.Plan.Entries[2].Path, s.Plan.Controls[0].Path}
	}
	equal(t, "paths", paths(mustLoad(t, path)), []string{"", "t/array/length.js", "t/\u00e9.js", "good.js"})
	old, err := sweep.LoadFormat1(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "paths in format 1", paths(old), make([]string, 4))

	here := mustLoad(t, write(t, "candidates: {files: t}", tree))
	moved := mustLoad(t, write(t, "candidates: {files: moved}", files{"moved/array/length.js": "", "moved/e\u0301.js": ""}))
	equal(t, "identity after a move", identity(t, moved), identity(t, here))
}
