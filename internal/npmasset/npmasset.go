// Package npmasset finds the files that fanseal takes from npm packages. Each
// is pinned by version and SHA-256, and is checked every time it is read.
//
// An asset is looked for beside the executable, then in the user's cache, and
// is then fetched into that cache with npm pack, unless FANSEAL_OFFLINE is set.
package npmasset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// An Asset is one file of an npm package.
type Asset struct {
	Package, Version string
	// Path is the file's path in the package.
	Path   string
	Digest record.Digest
	// Licences are the package's files that must go wherever the asset goes.
	Licences []string
}

var (
	// QuickJS is the wasm room's engine.
	QuickJS = Asset{
		Package: "quickjs-wasi", Version: "3.7.1", Path: "quickjs.wasm",
		Digest:   pinned("4dc2ff0d041a35fa89e2b08158c4fd4b625aafd134a297eb8da33a99f776ee21"),
		Licences: []string{"LICENSE"},
	}
	// ECharts draws the scoreboard's interactive charts.
	ECharts = Asset{
		Package: "echarts", Version: "5.6.0", Path: "dist/echarts.min.js",
		Digest:   pinned("bf4a223524e40b77c304bec67e1222cf551f14880cf42c69dc046558e11c07b1"),
		Licences: []string{"LICENSE", "NOTICE", "licenses/LICENSE-d3"},
	}
)

func pinned(hex string) (digest record.Digest) {
	if err := digest.UnmarshalText([]byte(hex)); err != nil {
		panic(err)
	}
	return digest
}

// Name is the asset's file name beside the executable.
func (a Asset) Name() string { return path.Base(a.Path) }

func (a Asset) spec() string { return a.Package + "@" + a.Version }

// Local returns the asset if it is on this machine. It never fetches.
func (a Asset) Local() ([]byte, error) {
	var firstErr error
	for _, candidate := range a.searchPaths() {
		content, err := input.ReadFile(candidate, candidate, maxFileBytes)
		if err == nil {
			if err = a.verify(candidate, content); err == nil {
				return content, nil
			}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return nil, cmp.Or(firstErr, fmt.Errorf("%s is neither beside the executable nor in the cache", a.Name()))
}

// Load returns the asset, and fetches it if need be. It announces a fetch on notices, which may be nil.
func (a Asset) Load(ctx context.Context, notices io.Writer) ([]byte, error) {
	content, errLocal := a.Local()
	if errLocal == nil {
		return content, nil
	}
	files, err := a.fetch(ctx, notices)
	if err != nil {
		return nil, fmt.Errorf("%w, and %w; put %s from the npm package %s beside the executable", errLocal, err, a.Path, a.spec())
	}
	content = files[a.Path]
	cached, err := a.cachePath()
	if err == nil {
		err = writeAtomically(cached, content, 0o700)
	}
	if err != nil && notices != nil {
		fmt.Fprintf(notices, "%s could not be cached, and will be fetched again: %v\n", a.Name(), err)
	}
	return content, nil
}

// Export fetches the asset into dir, where an executable will find it, and its
// licences into dir/licenses/PACKAGE.
func (a Asset) Export(ctx context.Context, dir string, notices io.Writer) error {
	files, err := a.fetch(ctx, notices)
	if err != nil {
		return fmt.Errorf("%s: %w", a.spec(), err)
	}
	errs := []error{writeAtomically(filepath.Join(dir, a.Name()), files[a.Path], 0o755)}
	for _, licence := range a.Licences {
		errs = append(errs, writeAtomically(filepath.Join(dir, "licenses", a.Package, path.Base(licence)), files[licence], 0o755))
	}
	return errors.Join(errs...)
}

func (a Asset) searchPaths() []string {
	var paths []string
	if executable, err := os.Executable(); err == nil {
		if target, err := filepath.EvalSymlinks(executable); err == nil {
			executable = target
		}
		paths = append(paths, filepath.Join(filepath.Dir(executable), a.Name()))
	}
	if cached, err := a.cachePath(); err == nil {
		paths = append(paths, cached)
	}
	return paths
}

func (a Asset) cachePath() (string, error) {
	base, err := os.UserCacheDir()
	return filepath.Join(base, "fanseal", "npm", a.spec(), a.Name()), err
}

func (a Asset) verify(name string, content []byte) error {
	if got := record.Sum(content); got != a.Digest {
		return fmt.Errorf("%s has the SHA-256 %s, not the pinned %s", name, got.Short(), a.Digest.Short())
	}
	return nil
}

// writeAtomically is safe when several processes fetch at once: a reader sees a whole file or none.
func writeAtomically(name string, content []byte, dirMode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), dirMode); err != nil {
		return err
	}
	return atomicwriter.WriteFile(name, content, 0o644)
}
