//go:build unix

package e2e_test

import (
	"archive/zip"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/record"
)

// The files under testdata/format-1 are never made again: every later version must accept them.
func released(name string) string {
	return filepath.Join(clitest.Root(), "e2e", "testdata", "format-1", name)
}

var scoreboardFixtures = filepath.Join(clitest.Root(), "scoreboard", "testdata", "format-1")

// A fixture is a released bundle, and what the release said of it.
type fixture struct {
	name string
	// unsealed is part of what -verify says of a bundle that has no seal.
	unsealed string
	// provider is needed for a replay, if the embedded engines will not do.
	provider   string
	replayed   string
	replayCode int
	// trial is the one whose receipts were printed.
	trial int
}

var fixtures = []fixture{
	{name: "bundle", replayed: "36 the same, 0 different"},
	{name: "task", provider: "bubblewrap", replayed: "6 the same, 0 different"},
	{name: "live", provider: "bubblewrap", replayed: "1 the same, 0 different"},
	{name: "paid", provider: "bubblewrap", replayed: "4 the same, 0 different"},
	{name: "stopped", provider: "bubblewrap", replayed: "4 the same, 0 different", trial: 1},
	{name: "endings", replayed: "12 the same, 0 different"},
	{name: "timeout", replayed: "2 the same, 0 different"},
	{name: "calls", provider: "bubblewrap", replayed: "5 the same, 0 different"},
	{name: "expired", provider: "bubblewrap", replayed: "1 the same, 0 different"},
	{name: "image", provider: "docker", replayed: "1 the same, 0 different"},
	// One trial's crashes were made up, which a replay shows.
	{name: "faults", replayed: "2 the same, 2 different", replayCode: 1},
	{name: "interrupted", unsealed: "line 29, and 3 of 6 trials", replayed: "18 the same, 0 different"},
	{name: "killed", unsealed: "line 14, and 1 of 1 trials", provider: "bubblewrap", replayed: "no answers to replay", replayCode: 3},
}

func (f fixture) location() string {
	if f.name == "bundle" {
		return scoreboardFixtures + "/bundle.jsonl.gz"
	}
	if _, err := os.Stat(released(f.name)); err == nil {
		return released(f.name)
	}
	return released(f.name + ".jsonl.gz")
}

func eachFixture(t *testing.T, test func(user, fixture)) {
	t.Parallel()
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) { test(newUser(t), f) })
	}
}

// releasedOutput returns one of the files in outputs.zip.
func (u user) releasedOutput(name string) string { return u.unzip(released("outputs.zip"), name) }

func (u user) unzip(archive, name string) string {
	u.TB.Helper()
	outputs, err := zip.OpenReader(archive)
	u.must(err)
	text, err := fs.ReadFile(outputs, name)
	u.must(cmp.Or(err, outputs.Close()))
	return string(text)
}

func (u user) verifyReleased(location string, flags ...string) clitest.Result {
	return u.Run("report", append(flags, location, "-verify",
		"-pub", released("task/harness.pub"), "-pub", released("throwaway.key.pub"), "-pub", scoreboardFixtures+"/harness.pub")...)
}

func TestWhatTheFirstReleaseStoredStillOpens(t *testing.T) {
	eachFixture(t, func(u user, f fixture) {
		u.Run("report", f.location(), "-o", "site").Want(0)
		if f.unsealed != "" {
			u.verifyReleased(f.location()).Want(4, "intact, unsealed", f.unsealed)
			return
		}
		u.verifyReleased(f.location()).Want(0)
		if lines := strings.Join(u.exported(f.location()), ""); strings.Contains(lines, `"stdout":"`) {
			u.verifyReleased(u.Write("changed.jsonl", strings.Replace(lines, `"stdout":"`, `"stdout":"0`, 1))).Want(4, "fails verification")
		}
	})
}

func TestReleasedReceiptsStillVerify(t *testing.T) {
	u := newUser(t)
	u.Run("report", released("receipt.json"), "-verify", "-pub", released("task/harness.pub")).Want(0)
}

func TestReleasedBundlesGiveTheSameExports(t *testing.T) {
	eachFixture(t, func(u user, f fixture) {
		for format, decode := range map[string]func(user, string) []any{"json": user.jsonValues, "jsonl": user.jsonValues, "csv": user.csvRows} {
			got := u.Run("report", f.location(), "-format", format).Want(0).Stdout
			if lost := difference(decode(u, got), decode(u, u.releasedOutput(f.name+"."+format))); lost != "" {
				u.TB.Errorf("-format %s: %s", format, lost)
			}
		}
		receipts := u.Run("report", f.location(), "-receipt", fmt.Sprint(f.trial)).Want(0).Stdout
		if fmt.Sprintln(record.Sum([]byte(receipts))) != u.releasedOutput(f.name+".receipts.sha256") {
			u.TB.Errorf("the receipts of trial %d are not the release's", f.trial)
		}
		u.verifyReleased(u.Write("receipts.json", receipts)).Want(0)
	})
}

