package bundle_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The forger has the harness's key and lab A's, which serves quickjs. Lab B serves goja.
var twoLabs = map[string]string{"quickjs": "A", "goja": "B"}

func underKeysOf(t *testing.T, b *bundle.Bundle, owners ...string) error {
	return b.CheckRoomKeys(func(key *record.PublicKey) bool {
		return slices.ContainsFunc(owners, func(owner string) bool { return key.Equal(bundletest.RoomKey(t, owner).Public()) })
	})
}

type countersignedLine struct {
	reusedLine
	RoomSig  []byte           `json:"room_sig,omitempty"`
	Result   *record.Result   `json:"result,omitempty"`
	Envelope *record.Envelope `json:"envelope"`

	receipt *record.Receipt
}

// forgeRuns lets edit change all of a bundle's runs, and then signs them with the harness's key.
func forgeRuns(t *testing.T, lines []string, edit func([]*countersignedLine)) []string {
	t.Helper()
	var runs []*countersignedLine
	var places []int
	for i, text := range lines {
		if strings.HasPrefix(text, `{"type":"run"`) {
			run := new(countersignedLine)
			err := json.Unmarshal([]byte(text), run)
			need.NoError(t, err)
			run.receipt, err = run.Envelope.Receipt()
			need.NoError(t, err)
			runs, places = append(runs, run), append(places, i)
		}
	}
	edit(runs)
	for i, run := range runs {
		if run.Trial, run.Room = run.receipt.Trial, run.receipt.Room; run.Result != nil {
			run.receipt.Result = run.Result.Digest()
		}
		var signErr error
		run.Envelope, signErr = run.receipt.Sign(bundletest.Key(t))
		text, err := json.Marshal(run)
		need.NoError(t, errors.Join(signErr, err))
		lines[places[i]] = string(text) + "\n"
	}
	return lines
}

func runOf(runs []*countersignedLine, trial int, room string) *countersignedLine {
	return runs[slices.IndexFunc(runs, func(run *countersignedLine) bool { return run.receipt.Trial == trial && run.Room == room })]
}

// sameTwice is a plan of two trials that make the same request, so that only its place tells their runs apart.
func sameTwice(name string) bundletest.Batch {
	p := bundletest.Plan(name)
	bundletest.MakeCommand(p, []string{"true"})
	p.Seeds, p.Agree.DifferBy = bundletest.Numbers(2), plan.ByRoom
	return bundletest.Batch{Plan: p, Owners: twoLabs, Rooms: []record.Room{bundletest.CommandRoom("quickjs", "x"), bundletest.CommandRoom("goja", "y")}}
}

