package input

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// writerTime is how long a named pipe has to get a writer.
const writerTime = 3 * time.Second

// ReadStream passes read the content of an ordinary file or a pipe, such as a
// shell's <(...). It refuses a device, a pipe with no writer, and more than limit bytes.
func ReadStream(ctx context.Context, path string, limit int64, read func(io.Reader) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return FileError(path, path, err)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	case info.Mode().Type()&^fs.ModeNamedPipe != 0:
		return fmt.Errorf("%s is a device or a socket; name a file", path)
	case info.Size() > limit:
		return tooLarge(path, limit)
	}
	file, err := openStream(path, info)
	if err != nil {
		return err
	}
	// Closing a pipe ends a read that waits for its writer.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	content := &io.LimitedReader{R: file, N: limit + 1}
	err = cmp.Or(read(content), file.Close())
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted while reading %s", path)
	case content.N == 0:
		return tooLarge(path, limit)
	}
	return err
}

// openStream gives up on a pipe's wait for a writer, which cannot itself be interrupted.
func openStream(path string, info fs.FileInfo) (*os.File, error) {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.Open(path)
		opened <- err
	}()
	var noWriter <-chan time.Time
	if !info.Mode().IsRegular() {
		noWriter = time.After(writerTime)
	}
	select {
	case err := <-opened:
		if err != nil {
			return nil, FileError(path, path, err)
		}
		return file, nil
	case <-noWriter:
		return nil, fmt.Errorf("%s is a pipe that nothing writes to; name a file, or start its writer first", path)
	}
}

// ReadPEM returns the text of a key or of certificates, from a file or a pipe.
func ReadPEM(ctx context.Context, path string) (text []byte, err error) {
	err = ReadStream(ctx, path, MaxDocumentBytes, func(content io.Reader) (err error) {
		text, err = io.ReadAll(content)
		return err
	})
	return text, err
}

// KeyPair is [tls.LoadX509KeyPair] by way of [ReadPEM].
func KeyPair(ctx context.Context, certPath, keyPath string) (tls.Certificate, error) {
	cert, certErr := ReadPEM(ctx, certPath)
	key, keyErr := ReadPEM(ctx, keyPath)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}
