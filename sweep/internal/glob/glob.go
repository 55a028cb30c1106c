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

// MaxVisits bounds how many files and folders one pattern may look at.
const MaxVisits = 1_000_000

// A Match is a file that was found.
type Match struct {
	// Base is the folder that was declared: the pattern's fixed prefix, the
	// folder that was named, or a named file's own. Rest is the path below it.
	// Both have forward slashes.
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
// names that start with a dot. A folder that is named stands for all its files,
// and so does one that is matched, if deep is set.
//
// It is an error to find nothing, or a link that leads out of the declared folder.
func Find(folder, pattern string, deep bool) ([]Match, error) {
	pattern = Clean(pattern)
	info, err := os.Stat(Locate(folder, pattern))
	if err == nil && !info.IsDir() {
		return []Match{{Base: path.Dir(pattern), Rest: path.Base(pattern), Named: true, Info: info}}, nil
	}
	s := search{base: pattern, deep: true, found: map[string]fs.FileInfo{}}
	var segments []string
	if err != nil {
		magic := strings.IndexAny(pattern, "*?[")
		if magic < 0 {
			return nil, input.FileError(Locate(folder, pattern), pattern, err)
		}
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%s is not a pattern; close each [ with ]", input.Quote(pattern))
		}
		start := strings.LastIndexByte(pattern[:magic], '/') + 1
		s.base, s.deep, segments = path.Clean(pattern[:start]), deep, strings.Split(pattern[start:], "/")
	}
	if s.root, err = resolve(Locate(folder, s.base)); err != nil {
		return nil, input.FileError(Locate(folder, s.base), s.base, err)
	}
	if err := s.folder(place{real: s.root}, segments); err != nil {
		return nil, err
	}
	if len(s.found) == 0 {
		return nil, fmt.Errorf("%s %w; check its spelling, and that it is relative to the sweep file", input.Quote(pattern), ErrNothing)
	}
	matches := make([]Match, 0, len(s.found))
	for rest, info := range s.found {
		matches = append(matches, Match{Base: s.base, Rest: rest, Info: info})
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Rest, b.Rest) })
	return matches, nil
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

type search struct {
	// base is the declared folder as written, and root its real path.
	base, root string
	deep       bool
	found      map[string]fs.FileInfo
	visits     int
}

// A place is a file or folder below the root.
type place struct {
	rest, real string
	parent     *place
}

// litter is what systems and tools drop into folders. It would change a plan
// from one day to the next.
var litter = []string{".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "__pycache__"}

// folder visits the entries that the first segment matches, or all when there is none.
func (s *search) folder(at place, segments []string) error {
	entries, err := os.ReadDir(at.real)
	if err != nil {
		return input.FileError(at.real, path.Join(s.base, at.rest), err)
	}
	for len(segments) > 1 && segments[0] == "**" && segments[1] == "**" {
		segments = segments[1:]
	}
	for _, entry := range entries {
		if s.visits++; s.visits > MaxVisits {
			return fmt.Errorf("%s holds more files than the limit of %d; name a smaller folder", s.base, MaxVisits)
		}
		if slices.Contains(litter, entry.Name()) {
			continue
		}
		for _, left := range advance(segments, entry.Name()) {
			if err := s.entry(&at, entry, left); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance returns each tail of the pattern that is left once name is matched.
func advance(segments []string, name string) [][]string {
	if len(segments) == 0 {
		return [][]string{nil}
	}
	hidden := strings.HasPrefix(name, ".") && !strings.HasPrefix(segments[0], ".")
	if segments[0] != "**" {
		if matched, _ := path.Match(segments[0], name); matched && !hidden {
			return [][]string{segments[1:]}
		}
		return nil
	}
	next := segments[1:]
	if len(next) == 0 {
		next = []string{"*"}
	}
	if hidden {
		return advance(next, name)
	}
	return append(advance(next, name), segments)
}

func (s *search) entry(parent *place, entry fs.DirEntry, left []string) error {
	at := place{rest: path.Join(parent.rest, entry.Name()), real: filepath.Join(parent.real, entry.Name()), parent: parent}
	shown := path.Join(s.base, at.rest)
	info, err := os.Stat(at.real)
	switch isFolder := info != nil && info.IsDir(); {
	case len(left) > 0 && !isFolder, len(left) == 0 && isFolder && !s.deep:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is a link that leads nowhere; remove it", shown)
	case err != nil:
		return input.FileError(at.real, shown, err)
	case !utf8.ValidString(entry.Name()):
		return fmt.Errorf("the name of %s is not UTF-8; rename it", shown)
	}
	if !entry.IsDir() && !entry.Type().IsRegular() {
		if at.real, err = filepath.EvalSymlinks(at.real); err != nil || !within(s.root, at.real) {
			return fmt.Errorf("%s is a link that leads outside %s; put a copy in its place", shown, input.Quote(s.base))
		}
	}
	if !info.IsDir() {
		s.found[at.rest] = info
		return nil
	}
	for above := parent; above != nil; above = above.parent {
		if above.real == at.real {
			return fmt.Errorf("%s is a link to a folder that holds it; remove the link", shown)
		}
	}
	return s.folder(at, left)
}
