package wasi

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/record"
)

const (
	// entryBytes is what a name, or an open file, costs a run's budget.
	entryBytes                 = 512
	maxNameBytes, maxPathBytes = 255, 4095
	// errFull stands in for ENOSPC, which wazero lacks.
	errFull = sys.EIO
)

// A folder is one run's work folder, held in memory. It has no links, and its files have no times.
type folder struct {
	sys.UnimplementedFS
	root   *node
	budget *budget
	inodes uint64
}

// workFolder lays out a request's files. Their content is shared until it is written to.
func (m *machine) workFolder(request *record.Request) (*folder, error) {
	f := &folder{budget: &m.budget}
	f.root = f.newNode(true)
	for _, name := range request.Folders {
		if _, err := f.lay(name, true); err != nil {
			return nil, err
		}
	}
	for _, file := range request.Files {
		n, err := f.lay(file.Path, false)
		switch large := m.large[file.Path]; {
		case err != nil:
			return nil, err
		case large != nil:
			n.base, n.size, n.readOnly = large, file.Size, true
		case file.Path == m.program.Path:
			n.base, n.size = bytes.NewReader(m.program.Module), int64(len(m.program.Module))
		case file.Apart():
			return nil, fmt.Errorf("the room was not given the large file %.80q", file.Path)
		default:
			n.base, n.size = strings.NewReader(string(file.Content)), int64(len(file.Content))
		}
		n.baseSize = n.size
	}
	return f, nil
}

// lay makes a file or folder of the request's, and the folders above it.
func (f *folder) lay(name string, isDir bool) (*node, error) {
	n, parts := f.root, strings.Split(path.Clean(name), "/")
	for i, part := range parts {
		wantDir := isDir || i < len(parts)-1
		if n.entries[part] == nil {
			n.entries[part] = f.newNode(wantDir)
			f.budget.take(entryBytes)
		}
		if n = n.entries[part]; n.isDir() != wantDir || !fs.ValidPath(part) || part == "." {
			return nil, fmt.Errorf("%.80q cannot be made inside the work folder", name)
		}
	}
	return n, nil
}

func (f *folder) newNode(isDir bool) *node {
	f.inodes++
	n := &node{inode: f.inodes, users: 1, budget: f.budget}
	if isDir {
		n.entries = map[string]*node{}
	}
	return n
}

// keep hands over the request's outputs. The large files are never among them.
func (f *folder) keep(job engine.Job) error {
	if len(job.Request.Outputs) == 0 {
		return nil
	}
	kept := map[string]*node{}
	var walk func(string, *node)
	walk = func(at string, n *node) {
		if !n.isDir() && !n.readOnly && job.Request.Keeps(at) {
			kept[at] = n
		}
		for name, entry := range n.entries {
			if len(at) <= maxNameBytes { // no longer path is kept
				walk(path.Join(at, name), entry)
			}
		}
	}
	walk("", f.root)
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if _, err := io.Copy(job.Output(name), io.NewSectionReader(kept[name], 0, kept[name].size)); err != nil {
			return err
		}
	}
	return nil
}

// A place is a name in a folder, and what is there, if anything. The root has no parent.
type place struct {
	parent *node
	name   string
	node   *node
}

func (f *folder) find(name string) (place, sys.Errno) {
	p := place{node: f.root}
	for part := range strings.FieldsFuncSeq(path.Clean("/"+name), func(r rune) bool { return r == '/' }) {
		switch {
		case len(part) > maxNameBytes || len(name) > maxPathBytes:
			return p, sys.ENAMETOOLONG
		case p.node == nil:
			return p, sys.ENOENT
		case !p.node.isDir():
			return p, sys.ENOTDIR
		}
		p = place{parent: p.node, name: part, node: p.node.entries[part]}
	}
	if strings.HasSuffix(name, "/") && p.node != nil && !p.node.isDir() {
		return p, sys.ENOTDIR
	}
	return p, 0
}

