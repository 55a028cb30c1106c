package taskfiles

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// ContextPath is where a session's first call has the archive from which its image is built.
const ContextPath = ".fanseal/context.tar"

// A Packer packs build contexts. Sessions mostly ask for the same one, so it keeps the last, and
// reads only the files that have changed. Like docker build, it tells those by their size and time.
type Packer struct {
	mu      sync.Mutex
	read    readings
	files   []File
	archive record.File
}

// Pack returns the archive, at [ContextPath], of a Dockerfile from anywhere and of the
// files of a folder that its .dockerignore lets in, but for the excluded paths.
func (p *Packer) Pack(dockerfile, folder string, excluded []string) (record.File, error) {
	recipe, err := input.ReadFile(dockerfile, dockerfile, MaxTextBytes)
	if err != nil {
		return record.File{}, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return record.File{}, input.FileError(folder, folder, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l := &listing{Folder: &Folder{root}, top: ".", earlier: p.read, read: readings{}}
	defer l.Close()
	for _, path := range excluded {
		if info, err := os.Lstat(path); err == nil {
			l.omitted = append(l.omitted, info)
		}
	}
	if err := l.addContext(); err != nil {
		return record.File{}, input.Place{File: folder}.Wrap(err)
	}
	files := slices.DeleteFunc(l.files, func(f File) bool { return f.Name == "Dockerfile" })
	files, p.read = append(files, File{Name: "Dockerfile", Mode: PlainMode, Content: recipe}), l.read
	if !slices.EqualFunc(files, p.files, func(a, b File) bool { return a.Name == b.Name && a.Mode == b.Mode && bytes.Equal(a.Content, b.Content) }) {
		archive, err := Archive(files)
		if err != nil {
			return record.File{}, err
		}
		p.archive = record.HashedFile(ContextPath, archive)
	}
	p.files = files
	return p.archive, nil
}

// readings holds the contents of files, by name, with how each file looked before it was read.
type readings map[string]reading

type reading struct {
	info    fs.FileInfo
	content []byte
}

// find returns a file's content if it has not changed.
func (r readings) find(name string, info fs.FileInfo) ([]byte, bool) {
	was, ok := r[name]
	return was.content, ok && os.SameFile(was.info, info) && was.info.Size() == info.Size() && was.info.ModTime().Equal(info.ModTime())
}

// settled reports whether a further write would change a file's time, which some disks keep only to two seconds.
func settled(info fs.FileInfo) bool { return time.Since(info.ModTime()) > 3*time.Second }
