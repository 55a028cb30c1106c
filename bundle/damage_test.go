package bundle_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// samples returns small sealed bundles that between them have every kind of run.
func samples(tb testing.TB) map[string]*bundle.Bundle {
	tb.Helper()
	checked := bundletest.Plan("checked")
	checked.CandidateAxes = []plan.Axis{bundletest.Axis("k", "1", "2")}
	bundletest.AddChecker(checked)
	paid := bundletest.Room("paid", "v8")
	paid.USDPerSecond = 0.01
	first, _ := bundletest.Write(tb, bundletest.Batch{
		Plan: checked, Rooms: []record.Room{bundletest.Room("quickjs", "quickjs"), paid},
		SatOut: []bundle.SatOut{{Room: record.Room{Name: "away"}, Reason: "no daemon"}},
		Answer: func(ask bundletest.Ask) bundletest.Answer {
			if ask.Trial == 1 && ask.Attempt == 1 {
				return bundletest.Answer{Unanswered: record.StatusRoomFault}
			}
			return bundletest.Answer{Stdout: "k is " + ask.Param("k"), Stderr: "\xff"}
		},
	})
	task := bundletest.Plan("task")
	bundletest.MakeTask(task, "answer.txt")
	task.Entries = []plan.Entry{bundletest.Attempt(task, "a.jsonl", "ls", "pwd")}
	second, _ := bundletest.Write(tb, bundletest.Batch{Plan: task})
	return map[string]*bundle.Bundle{"checked": first, "task": second}
}

func linesOf(tb testing.TB, b *bundle.Bundle) []string {
	tb.Helper()
	var text strings.Builder
	if err := b.Export(tb.Context(), &text); err != nil {
		tb.Fatal(err)
	}
	return slices.Collect(strings.Lines(text.String()))
}

