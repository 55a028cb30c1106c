package harbor

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// These bound each of a task's environment, tests and solution.
	maxFolderBytes = 128 << 20
	maxFolderFiles = 10_000
	// maxConfigBytes is low because parsing takes time as the square of a table's keys.
	maxConfigBytes = 128 << 10
	// maxTextBytes bounds instruction.md and a list of ignored files.
	maxTextBytes = 1 << 20
	pieceBytes   = 4 << 20

	harborIgnore = ".harborignore"
)

// A file is one in a task's folder. Its mode is only what Git keeps, so that it is the same in every checkout.
type file struct {
	name string
	mode fs.FileMode
	// content is a link's target.
	content []byte
}

const (
	plainMode      fs.FileMode = 0o644
	executableMode fs.FileMode = 0o755
)

func (t *task) has(name string) bool {
	_, err := t.root.Lstat(name)
	return err == nil
}

// readFile reads an ordinary file. Like every use of the task's root, it follows no link out of the task.
func (t *task) readFile(name string, limit int64) ([]byte, error) {
	info, err := t.root.Stat(name)
	switch {
	case err != nil:
		return nil, unreadable(name, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not an ordinary file", name)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, input.FormatSize(limit))
	}
	content, err := t.root.ReadFile(name)
	return content, unreadable(name, err)
}

// unreadable leaves this machine's paths out of an error, since it reaches the bundle.
func unreadable(name string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("it has no %s", name)
	}
	return fmt.Errorf("%s cannot be read (%w); a task needs ordinary files, and links that stay inside it", name, err)
}

// A listing gathers the files below one of a task's folders, in order.
type listing struct {
	*task
	top string
	// context keeps links as they are, as Docker does. Otherwise they are followed, and .harborignore applies.
	context bool
	omitted []fs.FileInfo
	files   []file
	bytes   int64
	seen    int
}

func (l *listing) add(folder string, ignore []string) error {
	if name := path.Join(l.top, folder, harborIgnore); !l.context && l.has(name) {
		text, err := l.readFile(name, maxTextBytes)
		if err != nil {
			return err
		}
		ignore = slices.Concat(ignore, gitPatterns(folder, string(text)))
	}
	ignored, err := patternmatcher.New(ignore)
	if err != nil {
		return fmt.Errorf("a pattern of ignored files in %s is malformed", l.top)
	}
	entries, err := fs.ReadDir(l.root.FS(), path.Join(l.top, folder))
	if err != nil {
		return unreadable(path.Join(l.top, folder), err)
	}
	for _, entry := range entries {
		if l.seen++; l.seen > maxFolderFiles {
			return fmt.Errorf("%s has more than the limit of %d files and folders", l.top, maxFolderFiles)
		}
		name := path.Join(folder, entry.Name())
		skip, err := ignored.MatchesOrParentMatches(name)
		switch {
		case err != nil:
			err = fmt.Errorf("a pattern of ignored files in %s is malformed", l.top)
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
	f := file{name: name, mode: plainMode}
	switch {
	case !fs.ValidPath(full):
		return fmt.Errorf("the name %q is not UTF-8; rename the file", full)
	case err != nil:
		return unreadable(full, err)
	case slices.ContainsFunc(l.omitted, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	case info.IsDir():
		l.files = append(l.files, file{name: name, mode: fs.ModeDir | executableMode})
		return l.add(name, ignore)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := l.root.Readlink(full)
		l.files = append(l.files, file{name: name, mode: fs.ModeSymlink | fs.ModePerm, content: []byte(target)})
		return unreadable(full, err)
	case info.Mode()&0o100 != 0:
		f.mode = executableMode
	}
	if l.bytes += info.Size(); l.bytes > maxFolderBytes {
		return fmt.Errorf("%s is larger than the limit of %s; put its large files in an image, or in an ignore file", l.top, input.FormatSize(maxFolderBytes))
	}
	f.content, err = l.readFile(full, maxFolderBytes)
	l.files = append(l.files, f)
	return err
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

// readFolder returns the files of a folder that is copied into a sandbox.
func (t *task) readFolder(top string) ([]file, error) {
	l := &listing{task: t, top: top}
	err := l.add(".", []string{"**/" + harborIgnore})
	return l.files, err
}

// readContext returns the files from which an image is built. Docker's engine leaves .dockerignore to its client.
func (t *task) readContext(top string, omitted ...fs.FileInfo) ([]file, error) {
	var ignore []string
	if name := path.Join(top, ".dockerignore"); t.has(name) {
		text, err := t.readFile(name, maxTextBytes)
		if err == nil {
			ignore, err = ignorefile.ReadAll(bytes.NewReader(text))
		}
		if err != nil {
			return nil, err
		}
		ignore = append(ignore, "!Dockerfile")
	}
	l := &listing{task: t, top: top, context: true, omitted: omitted}
	err := l.add(".", ignore)
	return l.files, err
}

// archive returns a tar file with no times or owners.
func archive(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header, body := &tar.Header{Name: f.name, Mode: int64(f.mode.Perm())}, []byte(nil)
		switch f.mode.Type() {
		case fs.ModeDir:
			header.Typeflag, header.Name = tar.TypeDir, f.name+"/"
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, string(f.content)
		default:
			header.Size, body = int64(len(f.content)), f.content
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(body); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// describe lists files with their digests, so that a plan changes when one of them does.
func describe(top string, files []file) (text []byte) {
	for _, f := range files {
		text = fmt.Appendf(text, "%s %s %q\n", record.Sum(f.content), f.mode, path.Join(top, f.name))
	}
	return text
}

// store keeps content among the plan's sources, in pieces, and returns it as a call's file.
func (r *reader) store(name string, content []byte) plan.FileTemplate {
	stored := plan.FileTemplate{Path: name, Parts: []plan.Part{}}
	for piece := range slices.Chunk(content, pieceBytes) {
		before := len(r.Plan.Sources)
		stored.Parts = append(stored.Parts, plan.Part{Source: r.Plan.Sources.Add(piece)})
		if len(r.Plan.Sources) > before {
			r.stored += int64(len(piece))
		}
	}
	return stored
}

// deliver returns the call that copies files into a sandbox's folder. It makes the named script executable.
func (r *reader) deliver(folder string, files []file, script string) plan.Template {
	call := chore()
	var folders, programs []string
	for _, f := range files {
		name := path.Join(folder, f.name)
		if f.mode.IsDir() {
			folders = append(folders, name)
			continue
		}
		call.Files = append(call.Files, r.store(name, f.content))
		if f.mode == executableMode || f.name == script {
			programs = append(programs, name)
		}
	}
	const namesInStep = 25 // A command holds 128 KiB, and a path 4.
	for some := range slices.Chunk(folders, namesInStep) {
		call.Steps = append(call.Steps, "mkdir -p -- "+posix.Quote(some...))
	}
	for some := range slices.Chunk(programs, namesInStep) {
		call.Steps = append(call.Steps, "chmod +x -- "+posix.Quote(some...))
	}
	return call
}

func find(files []file, name string) int {
	return slices.IndexFunc(files, func(f file) bool { return f.name == name && f.mode.IsRegular() })
}
