// Package glob finds the files that a sweep names by path, folder or pattern,
// in the same order on every platform.
package glob

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/input"
)

// maxVisits bounds how many files and folders one pattern may look at.
const maxVisits = 1_000_000

// Limits on all the patterns of a [Finder], since a few patterns or links can lead to the same files without end.
const (
	maxAllVisits    = 2 * maxVisits
	maxRepeats      = 50_000
	maxPatternBytes = 4096
	maxPatternNames = 64
)

// A Finder finds the files of one sweep.
type Finder struct {
	// Folder is where relative paths start.
	Folder string
	// Format1 lifts the limits on all patterns together, which the first release lacked.
	Format1 bool
	// EmptyFolders makes a match of each wanted folder that has nothing in it.
	EmptyFolders bool

	visits, repeats int
	// reached has the real path of each file and folder that a search took.
	reached map[string]bool
}

func (f *Finder) checkCost() error {
	switch {
	case f.Format1:
	case f.visits > maxAllVisits:
		return fmt.Errorf("the sweep's patterns look at more files than the limit of %d; join patterns, or name smaller folders", maxAllVisits)
	case f.repeats > maxRepeats:
		return fmt.Errorf("patterns and links lead to the same files again more often than the limit of %d; name each file once", maxRepeats)
	}
	return nil
}

func (f *Finder) reach(path string) error {
	if f.reached == nil {
		f.reached = map[string]bool{}
	}
	if f.reached[path] {
		f.repeats++
	}
	f.reached[path] = true
	return f.checkCost()
}

// A Match is a file that was found.
type Match struct {
	// Base is the folder that the user named: a pattern's part before its first
	// wildcard, or a named file's folder. Rest is the path below it. Both have
	// forward slashes.
	Base, Rest string
	// Named is set for a file that the pattern spells out in full.
	Named bool
	// Info describes the file that any links lead to.
	Info fs.FileInfo
}

// Path returns the file's path as the user would write it.
func (m Match) Path() string { return path.Join(m.Base, m.Rest) }

// Locate returns the system's path for one that is written relative to folder.
func Locate(folder, written string) string {
	if local := filepath.FromSlash(written); filepath.IsAbs(local) {
		return local
	}
	return filepath.Join(folder, filepath.FromSlash(written))
}

