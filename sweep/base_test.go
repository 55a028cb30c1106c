package sweep_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
)

func TestBaseSaysWherePathsStart(t *testing.T) {
	const text = withProgram + "name: same\nfiles: [lib/data.txt]\n"
	beside := write(t, text, files{"lib/data.txt": "1"})
	want := identity(t, mustLoad(t, beside))

	far := inputtest.Write(t, files{"sweep.yaml": text + "base: " + strconv.Quote(filepath.Dir(beside))})
	equal(t, "an absolute base", identity(t, mustLoad(t, filepath.Join(far, "sweep.yaml"))), want)

	below := filepath.Join(filepath.Dir(beside), "lib", "sweep.yaml")
	if err := os.WriteFile(below, []byte(text+"base: .."), 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, "a relative base", identity(t, mustLoad(t, below)), want)

	refused(t, write(t, withProgram+"base: nowhere"), "sweep.yaml:2", `no folder "nowhere"`)
}
