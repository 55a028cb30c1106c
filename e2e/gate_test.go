//go:build unix

package e2e_test

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestTheNightlyJob(t *testing.T) {
	u := newUser(t)
	u.needWasm()
	u.copyExample("nightly-agreement")
	u.Run("enqueue", "sweep.yaml", "-bundle", "monday").Want(1, "2 of 7 trials disagreed")
	for _, trial := range u.Trials("monday") {
		if len(trial.Runs) < 3 {
			t.Errorf("trial %d has %d runs under copies: all", trial.Trial, len(trial.Runs))
		}
	}
	u.Run("report", "monday", "-format", "markdown").Want(1, "Mismatches (2)")
	u.Run("report", "monday", "-format", "markdown", "-known", "known.yaml").Want(0, "Green", "inconsistent")

	u.Write("programs/another-sort.js", u.Read("programs/boolean-comparator.js"))
	u.Write("programs/strings.js", "console.log('edited')")
	u.must(os.Remove(u.Path("programs/stable-sort.js")))
	u.Run("enqueue", "sweep.yaml", "-bundle", "tuesday").Want(1)
	u.Run("report", "tuesday", "-baseline", "monday", "-known", "known.yaml", "-o", "site").
		Want(1, "New mismatches (1)", "Changed bytes (1)", "Added trials (1)", "Removed trials (1)")
	u.Run("report", "tuesday", "-verify", "-page", "site/index.html").Want(0)
	u.Run("report", "tuesday", "-baseline", "sunday").Want(2, "baseline", "sunday")
	u.must(os.Truncate(u.segments("monday")[1], 300))
	u.Run("report", "tuesday", "-baseline", "monday").Want(4, "baseline")
}

func TestANightWithoutOneOfItsRoomsIsRed(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "XDG_CACHE_HOME="+t.TempDir())
	example := clitest.Example("nightly-agreement")
	u.Run("enqueue", example+"/sweep.yaml", "-bundle", "out").Want(1, "wasm sits out")
	u.Run("report", "out", "-format", "junit", "-known", example+"/known.yaml").Want(1, "the room wasm is missing")
}

func TestAWorseScoreSurvivesACodeEditAsARegression(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	u.edit("trial.js", "111", "111 + 0.5")
	u.Run("enqueue", "sweep.yaml", "n=9,7", "-bundle", "new").Want(0)
	u.Run("report", "new", "-baseline", "out").Want(1, "cost went from 777 to 777.5")
	u.Run("report", "new", "-baseline", "out", "-tolerance", "0.5").Want(0, "Changed bytes (2)")
	u.Run("report", "out", "-baseline", "new").Want(0)
}
