package bubblewrap

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/fanseal/fanseal/record"
)

// rememberedDigest returns a file's SHA-256. An engine is 100 MB and more, so the digest is
// kept in the user's cache for as long as the kernel says that the file has not changed.
func rememberedDigest(path string) (digest record.Digest, err error) {
	file, err := os.Open(path)
	if err != nil {
		return digest, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
		return digest, err
	}
	cache, noCache := os.UserCacheDir()
	note := filepath.Join(cache, "fanseal", "digests", record.Sum(fmt.Append(nil, path, stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)).String())
	if known, _ := os.ReadFile(note); noCache == nil && len(known) == len(digest) {
		return record.Digest(known), nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return digest, err
	}
	if noCache == nil && os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = os.WriteFile(note, hash.Sum(nil), 0o600) // without it, the next opening is only slower
	}
	return record.Digest(hash.Sum(nil)), nil
}
