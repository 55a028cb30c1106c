package pool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	largePattern = "fanseal-files-*"
	// keptFolders is how many sets of large files a worker keeps when no task is using them.
	keptFolders = 4
)

// largeFiles keeps on disk the files that requests leave apart, so that a worker fetches each once.
// A stage's files have a folder of their own, since a candidate must not see a checker's.
type largeFiles struct {
	mu sync.Mutex
	// root is made on first use, and locked so that nobody takes it for a dead worker's.
	root string
	lock io.Closer
	// folders has the most recently used last.
	folders []*largeFolder
}

type largeFolder struct {
	// contents names each file's path, digest and mode.
	contents string
	users    int

	mu sync.Mutex
	// path is empty until all the files are there.
	path string
}

// use returns the folder with a recipe's large files, or "" if it has none. The folder stays until done is called.
func (l *largeFiles) use(ctx context.Context, d Delivery, recipe *plan.Recipe) (_ string, done func(), err error) {
	var files []plan.FileTemplate
	var contents string
	for _, file := range recipe.Files {
		if file.Large() {
			files, contents = append(files, file), contents+fmt.Sprintf("%q %s %t\n", file.Path, file.Digest, file.Executable)
		}
	}
	if files == nil {
		return "", func() {}, nil
	}
	folder, err := l.hold(contents)
	if err != nil {
		return "", nil, err
	}
	done = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		folder.users--
	}
	folder.mu.Lock()
	defer folder.mu.Unlock()
	if folder.path == "" {
		if folder.path, err = fetchLarge(ctx, d, l.root, files); err != nil {
			done()
		}
	}
	return folder.path, done, err
}

// hold counts a user of the folder with these contents, and removes one that has long been unused.
func (l *largeFiles) hold(contents string) (_ *largeFolder, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.root == "" {
		if l.root, l.lock, err = makeLargeRoot(); err != nil {
			return nil, err
		}
	}
	folder := &largeFolder{contents: contents}
	if at := slices.IndexFunc(l.folders, func(f *largeFolder) bool { return f.contents == contents }); at >= 0 {
		folder = l.folders[at]
		l.folders = slices.Delete(l.folders, at, at+1)
	}
	folder.users++
	l.folders = append(l.folders, folder)
	if idle := slices.IndexFunc(l.folders, func(f *largeFolder) bool { return f.users == 0 }); idle >= 0 && len(l.folders) > keptFolders {
		_ = os.RemoveAll(l.folders[idle].path) // close tries again
		l.folders = slices.Delete(l.folders, idle, idle+1)
	}
	return folder, nil
}

// makeLargeRoot also removes the folders of workers that were killed.
func makeLargeRoot() (string, io.Closer, error) {
	others, _ := fs.Glob(os.DirFS(os.TempDir()), largePattern)
	for _, name := range others {
		// A new one may have yet to be locked.
		other := filepath.Join(os.TempDir(), name)
		if info, err := os.Lstat(other); err != nil || !info.IsDir() || time.Since(info.ModTime()) < 5*time.Second {
			continue
		}
		if lock, err := bundle.Folder(other).Lock(); err == nil {
			_, _ = lock.Close(), os.RemoveAll(other) // it may be another user's
		}
	}
	root, err := os.MkdirTemp("", largePattern)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chmod(root, 0o711) // root's sandboxes run as nobody
	}
	if err != nil {
		return "", nil, err
	}
	lock, err := bundle.Folder(root).Lock()
	if err != nil {
		return "", nil, err
	}
	return root, lock, nil
}

func fetchLarge(ctx context.Context, d Delivery, parent string, files []plan.FileTemplate) (string, error) {
	folder, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if err = cmp.Or(root.MkdirAll(path.Dir(file.Path), 0o700), fetchFile(ctx, d, root, file)); err != nil {
			err = fmt.Errorf("storing %.80q in %s, which TMPDIR can move: %w", file.Path, os.TempDir(), err)
			break
		}
	}
	if err = errors.Join(err, root.Close()); err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
}

func fetchFile(ctx context.Context, d Delivery, root *os.Root, file plan.FileTemplate) (err error) {
	out, err := root.Create(file.Path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	hash := sha256.New()
	for _, part := range file.Parts {
		piece, err := d.Source(ctx, part.Source)
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(hash, out), string(piece))
		}
		if err != nil {
			return err
		}
	}
	if record.Digest(hash.Sum(nil)) != file.Digest {
		return errors.New("its content does not match its digest")
	}
	// The modes are set outright, whatever the umask.
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	for name := file.Path; err == nil && name != "."; {
		name = path.Dir(name)
		err = root.Chmod(name, 0o755)
	}
	return cmp.Or(err, out.Chmod(mode))
}

func (l *largeFiles) close() error {
	if l.root == "" {
		return nil
	}
	return errors.Join(l.lock.Close(), os.RemoveAll(l.root))
}
