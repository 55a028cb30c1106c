package clitest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

var buildRelease = sync.OnceValues(func() (string, error) {
	const commit = "1b71e26"
	// The source is unpacked outside this module, and the folder appears only once it is whole.
	const script = `test -d "$0" && exit
		source=$(mktemp -d); trap 'rm -rf "$source"' EXIT
		git archive "$1" | tar -x -C "$source"
		go build -C "$source" -o "$0.part/" ./cmd/...; mv "$0.part" "$0"`
	dir := filepath.Join(Root(), ".tools", "release-"+commit)
	command := exec.Command("sh", "-ec", script, dir, commit)
	command.Dir, command.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the first release, which needs the git history: %w\n%s", err, out)
	}
	return dir, nil
})

// Release returns the folder with the first release's commands. They are built once for a checkout.
func Release(tb testing.TB) string {
	tb.Helper()
	dir, err := buildRelease()
	need.NoError(tb, err)
	return dir
}
