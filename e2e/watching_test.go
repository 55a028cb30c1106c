//go:build unix

package e2e_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
)

func TestServeStartsBeforeTheBatchAndEndsOnAnInterrupt(t *testing.T) {
	u := newUser(t)
	server := u.Serve("out", "-metric", "y", "-goal", "minimize")
	server.Shows("Waiting for the bundle.")
	if files := u.files(); len(files) > 0 {
		t.Errorf("it wrote %q", files)
	}
	u.sweep(`console.log(JSON.stringify({x: params.n, y: params.n}))`, "parameters: {n: [1, 2, 3]}", "metric: {name: x, goal: maximize}")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out", "-room", "quickjs,goja").Want(0)
	server.Shows("The batch is sealed.", "n=1 ranks first", "This is not the planned rule.")
	if result := server.Stop(os.Interrupt).Want(0, "The batch is sealed."); result.Stdout != server.URL+"\n" {
		t.Errorf("it printed %q", result.Stdout)
	}

	u.Run("report", "out", "-serve", "-pub", clitest.Root()+"/e2e/testdata/format-1/throwaway.key.pub").Want(4, "none of those given")
	u.Run("report", "out", "-serve", "-group", "nothing").Want(2, "label")
	u.Run("report", "out", "-serve", "-listen", "192.0.2.1:0").Want(2, "not a loopback address")
	u.Run("report", "out", "-serve", "-o", "site").Want(2, "-o does not go with -serve")
	u.Run("report", "out", "-listen", "0").Want(2, "-listen goes with -serve")
}

func (u user) tree(dir string) map[string]string {
	files := map[string]string{}
	u.must(fs.WalkDir(os.DirFS(u.Path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = u.Read(dir + "/" + name)
		}
		return err
	}))
	return files
}

func TestHistoryOfRealNights(t *testing.T) {
	u := newUser(t)
	const steady, apart = `console.log(1)`, `console.log([3, 1, 2].sort((a, b) => a > b).join())`
	u.Write("sweep.yaml", "name: nightly\ncandidates: {files: \"t/*.js\"}\nrooms: [quickjs, goja]\n")
	for _, night := range []struct {
		name, file, program string
		code                int
	}{{"mon", "sort.js", steady, 0}, {"tue", "sort.js", apart, 1}, {"wed", "added.js", `throw 1`, 1}, {"thu", "sort.js", steady, 0}} {
		u.Write("t/"+night.file, night.program)
		u.Run("enqueue", "sweep.yaml", "-bundle", night.name).Want(night.code)
	}
	u.Run("report", "tue", "-export", "tue.jsonl.gz").Want(0)
	u.Run("report", "-history", "thu", "tue.jsonl.gz", "mon", "wed", "tue", "-o", "site").Want(0, "site/index.html", "it is the same batch as")

	index := u.Read("site/index.html")
	pages := regexp.MustCompile(`<th scope="row"><a href="([^"]+)"`).FindAllStringSubmatch(index, -1)
	if len(pages) != 4 {
		t.Fatalf("the nights are %q", pages)
	}
	pageOf := map[string]string{}
	for i, night := range []string{"thu", "wed", "tue", "mon"} {
		pageOf[night] = regexp.QuoteMeta(pages[i][1])
		u.Run("report", night, "-verify", "-page", "site/"+pages[i][1]).Want(0)
	}
	for _, want := range []string{
		`After 4 nights, 1 difference remains`,
		`Failure</p>\s<p class="began">Began on <a href="` + pageOf["wed"],
		`Mismatch</p>\s<p class="began">Began on <a href="` + pageOf["tue"] + `.*\s<p class="change">That night, an edit was made to sort\.js\.</p>\s<p class="ended">Ended on <a href="` + pageOf["thu"],
	} {
		if !regexp.MustCompile(want).MatchString(index) {
			t.Errorf("the index lacks %s", want)
		}
	}

	t.Log("A second run, in any order, gives what a first would.")
	u.Run("report", "-history", "mon", "tue", "-o", "again").Want(0)
	u.Run("report", "-history", "mon", "tue", "wed", "thu", "-o", "again").Want(0)
	if !sameJSON(u.tree("again"), u.tree("site")) {
		t.Error("the two folders differ")
	}

	u.Write("known.yaml", "known:\n  - {params: {name: sort.js}, reason: the comparator is inconsistent}\n")
	u.Run("report", "-history", "mon", "tue", "-o", "known", "-known", "known.yaml").Want(0)
	if text := u.Read("known/index.html"); !strings.Contains(text, "only known differences remain") || !strings.Contains(text, "the comparator is inconsistent") {
		t.Error("the known difference is not shown as one")
	}

	t.Log("A bad bundle is named, and the last history stays.")
	u.must(os.Truncate(u.segments("wed")[0], 100))
	u.Run("report", "-history", "mon", "absent", "wed", "-o", "site").Want(4, "wed fails verification", "absent", "no history was written")
	u.Run("report", "-history", "mon", "-o", "site", "-pub", clitest.Root()+"/e2e/testdata/format-1/throwaway.key.pub").Want(4, "mon: ")
	u.Run("report", "mon").Want(0)
	u.Run("report", "-history", "mon", "-o", "mon").Want(2, "is not a history")
	u.Run("report", "-history", "mon").Want(2, "-o site")
	if u.Read("site/index.html") != index {
		t.Error("a failed run changed the index")
	}
}

func TestHistoryOfUnrelatedBundlesInFormat1(t *testing.T) {
	u := newUser(t)
	kept := filepath.Join(clitest.Root(), "e2e", "testdata", "format-1")
	bundles, err := filepath.Glob(kept + "/*.jsonl.gz")
	u.must(err)
	u.Run("report", append(bundles, kept+"/interrupted", kept+"/killed", "-history", "-o", "site")...).
		Want(0, "each gets its own history", "live.jsonl.gz is left out")
	index := u.Read("site/index.html")
	for _, want := range []string{">stopped<", ">unfinished<", "The live batch"} {
		if !strings.Contains(index, want) {
			t.Errorf("the index lacks %q", want)
		}
	}
	u.Run("report", "-history", kept+"/live.jsonl.gz", "-o", "site").Want(2, "no bundle is of a sweep")
}
