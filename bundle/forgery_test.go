package bundle_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	prevField  = regexp.MustCompile(`"prev":"[0-9a-f]*"`)
	linesField = regexp.MustCompile(`"lines":\d+`)
	sigField   = regexp.MustCompile(`,"sig":"[^"]*"}$`)
)

// resign mends the chain and the signatures as the key's holder could, from the documented format alone.
func resign(t *testing.T, lines []string) string {
	t.Helper()
	key := bundletest.Key(t)
	for i, line := range lines {
		line = prevField.ReplaceAllLiteralString(strings.TrimSuffix(line, "\n"), fmt.Sprintf(`"prev":"%s"`, prevOf(lines, i)))
		line = linesField.ReplaceAllLiteralString(line, fmt.Sprintf(`"lines":%d`, i))
		if sigField.MatchString(line) {
			line = sigField.ReplaceAllLiteralString(line, "")
			sig := key.Sign("application/vnd.fanseal.line+json", []byte(line+"}"))
			line += `,"sig":"` + base64.StdEncoding.EncodeToString(sig) + `"}`
		}
		lines[i] = line + "\n"
	}
	return strings.Join(lines, "")
}

// runLine is the documented shape of a run line.
type runLine struct {
	Type     string           `json:"type"`
	Prev     record.Digest    `json:"prev"`
	Trial    int              `json:"trial"`
	Room     string           `json:"room"`
	Settles  int              `json:"settles,omitempty"`
	Note     string           `json:"note,omitempty"`
	Result   *record.Result   `json:"result,omitempty"`
	Envelope *record.Envelope `json:"envelope"`
}

// editRuns changes the run lines and signs their receipts again.
func editRuns(t *testing.T, lines []string, edit func(*runLine, *record.Receipt)) []string {
	t.Helper()
	for i, text := range lines {
		var line runLine
		if !strings.HasPrefix(text, `{"type":"run"`) {
			continue
		}
		err1 := json.Unmarshal([]byte(text), &line)
		receipt, err2 := line.Envelope.Receipt()
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		edit(&line, receipt)
		line.Trial, line.Room = receipt.Trial, receipt.Room
		line.Envelope, err1 = receipt.Sign(bundletest.Key(t))
		encoded, err2 := json.Marshal(line)
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		lines[i] = string(encoded) + "\n"
	}
	return lines
}

// A forgery breaks one rule in a sample. One that wants no error shows that the test's own edits do no harm.
type forgery struct {
	sample, want string
	forge        func([]string) []string
}

func forgeries(t *testing.T) []forgery {
	runs := func(edit func(*runLine, *record.Receipt)) func([]string) []string {
		return func(lines []string) []string { return editRuns(t, lines, edit) }
	}
	replace := func(old, text string) func([]string) []string {
		return func(lines []string) []string {
			return slices.Collect(strings.Lines(strings.Replace(strings.Join(lines, ""), old, text, 1)))
		}
	}
	nth := func(lines []string, kind string, n int) int {
		return slices.IndexFunc(lines, func(line string) bool {
			if strings.HasPrefix(line, `{"type":"`+kind) {
				n--
			}
			return n == 0
		})
	}
	drop := func(kind string, n int) func([]string) []string {
		return func(lines []string) []string { return slices.Delete(lines, nth(lines, kind, n), nth(lines, kind, n)+1) }
	}
	return []forgery{
		{"checked", "", runs(func(*runLine, *record.Receipt) {})},
		{"checked", "another batch", runs(func(_ *runLine, r *record.Receipt) { r.Batch = record.NewBatchID() })},
		{"checked", "not the one for trial", runs(func(_ *runLine, r *record.Receipt) { r.Trial = 1 - r.Trial })},
		{"checked", "has no trial 2", runs(func(_ *runLine, r *record.Receipt) { r.Trial = 2 })},
		{"checked", "tier or engine", runs(func(_ *runLine, r *record.Receipt) { r.Isolation = record.VM })},
		{"checked", "no room line", runs(func(_ *runLine, r *record.Receipt) { r.Room = "away" })},
		{"checked", "ending is stated", runs(func(_ *runLine, r *record.Receipt) { r.Ending = record.EndTimeout })},
		{"checked", "not the one that was signed", replace(`"stdout":"k is 1"`, `"stdout":"k is 9"`)},
		{"checked", "checker was not given", runs(func(l *runLine, r *record.Receipt) {
			if r.Stage == record.StageProgram && l.Result != nil {
				l.Result.Stdout = "something else"
				r.Result = l.Result.Digest()
			}
		})},
		{"checked", "lack the copies", runs(func(l *runLine, r *record.Receipt) {
			r.Room, r.Engine, r.Provider, l.Settles = "quickjs", "quickjs", bundletest.Room("quickjs", "quickjs").Provider, 0
		})},
		{"checked", "lack the copies", drop("run", 1)},
		{"checked", "seal's counts", replace(`"agreed":2`, `"agreed":1`)},
		{"checked", "not the one that the plan names", replace("scoreAgainst", "cheatAgainst")},
		{"task", "", func(lines []string) []string { return lines }},
		{"task", "does not follow call 1", drop("run", 2)},
		{"task", "without the calls before", drop("run", 1)},
		{"task", "close names 4 calls", drop("run", 4)},
		{"task", "have no close", drop("close", 2)},
		{"task", "does not follow call", func(lines []string) []string {
			at := nth(lines, "run", 2)
			return slices.Replace(lines, at, at+2, lines[at+1], lines[at])
		}},
		{"task", "does not follow call", func(lines []string) []string {
			return slices.Insert(lines, nth(lines, "run", 2), lines[nth(lines, "run", 2)])
		}},
	}
}

