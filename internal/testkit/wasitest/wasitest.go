// Package wasitest compiles C for the WASI rooms.
package wasitest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// Build returns the module for a C program. It needs clang, with the WASI C library.
func Build(tb testing.TB, source string, flags ...string) []byte {
	tb.Helper()
	clang, module := need.Program(tb, "clang"), filepath.Join(tb.TempDir(), "module.wasm")
	build := func(source string, flags ...string) ([]byte, error) {
		cmd := exec.CommandContext(tb.Context(), clang, append([]string{"--target=wasm32-wasi", "-O2", "-o", module, "-x", "c", "-"}, flags...)...)
		cmd.Stdin = strings.NewReader(source)
		return cmd.CombinedOutput()
	}
	if output, err := build(source, flags...); err != nil {
		if _, err := build("int main(void) {}"); err != nil {
			need.Missing(tb, "clang cannot build for wasm32-wasi")
		}
		tb.Fatalf("clang: %v\n%s", err, output)
	}
	content, err := os.ReadFile(module)
	need.NoError(tb, err)
	return content
}
