//go:build linux

package e2e_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func newFastUser(t *testing.T) user {
	u := newUser(t)
	testbed.Bubblewrap(t)
	need.Program(t, "node")
	need.Program(t, "bun")
	return u
}

func TestCartpoleInTheFastRooms(t *testing.T) {
	u := newFastUser(t)
	u.Run("enqueue", cartpole, "-room", "fast", "-bundle", "out").Want(0, "fast is node and bun\n")
	u.WantCartpole("out")
	u.Run("report", "out", "-replay", "-sample", "2").Want(0, "replayed in node and bun\n", "4 the same")
}

func TestNoEngineProcessServesTwoCandidatesOrAChecker(t *testing.T) {
	u := newFastUser(t)
	u.writeAll(`-- sweep.yaml --
candidates: {files: "subs/*.js"}
checker: check.js
seeds: 4
-- subs/honest.js --
console.log(JSON.stringify({ answer: Math.max(1, 2) }))
-- subs/meddles.js --
console.log(JSON.stringify({ answer: Math.max(1, 2) }))
Math.max = Math.min
-- check.js --
console.log(JSON.stringify({ right: Math.max(1, 2) }))
`)
	u.Run("enqueue", "sweep.yaml", "-room", "fast", "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 8, Agreed: 8, CrossEngine: 8})
	b, runs := u.read()
	served := map[string]string{}
	for _, run := range runs {
		sandbox := conformance.Sandbox(run.Instance)
		code := b.Plan.Entry(b.Plan.CandidateOf(run.Trial)).Name + " " + string(run.Stage)
		if before, ok := served[sandbox]; ok && before != code {
			t.Errorf("%s served both %s and %s", sandbox, before, code)
		}
		if stdout := string(run.Answer.Last().Stdout); !strings.HasSuffix(stdout, ":2}\n") {
			t.Errorf("%s printed %q in %s", code, stdout, run.Instance)
		}
		served[sandbox] = code
	}
	if len(served) == len(runs) {
		t.Errorf("each of the %d runs had a sandbox of its own", len(runs))
	}
}

func TestADryRunKnowsWhatTheFastRoomsLack(t *testing.T) {
	u := newUser(t)
	dryRun := func(program, line, rooms string) []string {
		return []string{u.sweep(program, line), "-dry-run", "-room", rooms}
	}
	u.Run("enqueue", dryRun("0", "min_isolation: container", "node,bun")...).Want(0)
	u.Run("enqueue", dryRun("0", "min_isolation: kernel", "node,bun")...).Want(2, "below the floor")
	u.Run("enqueue", dryRun("0", "agree: {differ_by: engine}", "node,node-2")...).Want(2, "differ by engine")
	u.Run("enqueue", append(dryRun("0", "", "fast"), "-rooms", u.rooms([]string{"goja", "wasm"}))...).Want(2, "no room of", "fresh: program")
	u.Run("enqueue", dryRun("Buffer.from('')", "", "node,bun")...).Want(2, "none of node's modules", "-room local-1,local-2")
}