func (f forgery) check(t *testing.T, err error) {
	t.Helper()
	if (err == nil) != (f.want == "") || !strings.Contains(fmt.Sprint(err), f.want) {
		t.Errorf("%s: got %v, want %q", f.sample, err, f.want)
	}
}

// A harness that broke the rules, and signed what it did, is still found out.
func TestSignedLinesMustFollowTheRules(t *testing.T) {
	all := samples(t)
	for _, f := range forgeries(t) {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, all[f.sample]))))
		f.check(t, err)
	}
}

func TestEachFormatHoldsOnlyItsOwn(t *testing.T) {
	p := bundletest.Plan("first")
	p.Scoring.Version = plan.ScoringVersion
	first, _ := bundletest.Write(t, bundletest.Batch{Plan: p})
	second, _ := bundletest.Write(t, bundletest.Batch{Plan: bundletest.Plan("second")})
	if first.Format() != 1 || second.Format() != 2 {
		t.Fatalf("the formats are %d and %d", first.Format(), second.Format())
	}
	timed := func(lines []string) []string {
		return editRuns(t, lines, func(_ *runLine, r *record.Receipt) { r.CPUMicros = 1 })
	}
	rescored := func(lines []string) []string {
		lines[0] = strings.NewReplacer(`"version":1`, `"version":2`, `"version":2`, `"version":1`).Replace(lines[0])
		return lines
	}
	all := map[string]*bundle.Bundle{"first": first, "second": second}
	for _, f := range []forgery{
		{"second", "", timed}, {"first", "that format 1 lacks", timed}, {"first", "cannot hold", rescored}, {"second", "cannot hold", rescored},
	} {
		_, err := readText(t, t.TempDir(), resign(t, f.forge(linesOf(t, all[f.sample]))))
		f.check(t, err)
	}
}

func TestTheWriterRefusesWhatTheVerifierRefuses(t *testing.T) {
	// The writer works these out itself, so its caller cannot get them wrong.
	ownWork := []string{"another batch", "seal's counts", "close names 4 calls"}
	all := samples(t)
	for _, f := range forgeries(t) {
		if !slices.Contains(ownWork, f.want) {
			f.check(t, rewrite(t, all[f.sample].Plan, f.forge(linesOf(t, all[f.sample]))))
		}
	}
}

// rewrite gives what the lines hold to a writer, and returns its first refusal.
func rewrite(t *testing.T, original *plan.Plan, lines []string) (err error) {
	t.Helper()
	var w *bundle.Writer
	for _, text := range lines {
		var line struct {
			runLine
			Sources []struct {
				SHA256  record.Digest
				Content record.Bytes
			}
			Session record.Digest
			SatOut  string `json:"sat_out"`
		}
		var room record.Room
		if err := errors.Join(json.Unmarshal([]byte(text), &line), json.Unmarshal([]byte(text), &room)); err != nil {
			t.Fatal(err)
		}
		switch line.Type {
		case "plan":
			p := *original
			p.Sources = plan.Sources{}
			for _, source := range line.Sources {
				p.Sources[source.SHA256] = source.Content
			}
			if w, err = bundle.Create(t.Context(), bundle.Folder(t.TempDir()), bundletest.Key(t), "b", &p, bundle.Terms{}); err == nil {
				defer func() { err = errors.Join(err, w.Close(t.Context())) }()
			}
		case "room":
			err = w.AddRoom(room, line.SatOut)
		case "run":
			var receipt *record.Receipt
			if receipt, err = line.Envelope.Receipt(); err == nil {
				err = w.AddRun(&bundle.Run{Receipt: *receipt, Answer: line.Result, Note: line.Note})
			}
		case "close":
			err = w.CloseSession(bundle.SessionEnd{Session: line.Session})
		case "seal":
			err = w.Seal()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
