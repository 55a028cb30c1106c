// Package taskfiles reads the folders that a task copies into a sandbox or builds an image from.
// What it returns is the same in every checkout, and its errors name no path of this machine, since both reach a bundle.
package taskfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/fanseal/fanseal/internal/input"
)

// MaxTextBytes bounds a task's instruction, a Dockerfile and a list of ignored files.
const MaxTextBytes = 1 << 20

// The modes of ordinary files, which are all that Git keeps.
const (
	PlainMode      fs.FileMode = 0o644
	ExecutableMode fs.FileMode = 0o755
)

// A File is an ordinary one, a folder or a link.
type File struct {
	Name string
	Mode fs.FileMode
	// Content is a link's target.
	Content []byte
}

// A Folder follows no link that leads out of it.
type Folder struct{ root *os.Root }

// Open opens a task's folder.
func Open(path string) (*Folder, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, unreadable("its folder", err)
	}
	return &Folder{root}, nil
}

// Close releases the folder.
func (f *Folder) Close() { _ = f.root.Close() } // it was only read

// Has reports whether anything has that name, even a broken link.
func (f *Folder) Has(name string) bool {
	_, err := f.root.Lstat(name)
	return err == nil
}

// ReadFile reads an ordinary file.
func (f *Folder) ReadFile(name string, limit int64) ([]byte, error) {
	info, err := f.root.Stat(name)
	switch {
	case err != nil:
		return nil, unreadable(name, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not an ordinary file", name)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, input.FormatSize(limit))
	}
	content, err := f.root.ReadFile(name)
	return content, unreadable(name, err)
}

// unreadable keeps only an error's cause, which has no path.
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
