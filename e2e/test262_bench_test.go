//go:build linux

package e2e_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// BenchmarkTest262 runs every tenth test of a checkout on three engines, and compares node's outcomes with those of npm's test262-harness.
func BenchmarkTest262(b *testing.B) {
	checkout, harness := os.Getenv("FANSEAL_TEST262"), os.Getenv("FANSEAL_TEST262_HARNESS")
	if checkout == "" || harness == "" {
		b.Skip("set FANSEAL_TEST262 to a checkout, and FANSEAL_TEST262_HARNESS to the test262-harness command")
	}
	u := newUser(b)
	u.copyEveryTenthTest(checkout)
	u.Write("sweep.yaml", "suite: {format: test262, path: .}\nagree: {copies: all}\nfresh: program\n")
	b.Log(u.Run("enqueue", "sweep.yaml", "-room", "quickjs,goja,node", "-bundle", "out").Stdout)
	theirs := u.otherHarness(harness)

	// On node the other harness has no modules, no import() and no way to detach a buffer.
	beyondIt := regexp.MustCompile(`dynamic-import|detachArrayBuffer`)
	var all, allEqual, shared, sharedEqual float64
	out, runs := u.read()
	for _, run := range runs {
		if run.Room != "node" || run.Purpose != record.Grading || run.Answer == nil && run.Unanswered != record.StatusDeclined {
			continue
		}
		entry := out.Plan.Entries[run.Trial]
		passed, found := theirs[scenario{entry.Name, entry.Mode == "strict"}]
		equal := 0.0
		if found && passed == (run.Answer != nil && strings.Contains(string(run.Answer.Last().Stdout), "true")) {
			equal = 1
		} else {
			b.Logf("%s (%s): the other harness passes it: %t", entry.Name, entry.Mode, passed)
		}
		if all, allEqual = all+1, allEqual+equal; entry.Mode != "module" && !beyondIt.MatchString(u.Read(entry.Name)) {
			shared, sharedEqual = shared+1, sharedEqual+equal
		}
	}
	b.ReportMetric(all, "trials")
	b.ReportMetric(100*allEqual/all, "%equal")
	b.ReportMetric(100*sharedEqual/shared, "%equal-where-both-can")
}

func (u user) copyEveryTenthTest(checkout string) {
	u.must(os.CopyFS(u.Path("harness"), os.DirFS(filepath.Join(checkout, "harness"))))
	names, tests := []string{"package.json"}, []string{}
	u.must(fs.WalkDir(os.DirFS(checkout), "test", func(name string, _ fs.DirEntry, err error) error {
		if strings.Contains(name, "_FIXTURE") {
			names = append(names, name)
		} else if strings.HasSuffix(name, ".js") {
			tests = append(tests, name)
		}
		return err
	}))
	slices.Sort(tests)
	for ten := range slices.Chunk(tests, 10) {
		names = append(names, ten[0])
	}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(checkout, name))
		u.must(err)
		u.Write(name, string(text))
	}
}

type scenario struct {
	file   string
	strict bool
}

// otherHarness returns whether each scenario passed.
func (u user) otherHarness(program string) map[scenario]bool {
	command := exec.CommandContext(u.TB.Context(), program, "--host-type", "node", "--host-path", need.Program(u.TB, "node"), "--test262-dir", ".",
		"--temp-dir", u.TB.TempDir(), "--threads", "2", "--timeout", "60000", "--reporter", "json", "--reporter-keys", "file,scenario,result", "test/**/*.js")
	command.Dir, command.Env = u.Dir, append(os.Environ(), "TZ=UTC", "LANG=C.UTF-8")
	printed, err := command.Output()
	u.must(err)
	var results []struct {
		File, Scenario string
		Result         struct{ Pass bool }
	}
	u.must(json.Unmarshal(printed, &results))
	passed := map[scenario]bool{}
	for _, r := range results {
		passed[scenario{r.File, r.Scenario == "strict mode"}] = r.Result.Pass
	}
	return passed
}
