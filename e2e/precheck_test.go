//go:build unix

package e2e_test

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// wantRefused runs a draft, which is to end before it has a bundle.
func (u user) wantRefused(sweep string, texts ...string) {
	u.TB.Helper()
	u.Run("enqueue", u.Write("sweep.yaml", sweep+"\nagree: {copies: 1}"), "-bundle", "refused").Want(2, texts...)
	if _, err := os.Stat(u.Path("refused")); err == nil {
		u.TB.Errorf("%s left a bundle", sweep)
	}
}

func TestAMissingImportIsFoundBeforeTheBatch(t *testing.T) {
	u := newLocalUser(t)
	u.Write("fine.py", "print(1)")
	u.Write("main.py", "import json\nfrom lib import helper\n")
	u.Write("lib/helper.py", "'''\nimport quoted\n'''\nimport os, absent.part\n")
	u.wantRefused("program: main.py\nfiles: [lib]", "lib/helper.py:4: ", "python3, has no module absent", "pip install", "virtual environment")
	u.wantRefused("program: fine.py\nchecker: main.py", "main.py:2: ", "has no module lib", "files: [")
	u.wantRefused("command: python3 -u main.py", "main.py:2: ", "has no module lib")
}

func TestAModuleThatOneRoomHasStopsNoBatch(t *testing.T) {
	u := newUser(t)
	rooms := u.rooms(nil, testbed.Docker(t, testbed.Runc), testbed.Bubblewrap(t))
	u.install(u.newVenv("/var/tmp"), "mine.py", "")
	u.Write("main.py", "import mine")
	u.Run("enqueue", u.Write("sweep.yaml", "program: main.py"), "-rooms", rooms, "-triage", "0").Want(1, "disagreed")
}

func TestACommandThatCannotStartIsFoundBeforeTheBatch(t *testing.T) {
	u := newLocalUser(t)
	u.wantRefused("command: [no-such-simulator]", "has no program no-such-simulator")

	u.Write("main.c", "int gain(void); int main(void) { return gain(); }")
	u.Write("gain.c", "int gain(void) { return 0; }")
	u.Run("/bin/sh", "-ec", `"$0" -shared -fPIC -o libgain.so gain.c; "$0" -o sim main.c -L. -lgain; "$0" -o bundled main.c -L. -lgain -Wl,-rpath,'$ORIGIN'`, need.Program(t, "gcc")).Want(0)
	u.wantRefused("command: [./sim]", "./sim needs a library", "libgain.so")
	u.Run("enqueue", u.Write("sweep.yaml", "command: [./bundled]\nfiles: [libgain.so]\nagree: {copies: 1}")).Want(0)
}
