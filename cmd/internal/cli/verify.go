package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Read checks a bundle's integrity and, if the reader named keys, its signer.
func Read(ctx context.Context, source bundle.Source, location string, trust Trust) (*bundle.Bundle, error) {
	b, err := bundle.Read(ctx, source, nil)
	if errors.Is(err, bundle.ErrNotFound) {
		return nil, fmt.Errorf("%s: %w; name the folder that holds harness.pub and segments, an s3:// URL or an exported file such as bundle.jsonl.gz", location, err)
	}
	if err != nil {
		return nil, ReadError(location, err)
	}
	if _, err := trust.Signer(b.Key); err != nil && trust.Given {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return b, nil
}

// ReadError gives an error from reading a bundle its exit code, unless it has one.
func ReadError(location string, err error) error {
	if CodeOf(err) != Usage {
		return err
	}
	if _, damaged := errors.AsType[*bundle.DamageError](err); damaged {
		return Unverified.Errorf("%s fails verification: %w", location, err)
	}
	if errors.Is(err, context.Canceled) {
		return Incomplete.Errorf("interrupted while reading %s", location)
	}
	if errors.Is(err, bundle.ErrNewerFormat) {
		return Unverified.Errorf("%s: %w", location, err)
	}
	return err
}

// Checks are what the strict verification compares a bundle with.
type Checks struct {
	// Trust has the harness's keys, and Rooms the rooms'.
	Trust, Rooms Trust
	// The rest may be empty. ExpectFile lists digests, and RootFiles have timestamp authorities' certificates.
	PageFile, ExpectFile string
	RootFiles            []string
	Sweep                *ExpectedSweep
}

const (
	maxPageBytes     = 64 << 20
	maxReceiptsBytes = 1 << 30
)

// Verify is the strict check. It makes every check that it can, and reports all that fail.
func Verify(ctx context.Context, console *Console, source bundle.Source, location string, checks Checks) error {
	var page []byte
	var expected expectation
	var err error
	if checks.PageFile != "" {
		if page, err = input.ReadFile(checks.PageFile, checks.PageFile, maxPageBytes); err != nil {
			return err
		}
	}
	if checks.ExpectFile != "" {
		if expected, err = loadExpectation(ctx, checks.ExpectFile); err != nil {
			return expectError(checks.ExpectFile, err)
		}
	}
	roots, err := loadRoots(ctx, checks.RootFiles)
	if err != nil {
		return err
	}
	b, err := Read(ctx, source, location, Trust{})
	if err != nil {
		return err
	}

	passed := []string{fmt.Sprintf("%s of %s, in %d lines", plain.Count(b.Runs, "run"), plain.Count(b.Trials(), "trial"), b.Lines)}
	var failed []error
	noteAll := func(good []string, err error) {
		if err != nil {
			failed = append(failed, err)
		} else {
			passed = append(passed, good...)
		}
	}
	note := func(good string, err error) { noteAll([]string{good}, err) }
	signer, err := checks.Trust.Signer(b.Key)
	note("signed by "+signer, err)
	note(sealOf(b))
	rooms, err := checkRooms(b, checks.Rooms)
	noteAll(rooms, err)
	noteAll(checkTimestamps(b, roots, checks.Rooms.Given && err == nil))
	switch rule := b.Plan.Agree; {
	case rule.Draft():
		note("a draft: each trial ran once, and no second copy checked it", nil)
	case rule.RTol > 0 || rule.ATol > 0:
		note(fmt.Sprintf("copies were compared on their metrics alone, within rtol %g and atol %g", rule.RTol, rule.ATol), nil)
	case rule.Compare == plan.CompareMetrics:
		note("copies were compared on their metrics alone", nil)
	}
	if b.Plan.Fresh == plan.FreshProgram {
		note("fresh: program, so runs of the same code may have shared a sandbox", nil)
	}
	for _, room := range b.Tally.Rooms() {
		if room.Network && b.Plan.Needs(record.StageProgram).Language == record.System {
			note("the room "+plain.Line(room.Name, 80)+" gave a network to the tasks that ask for one", nil)
		}
	}
	passed = append(passed, studyNotes(b)...)
	if checks.ExpectFile != "" {
		whose := "its"
		if b.Plan.Rounds() > 1 {
			whose = "its first round's"
		}
		note(whose+" requests are those in "+checks.ExpectFile, expected.check(b, location))
	}
	if checks.Sweep != nil {
		differs, err := checks.Sweep.check(ctx, console, b)
		if err != nil {
			return expectError(checks.Sweep.File, err)
		}
		note(checks.Sweep.String(), differs)
	}
	if checks.PageFile != "" {
		note(checks.PageFile+" is what the bundle renders, to the byte, and so is all that it loads", checkPage(ctx, b, checks.PageFile, page))
		if rerankedStamp.Match(page) {
			note("that page does not rank by the planned rule, but by one chosen after the runs", nil)
		}
	}
	if len(failed) > 0 {
		return Unverified.Errorf("%s: %w", location, errors.Join(failed...))
	}
	console.Printf("verified: %s (batch %s)\n", location, b.Batch)
	for _, line := range passed {
		console.Printf("  %s\n", line)
	}
	return nil
}

// studyNotes says how the runs came to be chosen, unless the plan fixed them all and they were made here.
func studyNotes(b *bundle.Bundle) (notes []string) {
	if b.Plan.IsDriven() {
		notes = append(notes, "an outside program chose the candidates, in "+plain.Count(b.Plan.Rounds(), "signed round"))
	}
	if b.Plan.Confirmed() || !b.Plan.IsDriven() && b.Plan.Rounds() > 1 {
		notes = append(notes, "each promotion is the one that the results call for")
	}
	const most = 10
	for _, origin := range b.Origins[:min(len(b.Origins), most)] {
		notes = append(notes, fmt.Sprintf("%s reused from batch %s, with the receipts of the key %s",
			plain.Count(origin.Runs, "run"), plain.Line(string(origin.Batch), 40), origin.KeyID.Short()))
	}
	if len(b.Origins) > most {
		notes = append(notes, fmt.Sprintf("%d reused runs in all, from %d batches", b.Reused, len(b.Origins)))
	}
	if b.Repeated > 0 {
		notes = append(notes, plain.Count(b.Repeated, "run")+" of the checker repeated from another trial that submitted the same")
	}
	if len(b.Changed) > 0 {
		notes = append(notes, "the environment of "+plain.Line(plain.List(b.Changed, "and"), 200)+" changed during the batch")
	}
	if len(b.Redone) > 0 {
		notes = append(notes, plain.Count(len(b.Redone), "trial")+" redone: an earlier failure or mismatch was set aside")
	}
	return notes
}

func sealOf(b *bundle.Bundle) (string, error) {
	switch counts := b.Tally.Counts(); {
	case !b.Sealed && b.Plan.Mode == plan.ModeLive:
		return "", fmt.Errorf("intact, unsealed: no seal follows line %d. Its sessions go on, or enqueue was killed, or the bundle was cut there", b.Lines)
	case !b.Sealed && counts.Incomplete == 0 && b.Plan.Search != nil:
		return "", fmt.Errorf("intact, unsealed: no seal follows line %d. The study is between rounds, or the bundle was cut there", b.Lines)
	case !b.Sealed:
		return "", fmt.Errorf("intact, unsealed: no seal follows line %d, and %d of %d trials are incomplete. The batch is unfinished, or the bundle was cut there",
			b.Lines, counts.Incomplete, counts.Trials)
	case b.Stopped:
		return "sealed as stopped: a control failed", nil
	case counts.Incomplete > 0:
		return "sealed, without " + plain.Count(counts.Incomplete, "trial") + " that too few rooms could run", nil
	}
	return "sealed", nil
}

var rerankedStamp = regexp.MustCompile(`<meta name="fanseal" content="[^"]* (metric|goal)=`)

func checkPage(ctx context.Context, b *bundle.Bundle, name string, page []byte) error {
	read := func(beside string) ([]byte, error) {
		path := filepath.Join(filepath.Dir(name), filepath.FromSlash(beside))
		return input.ReadFile(path, path, maxPageBytes)
	}
	err := scoreboard.CheckSite(ctx, b, page, read)
	if errors.Is(err, scoreboard.ErrOtherRenderer) {
		return fmt.Errorf("bundle verified, page not checked: %s: %w", name, err)
	}
	if err = errors.Join(err, checkCharts(read(scoreboard.ChartsFile))); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkCharts accepts a page without ECharts, which is how one is written where that cannot be had.
func checkCharts(content []byte, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && record.Sum(content) != npmasset.ECharts.Digest:
		return fmt.Errorf("its file %s is not the one whose hash the page holds", scoreboard.ChartsFile)
	}
	return err
}

// VerifyReceipts checks a file that report -receipt wrote.
func VerifyReceipts(console *Console, path string, trust, rooms Trust) error {
	text, err := input.ReadFile(path, path, maxReceiptsBytes)
	if err != nil {
		return err
	}
	key, runs, err := bundle.ReadReceipts(text)
	if err != nil {
		return Unverified.Errorf("%s fails verification: %w", path, err)
	}
	signer, err := trust.Signer(key)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := checkReceiptRooms(runs, rooms); rooms.Given && err != nil {
		return Unverified.Errorf("%s: -room-pub: %w", path, err)
	}
	console.Printf("verified: %s (trial %d of batch %s)\n  signed by %s\n", path, runs[0].Trial, runs[0].Batch, signer)
	for _, run := range runs {
		ending := string(run.Ending)
		if run.Answer == nil {
			ending = "unanswered, " + string(run.Unanswered)
		}
		if !run.OriginalDigest.IsZero() {
			ending += ", reused from another trial or batch"
		}
		if rooms.has(run.RoomKey) {
			ending += "; countersigned by " + rooms.ids[run.RoomKey.ID()] + ifHarnessKey(run.RoomKey, key)
		}
		console.Printf("  %s in %q (%s, %s): %s\n", run.Stage, run.Room, run.Engine, run.Isolation, ending)
	}
	console.Printf("  only the bundle can show that the trial had no other runs, and that they had the plan's limits\n")
	return nil
}
