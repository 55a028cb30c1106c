//go:build unix

package e2e_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A hostileFile is a small file that would take much memory or time if it were read without limits.
type hostileFile struct {
	name string
	// write writes the file, and returns report's arguments.
	write func(f forger) []string
	code  int
	says  string
	// huge is set if the test must unzip more than a few megabytes.
	huge bool
}

const hugeLine = 151 << 20

var hostileFiles = []hostileFile{
	{"30 huge lines", func(f forger) []string {
		return f.bundle(bytes.Repeat(f.hugeLine("", "x", hugeLine, ""), 30))
	}, 4, "line 1 (in costly.jsonl.gz): the line is longer than the limit of 80MiB", true},
	{"a plan, then 30 huge lines", func(f forger) []string {
		return f.bundle(f.zip(f.honest[0]), bytes.Repeat(f.hugeLine("", "x", hugeLine, ""), 30))
	}, 4, "line 2 (in costly.jsonl.gz): the line is longer than the limit of 256KiB", false},
	{"a segment of 30 huge runs", func(f forger) []string {
		before, after, _ := strings.Cut(f.run(), `"stdout":"`)
		f.Write("folder/segments/00000001.jsonl.gz", string(f.zip(f.upToRun()))+strings.Repeat(string(f.hugeLine(before+`"stdout":"`, "x", hugeLine, after)), 30))
		return []string{"folder"}
	}, 4, "segments/00000001.jsonl.gz): it holds a text longer than the limit of 24MiB", true},
	{"a run of escapes", func(f forger) []string {
		before, after, _ := strings.Cut(f.run(), `"stdout":"`)
		return f.bundle(f.zip(f.upToRun()), f.hugeLine(before+`"stdout":"`, `\u003c`, 140<<20, after))
	}, 4, "is not the one that was signed", true},
	{"a run of bytes that are not UTF-8", func(f forger) []string {
		before, after, _ := strings.Cut(f.run(), `"stdout":"`)
		return f.bundle(f.zip(f.upToRun()), f.hugeLine(before+`"stdout":"`, "\xff", 20<<20, after))
	}, 4, "not encoded as fanseal writes it", true},
	{"a run of empty steps", func(f forger) []string {
		return f.bundle(f.zip(f.upToRun()), f.hugeLine(`{"type":"run","result":{"steps":[`, "{},", 6<<20, "{}]}}"))
	}, 4, "its lists hold", false},
	{"a huge source", func(f forger) []string {
		return f.bundle(f.zip(f.honest[0]), f.hugeLine(`{"type":"sources","sources":[{"content":"\n`, "x", hugeLine, `"}]}`))
	}, 4, "its sources are larger than the limit of 64MiB", true},
	{"an unsigned plan of the largest size", func(f forger) []string {
		before, after, _ := strings.Cut(f.honest[0], `"plan":{"name":"`)
		return f.bundle(f.hugeLine(before+`"plan":{"name":"`, "x", 78<<20, after))
	}, 4, "the plan line's signature is wrong", true},
	{"a signed plan of empty entries", func(f forger) []string {
		line, _, _ := strings.Cut(f.honest[0], `,"sig":"`)
		line = strings.Replace(line, `"plan":{`, `"plan":{"entries":[`+strings.Repeat("{},", 1<<20)+"{}],", 1)
		sig := bundletest.Key(f.TB).Sign("application/vnd.fanseal.line+json", []byte(line+"}"))
		return f.bundle(f.zip(line + `,"sig":"` + base64.StdEncoding.EncodeToString(sig) + "\"}\n"))
	}, 4, "its lists hold", false},
	{"a billion empty lines", func(f forger) []string {
		return f.bundle(f.zip(f.honest[0]), f.hugeLine("", "\n", 1<<30, ""))
	}, 4, "line 2 (in costly.jsonl.gz): not a line of a bundle", false},
	{"rooms that sit out", func(f forger) []string {
		return f.chain(600, func(i int) string { return fmt.Sprintf(`"name":"r%d","provider":"p","sat_out":"x"`, i) })
	}, 4, "more than 512 rooms sit out", false},
	{"long lines that no checkpoint follows", func(f forger) []string {
		return f.chain(140, func(int) string { return `"name":"r","provider":"p","sat_out":"` + strings.Repeat("x", 250_000) + `"` })
	}, 4, "no checkpoint follows within the limit of 32MiB", true},
	{"receipts of empty steps", func(f forger) []string {
		return []string{f.Write("receipts.json", `{"type":"receipts","runs":[{"result":{"steps":[`+strings.Repeat("0,", 2<<20)+"0]}}]}")}
	}, 4, "its lists hold", false},
	{"huge receipts", func(f forger) []string {
		return []string{f.sparse("receipts.json", `{"type":"receipts",`, 1<<30+1)}
	}, 2, "larger than the limit of 1GiB", false},
	{"a huge page", func(f forger) []string { return []string{f.dir, "-page", f.sparse("index.html", "", 1<<30)} },
		2, "larger than the limit of 64MiB", false},
	{"huge digests", func(f forger) []string { return []string{f.dir, "-expect", f.sparse("digests", "", 3<<30)} },
		2, "larger than the limit of 2GiB", false},
	{"a huge key", func(f forger) []string { return []string{f.dir, "-pub", f.sparse("key.pub", "", 1<<30)} },
		2, "larger than the limit of 8MiB", false},
}

