package crosscheck

import (
	"path/filepath"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// Without an interpreter the other tests pass unchecked, so this one says so for them.
func TestPythonAnswersAndAnyDifferenceShows(t *testing.T) {
	need.Env(t, Variable, "the Python verifier")
	path := filepath.Join("..", "..", "..", "e2e", "testdata", "format-1", "endings.jsonl.gz")
	ours := answerOf(read(t, path))
	for what, change := range map[string]func(*answer){
		"nothing":     func(*answer) {},
		"the status":  func(a *answer) { a.Status = "unsealed" },
		"the line":    func(a *answer) { a.Line = 0 },
		"a count":     func(a *answer) { a.Counts.CrossEngine++ },
		"a verdict":   func(a *answer) { a.Verdicts[0] = grade.Agreed },
		"the ranking": func(a *answer) { a.Ranking[0][3]++ },
	} {
		theirs, err := askPython(path)
		need.NoError(t, err)
		if change(&theirs); ours.same(theirs) != (what == "nothing") {
			t.Errorf("with %s changed:\n%+v\n%+v", what, ours, theirs)
		}
	}
}
