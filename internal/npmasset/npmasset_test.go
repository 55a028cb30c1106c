//go:build unix

package npmasset

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

const content = "the asset"

var sample = Asset{
	Package: "sample", Version: "1.0.0", Path: "dist/fanseal-sample.js",
	Digest: record.Sum([]byte(content)), Licences: []string{"LICENSE"},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tarball(t *testing.T, files map[string]string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for name, text := range files {
		must(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

// standIn gives the test an empty cache, and an npm that runs the given shell command.
func standIn(t *testing.T, command string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "npm"), []byte("#!/bin/sh\n"+command+"\n"), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("FANSEAL_OFFLINE", "")
}

func serve(t *testing.T, packed []byte) {
	path := filepath.Join(t.TempDir(), "served")
	must(t, os.WriteFile(path, packed, 0o600))
	t.Setenv("SERVED", path)
	standIn(t, `test "$1 $2" = "pack sample@1.0.0" && cp "$SERVED" sample-1.0.0.tgz`)
}

func serveSample(t *testing.T) {
	serve(t, tarball(t, map[string]string{sample.Path: content, "LICENSE": "terms", "other": ""}))
}

func load(t *testing.T) (notices string) {
	var said strings.Builder
	if got, err := sample.Load(t.Context(), &said); err != nil || string(got) != content {
		t.Errorf("got %q, %v", got, err)
	}
	return said.String()
}

func TestFetchesOnceAndRepairsTheCache(t *testing.T) {
	serveSample(t)
	if first, second := load(t), load(t); !strings.Contains(first, "sample@1.0.0") || second != "" {
		t.Errorf("the notices are %q and then %q", first, second)
	}
	cached, err := sample.cachePath()
	must(t, errors.Join(err, os.WriteFile(cached, []byte("damaged"), 0o600)))
	if _, err := sample.Local(); err == nil || !strings.Contains(err.Error(), "not the pinned") {
		t.Errorf("a damaged file gave %v", err)
	}
	if first, second := load(t), load(t); first == "" || second != "" {
		t.Errorf("after damage the notices are %q and then %q", first, second)
	}
}

func TestRacingLoads(t *testing.T) {
	serveSample(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() { load(t) })
	}
	group.Wait()
	cached, err := sample.cachePath()
	must(t, err)
	if entries, err := os.ReadDir(filepath.Dir(cached)); err != nil || len(entries) != 1 {
		t.Errorf("the cache holds %v (%v)", entries, err)
	}
}

func TestExportIsFoundBesideTheExecutable(t *testing.T) {
	serveSample(t)
	dir := t.TempDir()
	must(t, sample.Export(t.Context(), dir, nil))
	if terms, err := os.ReadFile(filepath.Join(dir, "licenses", "sample", "LICENSE")); err != nil || string(terms) != "terms" {
		t.Errorf("the licence is %q (%v)", terms, err)
	}
	beside := sample.searchPaths()[0]
	must(t, os.Symlink(filepath.Join(dir, sample.Name()), beside))
	t.Cleanup(func() { must(t, os.Remove(beside)) })
	t.Setenv("FANSEAL_OFFLINE", "1")
	load(t)
}

func TestRefusals(t *testing.T) {
	for want, setUp := range map[string]func(*testing.T){
		"FANSEAL_OFFLINE forbids": func(t *testing.T) { serveSample(t); t.Setenv("FANSEAL_OFFLINE", "1") },
		"npm is not installed":    func(t *testing.T) { standIn(t, ""); t.Setenv("PATH", t.TempDir()) },
		"code E404":               func(t *testing.T) { standIn(t, "echo code E404 >&2; exit 1") },
		"left no tarball":         func(t *testing.T) { standIn(t, "") },
		"unusable":                func(t *testing.T) { serve(t, []byte("not a tarball")) },
		"lacks one of":            func(t *testing.T) { serve(t, tarball(t, map[string]string{"LICENSE": ""})) },
		"not the pinned":          func(t *testing.T) { serve(t, tarball(t, map[string]string{sample.Path: "other", "LICENSE": ""})) },
	} {
		t.Run(want, func(t *testing.T) {
			setUp(t)
			if got, err := sample.Load(t.Context(), nil); got != nil || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %q, %v", got, err)
			}
			if _, err := sample.Local(); err == nil {
				t.Error("something was cached")
			}
		})
	}
}

// fifo returns a named pipe, which the stand-in npm knows as $FIFO. Opening one end waits for the other.
func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(path, 0o600))
	t.Setenv("FIFO", path)
	return path
}

func TestSilentRegistry(t *testing.T) {
	started := fifo(t)
	standIn(t, `: >"$FIFO"; exec sleep 3600`)
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		_, err := os.ReadFile(started)
		cancel(cmp.Or(err, context.DeadlineExceeded))
	}()
	if _, err := sample.Load(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestFetchSucceedsThoughStderrStaysOpen(t *testing.T) {
	serveSample(t)
	release := fifo(t)
	standIn(t, `cp "$SERVED" sample-1.0.0.tgz; cat "$FIFO" &`)
	load(t)
	must(t, os.WriteFile(release, nil, 0o600))
}

func TestPinnedAssets(t *testing.T) {
	for _, asset := range []Asset{QuickJS, ECharts} {
		if _, err := asset.Load(t.Context(), os.Stderr); err != nil {
			need.Missing(t, err.Error())
		}
	}
}
