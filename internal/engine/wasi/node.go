package wasi

import (
	"io"
	"io/fs"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

const (
	blockBytes   = 4 << 10
	maxFileBytes = 1 << 40
)

// A node is a file or a folder.
type node struct {
	inode  uint64
	budget *budget
	// users counts the node's name and the times that it is open.
	users int
	// entries is nil for a file.
	entries map[string]*node

	size int64
	// blocks are those that the run has written. The others hold base up to baseSize, and then zeros.
	blocks   map[int64]*[blockBytes]byte
	base     io.ReaderAt
	baseSize int64
	readOnly bool
}

func (n *node) isDir() bool { return n.entries != nil }

func (n *node) stat() wazerosys.Stat_t {
	stat := wazerosys.Stat_t{Ino: n.inode, Mode: 0o644, Nlink: 1, Size: n.size}
	if n.isDir() {
		stat.Mode = fs.ModeDir | 0o755
	}
	return stat
}

func (n *node) release() {
	n.budget.take(-entryBytes)
	if n.users--; n.users == 0 {
		n.truncate(0)
	}
}

func (n *node) truncate(size int64) {
	if size < n.size {
		for index, block := range n.blocks {
			if kept := size - index*blockBytes; kept <= 0 {
				delete(n.blocks, index)
				n.budget.take(-blockBytes)
			} else if kept < blockBytes {
				clear(block[kept:])
			}
		}
	}
	n.size, n.baseSize = size, min(n.baseSize, size)
}

// ReadAt implements [io.ReaderAt], except that the file's end is no error.
func (n *node) ReadAt(buffer []byte, offset int64) (int, error) {
	buffer = buffer[:min(int64(len(buffer)), max(n.size-offset, 0))]
	if err := n.readBase(buffer, offset); err != nil {
		return 0, err
	}
	for at := offset; len(n.blocks) > 0 && at < offset+int64(len(buffer)); at += blockBytes - at%blockBytes {
		if block := n.blocks[at/blockBytes]; block != nil {
			copy(buffer[at-offset:], block[at%blockBytes:])
		}
	}
	return len(buffer), nil
}

func (n *node) readBase(buffer []byte, offset int64) (err error) {
	size := min(int64(len(buffer)), max(n.baseSize-offset, 0))
	if size > 0 {
		_, err = n.base.ReadAt(buffer[:size], offset)
	}
	clear(buffer[size:])
	return err
}

func (n *node) writeAt(data []byte, offset int64) (written int, errno sys.Errno) {
	if offset < 0 || offset > maxFileBytes {
		return 0, sys.EINVAL
	}
	for written < len(data) && errno == 0 {
		at := offset + int64(written)
		var block *[blockBytes]byte
		if block, errno = n.block(at / blockBytes); errno == 0 {
			written += copy(block[at%blockBytes:], data[written:])
			n.size = max(n.size, offset+int64(written))
		}
	}
	return written, errno
}

// block returns a block to write to.
func (n *node) block(index int64) (*[blockBytes]byte, sys.Errno) {
	if block := n.blocks[index]; block != nil {
		return block, 0
	}
	if !n.budget.take(blockBytes) {
		return nil, errFull
	}
	if n.blocks == nil {
		n.blocks = map[int64]*[blockBytes]byte{}
	}
	block := new([blockBytes]byte)
	n.blocks[index] = block
	return block, sys.UnwrapOSError(n.readBase(block[:], index*blockBytes))
}
