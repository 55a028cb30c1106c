package wasi

import (
	"io"
	"maps"
	"slices"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

// A file is an open node. It implements [sys.File].
type file struct {
	sys.UnimplementedFile
	node                   *node
	reads, writes, appends bool
	closed                 bool
	offset                 int64
	// unlisted are the names that a folder's listing has yet to give, once it has begun.
	unlisted []string
}

func (f *file) Ino() (wazerosys.Inode, sys.Errno)   { return f.node.inode, 0 }
func (f *file) IsDir() (bool, sys.Errno)            { return f.node.isDir(), 0 }
func (f *file) Stat() (wazerosys.Stat_t, sys.Errno) { return f.node.stat(), 0 }
func (f *file) IsAppend() bool                      { return f.appends }
func (*file) Utimens(_, _ int64) sys.Errno          { return 0 }

func (f *file) SetAppend(appends bool) sys.Errno {
	f.appends = appends
	return 0
}

func (f *file) Close() sys.Errno {
	if !f.closed {
		f.closed = true
		f.node.release()
	}
	return 0
}

func (f *file) Read(buffer []byte) (int, sys.Errno) {
	size, errno := f.Pread(buffer, f.offset)
	f.offset += int64(size)
	return size, errno
}

func (f *file) Pread(buffer []byte, offset int64) (int, sys.Errno) {
	switch {
	case f.node.isDir():
		return 0, sys.EISDIR
	case !f.reads:
		return 0, sys.EBADF
	case offset < 0:
		return 0, sys.EINVAL
	}
	size, err := f.node.ReadAt(buffer, offset)
	return size, sys.UnwrapOSError(err)
}

func (f *file) Write(data []byte) (int, sys.Errno) {
	if f.appends {
		f.offset = f.node.size
	}
	size, errno := f.Pwrite(data, f.offset)
	f.offset += int64(size)
	return size, errno
}

func (f *file) Pwrite(data []byte, offset int64) (int, sys.Errno) {
	if !f.writes {
		return 0, sys.EBADF
	}
	return f.node.writeAt(data, offset)
}

func (f *file) Truncate(size int64) sys.Errno {
	switch {
	case !f.writes:
		return sys.EBADF
	case size < 0 || size > maxFileBytes:
		return sys.EINVAL
	}
	f.node.truncate(size)
	return 0
}

// A position has its own name so that go vet does not take the method below for a faulty [io.Seeker].
type position = int64

func (f *file) Seek(offset position, whence int) (int64, sys.Errno) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.node.size
	default:
		return 0, sys.EINVAL
	}
	if offset < 0 {
		return 0, sys.EINVAL
	}
	f.offset = offset
	return offset, 0
}

// Readdir lists a folder in order of name. Its offset counts the entries so far.
func (f *file) Readdir(count int) (listed []sys.Dirent, _ sys.Errno) {
	if !f.node.isDir() {
		return nil, sys.EBADF
	}
	if f.offset == 0 {
		f.unlisted = slices.Sorted(maps.Keys(f.node.entries))
	}
	for ; len(f.unlisted) > 0 && (count <= 0 || len(listed) < count); f.unlisted = f.unlisted[1:] {
		if entry := f.node.entries[f.unlisted[0]]; entry != nil {
			listed = append(listed, sys.Dirent{Ino: entry.inode, Name: f.unlisted[0], Type: entry.stat().Mode.Type()})
			f.offset++
		}
	}
	return listed, 0
}
