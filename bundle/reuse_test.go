package bundle_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// reusing returns a new batch of old's plan, in which trial i has the runs of old's trial from[i].
func reusing(t *testing.T, old *bundle.Bundle, from ...int) (*bundle.Bundle, error) {
	t.Helper()
	store := bundle.Folder(t.TempDir())
	w, err := bundle.Create(t.Context(), store, bundletest.Key(t), record.NewBatchID(), old.Plan, bundle.Terms{})
	need.NoError(t, err)
	for _, room := range old.Tally.Rooms() {
		need.NoError(t, w.AddRoom(room, ""))
	}
	need.NoError(t, w.Redo(0, grade.CauseTimeout))
	for trial := 0; trial < len(from) && err == nil; trial++ {
		runs, readErr := old.RunsFor(t.Context(), from[trial])
		need.NoError(t, readErr)
		err = w.Reuse(trial, old, runs)
	}
	if err == nil {
		err = w.Seal()
	}
	if err = errors.Join(err, w.Close(t.Context())); err != nil {
		return nil, err
	}
	return crosscheck.Read(t, string(store))
}

func TestReusedRunsKeepTheirFirstReceiptsAndCostNothing(t *testing.T) {
	for name, old := range samples(t) {
		trials := []int{0, 1}[:old.Trials()]
		second, err := reusing(t, old, trials...)
		need.NoError(t, err)
		third, err := reusing(t, second, trials...)
		need.NoError(t, err)
		want := []bundle.Origin{{Batch: old.Batch, KeyID: old.Key.ID(), Runs: old.Runs}}
		if third.Tally.Counts() != old.Tally.Counts() || third.Reused != old.Runs || !slices.Equal(third.Origins, want) || third.CostUSD() != 0 {
			t.Errorf("%s: %+v with %d runs from %v, for $%g", name, third.Tally.Counts(), third.Reused, third.Origins, third.CostUSD())
		}
	}
}

func TestOneOldTrialStandsForOneNewTrial(t *testing.T) {
	p := bundletest.Plan("the seed is never passed")
	bundletest.MakeCommand(p, []string{"true"})
	p.Seeds = bundletest.Numbers(2)
	old, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Rooms: []record.Room{bundletest.CommandRoom("a", "x"), bundletest.CommandRoom("b", "y")}})
	_, err := reusing(t, old, 1, 0)
	need.NoError(t, err)
	if _, err := reusing(t, old, 0, 0); err == nil || !strings.Contains(err.Error(), "reuses the runs that trial 0 has") {
		t.Errorf("got %v", err)
	}
}

type reusedLine struct {
	runLine
	Original *struct {
		Key      *record.PublicKey `json:"key"`
		Envelope *record.Envelope  `json:"envelope"`
	} `json:"original,omitempty"`
	Result   *record.Result   `json:"result,omitempty"`
	Envelope *record.Envelope `json:"envelope"`
}

func TestAReusedRunMustBeItsOriginal(t *testing.T) {
	b, err := reusing(t, samples(t)["checked"], 0, 1)
	need.NoError(t, err)
	stranger, err := record.GenerateKey()
	need.NoError(t, err)
	// firstRun edits the first run and its original, and signs both again.
	firstRun := func(edit func(l *reusedLine, receipt, original *record.Receipt)) func([]string) []string {
		return func(lines []string) []string {
			at := indexOf(lines, `"original":`)
			var l reusedLine
			need.NoError(t, json.Unmarshal([]byte(lines[at]), &l))
			receipt, err1 := l.Envelope.Receipt()
			original, err2 := l.Original.Envelope.Receipt()
			need.NoError(t, errors.Join(err1, err2))
			named, kept := receipt.OriginalDigest, l.Original
			edit(&l, receipt, original)
			if kept.Envelope, err1 = original.Sign(bundletest.Key(t)); receipt.OriginalDigest == named {
				receipt.OriginalDigest = record.Sum(kept.Envelope.Payload)
			}
			l.Envelope, err2 = receipt.Sign(bundletest.Key(t))
			text, err := json.Marshal(l)
			need.NoError(t, errors.Join(err1, err2, err))
			lines[at] = string(text) + "\n"
			return lines
		}
	}
	type receipt = record.Receipt
	for _, f := range []forgery{
		{"unchanged", "", firstRun(func(*reusedLine, *receipt, *receipt) {})},
		{"dropped", "its original is not there", firstRun(func(l *reusedLine, _, _ *receipt) { l.Original = nil })},
		{"hidden", "not the one that the receipt names", firstRun(func(_ *reusedLine, r, _ *receipt) { r.OriginalDigest = record.Digest{} })},
		{"another key", "in the original, the receipt names the key", firstRun(func(l *reusedLine, _, _ *receipt) { l.Original.Key = stranger.Public() })},
		{"another record", "differs from its original", firstRun(func(_ *reusedLine, r, _ *receipt) { r.Environment = "newer" })},
		{"another room", "differs from its original", firstRun(func(_ *reusedLine, _, o *receipt) { o.Room = "paid" })},
		{"triage as a copy", "differs from its original", firstRun(func(_ *reusedLine, _, o *receipt) { o.Purpose = record.Triage })},
		{"from itself", "the other batch that made it", firstRun(func(_ *reusedLine, r, o *receipt) { o.Batch = r.Batch })},
		{"second hand", "the other batch that made it", firstRun(func(_ *reusedLine, r, o *receipt) { o.OriginalDigest = r.Request })},
		{"billed", "billed again", firstRun(func(_ *reusedLine, r, _ *receipt) { r.BilledMS = 5 })},
		{"for two trials", "reuses the runs", firstRun(func(_ *reusedLine, _, o *receipt) { o.Trial = 1 })},
		{"no such cause", "no cause to redo", replacing(`"cause":"timeout"`, `"cause":"pending"`)},
		{"no such trial", "no trial 2", replacing(`"trial":0,"cause"`, `"trial":2,"cause"`)},
		{"redone late", "yet to run", func(lines []string) []string {
			at := indexOf(lines, `"type":"redo"`)
			lines[at], lines[at+1] = lines[at+1], lines[at]
			return lines
		}},
	} {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, b))))
		f.check(t, err)
	}
}
