package test262

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	testFolder    = "test"
	harnessFolder = "harness"
	fixtureMark   = "_FIXTURE"
	// maxFileBytes keeps a file's quoted form, which may be six times as long, within a source's limit.
	maxFileBytes = plan.MaxSourceBytes / 4
)

// A checkout is a folder with test and harness. Names are paths from it, with forward slashes.
type checkout struct {
	root string
	// fixtures has the names of each folder's fixtures.
	fixtures map[string][]string

	mu sync.Mutex
	// shared has the harness files and fixtures that have been asked for.
	shared map[string]func() (*file, error)
}

// A file is a text, and the same as the driver takes it: a list of a name and the text, and a comma.
type file struct {
	name         string
	text, quoted []byte
}

// A test is all that one problem runs.
type test struct {
	*file
	matter
	harness, fixtures []*file
	// flaw says why it cannot run.
	flaw error
}

// list returns the names of the tests that are wanted, and opens none.
func (c *checkout) list(wants func(string) bool) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(c.root), testFolder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case strings.Contains(entry.Name(), fixtureMark):
			c.fixtures[path.Dir(name)] = append(c.fixtures[path.Dir(name)], name)
		case path.Ext(name) == ".js" && wants(name):
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// read returns a file, which has no text if there is an error. The engine knows it as known.
func (c *checkout) read(name, known string) (*file, error) {
	f := &file{name: name}
	onDisk := filepath.Join(c.root, filepath.FromSlash(name))
	// These reasons are stored, so they hold no path of this machine.
	if _, err := os.Stat(onDisk); errors.Is(err, fs.ErrNotExist) {
		return f, fmt.Errorf("%s is missing from the checkout", name)
	}
	text, err := input.ReadFile(onDisk, name, maxFileBytes)
	if err != nil {
		return f, err
	}
	quoted := append(record.AppendQuoted([]byte("["), known), ',')
	quoted = append(record.AppendQuoted(quoted, string(text)), "],"...)
	if !utf8.Valid(quoted) || len(quoted) > plan.MaxSourceBytes {
		return f, fmt.Errorf("%s is not UTF-8 text", name)
	}
	f.text, f.quoted = text, quoted
	return f, nil
}

func (c *checkout) readShared(name, known string) (*file, error) {
	c.mu.Lock()
	read := c.shared[name]
	if read == nil {
		read = sync.OnceValues(func() (*file, error) { return c.read(name, known) })
		c.shared[name] = read
	}
	c.mu.Unlock()
	return read()
}

func (c *checkout) readTest(name string) (t test) {
	if t.file, t.flaw = c.read(name, path.Base(name)); t.flaw != nil {
		return t
	}
	if t.matter, t.flaw = readMatter(t.text); t.flaw != nil {
		return t
	}
	if t.harness, t.flaw = c.readHarness(t.matter.harness()); t.flaw == nil && t.rules(name).Lacks == "" {
		t.fixtures, t.flaw = c.readFixtures(t.file)
	}
	return t
}

func (c *checkout) readHarness(includes []string) (files []*file, err error) {
	for _, include := range includes {
		if !fs.ValidPath(include) || strings.Contains(include, `\`) {
			return nil, fmt.Errorf("its include %.80q is not a name inside %s/", include, harnessFolder)
		}
		name := harnessFolder + "/" + include
		f, err := c.readShared(name, name)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

var (
	specifier = regexp.MustCompile("[\"'`]\\./([^\"'`\\\\/\\s]+)")
	// computedImport matches import() with anything but one string.
	computedImport = regexp.MustCompile(`\bimport\s*(\.\s*\w+\s*)?\(\s*([^"'\s)]|("[^"]*"|'[^']*')\s*[^\s,)])`)
)

// readFixtures returns the files of a test's folder that it may import, directly or not.
// No parser of ours looks at a test, so it errs on the side of more.
func (c *checkout) readFixtures(t *file) ([]*file, error) {
	folder, files := path.Dir(t.name), []*file{t}
	for i := 0; i < len(files); i++ {
		text := string(files[i].text)
		if !strings.Contains(text, "./") {
			continue
		}
		var names []string
		if computedImport.MatchString(text) {
			names = slices.Clone(c.fixtures[folder])
		}
		for _, match := range specifier.FindAllStringSubmatch(text, -1) {
			names = append(names, folder+"/"+match[1])
		}
		for _, name := range names {
			// A test may ask for a module that does not exist, to see the import fail.
			if info, err := os.Stat(filepath.Join(c.root, filepath.FromSlash(name))); err != nil || info.IsDir() ||
				slices.ContainsFunc(files, func(f *file) bool { return f.name == name }) {
				continue
			}
			f, err := c.readShared(name, path.Base(name))
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files[1:], nil
}
