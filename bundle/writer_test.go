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
