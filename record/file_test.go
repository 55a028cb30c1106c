package record_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
)

func TestKeeps(t *testing.T) {
	for pattern, files := range map[string][2]string{
		"*.npy":    {"a.npy .npy x.npy/in", "a.npz out/a.npy"},
		"**/*.npy": {"a.npy out/deep/a.npy", ".fanseal/a.npy ../a.npy /a.npy a//b.npy"},
		"out":      {"out out/a out/b/c", "outer a/out"},
		"out/*":    {"out/a out/b/c", "out"},
		"a[1]?{x}": {"a[1]?{x}", "a1bx"},
		"**":       {"a é/b", ". a\\b a\x1b a\xff " + strings.Repeat("a", 256)},
	} {
		request := record.Request{Outputs: []string{pattern}}
		for i, want := range []bool{true, false} {
			for file := range strings.FieldsSeq(files[i]) {
				if request.Keeps(file) != want {
					t.Errorf("%s keeps %q: want %t", pattern, file, want)
				}
			}
		}
	}
}

func TestOutputsAreChecked(t *testing.T) {
	file := func(path string) record.File { return record.HashedFile(path, []byte("12345")) }
	changed, huge := file("a"), record.File{Path: "a", Digest: file("a").Digest, Size: 1 << 62}
	changed.Content = "12346"
	for _, c := range []struct {
		files []record.File
		want  string
	}{
		{[]record.File{file("a"), file("b/c")}, "<nil>"},
		{[]record.File{file("b"), file("a")}, "out of order"},
		{[]record.File{file("../a")}, "not asked for"},
		{[]record.File{file("a"), file("a/b")}, "both a file and a folder"},
		{[]record.File{file("a"), file("b"), file("c")}, "over the limit"},
		{[]record.File{huge}, "over the limit"},
		{[]record.File{changed}, "does not match"},
		{[]record.File{{Path: "a", Content: "1"}}, "does not match"},
	} {
		result := record.Result{Kind: record.KindProject, Outcome: record.OutcomeCompleted, Artifacts: c.files}
		got := "<nil>"
		if err := result.Check(&record.Request{Kind: record.KindProject, Outputs: []string{"**"}}, record.EndOK, 10); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.files, got, c.want)
		}
	}
}

func TestTheDigestCoversWhatACommandAdds(t *testing.T) {
	file, word := record.HashedFile("a", []byte("1")), []string{"a"}
	executable := file
	executable.Executable = true
	seen := map[record.Digest]bool{}
	for _, request := range []record.Request{
		{}, {Argv: word}, {Env: word}, {Folders: word}, {Outputs: word},
		{Files: []record.File{{Path: "a", Content: "1"}}}, {Files: []record.File{file}}, {Files: []record.File{executable}},
	} {
		if request.Kind = record.KindProject; seen[request.Digest()] {
			t.Errorf("%+v has another request's digest", request)
		}
		seen[request.Digest()] = true
	}
}