func TestTheHarnessAndOneRoomCannotForgeTheOthersRuns(t *testing.T) {
	batch := sameTwice("honest")
	honest, _ := bundletest.Write(t, batch)
	other, _ := bundletest.Write(t, sameTwice("another plan"))
	var otherRuns []*countersignedLine
	forgeRuns(t, linesOf(t, other), func(runs []*countersignedLine) { otherRuns = runs })
	basis := record.Sum([]byte(strings.TrimSuffix(linesOf(t, honest)[0], "\n")))
	signAs := func(owner string, run *countersignedLine, change func(*record.Conditions)) {
		run.receipt.Result = run.Result.Digest()
		under := bundle.ConditionsOf(batch.Plan, &batch.Rooms[0], run.receipt.Trial, run.receipt.Stage, run.receipt.Purpose)
		if change != nil {
			change(&under)
		}
		sig := run.receipt.Countersign(bundletest.RoomKey(t, owner), basis, under)
		run.RoomSig = sig[:]
	}
	runs := func(edit func([]*countersignedLine)) func([]string) []string {
		return func(lines []string) []string { return forgeRuns(t, lines, edit) }
	}
	ofB := func(edit func(*countersignedLine)) func([]string) []string {
		return runs(func(all []*countersignedLine) { edit(runOf(all, 1, "goja")) })
	}
	keyField := func(owner string) string {
		text, err := json.Marshal(bundletest.RoomKey(t, owner).Public())
		need.NoError(t, err)
		return `,"key":` + string(text)
	}
	// invent changes both answers to every trial. It gives B's room another owner's key, or none.
	invent := func(owner, field string) func([]string) []string {
		return func(lines []string) []string {
			return forgeRuns(t, replacing(keyField("B"), field)(lines), func(all []*countersignedLine) {
				for _, run := range all {
					run.Result.Steps[0].Stdout, run.RoomSig = "invented", nil
					if signer := map[string]string{"quickjs": "A", "goja": owner}[run.Room]; signer != "" {
						signAs(signer, run, nil)
					}
				}
			})
		}
	}
	const wrong = `trial 1 is not the one that the room "goja" gave`
	for _, f := range []forgery{
		{"signed again by its own room", "", ofB(func(run *countersignedLine) { signAs("B", run, nil) })},
		{"a changed answer", wrong, ofB(func(run *countersignedLine) { run.Result.Steps[0].Stdout = "better" })},
		{"signed by the other room", wrong, ofB(func(run *countersignedLine) { signAs("A", run, nil) })},
		{"no signature", `trial 1 lacks the countersignature of the room "goja"`, ofB(func(run *countersignedLine) { run.RoomSig = nil })},
		{"a long signature", "malformed", ofB(func(run *countersignedLine) { run.RoomSig = append(run.RoomSig, basis[:]...) })},
		{"another copy", wrong, ofB(func(run *countersignedLine) { run.receipt.Copy++ })},
		{"another attempt", wrong, ofB(func(run *countersignedLine) { run.receipt.Attempt++ })},
		{"put aside as triage", wrong, ofB(func(run *countersignedLine) { run.receipt.Purpose = record.Triage })},
		{"another environment", wrong, ofB(func(run *countersignedLine) { run.receipt.Environment = "newer" })},
		{"starved of memory", wrong, ofB(func(run *countersignedLine) { signAs("B", run, func(c *record.Conditions) { c.MemoryBytes /= 2 }) })},
		{"in a used sandbox", wrong, ofB(func(run *countersignedLine) { signAs("B", run, func(c *record.Conditions) { c.Shared = true }) })},
		{"called a crash", wrong, ofB(func(run *countersignedLine) {
			run.Result, run.receipt.Result, run.receipt.Unanswered, run.receipt.Ending = nil, record.Digest{}, record.StatusCrashed, record.EndCrash
		})},
		{"another trial's", wrong, runs(func(all []*countersignedLine) {
			from, to := runOf(all, 0, "goja"), runOf(all, 1, "goja")
			to.receipt, to.RoomSig = new(*from.receipt), from.RoomSig
			to.receipt.Trial = 1
		})},
		{"another plan's", wrong, ofB(func(run *countersignedLine) {
			from := runOf(otherRuns, 1, "goja")
			run.receipt.Record, run.RoomSig = from.receipt.Record, from.RoomSig
		})},
		{"B's copy as A's too", `the room "quickjs" gave`, runs(func(all []*countersignedLine) {
			from, to := runOf(all, 1, "goja"), runOf(all, 1, "quickjs")
			to.receipt.StartedMS, to.receipt.EndedMS, to.receipt.Copy, to.RoomSig = from.receipt.StartedMS, from.receipt.EndedMS, from.receipt.Copy, from.RoomSig
		})},
		{"B's room without a key", `the program of trial 0, in the room "goja", is not countersigned`, invent("", "")},
		{"B's room with a new key", `trial 0, in the room "goja", is countersigned by the key`, invent("C", keyField("C"))},
		{"B's room with A's key", "trial 0, in the rooms \"quickjs, goja\", are not countersigned by different keys", invent("A", keyField("A"))},
		{"a key that changes", "countersigns otherwise", func(lines []string) []string {
			at := indexOf(lines, keyField("B"))
			return slices.Insert(lines, at+1, strings.Replace(lines[at], keyField("B"), keyField("A"), 1))
		}},
	} {
		b, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, honest))))
		if err == nil {
			err = underKeysOf(t, b, "A", "B")
		}
		f.check(t, err)
	}
}