func (u user) jsonValues(text string) (values []any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.UseNumber(); decoder.More(); {
		var value any
		u.must(decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// csvRows returns every row, the header too, as a map from column to cell.
func (u user) csvRows(text string) (rows []any) {
	table, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	u.must(err)
	for _, cells := range table {
		row := map[string]any{}
		for i, cell := range cells {
			row[table[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

// difference says where got departs from want, or returns "". An object may gain fields.
func difference(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		if !ok {
			return " is no object"
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if value, ok := object[name]; !ok {
				return "." + name + " is missing"
			} else if lost := difference(value, want[name]); lost != "" {
				return "." + name + lost
			}
		}
	case []any:
		list, ok := got.([]any)
		if !ok || len(list) != len(want) {
			return fmt.Sprintf(" is no list of %d", len(want))
		}
		for i := range want {
			if lost := difference(list[i], want[i]); lost != "" {
				return fmt.Sprintf("[%d]%s", i, lost)
			}
		}
	default:
		if got != want {
			return fmt.Sprintf(" is %v, and was %v", got, want)
		}
	}
	return ""
}

func TestAnExportMayOnlyGainFields(t *testing.T) {
	u := user{&clitest.User{TB: t}}
	for text, same := range map[string]bool{
		`{"a": [{"b": 1, "new": 2}], "c": null, "new": 3}`: true,
		`{"a": [{"b": 2}], "c": null}`:                     false,
		`{"a": [{"b": "1"}], "c": null}`:                   false,
		`{"a": [{"b": 1}, {"b": 1}], "c": null}`:           false,
		`{"a": [{"b": 1}]}`:                                false,
	} {
		if lost := difference(u.jsonValues(text), u.jsonValues(`{"a": [{"b": 1}], "c": null}`)); (lost == "") != same {
			t.Errorf("%s: the difference is %q", text, lost)
		}
	}
}

func TestReleasedBundlesReplay(t *testing.T) {
	eachFixture(t, func(u user, f fixture) {
		args := []string{f.location(), "-replay"}
		switch f.provider {
		case "bubblewrap":
			args = append(args, "-rooms", u.rooms(nil, testbed.Bubblewrap(u.TB)))
		case "docker":
			room := testbed.Docker(u.TB, testbed.Runc)
			room.Image = testbed.FullImage
			args = append(args, "-rooms", u.rooms(nil, room))
		}
		result := u.Run("report", args...)
		// This plan allows Python one second, which a busy machine can miss. No other difference is excused.
		if late := strings.Count(result.Stdout, "replayed: timeout"); f.name == "paid" && late > 0 {
			result.Want(1, fmt.Sprintf("%d the same, %d different", 4-late, late))
			return
		}
		result.Want(f.replayCode, f.replayed)
	})
}

func TestReleasedUnsealedBundlesResume(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]float64{"interrupted": {19, 9, 3}, "killed": {2}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			rooms := "quickjs,goja"
			if name == "killed" {
				testbed.Bubblewrap(t)
				rooms += ",free,paid"
			}
			u.must(os.CopyFS(u.Path("out"), os.DirFS(released(name))))
			before := u.exported("out")
			// The copy is owner-only, which a file from git is not.
			key, err := os.ReadFile(released("throwaway.key"))
			u.must(err)
			u.Run("enqueue", released("sweeps/"+name+"/sweep.yaml"), "-bundle", "out", "-key", u.Write("key", string(key)),
				"-rooms", released("sweeps/rooms.yaml"), "-room", rooms).Want(0, "resuming")

			u.verifyReleased("out").Want(0)
			after := u.exported("out")
			if !slices.Equal(after[:len(before)], before) {
				t.Error("the released lines were changed")
			}
			var got []float64
			for _, candidate := range u.Report("out").Candidates {
				got = append(got, *candidate.Metric)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the metrics are %v, want %v", got, want)
			}
		})
	}
}

func TestReleasedSweepsGiveTheSameRequests(t *testing.T) {
	u := newUser(t)
	digests := func(sweep, old string) string {
		return u.Run("enqueue", sweep, "-dry-run", "-digests", "-bundle", old).Want(0).Stdout
	}
	if got := record.Sum([]byte(digests(cartpole, released("task")))); got.String() != "eee8d3bc557b931f550b227db0aa87afa5725f44b80cde18f5ff5f31a22b71f7" {
		t.Error("cart-pole's request digests are not the release's")
	}
	for _, name := range []string{"stopped", "endings", "timeout", "calls", "expired", "image", "interrupted", "killed"} {
		if digests(released("sweeps/"+name+"/sweep.yaml"), fixture{name: name}.location()) != u.releasedOutput(name+".digests") {
			t.Errorf("the request digests of %s are not the release's", name)
		}
	}
}

func TestExpectSaysHowToMakeAReleasedBundlesDigests(t *testing.T) {
	u := newUser(t)
	sweep, old := released("sweeps/endings/sweep.yaml"), released("endings.jsonl.gz")
	expect := func(digests clitest.Result) clitest.Result {
		return u.verifyReleased(old, "-expect", u.Write("expect.txt", digests.Stdout))
	}
	advice := "enqueue SWEEP -dry-run -digests -bundle " + old
	expect(u.Run("enqueue", sweep, "-dry-run", "-digests", "-bundle", old, "seeds=1").Want(0)).Want(4, advice)
	expect(u.Run("enqueue", sweep, "-dry-run", "-digests", "-bundle", old).Want(0)).Want(0)

	u.Run("enqueue", sweep, "-dry-run", "-digests", "-bundle", "absent").Want(0, "absent holds no bundle")
	u.Run("enqueue", sweep, "-dry-run", "-digests", "-bundle", sweep).Want(0, "those of a new bundle", "does not start with its plan")
	if files := u.files(); len(files) != 1 {
		t.Errorf("the dry runs left %v", files)
	}
}

func TestReleasedBundlesHoldEveryTypeOfLine(t *testing.T) {
	u := newUser(t)
	var all strings.Builder
	for _, f := range fixtures {
		all.WriteString(strings.Join(u.exported(f.location()), ""))
	}
	for _, kind := range strings.Fields("plan sources start room roster reserve release run close pause checkpoint seal") {
		if !strings.Contains(all.String(), `{"type":"`+kind+`","prev":`) {
			t.Errorf("no bundle has a %s line", kind)
		}
	}
}
