// Package crosscheck gives a test's bundles to the Python verifier as well, and fails the test if the two verifiers differ.
//
// It does so when FANSEAL_TEST_VERIFIER names an interpreter, as it does under make test, and never in a benchmark or under -short.
package crosscheck

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the Python half
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
)

// Variable names an interpreter that has the package cryptography.
const Variable = "FANSEAL_TEST_VERIFIER"

func enabled(tb testing.TB) bool {
	_, benchmark := tb.(*testing.B)
	return !benchmark && !testing.Short() && os.Getenv(Variable) != ""
}

// Read is [bundle.Read] of a folder or an exported file, with a second opinion.
func Read(tb testing.TB, path string) (*bundle.Bundle, error) {
	tb.Helper()
	b, err := read(tb, path)
	if enabled(tb) {
		compare(tb, path, fingerprint(path), answerOf(b, err))
	}
	return b, err
}

// Check asks both verifiers about a folder or an exported file, good or bad, to which a batch may still be writing.
func Check(tb testing.TB, path string) {
	tb.Helper()
	if !enabled(tb) {
		return
	}
	before := fingerprint(path)
	if _, done := agreed.Load(before); !done {
		compare(tb, path, before, answerOf(read(tb, path)))
	}
}

// agreed holds the fingerprint of each bundle on which the verifiers have agreed.
var agreed sync.Map

func compare(tb testing.TB, path string, before record.Digest, ours answer) {
	tb.Helper()
	if _, done := agreed.Load(before); done {
		return
	}
	switch theirs, err := askPython(path); {
	case err != nil:
		tb.Errorf("asking the Python verifier: %v", err)
	case ours.same(theirs):
		agreed.Store(before, true)
	case fingerprint(path) == before: // a running batch may have grown between the two readings
		tb.Errorf("the verifiers differ on %s\n    Go: %.2000s\nPython: %.2000s", path, fmt.Sprintf("%+v", ours), fmt.Sprintf("%+v", theirs))
	}
}

func read(tb testing.TB, path string) (*bundle.Bundle, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return bundle.Read(tb.Context(), bundle.InStore(bundle.Folder(path)), nil)
	}
	return bundle.Read(tb.Context(), bundle.InFile(path), nil)
}

func fingerprint(path string) record.Digest {
	hash := sha256.New()
	segments, _ := filepath.Glob(filepath.Join(path, "segments", "*")) // a file has none
	for _, name := range append(segments, path, filepath.Join(path, "harness.pub")) {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			content, err := os.ReadFile(name)
			fmt.Fprintln(hash, name[len(path):], record.Sum(content), err)
		}
	}
	return record.Digest(hash.Sum(nil))
}

// An answer is all that both verifiers must say alike, and their reasons, which each words in its own way.
type answer struct {
	Status, Reason string
	// Line is the damaged line, or the last.
	Line        int
	Key         record.Digest
	Counts      grade.Counts
	Unsupported int
	Verdicts    map[int]grade.Verdict
	// RoomsVouch is set if a reader who trusts every room's key would be satisfied.
	RoomsVouch bool
	// Stamped has the digests that the plan's and the seal's timestamps must be for.
	Stamped [2]record.Digest
	// Ranking has each candidate's number, passed, scored and metric, once no trial is incomplete.
	Ranking [][4]float64
}

func (a answer) same(other answer) bool {
	// Where a file cannot be unzipped, the line depends on how far each has read ahead, and Python names none.
	if a.Reason, other.Reason = "", ""; a.Status == "damaged" && other.Line == 0 {
		a.Line = 0
	}
	return reflect.DeepEqual(a, other)
}

func answerOf(b *bundle.Bundle, err error) answer {
	switch damage, damaged := errors.AsType[*bundle.DamageError](err); {
	case damaged:
		return answer{Status: "damaged", Reason: err.Error(), Line: damage.Line}
	case errors.Is(err, bundle.ErrNewerFormat):
		return answer{Status: "newer"}
	case err != nil:
		return answer{Status: "unusable", Reason: err.Error()}
	}
	a := answer{Status: "unsealed", Line: b.Lines, Key: b.Key.ID(), Counts: b.Tally.Counts(), Verdicts: map[int]grade.Verdict{}}
	a.RoomsVouch = b.CheckRoomKeys(func(*record.PublicKey) bool { return true }) == nil
	for i, stamp := range []*bundle.Timestamp{b.PlanStamp, b.SealStamp} {
		if stamp != nil {
			a.Stamped[i] = stamp.Of
		}
	}
	if a.Unsupported = b.Tally.Unsupported(); b.Sealed {
		a.Status = "sealed"
	}
	for trial := range b.Plan.AllTrials() {
		if b.RunsOf(trial) > 0 {
			a.Verdicts[trial] = b.Tally.Outcome(trial).Verdict
		}
	}
	if b.Tally.Settled() && b.Plan.Suite == nil {
		for _, s := range b.Tally.Standings() {
			a.Ranking = append(a.Ranking, [4]float64{float64(s.Candidate), float64(s.Passed), float64(s.Scored), s.Metric})
		}
	}
	return a
}

//go:embed answer.py
var script string

// A python is one interpreter that serves all of a package's tests. It ends when they do, with its stdin.
type python struct {
	sync.Mutex
	in  io.Writer
	out *json.Decoder
}

func pythonCommand(args ...string) *exec.Cmd {
	_, file, _, _ := runtime.Caller(0)
	command := exec.Command(os.Getenv(Variable), append([]string{"-B"}, args...)...)
	command.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(filepath.Dir(file), "..", "..", "..", "python"))
	return command
}

// Command runs python -m fanseal.verify in a folder, and fails the test unless it exits with the code and prints each of the texts.
func Command(tb testing.TB, dir string, args []string, code int, texts ...string) {
	tb.Helper()
	if !enabled(tb) {
		return
	}
	command := pythonCommand(append([]string{"-m", "fanseal.verify"}, args...)...)
	command.Dir = dir
	said, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code || slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(said, []byte(text)) }) {
		tb.Errorf("fanseal.verify %q: got %v, want exit code %d and %q\n%.3000s", args, err, code, texts, said)
	}
}

var startPython = sync.OnceValues(func() (*python, error) {
	command := pythonCommand("-c", script)
	command.Stderr = os.Stderr
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	return &python{in: in, out: json.NewDecoder(out)}, errors.Join(inErr, outErr, command.Start())
})

func askPython(path string) (a answer, err error) {
	p, err := startPython()
	if err != nil {
		return a, err
	}
	p.Lock()
	defer p.Unlock()
	if err = json.NewEncoder(p.in).Encode(path); err == nil {
		err = p.out.Decode(&a)
	}
	return a, err
}
