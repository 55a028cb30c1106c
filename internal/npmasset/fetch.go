package npmasset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	fetchTimeout = 30 * time.Second
	maxFileBytes = 16 << 20
)

// fetch returns the asset and its licences by their paths in the package.
func (a Asset) fetch(ctx context.Context, notices io.Writer) (files map[string][]byte, err error) {
	if offline := os.Getenv("FANSEAL_OFFLINE"); offline != "" && offline != "0" {
		return nil, errors.New("FANSEAL_OFFLINE forbids fetching it")
	}
	npm, err := exec.LookPath("npm")
	if err != nil {
		return nil, errors.New("npm is not installed to fetch it")
	}
	dir, err := os.MkdirTemp("", "fanseal-npm-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if notices != nil {
		fmt.Fprintf(notices, "fetching %s with npm pack, for %s (FANSEAL_OFFLINE=1 forbids this)\n", a.spec(), a.Name())
	}
	if err := pack(ctx, npm, dir, a.spec()); err != nil {
		return nil, err
	}
	tarball, err := os.ReadFile(filepath.Join(dir, a.Package+"-"+a.Version+".tgz"))
	if err != nil {
		return nil, fmt.Errorf("npm pack left no tarball: %w", err)
	}
	if files, err = extract(tarball, append([]string{a.Path}, a.Licences...)); err != nil {
		return nil, fmt.Errorf("the tarball from npm pack is unusable: %w", err)
	}
	if err := a.verify("the fetched "+a.Name(), files[a.Path]); err != nil {
		return nil, err
	}
	return files, nil
}

func pack(ctx context.Context, npm, dir, spec string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("no answer in %v", fetchTimeout))
	defer cancel()
	// Without retries, a machine with no network fails at once.
	cmd := exec.CommandContext(ctx, npm, "pack", spec,
		"--ignore-scripts", "--prefer-offline", "--fetch-retries=0", "--no-update-notifier", "--loglevel=error")
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	err := cmd.Run()
	switch {
	// ErrWaitDelay means that npm succeeded, but its stderr was slow to close, as on a busy machine.
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("npm pack was stopped: %w", context.Cause(ctx))
	}
	// The first line is npm's error code. Later ones may quote a registry's address and token.
	line, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	return fmt.Errorf("npm pack failed (%w: %.100q)", err, line)
}

func extract(tarball []byte, wanted []string) (map[string][]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(unzipped); len(files) < len(wanted); {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("it lacks one of %s", strings.Join(wanted, ", "))
		} else if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(header.Name, "package/")
		if !slices.Contains(wanted, name) {
			continue
		}
		if header.Size > maxFileBytes {
			return nil, fmt.Errorf("%s is over %d bytes", name, maxFileBytes)
		}
		if files[name], err = io.ReadAll(archive); err != nil {
			return nil, err
		}
	}
	return files, nil
}