// Clean returns a written path in its shortest form, with forward slashes.
func Clean(written string) string { return path.Clean(strings.ReplaceAll(written, `\`, "/")) }

// Find returns the files that pattern names, sorted by path. A pattern may hold
// *, ? and [...] as in [path.Match], and ** for any depth of folders; these skip
// names that start with a dot. Naming a folder gives all its files. So does
// matching one, if deep is set.
//
// It is an error to find nothing, or a link that leads out of [Match.Base].
func (f *Finder) Find(pattern string, deep bool) ([]Match, error) {
	folder, pattern := f.Folder, Clean(pattern)
	if len(pattern) > maxPatternBytes || strings.Count(pattern, "*/") > maxPatternNames {
		return nil, fmt.Errorf("%s is longer than the limit of %d bytes and %d wildcard folders; shorten it", input.Quote(pattern), maxPatternBytes, maxPatternNames)
	}
	if err := f.reach(Locate(folder, pattern)); err != nil {
		return nil, err
	}
	info, err := os.Stat(Locate(folder, pattern))
	if err == nil && !info.IsDir() {
		return []Match{{Base: path.Dir(pattern), Rest: path.Base(pattern), Named: true, Info: info}}, nil
	}
	s := search{finder: f, base: pattern, deep: deep}
	if err != nil {
		wildcard := strings.IndexAny(pattern, "*?[")
		if wildcard < 0 {
			return nil, input.FileError(Locate(folder, pattern), pattern, err)
		}
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%s is not a pattern; close each [ with ]", input.Quote(pattern))
		}
		start := strings.LastIndexByte(pattern[:wildcard], '/') + 1
		s.base = path.Clean(pattern[:start])
		s.files, s.folders = compile(pattern[start:])
	}
	root, err := resolve(Locate(folder, s.base))
	if err != nil {
		return nil, input.FileError(Locate(folder, s.base), s.base, err)
	}
	if err := s.walk("", []string{root}, s.files == ""); err != nil {
		return nil, err
	}
	if len(s.found) == 0 {
		return nil, fmt.Errorf("%s %w; check its spelling, and that it is relative to the sweep file", input.Quote(pattern), ErrNothing)
	}
	slices.SortFunc(s.found, func(a, b Match) int { return strings.Compare(a.Rest, b.Rest) })
	return s.found, nil
}

// ErrNothing is wrapped by the error for a pattern or folder with no files.
var ErrNothing = errors.New("matches no file")

// Contains reports whether the file at path lies in folder, once links are followed.
func Contains(folder, path string) bool {
	root, rootErr := resolve(folder)
	target, targetErr := resolve(path)
	return rootErr == nil && targetErr == nil && within(root, target)
}

func resolve(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func within(root, target string) bool {
	relative, err := filepath.Rel(root, target)
	return err == nil && filepath.IsLocal(relative)
}

// A search walks the folders itself. doublestar's walk follows links wherever
// they lead, has no limit, and hides other files on Windows.
type search struct {
	finder *Finder
	base   string
	// files matches the paths that are wanted, and folders those on the way to them.
	files   string
	folders []string
	deep    bool
	found   []Match
	visits  int
}

// ignored are names that systems and tools leave in folders. They would change
// a plan from one day to the next.
var ignored = []string{".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__"}

// walk searches a folder below the base. trail has the real path of each folder
// from the base down to this one. If all is set, every file is wanted.
func (s *search) walk(folder string, trail []string, all bool) error {
	entries, err := os.ReadDir(trail[len(trail)-1])
	if err != nil {
		return input.FileError(trail[len(trail)-1], path.Join(s.base, folder), err)
	}
	s.finder.visits += len(entries)
	if err := s.finder.checkCost(); err != nil {
		return err
	}
	before := len(s.found)
	for _, entry := range entries {
		if s.visits++; s.visits > maxVisits {
			return fmt.Errorf("%s holds more files than the limit of %d; name a smaller folder", s.base, maxVisits)
		}
		if err := s.visit(path.Join(folder, entry.Name()), entry, trail, all); err != nil {
			return err
		}
	}
	if !all || !s.finder.EmptyFolders || len(s.found) > before {
		return nil
	}
	info, err := os.Stat(trail[len(trail)-1])
	s.found = append(s.found, Match{Base: s.base, Rest: folder, Info: info})
	return err
}

func (s *search) visit(rest string, entry fs.DirEntry, trail []string, all bool) error {
	wanted, onTheWay := all || matches(rest, s.files), matches(rest, s.folders...)
	if !wanted && !onTheWay || slices.Contains(ignored, entry.Name()) {
		return nil
	}
	target, shown := filepath.Join(trail[len(trail)-1], entry.Name()), path.Join(s.base, rest)
	if err := s.finder.reach(target); err != nil {
		return err
	}
	info, err := os.Stat(target)
	all = all || wanted && s.deep
	switch isFolder := info != nil && info.IsDir(); {
	case !isFolder && !wanted, isFolder && !all && !onTheWay:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is a link that leads nowhere; remove it", shown)
	case err != nil:
		return input.FileError(target, shown, err)
	case !utf8.ValidString(entry.Name()):
		return fmt.Errorf("the name of %s is not UTF-8; rename it", shown)
	}
	if !entry.IsDir() && !entry.Type().IsRegular() {
		if target, err = filepath.EvalSymlinks(target); err != nil || !within(trail[0], target) {
			return fmt.Errorf("%s is a link that leads outside %s; put a copy in its place", shown, input.Quote(s.base))
		}
	}
	switch {
	case !info.IsDir():
		s.found = append(s.found, Match{Base: s.base, Rest: rest, Info: info})
		return nil
	case slices.Contains(trail, target):
		return fmt.Errorf("%s is a link to a folder that holds it; remove the link", shown)
	}
	return s.walk(rest, append(trail, target), all)
}
