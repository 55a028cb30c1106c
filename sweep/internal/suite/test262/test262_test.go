package test262_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

// load reads a checkout that has these files, and an empty harness.
func load(tb testing.TB, keys string, files map[string]string) (*sweep.Sweep, error) {
	tb.Helper()
	dir := tb.TempDir()
	for _, group := range []map[string]string{
		{"sweep.yaml": "suite: {format: test262, path: ." + keys + "}", "harness/assert.js": "", "harness/sta.js": ""}, files,
	} {
		for name, text := range group {
			need.NoError(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			need.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	return sweep.Load(filepath.Join(dir, "sweep.yaml"))
}

func matter(yaml string) string { return "/*---\n" + yaml + "\n---*/\n" }

func TestTrialsAreTestsInEachMode(t *testing.T) {
	s, err := load(t, ", exclude: [test/left]", map[string]string{
		"test/a/both.js": "", "test/b/both.js": matter("flags: [generated]"), "test/module.js": matter("flags: [module, raw]"),
		"test/raw.js": matter("flags: [raw]"), "test/sloppy.js": matter("flags:\r  - noStrict"), "test/strict.js": matter("flags: [onlyStrict]"),
		"test/x_FIXTURE.js": "", "test/notes.txt": "", "test/left/unread.js": "/*---",
	})
	need.NoError(t, err)
	var got []string
	for _, entry := range s.Plan.Entries {
		got = append(got, strings.TrimPrefix(entry.Name, "test/")+" "+entry.Mode)
	}
	want := []string{
		"a/both.js sloppy", "a/both.js strict", "b/both.js sloppy", "b/both.js strict",
		"module.js module", "raw.js sloppy", "sloppy.js sloppy", "strict.js strict",
	}
	if !slices.Equal(got, want) || len(s.Notices) > 0 {
		t.Errorf("the trials are %q, with the notices %q", got, s.Notices)
	}
}

func TestABadTestIsSetAsideAlone(t *testing.T) {
	for text, want := range map[string]string{
		"/*---":                                       "never ends",
		"\n\n" + matter("flags: 3"):                   "cannot be read: yaml: unmarshal errors: line 4",
		matter("flags: [fast]"):                       `flag "fast" is unknown`,
		matter("flags: [onlyStrict, noStrict]"):       "both strict and sloppy",
		matter("negative: {phase: early, type: Foo}"): "a phase of parse",
		matter("includes: [absent.js]"):               "harness/absent.js is missing",
		matter("flags: [async]"):                      "harness/doneprintHandle.js is missing",
		matter("includes: [../sweep.yaml]"):           "not a name inside harness/",
		matter(strings.Repeat("#", 300<<10)):          "longer than 256 KiB",
		"\xff":                                        "not UTF-8",
		strings.Repeat(" ", 5<<20):                    "larger than the limit",
	} {
		s, err := load(t, "", map[string]string{"test/bad.js": text, "test/good.js": ""})
		need.NoError(t, err)
		bad, good := s.Plan.Suite.Problems[0].Unsupported, s.Plan.Suite.Problems[1].Unsupported
		if !strings.Contains(bad, want) || good != "" || len(s.Notices) != 1 || !strings.Contains(s.Notices[0], "test/bad.js is set aside") {
			t.Errorf("want %q, got %q and %q, with the notices %q", want, bad, good, s.Notices)
		}
	}
}

func TestAPathThatIsNoCheckout(t *testing.T) {
	for keys, want := range map[string]string{"/harness": "has no folder test; name the top", "/absent": "absent"} {
		if _, err := load(t, keys, map[string]string{"test/a.js": ""}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestIdentityAndRequestFollowWhatATestUses(t *testing.T) {
	digests := func(edited string) [2]record.Digest {
		files := map[string]string{
			"test/a.js": matter("includes: [used.js]") + `import("./a_FIXTURE.js")`, "test/a_FIXTURE.js": `import './b_FIXTURE.js'`,
			"test/b_FIXTURE.js": "", "test/unused_FIXTURE.js": "", "harness/used.js": "", "harness/unused.js": "",
		}
		files[edited] += "\n"
		s, err := load(t, "", files)
		need.NoError(t, err)
		identity, err := s.Plan.Identity()
		need.NoError(t, err)
		request, err := s.Plan.Request(0, record.StageProgram, 0, "")
		need.NoError(t, err)
		return [2]record.Digest{identity, request.Digest()}
	}
	before := digests("README")
	for name, matters := range map[string]bool{
		"test/a.js": true, "test/b_FIXTURE.js": true, "harness/used.js": true, "harness/sta.js": true,
		"test/unused_FIXTURE.js": false, "harness/unused.js": false,
	} {
		if after := digests(name); (after[0] != before[0]) != matters || (after[1] != before[1]) != matters {
			t.Errorf("an edit to %s changed the identity: %t, and the request: %t", name, after[0] != before[0], after[1] != before[1])
		}
	}
}

func FuzzATest(f *testing.F) {
	f.Add(matter("flags: [module]\nincludes: [sta.js]\nnegative: {phase: parse, type: SyntaxError}") + `import "./a.js"`)
	f.Add(matter("includes: [., '', \"\\0\"]"))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := load(t, "", map[string]string{"test/a.js": text})
		need.NoError(t, err)
		if problem := s.Plan.Suite.Problems[0]; string(s.Plan.Sources[problem.Digest]) != text && problem.Unsupported == "" {
			t.Error("the test was neither stored as written nor set aside")
		}
	})
}
