package bundle_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestOnlyOneOfTwoWritersGetsThrough(t *testing.T) {
	store, key := bundle.Folder(t.TempDir()), bundletest.Key(t)
	first, err := bundle.Create(t.Context(), store, key, "b", bundletest.Plan("two"), bundle.Terms{})
	if err != nil {
		t.Fatal(err)
	}
	second, err := bundle.Resume(t.Context(), store, key, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(first.AddRoom(bundletest.Room("a", "a"), ""), first.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(second.AddRoom(bundletest.Room("b", "b"), ""), second.Close(t.Context())); !errors.Is(err, bundle.ErrConflict) {
		t.Errorf("the second writer got %v", err)
	}
	if b, err := bundle.Read(t.Context(), bundle.InStore(store), nil); err != nil || b.Head != first.Head {
		t.Errorf("the first writer's bundle is hurt: %v", err)
	}
}

// JSON changes text that is not UTF-8, so a line with such text would void its bundle.
func TestTheWriterRefusesTextThatWouldNotReadBack(t *testing.T) {
	p := bundletest.Plan("live")
	bundletest.MakeTask(p)
	p.Mode = plan.ModeLive
	store, key, room := bundle.Folder(t.TempDir()), bundletest.Key(t), bundletest.Room("a", "v8")
	if _, err := bundle.Create(t.Context(), store, key, "\xff", p, bundle.Terms{}); err == nil {
		t.Fatal("the batch's ID was accepted")
	}
	w, err := bundle.Create(t.Context(), store, key, "b", p, bundle.Terms{})
	if err != nil {
		t.Fatal(err)
	}
	call := func(path, detail string) error {
		request := &record.Request{Kind: record.KindProject, Artifacts: []string{path}}
		result := &record.Result{Kind: record.KindProject, OutcomeDetail: detail}
		return w.AddRun(&bundle.Run{Asked: request, Answer: result, Receipt: record.Receipt{
			Record: record.Record{Request: request.Digest(), Result: result.Digest(), Provider: "a", Isolation: room.Isolation, Session: record.Digest{1}, Sequence: 1},
			Stage:  record.StageProgram, Purpose: record.Grading, Room: "a", Engine: "sh", Ending: result.Ending(),
		}})
	}
	if err := w.AddRoom(room, ""); err != nil {
		t.Fatal(err)
	}
	for what, err := range map[string]error{
		"an engine":     w.AddRoom(bundletest.Room("b", "\xff"), ""),
		"the terms":     w.Start(bundle.Terms{Rooms: []string{"\xff"}}),
		"a call's path": call("\xff", "refused"),
		"a detail":      call("file", "\xff"),
	} {
		if err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
	if err := errors.Join(call("file", "refused"), w.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	if b, err := bundle.Read(t.Context(), bundle.InStore(store), nil); err != nil || b.Runs != 1 {
		t.Errorf("the bundle does not hold just the one good call: %v", err)
	}
}

// The checker's rule needs the first stage's answer, which a resumed writer has only read.
func TestAResumedWriterKnowsWhatTheCheckerMustBeGiven(t *testing.T) {
	p := bundletest.Plan("checked")
	bundletest.AddChecker(p)
	_, dir := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: func(ask bundletest.Ask) bundletest.Answer {
		if ask.Stage == record.StageChecker {
			return bundletest.Answer{Unanswered: record.StatusLost}
		}
		return bundletest.Answer{Stdout: "submitted"}
	}})
	var last bundle.Run
	w, err := bundle.Resume(t.Context(), bundle.Folder(dir), bundletest.Key(t), func(_ *bundle.Bundle, run *bundle.Run) { last = *run })
	if err != nil {
		t.Fatal(err)
	}
	other := last
	other.Request[0]++
	if wrong, ok := errors.AsType[*bundle.AnswerError](w.AddRun(&other)); !ok || wrong.Reason != "it is for another request" {
		t.Errorf("another request gave %v", wrong)
	}
	if err := errors.Join(w.AddRun(&last), w.Close(t.Context())); err != nil {
		t.Error(err)
	}
}

func TestTheFoldersLock(t *testing.T) {
	folder := bundle.Folder(t.TempDir())
	leftover := filepath.Join(string(folder), ".writing-123")
	if err := os.WriteFile(leftover, []byte("half a segm"), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		lock, err := folder.Lock()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := folder.Lock(); !errors.Is(err, bundle.ErrConflict) {
			t.Errorf("a second lock got %v", err)
		}
		if err := lock.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a dead writer's leftover is still there")
	}
}

func TestALargePlanSpansLinesAndFilesAreOwnerOnly(t *testing.T) {
	p := bundletest.Plan("large")
	for i := range 3 {
		digest := p.Sources.Add([]byte(strings.Repeat(fmt.Sprint(i), 700<<10)))
		p.Entries = append(p.Entries, plan.Entry{Source: plan.Source{Name: fmt.Sprint(i), Digest: digest}})
	}
	b, dir := bundletest.Write(t, bundletest.Batch{Plan: p})
	if lines := linesOf(t, b); !strings.HasPrefix(lines[2], `{"type":"sources"`) || len(b.Plan.Sources) != len(p.Sources) {
		t.Errorf("the third line is %.40s, and %d sources came back", lines[2], len(b.Plan.Sources))
	}
	for _, name := range []string{"harness.pub", "segments", "segments/00000001.jsonl.gz"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not owner-only: %v", name, err)
		}
	}
}

func TestASecondPassSeesTrialsInOrderAndNoticesASwap(t *testing.T) {
	write := func(name string) (*bundle.Bundle, string) {
		p := bundletest.Plan(name)
		p.Seeds = bundletest.Numbers(5)
		return bundletest.Write(t, bundletest.Batch{Plan: p})
	}
	b, dir := write("read")
	var seen []int
	pass := func() error {
		odd := func(trial int) bool { return trial%2 == 1 }
		return bundle.ByTrial(t.Context(), b, odd, func(run *bundle.Run) int { return run.Trial }, func(_ int, runs []int) error {
			seen = append(seen, runs...)
			return nil
		})
	}
	if err := pass(); err != nil || !slices.Equal(seen, []int{1, 1, 3, 3}) {
		t.Fatalf("saw %v, %v", seen, err)
	}
	_, other := write("swapped in")
	if err := errors.Join(os.RemoveAll(dir), os.Rename(other, dir)); err != nil {
		t.Fatal(err)
	}
	if err := pass(); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("got %v", err)
	}
}

func ExampleRead() {
	const dir = "../scoreboard/testdata/format-1/"
	trusted, err := record.LoadPublicKey(dir + "harness.pub")
	if err != nil {
		log.Fatal(err)
	}
	b, err := bundle.Read(context.Background(), bundle.InFile(dir+"bundle.jsonl.gz"), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("sealed:", b.Sealed, "trusted:", b.Key.ID() == trusted.ID())
	// Output: sealed: true trusted: true
}