func readText(tb testing.TB, dir, text string) (*bundle.Bundle, error) {
	tb.Helper()
	path := filepath.Join(dir, "bundle.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return crosscheck.Read(tb, path)
}

// wantDamageNear checks that the lines are refused, at the given line or the one after it.
func wantDamageNear(t *testing.T, dir, what string, lines []string, line int) {
	t.Helper()
	b, err := readText(t, dir, strings.Join(lines, ""))
	if err == nil && !b.Sealed && b.Lines == line-1 {
		return // the seal is gone, and nothing else
	}
	damage, ok := errors.AsType[*bundle.DamageError](err)
	if !ok || damage.Line < line || damage.Line > line+1 {
		t.Errorf("%s: got %v, want damage at line %d", what, err, line)
	}
}

func TestEveryLineIsProtected(t *testing.T) {
	for name, b := range samples(t) {
		dir, lines := t.TempDir(), linesOf(t, b)
		if again, err := readText(t, dir, strings.Join(lines, "")); err != nil || again.Head != b.Head || !again.Sealed {
			t.Fatalf("%s: the export does not verify: %v", name, err)
		}
		for i, line := range lines {
			try := func(what string, changed []string) {
				wantDamageNear(t, dir, fmt.Sprintf("%s: line %d %s", name, i+1, what), changed, i+1)
			}
			try("dropped", slices.Delete(slices.Clone(lines), i, i+1))
			try("repeated", slices.Insert(slices.Clone(lines), i, line))
			try("after a blank line", slices.Insert(slices.Clone(lines), i, "\n"))
			try("after a new line", slices.Insert(slices.Clone(lines), i, fmt.Sprintf(`{"type":"room","prev":"%s","name":"x","provider":"x"}`+"\n", prevOf(lines, i))))
			if i+1 < len(lines) {
				try("moved", slices.Replace(slices.Clone(lines), i, i+2, lines[i+1], line))
			}
			for _, edit := range [][2]string{{"}\n", "} \n"}, {"}\n", `,"score":1}` + "\n"}, {`"prev"`, `"Prev"`}} {
				try("with "+edit[1], slices.Replace(slices.Clone(lines), i, i+1, strings.Replace(line, edit[0], edit[1], 1)))
			}
			for at := i % 7; at < len(line)-1; at += 7 + len(line)/24 {
				flipped := []byte(line)
				flipped[at] ^= 1
				try(fmt.Sprint("changed at byte ", at), slices.Replace(slices.Clone(lines), i, i+1, string(flipped)))
			}
		}
	}
}

func prevOf(lines []string, i int) record.Digest {
	if i == 0 {
		return record.Digest{}
	}
	return record.Sum([]byte(strings.TrimSuffix(lines[i-1], "\n")))
}

func TestACutBundleIsNeverSealed(t *testing.T) {
	dir, lines := t.TempDir(), linesOf(t, samples(t)["checked"])
	text, end := strings.Join(lines, ""), 0
	for _, line := range lines {
		for _, cut := range []int{end, end + 1, end + len(line)/2, end + len(line) - 1} {
			b, err := readText(t, dir, text[:cut])
			if _, damaged := errors.AsType[*bundle.DamageError](err); !damaged && (err != nil || b.Sealed || cut != end) {
				t.Errorf("cut at byte %d: %v", cut, err)
			}
		}
		end += len(line)
	}
}

func TestTheFolderIsChecked(t *testing.T) {
	other, err := record.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	first := filepath.Join("segments", "00000001.jsonl.gz")
	edit := func(change func([]byte) []byte) func(string) error {
		return func(dir string) error {
			data, err := os.ReadFile(filepath.Join(dir, first))
			return errors.Join(err, os.WriteFile(filepath.Join(dir, first), change(data), 0o600))
		}
	}
	for what, c := range map[string]struct {
		damage func(dir string) error
		named  string
	}{
		"a missing segment": {func(dir string) error { return os.Remove(filepath.Join(dir, first)) }, "00000001"},
		"a stray segment": {func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "segments", "extra.jsonl.gz"), nil, 0o600)
		}, "extra"},
		"a cut segment":    {edit(func(data []byte) []byte { return data[:len(data)-4] }), "00000001"},
		"an empty segment": {edit(func([]byte) []byte { return nil }), "00000001"},
		"bytes after it":   {edit(func(data []byte) []byte { return append(data, "more than a header"...) }), "00000001"},
		"no key":           {func(dir string) error { return os.Remove(filepath.Join(dir, "harness.pub")) }, "harness.pub"},
		"another key": {func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "harness.pub"), other.Public().PEM(), 0o600)
		}, "harness.pub"},
	} {
		_, dir := bundletest.Write(t, bundletest.Batch{Plan: bundletest.Plan("folder")})
		if err := c.damage(dir); err != nil {
			t.Fatal(err)
		}
		_, err := crosscheck.Read(t, dir)
		if _, damaged := errors.AsType[*bundle.DamageError](err); !damaged || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestALaterFormatIsNotCalledForged(t *testing.T) {
	_, err := readText(t, t.TempDir(), `{"format":3,"type":"manifest","anything":[]}`+"\n")
	if _, damaged := errors.AsType[*bundle.DamageError](err); damaged || !errors.Is(err, bundle.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestReceiptsStandAlone(t *testing.T) {
	b := samples(t)["checked"]
	text, err := b.Receipts(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	key, runs, err := bundle.ReadReceipts(text)
	if err != nil || key.ID() != b.Key.ID() || len(runs) != 4 || bytes.Contains(text, []byte("k is 2")) {
		t.Fatalf("got %d runs and %v from %s", len(runs), err, text)
	}
	for at := 0; at < len(text)-1; at += 23 {
		edited := bytes.Clone(text)
		edited[at] ^= 1
		if _, _, err := bundle.ReadReceipts(edited); err == nil {
			t.Errorf("byte %d can be changed: %s", at, edited[max(at-20, 0):at+1])
		}
	}
}

func FuzzOnlyTheWritersBytesAreRead(f *testing.F) {
	var originals []string
	for _, b := range samples(f) {
		originals = append(originals, strings.Join(linesOf(f, b), ""))
		f.Add(originals[len(originals)-1])
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		b, err := readText(t, dir, text)
		if err == nil && !strings.HasPrefix(text, "\x1f\x8b") && strings.Join(linesOf(t, b), "") != text {
			t.Fatal("what was accepted is not what it exports")
		}
		if _, _, err := bundle.ReadReceipts([]byte(text)); err == nil {
			t.Fatal("a receipt file was forged")
		}
	})
}
