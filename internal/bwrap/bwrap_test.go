//go:build unix

package bwrap_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/bwrap"
)

func TestABubblewrapThatIsTooOldDoesNotCount(t *testing.T) {
	const old = `#!/bin/sh
case " $* " in *" --disable-userns "*) echo "bwrap: Unknown option --disable-userns" >&2; exit 1; esac`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "bwrap"), []byte(old), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if err := bwrap.Try(t.Context()); err == nil || !strings.Contains(err.Error(), "Unknown option") {
		t.Errorf("got %v, want bwrap's own words", err)
	}
}