// A forger has a small honest bundle to start from.
type forger struct {
	user
	dir    string
	honest []string
}

func newForger(tb testing.TB) forger {
	f := forger{user: newUser(tb)}
	// Format 1 is the one that every version reads.
	p := bundletest.Plan("small")
	p.Scoring.Version = plan.ScoringVersion
	b, dir := bundletest.Write(tb, bundletest.Batch{Plan: p, Answer: func(bundletest.Ask) bundletest.Answer { return bundletest.Answer{Stdout: "{}\n"} }})
	var text strings.Builder
	f.must(b.Export(tb.Context(), &text))
	f.dir, f.honest = dir, strings.SplitAfter(text.String(), "\n")
	return f
}

func (f forger) upToRun() string {
	before, _, _ := strings.Cut(strings.Join(f.honest, ""), `{"type":"run"`)
	return before
}

func (f forger) run() string { return f.honest[strings.Count(f.upToRun(), "\n")] }

func (f forger) zip(text string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	_, err := io.WriteString(zipped, text)
	f.must(cmp.Or(err, zipped.Close()))
	return out.Bytes()
}

// hugeLine repeats filler to about size bytes. Gzip members may be joined, so a megabyte is zipped only once.
func (f forger) hugeLine(before, filler string, size int, after string) []byte {
	middle := bytes.Repeat(f.zip(strings.Repeat(filler, 1<<20/len(filler))), size>>20)
	return bytes.Join([][]byte{f.zip(before), middle, f.zip(strings.TrimSuffix(after, "\n") + "\n")}, nil)
}

func (f forger) bundle(zipped ...[]byte) []string {
	f.Write("costly.jsonl.gz", string(bytes.Join(zipped, nil)))
	return []string{"costly.jsonl.gz"}
}

// chain follows the plan with room lines that are rightly linked.
func (f forger) chain(lines int, fields func(i int) string) []string {
	last, zipped := strings.TrimSpace(f.honest[0]), [][]byte{f.zip(f.honest[0])}
	for i := range lines {
		last = fmt.Sprintf(`{"type":"room","prev":"%s",%s}`, record.Sum([]byte(last)), fields(i))
		zipped = append(zipped, f.zip(last+"\n"))
	}
	return f.bundle(zipped...)
}

func (f forger) sparse(name, start string, size int64) string {
	f.must(os.Truncate(f.Write(name, start), size))
	return name
}

func TestHostileFilesAreRefused(t *testing.T) {
	f := newForger(t)
	for _, input := range hostileFiles {
		if input.huge && testing.Short() {
			continue
		}
		t.Run(input.name, func(t *testing.T) {
			f.user = user{clitest.NewUser(t)}
			f.Run("report", append(input.write(f), "-verify")...).Want(input.code, input.says)
		})
	}
}

func TestHonestLongLinesStillVerify(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes lines of 9 to 22 MiB")
	}
	u := newUser(t)
	p := bundletest.Plan("long")
	p.Limits.OutputBytes = plan.MaxOutputBytes
	p.CandidateAxes = []plan.Axis{bundletest.Axis("n", "0", "1")}
	outputs := []string{strings.Repeat("<", 3<<19), strings.Repeat("\xff", plan.MaxOutputBytes)}
	_, dir := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: func(ask bundletest.Ask) bundletest.Answer {
		return bundletest.Answer{Stdout: outputs[ask.Trial]}
	}})
	lines := u.exported(dir)
	u.Run("report", "exported.jsonl", "-verify", "-pub", dir+"/harness.pub").Want(0, "4 runs")

	// A long line's encoding is checked last, but it is checked.
	u.Write("changed.jsonl", strings.Replace(strings.Join(lines, ""), `"stdout":"\u003c`, `"stdout":"\u003C`, 1))
	u.Run("report", "changed.jsonl", "-verify").Want(4, "not encoded as fanseal writes it")
}