func (f *folder) existing(name string) (place, sys.Errno) {
	p, errno := f.find(name)
	if errno == 0 && p.node == nil {
		errno = sys.ENOENT
	}
	return p, errno
}

func (f *folder) create(p place, isDir bool) (*node, sys.Errno) {
	if !f.budget.take(entryBytes) {
		return nil, errFull
	}
	n := f.newNode(isDir)
	p.parent.entries[strings.Clone(p.name)] = n
	return n, 0
}

func (p place) remove() {
	delete(p.parent.entries, p.name)
	p.node.release()
}

// OpenFile implements [sys.FS], as do the methods below.
func (f *folder) OpenFile(name string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	writes, creates := flag&(sys.O_RDWR|sys.O_WRONLY) != 0, flag&sys.O_CREAT != 0
	p, errno := f.find(name)
	switch n := p.node; {
	case errno != 0:
	case n == nil && creates:
		p.node, errno = f.create(p, false)
	case n == nil:
		errno = sys.ENOENT
	case creates && flag&sys.O_EXCL != 0:
		errno = sys.EEXIST
	case n.isDir() && writes:
		errno = sys.EISDIR
	case n.readOnly && writes:
		errno = sys.EROFS
	case writes && flag&sys.O_TRUNC != 0:
		n.truncate(0)
	}
	if errno != 0 {
		return nil, errno
	}
	if !f.budget.take(entryBytes) {
		return nil, errFull
	}
	p.node.users++
	return &file{node: p.node, reads: flag&sys.O_WRONLY == 0, writes: writes, appends: flag&sys.O_APPEND != 0}, 0
}

func (f *folder) Stat(name string) (wazerosys.Stat_t, sys.Errno) {
	p, errno := f.existing(name)
	if errno != 0 {
		return wazerosys.Stat_t{}, errno
	}
	return p.node.stat(), 0
}

func (f *folder) Lstat(name string) (wazerosys.Stat_t, sys.Errno) { return f.Stat(name) }

func (f *folder) Utimens(name string, _, _ int64) sys.Errno {
	_, errno := f.existing(name)
	return errno
}

func (f *folder) Readlink(name string) (string, sys.Errno) {
	_, errno := f.existing(name)
	return "", cmp.Or(errno, sys.EINVAL)
}

func (f *folder) Mkdir(name string, _ fs.FileMode) sys.Errno {
	p, errno := f.find(name)
	switch {
	case errno != 0:
	case p.node != nil:
		errno = sys.EEXIST
	default:
		_, errno = f.create(p, true)
	}
	return errno
}

func (f *folder) Rmdir(name string) sys.Errno { return f.delete(name, true) }

func (f *folder) Unlink(name string) sys.Errno { return f.delete(name, false) }

func (f *folder) delete(name string, isDir bool) sys.Errno {
	p, errno := f.existing(name)
	if errno == 0 {
		errno = p.removable(isDir)
	}
	if errno == 0 {
		p.remove()
	}
	return errno
}

// removable reports whether what is at p can be removed or replaced, as a folder or as a file.
func (p place) removable(isDir bool) sys.Errno {
	switch {
	case isDir && !p.node.isDir():
		return sys.ENOTDIR
	case !isDir && p.node.isDir():
		return sys.EISDIR
	case p.parent == nil:
		return sys.EINVAL
	case len(p.node.entries) > 0:
		return sys.ENOTEMPTY
	}
	return 0
}

func (f *folder) Rename(oldName, newName string) sys.Errno {
	from, fromErrno := f.existing(oldName)
	to, toErrno := f.find(newName)
	switch errno := cmp.Or(fromErrno, toErrno); {
	case errno != 0 || from.node == to.node:
		return errno
	case from.parent == nil || strings.HasPrefix(path.Clean("/"+newName), path.Clean("/"+oldName)+"/"):
		return sys.EINVAL
	case to.node != nil:
		if errno := to.removable(from.node.isDir()); errno != 0 {
			return errno
		}
		to.remove()
	}
	delete(from.parent.entries, from.name)
	to.parent.entries[strings.Clone(to.name)] = from.node
	return 0
}
