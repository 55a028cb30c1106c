package bubblewrap

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/fanseal/fanseal/record"
)

// digestOf returns the SHA-256 of the packages' digest, the programs' files and sh, one after another.
func digestOf(programs []program, packages record.Digest) (record.Digest, error) {
	var files []string
	for _, p := range programs {
		files = append(files, p.file)
	}
	return digestAfter(packages[:], append(files, "/bin/sh")...)
}

// digestAfter returns the SHA-256 of some bytes and then the files. An engine is 100 MB and more, so
// the digest is kept in the user's cache for as long as the kernel says that no file has changed.
func digestAfter(start []byte, paths ...string) (digest record.Digest, err error) {
	state := fmt.Appendf(nil, "%x", start)
	files := make([]io.Reader, len(paths))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return digest, err
		}
		defer closeAll(file)
		var stat syscall.Stat_t
		if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
			return digest, err
		}
		files[i], state = file, fmt.Appendln(state, path, stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
	}
	cache, noCache := os.UserCacheDir()
	note := filepath.Join(cache, "fanseal", "digests", record.Sum(state).String())
	if known, _ := os.ReadFile(note); noCache == nil && len(known) == len(digest) {
		return record.Digest(known), nil
	}
	hash := sha256.New()
	hash.Write(start)
	if _, err := io.Copy(hash, io.MultiReader(files...)); err != nil {
		return digest, err
	}
	if noCache == nil && os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = os.WriteFile(note, hash.Sum(nil), 0o600) // without it, the next opening is only slower
	}
	return record.Digest(hash.Sum(nil)), nil
}
