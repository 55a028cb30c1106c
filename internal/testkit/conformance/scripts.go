package conformance

import (
	"crypto/rand"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// scriptTraces repeats a script that looks for each thing that it then leaves. A room
// that keeps its engine running serves each run in the process of the one before.
func scriptTraces(t *tester) {
	mark, drawn := "mark"+rand.Text(), map[string]bool{}
	for _, way := range []string{"returns", "exits", "throws", "outlives", "returns"} {
		job, ending := t.job("script_traces", mark+" "+way), record.EndOK
		job.Code, job.Shared = record.Sum([]byte(mark)), true
		if way == "throws" {
			ending = record.EndExit
		}
		out := t.expect(job, ending)
		lines := strings.Split(string(out.Stdout), "\n")
		if len(lines) != 3 || lines[0] != "found:" || drawn[lines[1]] || way != "throws" && out.Stderr != "" {
			t.Fatalf("a script that %s: want no trace and a new random number, got %.300q and %.300q", way, out.Stdout, out.Stderr)
		}
		drawn[lines[1]] = true
	}
}
