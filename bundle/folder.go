package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Folder is a [Store] in a local folder. Its files are owner-only.
type Folder string

const tempPattern = ".writing-*"

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// List implements [Store].
func (f Folder) List(_ context.Context, folder string) ([]string, error) {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = folder + "/" + entry.Name()
	}
	return names, err
}

// Open implements [Store].
func (f Folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return openRegular(f.path(name))
}

// openRegular refuses a pipe or a device, which might never open or never end.
func openRegular(path string) (io.ReadCloser, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &DamageError{File: path, Err: errors.New("it is not an ordinary file")}
	}
	return os.Open(path)
}

// Create implements [Store]. The file gets its name only once it is whole and on disk.
func (f Folder) Create(_ context.Context, name string, data []byte) (err error) {
	path := f.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(string(f), tempPattern)
	if err != nil {
		return err
	}
	defer func() {
		if left := os.Remove(temp.Name()); !errors.Is(left, fs.ErrNotExist) {
			err = errors.Join(err, left)
		}
	}()
	if _, err = temp.Write(data); err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err != nil {
		return err
	}
	if os.Link(temp.Name(), path) != nil {
		same, err := holds(path, data)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// The file system has no hard links. The folder's lock keeps other writers out.
			return errors.Join(os.Rename(temp.Name(), path), syncFolder(filepath.Dir(path)))
		case err != nil:
			return err
		case !same:
			return fmt.Errorf("%s exists: %w", path, ErrConflict)
		}
	}
	return syncFolder(filepath.Dir(path))
}

func holds(path string, data []byte) (bool, error) {
	file, err := openRegular(path)
	if err != nil {
		return false, err
	}
	old, err := io.ReadAll(io.LimitReader(file, int64(len(data))+1))
	return bytes.Equal(old, data), errors.Join(err, file.Close())
}

// Lock makes the folder if need be and keeps other writers out of it, until the
// lock is closed or the process ends. If another holds it the error is [ErrConflict].
func (f Folder) Lock() (io.Closer, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	lock, err := lockFolder(string(f))
	if err != nil {
		return nil, err
	}
	// A killed writer may have left temporary files.
	leftovers, err := fs.Glob(os.DirFS(string(f)), tempPattern)
	for _, name := range leftovers {
		err = errors.Join(err, os.Remove(f.path(name)))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
