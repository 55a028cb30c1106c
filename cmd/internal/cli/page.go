package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/scoreboard"
)

// PageName is the scoreboard's file name.
const PageName = "index.html"

// WritePage renders the scoreboard and its details into dir, with ECharts if that can be had.
func WritePage(ctx context.Context, console *Console, b *bundle.Bundle, dir string, options scoreboard.Options) (string, error) {
	path := filepath.Join(dir, PageName)
	old, err := input.ReadFile(path, path, maxPageBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the page cannot be replaced, so name another folder with -o: %w", err)
	}
	if len(old) > 0 && !bytes.Contains(old, []byte("fanseal")) {
		return "", fmt.Errorf("%s is not a scoreboard, and is left alone; name another folder with -o", path)
	}
	return path, WriteSite(ctx, b, dir, options, Charts(ctx, console))
}

// Charts returns ECharts, or nil if that cannot be had.
func Charts(ctx context.Context, console *Console) []byte {
	charts, err := npmasset.ECharts.Load(ctx, console)
	if err != nil {
		console.Noticef("the page will have only its static charts: %v", err)
	}
	return charts
}

// WriteSite replaces the scoreboard and its details in dir. charts may be nil.
func WriteSite(ctx context.Context, b *bundle.Bundle, dir string, options scoreboard.Options, charts []byte) error {
	written := map[string]bool{}
	err := scoreboard.Site(ctx, b, options, func(name string, content []byte) error {
		written[name] = true
		return WriteFile(filepath.Join(dir, filepath.FromSlash(name)), Bytes(content))
	})
	if err == nil && charts != nil {
		err = WriteFile(filepath.Join(dir, scoreboard.ChartsFile), Bytes(charts))
	}
	if err != nil {
		return err
	}
	return removeStaleDetails(dir, written)
}

// removeStaleDetails removes those of earlier pages, which could disclose another batch.
func removeStaleDetails(dir string, written map[string]bool) error {
	entries, err := os.ReadDir(filepath.Join(dir, scoreboard.DetailsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := scoreboard.DetailsFolder + "/" + entry.Name(); entry.Type().IsRegular() && scoreboard.IsDetails(name) && !written[name] {
			err = errors.Join(err, os.Remove(filepath.Join(dir, filepath.FromSlash(name))))
		}
	}
	return err
}

// Bytes returns a function that writes data, for [WriteFile].
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// WriteFile makes a file that is meant to be shared. It appears whole or not at all.
func WriteFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// A rename would replace a device, a pipe or a link, such as /dev/stdout.
	temp := fmt.Sprintf("%s.%d.part", path, os.Getpid())
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		temp = path
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	if err = write(out); err == nil {
		err = out.Flush()
	}
	if err = errors.Join(err, file.Close()); temp == path {
		return err
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return os.Rename(temp, path)
}
