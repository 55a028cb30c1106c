//go:build linux

package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	clitest.NewUser(t).Run(need.Program(t, "actionlint"), shipped("nightly-agreement.yml")).Want(0)
}

func TestNightsOfTheWorkflow(t *testing.T) {
	r := newRepository(t, shipped("nightly-agreement.yml"))
	const sweep = "files/examples/nightly-agreement"
	need.NoError(t, os.CopyFS(r.Path(sweep), os.DirFS(clitest.Example("nightly-agreement"))))
	night := func(fresh bool, says string, failed ...string) *job {
		t.Helper()
		j := r.run("agree", fresh)
		if said := j.log + j.Read("summary.md"); !slices.Equal(j.failed, failed) || !strings.Contains(said, says) {
			t.Fatalf("the steps %q failed; want %q, and %q in\n%s", j.failed, failed, says, said)
		}
		return j
	}

	night(false, "harness.key", "Run the sweep") // the secret is not set yet
	r.Run("enqueue", "-keygen", "key").Want(0)
	r.secret = strings.TrimSpace(r.Read("key"))
	night(false, "no baseline yet", "Fetch the last green night")
	night(true, "Green")
	night(false, "Green")
	r.Write(sweep+"/programs/another-sort.js", r.Read(sweep+"/programs/boolean-comparator.js"))
	night(false, "New mismatches (1)", "Judge")
	// A red night is no baseline, and has its page all the same.
	last := night(false, "New mismatches (1)", "Judge")
	site := filepath.Join(last.uploads, "github-pages")
	r.Run("report", site+"/bundle.jsonl.gz", "-verify", "-pub", "key.pub", "-page", site+"/index.html").Want(0)
	history, err := os.ReadFile(site + "/history/index.html")
	need.NoError(t, err)
	if nights := strings.Count(string(history), `<th scope="row"><a `); nights != 5 {
		t.Errorf("the history has %d nights, and five left a bundle", nights)
	}
}