func TestCrashesAndExpiriesAreTheRoomsWord(t *testing.T) {
	p := bundletest.Plan("sessions")
	bundletest.MakeTask(p, "out")
	p.Entries = []plan.Entry{bundletest.Attempt(p, "crashes", "boom"), bundletest.Attempt(p, "slow", "sleep"), bundletest.Attempt(p, "fine", "true")}
	p.Agree.DifferBy = plan.ByRoom
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Owners: twoLabs, Answer: func(ask bundletest.Ask) bundletest.Answer {
		if ask.Call != 2 {
			return bundletest.Answer{}
		}
		return []bundletest.Answer{{Unanswered: record.StatusCrashed}, {Unanswered: record.StatusCancelled, Expired: true}, {}}[ask.Trial]
	}})
	if counts := b.Tally.Counts(); counts.Failed != 2 || b.Countersigned != b.Runs {
		t.Fatalf("%+v, with %d of %d runs countersigned", counts, b.Countersigned, b.Runs)
	}
	for _, f := range []forgery{
		{"unchanged", "", func(lines []string) []string { return lines }},
		{"one crash shown again", "is there twice", func(lines []string) []string {
			first := indexOf(lines, `{"type":"run"`)
			return slices.Insert(lines, first+3, slices.Clone(lines[first:first+3])...)
		}},
		{"a finished session called late", "has not countersigned that", func(lines []string) []string {
			at := indexOf(lines, `"calls":3`)
			lines[at] = strings.Replace(lines[at], `,"sig"`, `,"expired":true,"sig"`, 1)
			return lines
		}},
		{"the harness's own cancelling", "has not countersigned that", func(lines []string) []string {
			return forgeRuns(t, lines, func(runs []*countersignedLine) {
				runs[slices.IndexFunc(runs, func(run *countersignedLine) bool { return run.receipt.Unanswered == record.StatusCancelled })].RoomSig = nil
			})
		}},
	} {
		b, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, b))))
		if err == nil {
			err = underKeysOf(t, b, "A", "B")
		}
		f.check(t, err)
	}
}

func TestARoundCannotChangeAfterItsRuns(t *testing.T) {
	p := bundletest.Plan("driven")
	p.Search = &plan.Search{Method: plan.Driven}
	ask := func(value string) plan.Params { return plan.Params{{Name: "k", Value: value}} }
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Owners: twoLabs, Asks: [][]plan.Params{{ask("1"), ask("2")}, {ask("3")}}})
	need.NoError(t, underKeysOf(t, b, "A", "B"))
	// Trial 0 keeps its number and its request when its rival is replaced.
	_, err := readText(t, t.TempDir(), resign(t, replacing(`["1","2"]`, `["1","9"]`)(linesOf(t, b))))
	forgery{sample: "a replaced rival", want: "countersignature on trial 0"}.check(t, err)
}

func TestAReusedRunKeepsItsCountersignature(t *testing.T) {
	old, _ := bundletest.Write(t, sameTwice("old"))
	second, err := reusing(t, old, 1, 0)
	need.NoError(t, err)
	third, err := reusing(t, second, 0, 1)
	need.NoError(t, errors.Join(err, underKeysOf(t, third, "A", "B")))
	if third.Countersigned != 4 || third.Reused != 4 {
		t.Errorf("%d runs are countersigned, and %d reused", third.Countersigned, third.Reused)
	}
	// ofB edits B's run of trial 0, and signs its original again.
	ofB := func(edit func(run *countersignedLine, original *record.Receipt)) func([]string) []string {
		return func(lines []string) []string {
			return forgeRuns(t, lines, func(runs []*countersignedLine) {
				run := runOf(runs, 0, "goja")
				original, err := run.Original.Envelope.Receipt()
				need.NoError(t, err)
				if edit(run, original); run.Original != nil {
					run.Original.Envelope, err = original.Sign(bundletest.Key(t))
					need.NoError(t, err)
					run.receipt.OriginalDigest = record.Sum(run.Original.Envelope.Payload)
				}
			})
		}
	}
	const wrong = "countersignature on trial 0"
	for _, f := range []forgery{
		{"unchanged", "", ofB(func(*countersignedLine, *record.Receipt) {})},
		{"another first plan", wrong, ofB(func(_ *countersignedLine, o *record.Receipt) { o.Plan = o.Request })},
		{"another first trial", wrong, ofB(func(_ *countersignedLine, o *record.Receipt) { o.Trial = 7 })},
		{"another first copy", wrong, ofB(func(_ *countersignedLine, o *record.Receipt) { o.Copy++ })},
		{"not declared", wrong, ofB(func(run *countersignedLine, _ *record.Receipt) {
			run.Original, run.receipt.OriginalDigest, run.RoomSig = nil, record.Digest{}, run.RoomSig[:64]
		})},
	} {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, third))))
		f.check(t, err)
	}
	old.Plan.Limits.MemoryBytes *= 2
	_, err = reusing(t, old, 0, 1)
	forgery{sample: "under other limits", want: wrong}.check(t, err)
}

