//go:build linux

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// A costlyInput is a sweep that would take much time or memory if it were read to its end.
type costlyInput struct {
	name, refusal string
	// slow marks those that take a second or more, which only the benchmark runs.
	slow bool
	// write writes any other files, and returns the sweep's lines.
	write func(u user) string
}

func justLines(text string) func(user) string { return func(user) string { return text } }

// repeating puts a part, many times over, in place of the % in a text.
func withRepeats(text, part string, times int) func(user) string {
	return func(user) string { return strings.Replace(text, "%", strings.Repeat(part, times), 1) }
}

func inTable(name string, content func(user) string) func(user) string {
	return func(u user) string {
		u.Write(name, content(u))
		return "candidates: " + name
	}
}

func numberedLines(format string, times int) string {
	var text strings.Builder
	for i := range times {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

const tooManyItems = "more items than the limit of 500000"

var costlyInputs = []costlyInput{
	{"list of 4 million", tooManyItems, false, withRepeats("parameters: {a: [%1]}", "1,", 4_000_000)},
	{"block list", tooManyItems, false, withRepeats("seeds:\n%", "- 1\n", 2_000_000)},
	{"map just under the limit", "is repeated", true, withRepeats("parameters: {%a}", "a,", 499_990)},
	{"deep nesting", "max depth", false, withRepeats("parameters: %", "[", 400_000)},
	{"aliases", "aliases expand past", false, justLines("parameters:\n  a: &a0 [x]\n" + numberedLines("  a%[1]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", 40))},
	{"aliases just under the limit", "trials, more than the limit", true,
		withRepeats("parameters:\n  a: &a [%1]\n"+numberedLines("  b%d_%d: *a\n", 900), "0,", 9000)},
	{"long series", "limit of 64MiB", true, justLines("parameters: {a: {logspace: [1e-300, 1e300, 1e7]}}")},
	{"dense series", "equal as doubles than the limit", false, justLines("parameters: {a: {linspace: [1, 1.0000000000000002, 1e7]}}")},
	{"directives", "%TAG lines", false, func(user) string { return numberedLines("%%TAG !a%d_%d! x\n", 2000) }},
	{"many series", "trials, more than the limit", false, justLines("parameters:\n" + numberedLines("  a%d_%d: {range: [1e22, 9e28, 1e22]}\n", 1000))},
	{"wide CSV", "more columns than the limit", false, inTable("t.csv", withRepeats("a,b\n1,2%", ",", 20<<20))},
	{"long CSV", "more cells than the limit", false, inTable("t.csv", withRepeats("a\n%", "1\n", 11_000_000))},
	{"cell of escapes", "limit of 64MiB", true, inTable("t.csv", withRepeats("a\n%", "\x01", 20<<20))},
	{"long JSON line", tooManyItems, false, inTable("t.jsonl", withRepeats(`{"a": [%1]}`, "1,", 4_000_000))},
	{"long JSON list", "more cells than the limit", true, inTable("t.json", withRepeats("[%{}]", "{},", 11_000_000))},
	{"sparse rows", "more cells than the limit", true, inTable("t.jsonl", withRepeats(numberedLines(`{"a%d":%d}`, 1000)+"%", "{}", 10_000))},
	{"gzipped table", "t.jsonl.gz is compressed", false, func(u user) string {
		var member bytes.Buffer
		zip := gzip.NewWriter(&member)
		_, err := zip.Write(bytes.Repeat([]byte("a"), 1<<20))
		u.must(err)
		u.must(zip.Close())
		u.Write("t.jsonl.gz", strings.Repeat(member.String(), 4000))
		return "candidates: t.jsonl.gz"
	}},
	{"long pattern", "longer than the limit", false, withRepeats("files: '%a'", "*/", 5000)},
	{"repeated folder", "same files again", true, func(u user) string {
		for i := range 200 {
			u.Write(fmt.Sprint("data/", i), "")
		}
		return "files: [" + strings.Repeat("data,", 100_000) + "]"
	}},
	{"links that double", "same files again", true, func(u user) string {
		for i := range 25 {
			u.Write(fmt.Sprintf("data/%d/file", i+1), "")
			for _, link := range []string{"a", "b"} {
				u.must(os.Symlink(fmt.Sprint("../", i), u.Path(fmt.Sprintf("data/%d/%s", i+1, link))))
			}
		}
		u.Write("data/0/file", "")
		return "files: data"
	}},
	{"many calls", "limit of 64MiB", true, func(u user) string {
		first := u.Write("attempts/0", strings.Repeat(`{"run":"a"}`, 10_000))
		for i := range 5000 {
			u.must(os.Link(first, u.Path(fmt.Sprint("attempts/", i+1))))
		}
		return "task: {}\ncandidates: {files: attempts}"
	}},
	{"pipe as a table", "pipe, socket or device", false, func(u user) string {
		u.must(syscall.Mkfifo(u.Path("t.csv"), 0o600))
		return "candidates: t.csv"
	}},
	{"device as a file", "pipe, socket or device", false, justLines("files: /dev/zero")},
}

func (c costlyInput) sweep(u user) string {
	text := c.write(u)
	if strings.HasPrefix(text, "task:") {
		return u.Write("sweep.yaml", text)
	}
	return u.sweep("", text)
}

func TestCostlyInputIsRefused(t *testing.T) {
	for _, c := range costlyInputs {
		if !c.slow {
			t.Run(c.name, func(t *testing.T) {
				u := newUser(t)
				u.Run("enqueue", c.sweep(u), "-dry-run").Want(2, c.refusal)
			})
		}
	}
}

func TestOtherFilesHaveTheSameLimits(t *testing.T) {
	u := newUser(t)
	list := "[" + strings.Repeat("1,", 600_000) + "1]"
	u.Run("enqueue", u.sweep(""), "-dry-run", "-rooms", u.Write("rooms.json", `{"rooms": `+list+"}")).Want(2, tooManyItems)
	u.Write("a.jsonl", `{"run": `+list+"}")
	u.Run("enqueue", u.Write("task.yaml", "task: {}\ncandidates: {files: a.jsonl}"), "-dry-run", "-digests").Want(0, "will fail", tooManyItems)
	u.must(syscall.Mkfifo(u.Path("pipe"), 0o600))
	u.Run("enqueue", "pipe", "-dry-run").Want(2, "pipe, socket or device")
	u.Run("enqueue", "sweep.yaml", "-dry-run", "-rooms", "pipe").Want(2, "pipe, socket or device")
}

// The baseline, an ordinary small sweep, comes first.
func BenchmarkRefusingCostlyInput(b *testing.B) {
	for _, c := range append([]costlyInput{{name: "small sweep", write: justLines("parameters: {a: [1, 2]}")}}, costlyInputs...) {
		b.Run(c.name, func(b *testing.B) {
			u := newUser(b)
			path, code := c.sweep(u), min(len(c.refusal), 2)
			var total cost
			for b.Loop() {
				total.add(u.measureExit(code, c.refusal, "enqueue", path, "-dry-run"))
			}
			b.ReportMetric(total.cpu.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(total.peakMB, "peak-MB")
		})
	}
}
