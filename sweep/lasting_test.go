package sweep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

const lastingSweep = "task: {lasting: true, outputs: [a]}\ncandidates: {files: \"*/*.jsonl\"}\nchecker: check.py\npass: ok\n"

func TestAnAttemptsWorkFolder(t *testing.T) {
	for folder, allowed := range map[string]bool{"/": true, "/device": true, "/dev": false, "/a/../proc/1": false, "//sys/": false} {
		s := mustLoad(t, write(t, lastingSweep, files{"check.py": "", "in/a.jsonl": `{"open": {"workdir": "` + folder + `"}}`}))
		if allowed {
			equal(t, "the folder", s.Plan.Entries[0].First.Sandbox.Workdir, folder)
		} else {
			noticed(t, s, "outside /dev, /proc and /sys")
		}
	}
}

func TestAttemptsShareTheWorkOfTheirContext(t *testing.T) {
	const attempts, size = 40, 1 << 20
	context := strings.Repeat("x", size)
	digest := record.Sum([]byte(context)).String()
	opening := `{"open": {"context": {"sha256": "` + digest + `"}}}`
	all := files{"check.py": "", "in/files/" + digest: context, "without/a.jsonl": opening}
	for i := range attempts {
		all[fmt.Sprintf("in/%d.jsonl", i)] = fmt.Sprintf("%s\n{\"run\": \"echo %d\"}", opening, i)
	}
	path := write(t, lastingSweep, all)
	var s *sweep.Sweep
	if took := allocated(func() { s = mustLoad(t, path) }); took > attempts*size/2 {
		t.Errorf("loading took %d MiB for a context of 1 MiB", took>>20)
	}
	for trial := range attempts {
		first, err := s.Plan.Request(trial, record.StageProgram, 0, "")
		need.NoError(t, err)
		if len(first.Files) != 1 || first.Files[0].Path != first.Sandbox.Context || string(first.Files[0].Content) != context {
			t.Fatalf("attempt %d lacks its context", trial)
		}
	}
	noticed(t, s, "cannot be read", "files/"+digest)
}