func TestEachSubmissionIsCheckedUnderItsOwnKey(t *testing.T) {
	p := bundletest.Plan("submissions differ")
	bundletest.AddChecker(p)
	p.Scoring.Pass, p.Agree.Compare = "ok", plan.CompareMetrics
	b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Owners: twoLabs, Answer: func(ask bundletest.Ask) bundletest.Answer {
		return bundletest.Answer{Stdout: map[record.Stage]string{record.StageProgram: ask.Room, record.StageChecker: `{"ok": true}`}[ask.Stage]}
	}})
	need.NoError(t, underKeysOf(t, b, "A", "B"))
	// Both rooms sign in good faith, each for the submission that the harness sent it.
	basis := record.Sum([]byte(strings.TrimSuffix(linesOf(t, b)[0], "\n")))
	crossed, err := readText(t, t.TempDir(), resign(t, forgeRuns(t, linesOf(t, b), func(runs []*countersignedLine) {
		runs[2].receipt.Request, runs[3].receipt.Request = runs[3].receipt.Request, runs[2].receipt.Request
		for _, run := range runs[2:] {
			sig := run.receipt.Countersign(bundletest.RoomKey(t, twoLabs[run.Room]), basis, bundle.ConditionsOf(p, new(record.Room), 0, record.StageChecker, record.Grading))
			run.RoomSig = sig[:]
		}
	})))
	need.NoError(t, err)
	forgery{sample: "crossed", want: "under the key that submitted it"}.check(t, underKeysOf(t, crossed, "A", "B"))
}

func TestAReceiptFileHoldsTheCountersignatures(t *testing.T) {
	old, _ := bundletest.Write(t, sameTwice("old"))
	reused, err := reusing(t, old, 0, 1)
	need.NoError(t, err)
	for _, b := range []*bundle.Bundle{old, reused} {
		text, err := b.Receipts(t.Context(), 1)
		need.NoError(t, err)
		_, runs, err := bundle.ReadReceipts(text)
		need.NoError(t, err)
		for _, run := range runs {
			if !run.RoomKey.Equal(bundletest.RoomKey(t, twoLabs[run.Room]).Public()) {
				t.Errorf("the run in %s has another key", run.Room)
			}
		}
		_, _, err = bundle.ReadReceipts([]byte(strings.Replace(string(text), `"output_bytes":`, `"output_bytes":1`, 1)))
		forgery{sample: "other limits", want: "countersignature is wrong"}.check(t, err)
	}
}

func TestACountersignatureAddsAtMost150Bytes(t *testing.T) {
	longestRun := func(b *bundle.Bundle) (longest int) {
		for _, line := range linesOf(t, b) {
			if strings.HasPrefix(line, `{"type":"run"`) {
				longest = max(longest, len(line))
			}
		}
		return longest
	}
	var sizes []int
	for _, owners := range []map[string]string{nil, twoLabs} {
		batch := sameTwice("sizes")
		batch.Owners = owners
		made, _ := bundletest.Write(t, batch)
		reused, err := reusing(t, made, 0, 1)
		need.NoError(t, err)
		sizes = append(sizes, longestRun(made), longestRun(reused))
	}
	if added := fmt.Sprint(sizes[2]-sizes[0], sizes[3]-sizes[1]); added != "102 142" {
		t.Errorf("a run and a reused run grow by %s bytes", added)
	}
}
