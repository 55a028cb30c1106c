package taskfiles

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/fanseal/fanseal/internal/input"
)

// These bound each listing.
const (
	maxFolderBytes = 128 << 20
	maxFolderFiles = 10_000
)

// Files returns what is below top, with links followed. A file called ignoreName works as a .gitignore does.
func (f *Folder) Files(top, ignoreName string) ([]File, error) {
	l := &listing{Folder: f, top: top, ignoreName: ignoreName}
	err := l.add(".", []string{"**/" + ignoreName})
	return l.files, err
}

// Context returns the files below top from which an image is built.
func (f *Folder) Context(top string) ([]File, error) {
	l := &listing{Folder: f, top: top}
	err := l.addContext()
	return l.files, err
}

// A listing gathers the files below top, in order.
type listing struct {
	*Folder
	top, ignoreName string
	// context keeps links as they are, as Docker does.
	context bool
	omitted []fs.FileInfo
	// Only a [Packer] has these.
	earlier, read readings

	files []File
	bytes int64
	seen  int
}

// addContext applies .dockerignore, which Docker's engine leaves to its client.
func (l *listing) addContext() error {
	var ignore []string
	if name := path.Join(l.top, ".dockerignore"); l.Has(name) {
		text, err := l.ReadFile(name, MaxTextBytes)
		if err == nil {
			ignore, err = ignorefile.ReadAll(bytes.NewReader(text))
		}
		if err != nil {
			return err
		}
		ignore = append(ignore, "!Dockerfile")
	}
	l.context = true
	return l.add(".", ignore)
}

// shown names top in an error.
func (l *listing) shown() string {
	if l.top == "." {
		return "the folder"
	}
	return l.top
}

func (l *listing) add(folder string, ignore []string) error {
	if name := path.Join(l.top, folder, l.ignoreName); !l.context && l.Has(name) {
		text, err := l.ReadFile(name, MaxTextBytes)
		if err != nil {
			return err
		}
		ignore = slices.Concat(ignore, gitPatterns(folder, string(text)))
	}
	ignored, err := patternmatcher.New(ignore)
	if err != nil {
		return fmt.Errorf("a pattern of ignored files in %s is malformed", l.shown())
	}
	entries, err := fs.ReadDir(l.root.FS(), path.Join(l.top, folder))
	if err != nil {
		return unreadable(path.Join(l.top, folder), err)
	}
	for _, entry := range entries {
		if l.seen++; l.seen > maxFolderFiles {
			return fmt.Errorf("%s has more than the limit of %d files and folders", l.shown(), maxFolderFiles)
		}
		name := path.Join(folder, entry.Name())
		skip, err := ignored.MatchesOrParentMatches(name)
		switch {
		case err != nil:
			err = fmt.Errorf("a pattern of ignored files in %s is malformed", l.shown())
		case !skip:
			err = l.addOne(name, ignore)
		case l.context && entry.IsDir() && ignored.Exclusions(): // Docker lets a later pattern bring back a file in it.
			err = l.add(name, ignore)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) addOne(name string, ignore []string) error {
	full, stat := path.Join(l.top, name), l.root.Stat
	if l.context {
		stat = l.root.Lstat
	}
	info, err := stat(full)
	f := File{Name: name, Mode: PlainMode}
	switch {
	case !fs.ValidPath(full):
		return fmt.Errorf("the name %q is not UTF-8; rename the file", full)
	case err != nil:
		return unreadable(full, err)
	case slices.ContainsFunc(l.omitted, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	case info.IsDir():
		l.files = append(l.files, File{Name: name, Mode: fs.ModeDir | ExecutableMode})
		return l.add(name, ignore)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := l.root.Readlink(full)
		l.files = append(l.files, File{Name: name, Mode: fs.ModeSymlink | fs.ModePerm, Content: []byte(target)})
		return unreadable(full, err)
	case info.Mode()&0o100 != 0:
		f.Mode = ExecutableMode
	}
	if l.bytes += info.Size(); l.bytes > maxFolderBytes {
		return fmt.Errorf("%s is larger than the limit of %s; put its large files in an image, or in an ignore file", l.shown(), input.FormatSize(maxFolderBytes))
	}
	f.Content, err = l.content(full, info)
	l.files = append(l.files, f)
	return err
}

func (l *listing) content(name string, info fs.FileInfo) (content []byte, err error) {
	keep := l.read != nil && settled(info)
	content, unchanged := l.earlier.find(name, info)
	if !unchanged {
		content, err = l.ReadFile(name, maxFolderBytes)
	}
	if keep && err == nil {
		l.read[name] = reading{info, content}
	}
	return content, err
}

// gitPatterns rewrites a folder's patterns from Git's syntax to Docker's.
func gitPatterns(folder, text string) (patterns []string) {
	for line := range strings.Lines(text) {
		pattern, negated := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
		if pattern = strings.TrimSuffix(pattern, "/"); pattern == "" || line[0] == '#' {
			continue
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		if pattern = path.Join(folder, pattern); negated {
			pattern = "!" + pattern
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
