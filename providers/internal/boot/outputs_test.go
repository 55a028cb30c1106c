//go:build linux

package boot

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
)

// The limit is exactly the size of what should be kept, so a file too many shows as well as one too few.
func TestTheSandboxChoosesAsKeepsDoes(t *testing.T) {
	random, run := rand.New(rand.NewPCG(1, 2)), onHost(t)
	pick := func(most int, words ...string) string {
		parts := make([]string, 1+random.IntN(most))
		for i := range parts {
			parts[i] = words[random.IntN(len(words))]
		}
		return strings.Join(parts, "/")
	}
	names := []string{"a", "ab", "a.b", ".a", "[a]", "{a,b}", "a?", "^(a|b)+$", "\u00e9 b", ".fanseal"}
	for range 30 {
		job := command("true")
		job.Request.Outputs = []string{pick(3, append(names, "*", "*", "**", "**", "a*", "*b", "a**b")...), pick(2, names...) + "/**"}
		var want []string
		for range 60 {
			// No folder has a file's name.
			name := pick(3, names...) + []string{"/f", "/a_b", "_b"}[random.IntN(3)]
			if job.Request.Files = append(job.Request.Files, record.File{Path: name, Content: "x"}); job.Request.Keeps(name) {
				want = append(want, name)
			}
		}
		slices.Sort(want)
		want = slices.Compact(want)
		job.OutputBytes = int64(len(want))
		answer, err := run(t.Context(), commandOptions, job)
		if err != nil || answer.Ending != record.EndOK || !slices.EqualFunc(answer.Result.Artifacts, want, func(f record.File, name string) bool { return f.Path == name }) {
			t.Fatalf("%q: want %q, got %+v and %v", job.Request.Outputs, want, answer, err)
		}
	}
}

// Whatever a program forges, the answer is one that a bundle takes.
func FuzzParseOutputs(f *testing.F) {
	for _, seed := range []string{"", "\n", "over\n", " 1 ./b\n2 ./a\n\nxyz", "0 ./a\n0 ./a\n\n", "0 ./a/b\n0 ./a\n\n", "1 ./../a\n\nx", "-1 ./a\n\n", "9 ./a\n\n123456789"} {
		f.Add([]byte(seed))
	}
	request := &record.Request{Kind: record.KindProject, Outputs: []string{"**"}}
	f.Fuzz(func(t *testing.T, printed []byte) {
		files, over, _ := parseOutputs(printed, request, 8)
		result := record.Result{Kind: record.KindProject, Outcome: record.OutcomeCompleted, Artifacts: files, ArtifactsTruncated: over}
		if err := result.Check(request, result.Ending(), 8); err != nil {
			t.Error(err)
		}
	})
}
