package conformance

import (
	"crypto/rand"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func pythonTraces(t *tester) { t.leavesNoTrace(t.job("traces", "mark"+rand.Text())) }

func commandTraces(t *tester) {
	mark := "mark" + rand.Text()
	t.leavesNoTrace(t.command("sh", "-c", t.source("traces.sh"), "sh", mark))
	// A shell cannot reach shared memory, sockets or keyrings.
	if t.room.Traits().Engines[record.Python] != "" {
		job := t.command("python3", "traces.py")
		job.Request.Files = []record.File{record.HashedFile("traces.py", []byte("ARG = '"+mark+"'\n"+t.source("traces.py")))}
		t.leavesNoTrace(job)
	}
}

// leavesNoTrace repeats a job that looks for each thing that it then leaves. A room that
// keeps sandboxes serves the later runs in the one that the run before has used.
func (t *tester) leavesNoTrace(job providers.Job) {
	t.Helper()
	job.Code = record.Sum([]byte(rand.Text()))
	drawn := map[string]bool{}
	for _, job.Shared = range []bool{false, true, true} {
		found, numbers, _ := strings.Cut(string(t.expect(job, record.EndOK).Stdout), "\n")
		if found != "found:" || numbers == "" {
			t.Errorf("shared=%t: want no trace and then numbers, got %q and %q", job.Shared, found, numbers)
		}
		for number := range strings.FieldsSeq(numbers) {
			if drawn[number] {
				t.Errorf("shared=%t: two runs drew %s", job.Shared, number)
			}
			drawn[number] = true
		}
	}
}
